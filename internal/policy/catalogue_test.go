package policy

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/testlab"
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
	for _, id := range keysOf(t, "rules") {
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
		if provider == "rules" {
			continue
		}
		names := keysOf(t, provider)
		for _, name := range names {
			entry := builtIn.resourceType(name)
			if entry == unclassified || !slices.Contains(rules, entry.Change) || !slices.Contains(rules, entry.Removal) {
				t.Errorf("%s: it is in the wrong file, or names an unknown rule", name)
			}
			for _, other := range append(slices.Clone(entry.Parents), entry.Like) {
				if other != "" && !slices.Contains(names, other) {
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

type schemaBlock struct {
	Attributes map[string]struct {
		Type json.RawMessage `json:"type"`
	} `json:"attributes"`
	Blocks map[string]struct {
		Block schemaBlock `json:"block"`
	} `json:"block_types"`
}

func (b schemaBlock) has(field string) bool {
	name, rest, nested := strings.Cut(field, ".")
	if block, found := b.Blocks[name]; found {
		return !nested || block.Block.has(rest)
	}
	attribute, found := b.Attributes[name]
	return found && (!nested || strings.Contains(string(attribute.Type), `"`+rest+`"`))
}

func (k *check) fields() []string {
	fields := slices.Concat(slices.Collect(maps.Keys(k.When)), slices.Collect(maps.Keys(k.Unless)))
	if k.Ingress == nil {
		return append(fields, k.Field)
	}
	for _, name := range append([]string{k.Ingress.Protocol, k.Ingress.From, k.Ingress.To}, k.Ingress.Sources...) {
		fields = append(fields, strings.TrimPrefix(k.Field+"."+name, "."))
	}
	return fields
}

// A misspelled attribute is a rule that never fires, and nothing else shows it.
func TestAWSCatalogueMatchesTheProviderSchema(t *testing.T) {
	testlab.Slow(t)
	tofu, mirror, dir := testlab.Tool(t, "tofu"), testlab.ProviderMirror(t, "aws"), t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`provider "aws" {}`), 0o600); err != nil {
		t.Fatal(err)
	}
	var out []byte
	for _, args := range [][]string{{"init"}, {"providers", "schema", "-json"}} {
		cmd := exec.CommandContext(t.Context(), tofu, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "TF_CLI_CONFIG_FILE="+mirror)
		var err error
		if out, err = cmd.Output(); err != nil {
			t.Fatalf("tofu %v: %v\n%s", args, err, out)
		}
	}
	var schema struct {
		Providers map[string]struct {
			Resources map[string]struct {
				Block schemaBlock `json:"block"`
			} `json:"resource_schemas"`
		} `json:"provider_schemas"`
	}
	if err := json.Unmarshal(out, &schema); err != nil {
		t.Fatal(err)
	}
	resources := schema.Providers["registry.opentofu.org/hashicorp/aws"].Resources
	for _, name := range keysOf(t, "aws") {
		resource, found := resources[name]
		if !found && !strings.HasSuffix(name, "_*") {
			t.Errorf("the provider has no type %s", name)
		}
		entry := builtIn.resourceType(name)
		fields := slices.Concat(entry.Target, entry.Quiet, entry.Sets)
		for i := range entry.Checks {
			fields = append(fields, entry.Checks[i].fields()...)
		}
		for _, field := range fields {
			if !resource.Block.has(field) {
				t.Errorf("%s has no attribute %s", name, field)
			}
		}
	}
}
