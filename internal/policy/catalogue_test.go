package policy

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/plan"
)

// keysOf parses a whole file as YAML, which also refuses a repeated key.
func keysOf(t *testing.T, name string) []string {
	t.Helper()
	data, err := catalogueFiles.ReadFile("catalogue/" + name + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	var entries map[string]yaml.Node
	if err := yaml.Unmarshal(data, &entries); err != nil {
		t.Fatalf("%s.yaml: %v", name, err)
	}
	return slices.Sorted(maps.Keys(entries))
}

func TestEveryRuleSaysWhatWhyAndHow(t *testing.T) {
	for _, id := range append(keysOf(t, "rules"), keysOf(t, "concerns")...) {
		r := builtIn.rule(id)
		if !slices.Contains(plan.Classes(), r.Class) {
			t.Errorf("%s: unknown class %q", id, r.Class)
		}
		if r.What == "" || strings.HasSuffix(r.What, ".") || !strings.HasSuffix(r.Why, ".") || !strings.HasSuffix(r.Fix, ".") {
			t.Errorf("%s: want a what with no full stop, and a why and a fix with one; got %+v", id, r)
		}
	}
}

func TestEveryTypeIsWellFormed(t *testing.T) {
	rules := append(keysOf(t, "rules"), "")
	files, _ := fs.Glob(catalogueFiles, "catalogue/*.yaml")
	for _, file := range files {
		provider := strings.TrimSuffix(filepath.Base(file), ".yaml")
		if provider == "rules" || provider == "concerns" {
			continue
		}
		names := keysOf(t, provider)
		for _, name := range names {
			entry := builtIn.resourceType(name)
			if entry == unclassified || !slices.Contains(rules, entry.Change) || !slices.Contains(rules, entry.Removal) {
				t.Errorf("%s: it is in the wrong file, or names an unknown rule", name)
			}
			for _, other := range append(slices.Clone(entry.Parents), entry.Like) {
				if other != "" && other != anyType && !slices.Contains(names, other) {
					t.Errorf("%s: there is no type %s", name, other)
				}
			}
			for _, k := range entry.Checks {
				known := stateTests[k.Test] != nil || transitionTests[k.Test] != nil || k.Test == testLiteral
				if !known || k.Rule == "" || !slices.Contains(rules, k.Rule) || (k.Test == testIngress) != (k.Ingress != nil) {
					t.Errorf("%s: malformed check %+v", name, k)
				}
			}
		}
	}
}
