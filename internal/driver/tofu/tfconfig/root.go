package tfconfig

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/pandu-ops/pandu/internal/textfile"
)

// Inputs are what an engine is given beside a root module's own files. Files
// are named from that module's directory.
type Inputs struct {
	VarFiles []string
	// BackendConfig items are files or KEY=VALUE.
	BackendConfig []string
	Workspace     string
	// Env holds TF_VAR_ variables, among any others.
	Env map[string]string
}

// Root is a root module with its inputs.
type Root struct {
	*Module
	loader *Loader
	inputs Inputs
	// given holds each variable's values, the one that wins last.
	given map[string][]cty.Value
	calls *Calls
}

// Root returns the root module in dir.
func (l *Loader) Root(dir string, inputs Inputs) *Root {
	return &Root{Module: l.Module(dir), loader: l, inputs: inputs}
}

func (r *Root) varFiles() []string { return slices.Concat(r.autoVarFiles, r.inputs.VarFiles) }

func (r *Root) givenValues() map[string][]cty.Value {
	if r.given != nil {
		return r.given
	}
	r.given = map[string][]cty.Value{}
	for key, value := range r.inputs.Env {
		if name, ok := strings.CutPrefix(key, "TF_VAR_"); ok {
			r.given[name] = []cty.Value{envValue(value)}
		}
	}
	for _, name := range r.varFiles() {
		for key, value := range r.readValues(name) {
			r.given[key] = append(r.given[key], value)
		}
	}
	return r.given
}

// envValue reads a list or object as an engine does for a variable of such a type.
func envValue(text string) cty.Value {
	if strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
		if expr, errs := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos); !errs.HasErrors() {
			if value, errs := expr.Value(nil); !errs.HasErrors() {
				return value
			}
		}
	}
	return cty.StringVal(text)
}

// readValues reads what it can of a variable or backend file.
func (r *Root) readValues(name string) map[string]cty.Value {
	data, err := r.loader.read(path.Join(r.Dir, name))
	if err != nil {
		return nil
	}
	var body *hclsyntax.Body
	if strings.HasSuffix(name, ".json") {
		body, _ = parseJSON(textfile.Decode(data), nil)
	} else {
		body = r.loader.parser.parse(name, textfile.Decode(data)).body
	}
	return bodyValues(body, func(expr hclsyntax.Expression) cty.Value {
		value, _ := expr.Value(nil) // What is not constant comes back unknown.
		return value
	})
}

// bodyValues evaluates a body, taking each nested block for an object.
func bodyValues(body *hclsyntax.Body, evaluate func(hclsyntax.Expression) cty.Value) map[string]cty.Value {
	values := map[string]cty.Value{}
	for name, attribute := range body.Attributes {
		values[name] = evaluate(attribute.Expr)
	}
	for _, block := range body.Blocks {
		if block.Body != nil {
			values[block.Type] = cty.ObjectVal(bodyValues(block.Body, evaluate))
		}
	}
	return values
}

func (r *Root) scope() *scope {
	return &scope{module: r.Module, modulePath: ".", workspace: r.inputs.Workspace, values: map[string]cty.Value{}, input: r.input}
}

func (r *Root) input(name string) (cty.Value, bool) {
	values := r.givenValues()[name]
	if len(values) == 0 {
		return cty.NilVal, false
	}
	return values[len(values)-1], true
}

// SensitiveValues returns every value that a sensitive or ephemeral variable is
// given, whether or not it is the one that wins.
func (r *Root) SensitiveValues() []string {
	var found []string
	for _, variable := range r.definitions("variable") {
		if !variable.flag("sensitive") && !variable.flag("ephemeral") {
			continue
		}
		if fallback, ok := variable.attributes["default"]; ok {
			found = append(found, stringsIn(r.scope().value(fallback.expr))...)
		}
		for _, value := range r.givenValues()[variable.name] {
			found = append(found, stringsIn(value)...)
		}
		if raw, ok := r.inputs.Env["TF_VAR_"+variable.name]; ok {
			found = append(found, raw)
		}
	}
	return found
}
