package tfconfig

import (
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// Calls is the modules that a root module uses, at any depth.
type Calls struct {
	// Local holds each module in the tree once, the root module first.
	Local []*Module
	// Remote holds the source and version of each call that init downloads.
	Remote []string

	scopes  []*scope
	escapes []error
}

// maxVisits bounds how often one module is looked at with different arguments,
// which could otherwise grow exponentially with depth.
const maxVisits = 64

// Calls follows the module calls whose source is known without planning.
func (r *Root) Calls() Calls {
	if r.calls != nil {
		return *r.calls
	}
	var calls Calls
	visits := map[string]int{}
	var walk func(caller *scope, stack []string)
	walk = func(caller *scope, stack []string) {
		dir := caller.module.Dir
		if visits[dir]++; visits[dir] == 1 {
			calls.Local = append(calls.Local, caller.module)
		}
		calls.scopes = append(calls.scopes, caller)
		stack = append(stack, dir)
		for _, call := range caller.module.definitions("module") {
			source, ok := call.attributes["source"]
			if !ok {
				continue
			}
			text := strings.ReplaceAll(textWithHole(caller.value(source.expr)), `\`, "/")
			switch target := path.Join(dir, text); {
			case isAbsolute(text), isLocalSource(text) && isOutside(target):
				calls.escapes = append(calls.escapes, leavesCheckout(source.pos, "The source of module "+call.name))
			case !isLocalSource(text):
				calls.Remote = append(calls.Remote, text+" "+literal(call.attributes["version"].expr))
			case !strings.Contains(text, hole) && !slices.Contains(stack, target) && visits[target] < maxVisits:
				walk(caller.enter(call, r.loader.Module(target), text), stack)
			}
		}
	}
	walk(r.scope(), nil)
	r.calls = &calls
	return calls
}

func isLocalSource(source string) bool {
	return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") || source == "." || source == ".."
}

// enter returns the scope inside a module that s calls.
func (s *scope) enter(call definition, callee *Module, source string) *scope {
	return &scope{
		module:     callee,
		modulePath: path.Join(s.modulePath, source),
		workspace:  s.workspace,
		values:     map[string]cty.Value{},
		input: func(name string) (cty.Value, bool) {
			argument, ok := call.attributes[name]
			if !ok {
				return cty.NilVal, false
			}
			return s.value(argument.expr), true
		},
	}
}
