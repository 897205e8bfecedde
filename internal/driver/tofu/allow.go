package tofu

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
	"github.com/pandu-ops/pandu/internal/pattern"
	"github.com/pandu-ops/pandu/internal/plan"
)

// programRunners are the data sources, ephemeral resources and encryption
// helpers that run a program of the configuration's choosing while planning.
var programRunners = []string{"command", "external", "local_command", "sensitive_shell_script", "shell_script", "toolbox_external"}

// allowList is a unit's tofu.allow.
type allowList []string

// limitsProviders reports whether any provider is listed.
func (a allowList) limitsProviders() bool {
	return slices.ContainsFunc(a, func(item string) bool { return strings.Contains(item, "/") })
}

func (a allowList) allowsProvider(source string) bool {
	return !a.limitsProviders() || slices.ContainsFunc(a, func(item string) bool {
		return strings.Contains(item, "/") && pattern.Path(shortSource(item), shortSource(source))
	})
}

// shortSource drops the host that either engine assumes.
func shortSource(source string) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(source), "registry.opentofu.org/"), "registry.terraform.io/")
}

// check returns what in a module must not run. Its addresses start with prefix.
func (a allowList) check(module *tfconfig.Module, prefix string) []plan.Concern {
	var held []plan.Concern
	for _, resource := range slices.Concat(module.Resources(), module.Encryption()) {
		if resource.RunsInPlan && slices.Contains(programRunners, resource.Type) && !slices.Contains(a, resource.Type) {
			held = append(held, heldBack("program-not-allowed", prefix+resource.Address, resource.Pos,
				prefix+resource.Address+" would run a program while planning, before anyone has approved it.", resource.Type))
		}
	}
	for _, provider := range module.Providers() {
		if !a.allowsProvider(provider.Source) {
			held = append(held, providerHeldBack(provider.Source, provider.Pos))
		}
	}
	return held
}

func providerHeldBack(source string, pos tfconfig.Pos) plan.Concern {
	source = shortSource(source)
	return heldBack("provider-not-allowed", "provider."+source, pos,
		"Provider "+source+" would run while planning, and is not among those that tofu.allow lists.", source)
}

func heldBack(rule, address string, pos tfconfig.Pos, message, item string) plan.Concern {
	return plan.Concern{
		Rule: rule, Class: plan.ClassExec, Floor: plan.Refused, Address: address, File: pos.File, Line: pos.Line, Message: message,
		Fix: fmt.Sprintf("Remove it, or add %q to tofu.allow in pandu.yaml and have that change to the rules applied first.", item),
	}
}
