package corpus_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// state is an engine's state file, as far as it must be read to be split up.
type state struct {
	Version   int             `json:"version"`
	Serial    int             `json:"serial"`
	Lineage   string          `json:"lineage"`
	Resources []stateResource `json:"resources"`
}

type stateResource struct {
	Module    string            `json:"module,omitempty"`
	Mode      string            `json:"mode"`
	Type      string            `json:"type"`
	Name      string            `json:"name"`
	Provider  string            `json:"provider"`
	Instances []json.RawMessage `json:"instances"`
}

// priorStates gives each fixture's state file. All fixtures go through the
// engine at once, as modules, since its start costs more than their resources.
func priorStates(t *testing.T, e engine, fixtures map[*fixture]bool) map[string]string {
	t.Helper()
	applied, planned := map[string]string{}, map[string]string{}
	for f := range fixtures {
		files := applied
		if f.planned {
			files = planned
		}
		files["main.tf"] += fmt.Sprintf("module %q {\n  source = \"./%s\"\n}\n", f.name, f.name)
		files[f.name+"/main.tf"] = unfolded(f.config)
	}
	var all state
	if len(planned) > 0 {
		all.Resources = plannedResources(t, e, planned)
	}
	if len(applied) > 0 {
		var onMoto state
		e.decode(t, &onMoto, applied, "init -no-color", "apply -no-color -auto-approve -parallelism=64", "state pull")
		all.Resources = append(all.Resources, onMoto.Resources...)
	}
	states := map[string]string{}
	for f := range fixtures {
		own := state{Version: 4, Serial: 1, Lineage: f.name}
		for _, resource := range all.Resources {
			if resource.Module == "module."+f.name {
				resource.Module = ""
				own.Resources = append(own.Resources, resource)
			}
		}
		states[f.name] = strings.ReplaceAll(string(encoded(t, own)), `"module.`+f.name+".", `"`)
	}
	return states
}

type attributes = map[string]json.RawMessage

type resourceSchema struct {
	Version int
	Block   struct {
		Attributes map[string]struct{ Type json.RawMessage }
	}
}

// plannedResources makes up what an apply would leave: the planned values, an
// id, and the empty value of its type for all else that the provider computes.
func plannedResources(t *testing.T, e engine, files map[string]string) []stateResource {
	t.Helper()
	var (
		creation struct {
			Changes []struct {
				Module     string `json:"module_address"`
				Provider   string `json:"provider_name"`
				Type, Name string
				Change     struct {
					After   attributes
					Unknown attributes `json:"after_unknown"`
				}
			} `json:"resource_changes"`
		}
		schemas struct {
			Providers map[string]struct {
				Resources map[string]resourceSchema `json:"resource_schemas"`
			} `json:"provider_schemas"`
		}
		resources []stateResource
	)
	e.decode(t, &creation, files, planCommands...)
	e.decode(t, &schemas, files, "init -no-color", "providers schema -json")
	for _, c := range creation.Changes {
		schema, values := schemas.Providers[c.Provider].Resources[c.Type], c.Change.After
		for name, unknown := range c.Change.Unknown {
			if string(unknown) == "true" {
				values[name] = emptyOf(string(schema.Block.Attributes[name].Type))
			}
		}
		values["id"] = encoded(t, strings.TrimPrefix(c.Module, "module.")+"-"+c.Name)
		resources = append(resources, stateResource{
			Module: c.Module, Mode: "managed", Type: c.Type, Name: c.Name, Provider: fmt.Sprintf("provider[%q]", c.Provider),
			Instances: []json.RawMessage{encoded(t, attributes{"schema_version": encoded(t, schema.Version), "attributes": encoded(t, values)})},
		})
	}
	return resources
}

func emptyOf(attributeType string) json.RawMessage {
	for prefix, empty := range map[string]string{`"string"`: `""`, `"number"`: "0", `"bool"`: "false", `["map"`: "{}", `["object"`: "null"} {
		if strings.HasPrefix(attributeType, prefix) {
			return json.RawMessage(empty)
		}
	}
	return json.RawMessage("[]")
}

func (e engine) decode(t *testing.T, target any, files map[string]string, commands ...string) {
	t.Helper()
	out, err := e.run(t, files, commands...)
	if err == nil {
		err = json.Unmarshal(out, target)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func encoded[T any](t *testing.T, value T) json.RawMessage {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
