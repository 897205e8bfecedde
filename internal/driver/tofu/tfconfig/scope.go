package tfconfig

import (
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// scope evaluates expressions for one call of a module, as far as constants,
// variables and locals go.
type scope struct {
	module *Module
	// modulePath is path.module: as for the engines, from the root module.
	modulePath string
	workspace  string
	// input returns the value that the caller gives a variable.
	input func(name string) (cty.Value, bool)
	// values remembers variables and locals, and so also ends cycles among them.
	values map[string]cty.Value
}

func (s *scope) value(expr hclsyntax.Expression) cty.Value {
	if constant, ok := expr.(*hclsyntax.LiteralValueExpr); ok {
		return constant.Val
	}
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: map[string]function.Function{}}
	objects := map[string]map[string]cty.Value{}
	for _, traversal := range expr.Variables() {
		root := traversal.RootName()
		ctx.Variables[root] = cty.DynamicVal
		if len(traversal) < 2 {
			continue
		}
		if step, ok := traversal[1].(hcl.TraverseAttr); ok {
			if objects[root] == nil {
				objects[root] = map[string]cty.Value{}
			}
			objects[root][step.Name] = s.lookUp(root, step.Name)
		}
	}
	for root, attributes := range objects {
		ctx.Variables[root] = cty.ObjectVal(attributes)
	}
	visit(expr, func(call *hclsyntax.FunctionCallExpr) {
		known, ok := functions[call.Name]
		if !ok {
			known = unknownFunction
		}
		ctx.Functions[call.Name] = known
	})
	value, errs := expr.Value(ctx)
	if errs.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

func (s *scope) lookUp(root, name string) cty.Value {
	key := root + "." + name
	switch key {
	case "path.module":
		return cty.StringVal(s.modulePath)
	case "path.root", "path.cwd":
		return cty.StringVal(".")
	case "terraform.workspace", "tofu.workspace":
		return cty.StringVal(s.workspace)
	}
	if _, seen := s.values[key]; !seen {
		s.values[key] = cty.DynamicVal
		switch root {
		case "var":
			s.values[key] = s.variable(name)
		case "local":
			s.values[key] = s.local(name)
		}
	}
	return s.values[key]
}

func (s *scope) variable(name string) cty.Value {
	if given, ok := s.input(name); ok {
		return given
	}
	value := cty.DynamicVal
	for _, block := range s.module.blocks("variable") {
		if fallback := block.Body.Attributes["default"]; fallback != nil && label(block, 0) == name {
			value = s.value(fallback.Expr)
		}
	}
	return value
}

func (s *scope) local(name string) cty.Value {
	value := cty.DynamicVal
	for _, block := range s.module.blocks("locals") {
		if local := block.Body.Attributes[name]; local != nil {
			value = s.value(local.Expr)
		}
	}
	return value
}

// hole stands for the part of a string that only planning can tell.
const hole = "\x00"

// texts returns the strings that expr may be, with holes in them.
func (s *scope) texts(expr hclsyntax.Expression) []string {
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return s.texts(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.texts(e.Wrapped)
	case *hclsyntax.ConditionalExpr:
		if !s.value(e.Condition).IsKnown() {
			return append(s.texts(e.TrueResult), s.texts(e.FalseResult)...)
		}
	case *hclsyntax.TemplateExpr:
		var text strings.Builder
		for _, part := range e.Parts {
			text.WriteString(textWithHole(s.value(part)))
		}
		return []string{text.String()}
	}
	return []string{textWithHole(s.value(expr))}
}

func textWithHole(value cty.Value) string {
	if text, ok := scalarText(value); ok {
		return text
	}
	if !value.IsKnown() && value.Type() == cty.String {
		return value.Range().StringPrefix() + hole
	}
	return hole
}

func scalarText(value cty.Value) (string, bool) {
	text, err := convert.Convert(value, cty.String)
	if err != nil {
		return "", false
	}
	return knownString(text)
}

// stringsIn returns every known string and number in a value, however deep.
func stringsIn(value cty.Value) []string {
	var found []string
	for _, leaf := range cty.DeepValues(value) {
		if text, ok := scalarText(leaf); ok && leaf.Type() != cty.Bool {
			found = append(found, text)
		}
	}
	return found
}

// visit calls do for each node of one type under root.
func visit[T hclsyntax.Node](root hclsyntax.Node, do func(T)) {
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics {
		if wanted, ok := node.(T); ok {
			do(wanted)
		}
		return nil
	})
}

// functions are those that paths and state keys are commonly built with.
var functions = map[string]function.Function{
	// A path stays relative, so that it can be placed in the repository.
	"abspath":    stringFunction(func(name string) string { return name }),
	"pathexpand": stringFunction(func(name string) string { return name }),
	"dirname":    stringFunction(func(name string) string { return path.Join(name, "..") }),
	"coalesce":   stdlib.CoalesceFunc,
	"format":     stdlib.FormatFunc,
	"join":       stdlib.JoinFunc,
	"lookup":     stdlib.LookupFunc,
	"lower":      stdlib.LowerFunc,
	"merge":      stdlib.MergeFunc,
	"toset":      stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
	"trimprefix": stdlib.TrimPrefixFunc,
	"trimsuffix": stdlib.TrimSuffixFunc,
	"upper":      stdlib.UpperFunc,
}

var unknownFunction = function.New(&function.Spec{
	VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true},
	Type:     function.StaticReturnType(cty.DynamicPseudoType),
	Impl:     func([]cty.Value, cty.Type) (cty.Value, error) { return cty.DynamicVal, nil },
})

func stringFunction(apply func(string) string) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.StringVal(apply(args[0].AsString())), nil
		},
	})
}
