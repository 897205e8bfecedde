package tfconfig

import (
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// Backend is where a root module keeps its state. A cloud block has the type
// "cloud", and a module that says nothing has the type "local".
type Backend struct {
	// Pos is zero unless the module declares the backend.
	Pos
	Type string
	// Settings names what is nested with dots, as in "workspaces.name". It may
	// hold credentials.
	Settings map[string]string
	// Unknown holds the settings that only init can tell.
	Unknown map[string]bool
}

// Backend returns the backend with its partial configuration merged in. Unless
// trustDefaults is set, a setting that rests on a variable's default is unknown,
// since the environment of a later run may override it.
func (r *Root) Backend(trustDefaults bool) Backend {
	evaluator := r.scope()
	if !trustDefaults {
		evaluator.input = func(name string) (cty.Value, bool) {
			if value, ok := r.input(name); ok {
				return value, true
			}
			return cty.DynamicVal, true
		}
	}
	var declared *hclsyntax.Block
	var pos Pos
	for f, settings := range r.blocksIn("terraform", "backend", "cloud") {
		for _, block := range append(nested(settings.Body, "backend"), nested(settings.Body, "cloud")...) {
			declared, pos = block, f.pos(block.TypeRange)
		}
	}
	if declared == nil {
		return newBackend("local", nil)
	}

	values := bodyValues(declared.Body, evaluator.value)
	for _, item := range r.inputs.BackendConfig {
		if key, value, inline := strings.Cut(item, "="); inline {
			values[strings.TrimSpace(key)] = envValue(value)
		} else {
			maps.Copy(values, r.readValues(item))
		}
	}
	backendType := declared.Type
	if backendType == "backend" {
		backendType = label(declared, 0)
	}
	backend := newBackend(backendType, values)
	backend.Pos = pos
	return backend
}

// BackendFromJSON reads the settings that init recorded.
func BackendFromJSON(backendType string, settings []byte) (Backend, error) {
	var value ctyjson.SimpleJSONValue
	if err := value.UnmarshalJSON(settings); err != nil {
		return Backend{}, err
	}
	if !value.Type().IsObjectType() {
		return newBackend(backendType, nil), nil
	}
	return newBackend(backendType, value.AsValueMap()), nil
}

func newBackend(backendType string, values map[string]cty.Value) Backend {
	backend := Backend{Type: backendType, Settings: map[string]string{}, Unknown: map[string]bool{}}
	for name, value := range values {
		backend.set(name, value)
	}
	return backend
}

func (b Backend) set(name string, value cty.Value) {
	switch {
	case !value.IsKnown():
		b.Unknown[name] = true
	case value.IsNull():
	case value.Type().IsObjectType() || value.Type().IsMapType():
		for key, inner := range value.AsValueMap() {
			b.set(name+"."+key, inner)
		}
	default:
		if text, ok := scalarText(value); ok && text != "" {
			b.Settings[name] = text
		}
	}
}
