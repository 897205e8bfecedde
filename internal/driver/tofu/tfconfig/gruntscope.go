package tfconfig

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"go.yaml.in/yaml/v3"
)

// top stands for the repository's own directory in the absolute paths that
// Terragrunt's functions return.
const top = "/<repository>"

var errNoSuchFile = errors.New("no such file")

// gruntScope evaluates one Terragrunt file, as Terragrunt would for one unit.
type gruntScope struct {
	*gruntReader
	*file
	// dir is get_terragrunt_dir(): for an included file, that of the file which includes it.
	dir      string
	included bool
	includes []gruntInclude
	locals   map[string]cty.Value
}

type gruntInclude struct {
	*gruntScope
	label, strategy string
}

func (s *gruntScope) body() *hclsyntax.Body { return s.syntax().body }

func (s *gruntScope) value(expr hclsyntax.Expression) cty.Value {
	value, errs := s.evaluate(expr)
	if errs.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

// attribute is null where the body does not set it.
func (s *gruntScope) attribute(body *hclsyntax.Body, name string) cty.Value {
	if set := body.Attributes[name]; set != nil {
		return s.value(set.Expr)
	}
	return cty.NullVal(cty.DynamicPseudoType)
}

func (s *gruntScope) evaluate(expr hclsyntax.Expression) (cty.Value, hcl.Diagnostics) {
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: map[string]function.Function{}}
	locals := map[string]cty.Value{}
	for _, traversal := range expr.Variables() {
		root := traversal.RootName()
		ctx.Variables[root] = cty.DynamicVal
		switch root {
		case "include":
			ctx.Variables[root] = s.exposed()
		case "local":
			maps.Copy(locals, s.localsIn(traversal))
		}
	}
	ctx.Variables["local"] = cty.ObjectVal(locals)
	visit(expr, func(call *hclsyntax.FunctionCallExpr) { ctx.Functions[call.Name] = s.function(call.Name) })
	return expr.Value(ctx)
}

func (s *gruntScope) localsIn(traversal hcl.Traversal) map[string]cty.Value {
	if len(traversal) > 1 {
		if step, ok := traversal[1].(hcl.TraverseAttr); ok {
			return s.localsNamed(step.Name)
		}
	}
	return s.localsNamed("")
}

// localsNamed returns one local, or all of them if only is empty.
func (s *gruntScope) localsNamed(only string) map[string]cty.Value {
	values := map[string]cty.Value{}
	for _, block := range nested(s.body(), "locals") {
		for name, local := range block.Body.Attributes {
			if only != "" && name != only {
				continue
			}
			if _, seen := s.locals[name]; !seen {
				s.locals[name] = cty.DynamicVal // Which ends a cycle.
				s.locals[name] = s.value(local.Expr)
			}
			values[name] = s.locals[name]
		}
	}
	return values
}

// asValue is the file as read_terragrunt_config and an exposed include give it.
func (s *gruntScope) asValue() cty.Value {
	values := map[string]cty.Value{"locals": cty.ObjectVal(s.localsNamed(""))}
	for _, name := range []string{"inputs", "terraform", "remote_state", "generate", "dependency", "dependencies", "feature"} {
		values[name] = cty.DynamicVal
	}
	for name, set := range s.body().Attributes {
		if len(s.includes) == 0 { // Else it is merged with theirs.
			values[name] = s.value(set.Expr)
		}
	}
	if len(s.includes) == 0 {
		values["generate"] = s.generates()
	}
	for _, block := range nested(s.body(), "remote_state") {
		values["remote_state"] = cty.ObjectVal(bodyValues(block.Body, s.value))
	}
	for _, block := range nested(s.body(), "terraform") {
		values["terraform"] = cty.ObjectVal(map[string]cty.Value{"source": s.attribute(block.Body, "source")})
	}
	return cty.ObjectVal(values)
}

func (s *gruntScope) exposed() cty.Value {
	values := map[string]cty.Value{}
	for _, include := range s.includes {
		if include.label == "" && len(s.includes) == 1 {
			return include.asValue()
		}
		values[include.label] = include.asValue()
	}
	return cty.ObjectVal(values)
}

// place returns the path in the tree of a name, which may be absolute.
func place(dir, name string) (string, bool) {
	if name == top || strings.HasPrefix(name, top+"/") {
		return Resolve(".", "."+name[len(top):])
	}
	return Resolve(dir, name)
}

func relative(from, to string) cty.Value {
	name, _ := filepath.Rel(path.Join(top, from), path.Join(top, to)) // Both are absolute.
	return cty.StringVal(filepath.ToSlash(name))
}

func absolute(name string) cty.Value { return cty.StringVal(path.Join(top, name)) }

var pureFunctions = map[string]function.Function{
	"basename": stringFunction(path.Base), "dirname": stringFunction(path.Dir), "try": tryfunc.TryFunc,
	"concat": stdlib.ConcatFunc, "element": stdlib.ElementFunc, "format": stdlib.FormatFunc, "join": stdlib.JoinFunc,
	"jsondecode": stdlib.JSONDecodeFunc, "jsonencode": stdlib.JSONEncodeFunc, "lookup": stdlib.LookupFunc, "lower": stdlib.LowerFunc,
	"merge": stdlib.MergeFunc, "regex": stdlib.RegexFunc, "split": stdlib.SplitFunc, "trimprefix": stdlib.TrimPrefixFunc,
	"trimspace": stdlib.TrimSpaceFunc, "trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc,
}

func (s *gruntScope) function(name string) function.Function {
	if pure, ok := pureFunctions[name]; ok {
		return pure
	}
	return function.New(&function.Spec{
		VarParam: &function.Parameter{Type: cty.DynamicPseudoType, AllowNull: true, AllowUnknown: true, AllowDynamicType: true},
		Type:     function.StaticReturnType(cty.DynamicPseudoType),
		Impl:     func(args []cty.Value, _ cty.Type) (cty.Value, error) { return s.call(name, args) },
	})
}

// call answers for Terragrunt's own functions. Any other is unknown.
func (s *gruntScope) call(name string, args []cty.Value) (cty.Value, error) {
	var first string
	if len(args) > 0 {
		var known bool
		if first, known = knownString(args[0]); !known {
			return cty.DynamicVal, nil
		}
	}
	orFallback := func(value cty.Value, err error) (cty.Value, error) {
		if errors.Is(err, errNoSuchFile) && len(args) > 1 {
			return args[1], nil
		}
		return value, err
	}
	switch name {
	case "get_terragrunt_dir":
		return absolute(s.dir), nil
	case "get_original_terragrunt_dir":
		return absolute(s.origin), nil
	case "get_repo_root":
		return absolute("."), nil
	case "get_path_from_repo_root":
		return relative(".", s.dir), nil
	case "get_path_to_repo_root":
		return relative(s.dir, "."), nil
	case "get_parent_terragrunt_dir":
		return absolute(s.parentDir(first)), nil
	case "path_relative_to_include":
		return relative(s.parentDir(first), s.dir), nil
	case "path_relative_from_include":
		return relative(s.dir, s.parentDir(first)), nil
	case "find_in_parent_folders":
		return orFallback(s.findAbove(first))
	case "read_terragrunt_config":
		return orFallback(s.readConfig(first))
	case "file":
		return s.readFile(first)
	case "yamldecode":
		return decodeYAML(first), nil
	case "replace":
		if len(args) == 3 && isPlainText(args[1]) {
			return stdlib.Replace(args[0], args[1], args[2])
		}
	case "get_env":
		if value := s.env[first]; value != "" {
			return cty.StringVal(value), nil
		}
	}
	return cty.DynamicVal, nil
}

// isPlainText is false for what replace takes as a regular expression.
func isPlainText(value cty.Value) bool {
	text, known := knownString(value)
	return known && (len(text) < 2 || text[0] != '/' || text[len(text)-1] != '/')
}

func (s *gruntScope) parentDir(label string) string {
	if s.included {
		return path.Dir(s.name)
	}
	for _, include := range s.includes {
		if len(s.includes) == 1 || include.label == label {
			return path.Dir(include.name)
		}
	}
	return s.dir
}

func (s *gruntScope) findAbove(name string) (cty.Value, error) {
	if name == "" {
		name = TerragruntFile
	}
	for dir := s.dir; dir != "."; {
		dir = path.Dir(dir)
		if _, err := fs.Stat(s.loader.tree, path.Join(dir, name)); err == nil {
			s.paths[path.Join(dir, name)] = true
			return absolute(path.Join(dir, name)), nil
		}
	}
	return cty.NilVal, errNoSuchFile
}

func (s *gruntScope) readConfig(name string) (cty.Value, error) {
	target, inside := place(s.dir, name)
	if !inside {
		return cty.DynamicVal, nil
	}
	read := s.open(s.configAt(target))
	if read == nil {
		return cty.NilVal, errNoSuchFile
	}
	if s.reading[read] {
		return cty.DynamicVal, nil
	}
	s.reading[read] = true
	defer delete(s.reading, read)
	return read.asValue(), nil
}

func (s *gruntScope) readFile(name string) (cty.Value, error) {
	target, inside := place(path.Dir(s.name), name)
	if !inside {
		return cty.DynamicVal, nil
	}
	s.paths[target] = true
	data, err := s.loader.read(target)
	return cty.StringVal(string(data)), err
}

// decodeYAML knows only the strings in nested mappings, which is what names and
// keys are built from. Other scalars are read differently from library to library.
func decodeYAML(text string) cty.Value {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) != 1 {
		return cty.DynamicVal
	}
	return yamlValue(document.Content[0])
}

func yamlValue(node *yaml.Node) cty.Value {
	if node.ShortTag() == "!!str" && node.Kind == yaml.ScalarNode {
		return cty.StringVal(node.Value)
	}
	if node.Kind != yaml.MappingNode {
		return cty.DynamicVal
	}
	values := map[string]cty.Value{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].ShortTag() != "!!str" {
			return cty.DynamicVal
		}
		values[node.Content[i].Value] = yamlValue(node.Content[i+1])
	}
	return cty.ObjectVal(values)
}

// inputText writes an input as Terragrunt puts it in the environment.
func inputText(value cty.Value) (string, bool) {
	if text, ok := scalarText(value); ok || !value.IsWhollyKnown() || value.IsNull() {
		return text, ok
	}
	data, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	return string(data), err == nil
}
