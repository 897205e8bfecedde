package rego

import (
	"fmt"
	"path"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/tester"
	"github.com/open-policy-agent/opa/v1/types"
)

// parsers are conftest's functions for writing a test's input as YAML or JSON.
// They read no file but those given.
func parsers(files map[string][]byte) []*tester.Builtin {
	fromText := &opa.Function{Name: "parse_config", Decl: types.NewFunction(types.Args(types.S, types.S), types.A)}
	fromFile := &opa.Function{Name: "parse_config_file", Decl: types.NewFunction(types.Args(types.S), types.A)}
	return []*tester.Builtin{{
		Decl: &ast.Builtin{Name: fromText.Name, Decl: fromText.Decl},
		Func: opa.Function2(fromText, func(_ opa.BuiltinContext, format, text *ast.Term) (*ast.Term, error) {
			return parseConfig("input."+textOf(format), []byte(textOf(text)))
		}),
	}, {
		Decl: &ast.Builtin{Name: fromFile.Name, Decl: fromFile.Decl},
		Func: opa.Function1(fromFile, func(call opa.BuiltinContext, name *ast.Term) (*ast.Term, error) {
			file := path.Join(path.Dir(call.Location.File), textOf(name))
			if text, loaded := files[file]; loaded {
				return parseConfig(file, text)
			}
			return nil, opa.NewHaltError(fmt.Errorf("%s is no YAML or JSON file in the policy folder", file))
		}),
	}}
}

func textOf(term *ast.Term) string {
	text, _ := term.Value.(ast.String)
	return string(text)
}

// parseConfig halts on a fault, or a test of "nothing is denied" would pass on no input.
func parseConfig(name string, text []byte) (*ast.Term, error) {
	if !IsData(name) {
		return nil, opa.NewHaltError(fmt.Errorf("pandu parses only yaml and json, not %s", path.Ext(name)[1:]))
	}
	documents, err := decodeDocuments(name, text)
	if err != nil {
		return nil, opa.NewHaltError(err)
	}
	var parsed any = documents
	if len(documents) == 1 {
		parsed = documents[0]
	}
	value, err := ast.InterfaceToValue(parsed)
	return ast.NewTerm(value), err
}
