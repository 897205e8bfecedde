package policy

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/testlab"
)

type schemaBlock struct {
	Attributes map[string]struct {
		Type json.RawMessage `json:"type"`
	} `json:"attributes"`
	Blocks map[string]resourceSchema `json:"block_types"`
}

type resourceSchema struct {
	Block schemaBlock `json:"block"`
}

func (b schemaBlock) has(field string) bool {
	name, rest, nested := strings.Cut(field, ".")
	if block, found := b.Blocks[name]; found {
		return !nested || block.Block.has(rest)
	}
	attribute, found := b.Attributes[name]
	isMap := string(attribute.Type) == `["map","string"]`
	return found && (!nested || isMap || strings.Contains(string(attribute.Type), `"`+rest+`"`))
}

func (k *check) fields() []string {
	fields := slices.Concat(slices.Collect(maps.Keys(k.When)), slices.Collect(maps.Keys(k.Unless)), k.Of, []string{k.Field})
	if f := k.Ingress; f != nil {
		under := func(block string, names ...string) {
			for _, name := range names {
				fields = append(fields, strings.Trim(block+"."+name, "."))
			}
		}
		under(k.Field, slices.AppendSeq(slices.Clone(f.Sources), maps.Keys(f.Unless))...)
		under(strings.Trim(k.Field+"."+f.Each, "."), append([]string{f.Protocol, f.From, f.To}, f.Ports...)...)
	}
	return slices.DeleteFunc(fields, func(field string) bool { return field == "" })
}

// A misspelled attribute is a rule that never fires, and nothing else shows it.
func TestCatalogueMatchesTheProviderSchemas(t *testing.T) {
	testlab.Slow(t)
	for _, provider := range builtIn.providers() {
		installed, _ := filepath.Glob(filepath.Join(testlab.Root(t), ".tools/providers/*/hashicorp", provider))
		// The docs say that these are checked, so their absence is not passed over.
		if len(installed) > 0 || slices.Contains([]string{"aws", "azurerm", "google", "random"}, provider) {
			t.Run(provider, func(t *testing.T) { checkAgainstSchema(t, provider) })
		}
	}
}

func checkAgainstSchema(t *testing.T, provider string) {
	resources, used, known := schemaOf(t, provider), map[string]bool{}, 0
	for name, resource := range resources {
		entry := builtIn.resourceType(name)
		if entry == unclassified {
			continue
		}
		known++
		used[keyFor(builtIn.file(provider), name)] = true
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
	for _, key := range keysOf(t, provider) {
		if !used[key] {
			t.Errorf("%s covers no type of the provider", key)
		}
	}
	t.Logf("the catalogue knows %d of %d types", known, len(resources))
}

func schemaOf(t *testing.T, provider string) map[string]resourceSchema {
	t.Helper()
	tofu, mirror, dir := testlab.Tool(t, "tofu"), testlab.ProviderMirror(t, provider), t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`provider "`+provider+`" {}`), 0o600); err != nil {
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
			Resources map[string]resourceSchema `json:"resource_schemas"`
		} `json:"provider_schemas"`
	}
	if err := json.Unmarshal(out, &schema); err != nil {
		t.Fatal(err)
	}
	return schema.Providers["registry.opentofu.org/hashicorp/"+provider].Resources
}
