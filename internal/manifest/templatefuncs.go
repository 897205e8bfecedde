package manifest

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"
	tparse "text/template/parse"
	"time"
)

// templateFunctions replaces those of Helm's that depend on more than the source.
// A lookup that stands in no template file, but in a value, is blamed on at.
func (r *renderer) templateFunctions(at Place) template.FuncMap {
	return template.FuncMap{
		"lookup": r.lookupAt(at),
		"now":    func() time.Time { return r.now },
		// Helm gives these in any order, which two renders would not always reveal.
		"keys": func(mappings ...map[string]any) []string {
			keys := []string{}
			for _, mapping := range mappings {
				keys = append(keys, slices.Sorted(maps.Keys(mapping))...)
			}
			return keys
		},
		"values": func(mapping map[string]any) []any {
			values := []any{}
			for _, key := range slices.Sorted(maps.Keys(mapping)) {
				values = append(values, mapping[key])
			}
			return values
		},
	}
}

func (r *renderer) lookupAt(at Place) func(apiVersion, kind, namespace, name string) map[string]any {
	return func(_, _, _, _ string) map[string]any {
		if !slices.Contains(r.Lookups, at) {
			r.Lookups = append(r.Lookups, at)
		}
		return map[string]any{}
	}
}

// watchLookups returns a template's text with a function of its own for each
// lookup, since a function cannot tell where it is called from.
func (r *renderer) watchLookups(source templateFile, functions template.FuncMap) string {
	const name = "lookup"
	text := source.text
	if !strings.Contains(text, name) {
		return text
	}
	trees := map[string]*tparse.Tree{}
	parser := tparse.New(source.path)
	parser.Mode = tparse.SkipFuncCheck
	if _, err := parser.Parse(text, "", "", trees); err != nil {
		return text // Helm will report it.
	}
	var offsets []int
	for _, tree := range trees {
		offsets = appendCalls(offsets, tree.Root, name)
	}
	slices.Sort(offsets)
	for _, offset := range slices.Backward(offsets) {
		own := name + "_" + strconv.Itoa(len(functions))
		functions[own] = r.lookupAt(Place{source.path, 1 + strings.Count(text[:offset], "\n")})
		text = text[:offset] + own + text[offset+len(name):]
	}
	return text
}

func appendCalls(offsets []int, node tparse.Node, name string) []int {
	var below []tparse.Node
	branch := func(node *tparse.BranchNode) { below = []tparse.Node{node.Pipe, node.List, node.ElseList} }
	switch node := node.(type) {
	case *tparse.IdentifierNode:
		if node.Ident == name {
			offsets = append(offsets, int(node.Pos))
		}
	case *tparse.ListNode:
		if node != nil {
			below = node.Nodes
		}
	case *tparse.PipeNode:
		if node != nil {
			for _, command := range node.Cmds {
				below = append(below, command.Args...)
			}
		}
	case *tparse.ActionNode:
		below = []tparse.Node{node.Pipe}
	case *tparse.TemplateNode:
		below = []tparse.Node{node.Pipe}
	case *tparse.ChainNode:
		below = []tparse.Node{node.Node}
	case *tparse.IfNode:
		branch(&node.BranchNode)
	case *tparse.RangeNode:
		branch(&node.BranchNode)
	case *tparse.WithNode:
		branch(&node.BranchNode)
	}
	for _, next := range below {
		offsets = appendCalls(offsets, next, name)
	}
	return offsets
}
