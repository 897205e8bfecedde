package tofu

import (
	"fmt"
	"maps"
	"os"
	"path"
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
	held := a.checkResources(slices.Concat(module.Resources(), module.Encryption()), prefix)
	for _, provider := range module.Providers() {
		if !a.allowsProvider(provider.Source) {
			held = append(held, providerHeldBack(provider.Source, provider.Pos))
		}
	}
	return held
}

func (a allowList) checkResources(resources []tfconfig.Resource, prefix string) (held []plan.Concern) {
	for _, resource := range resources {
		if resource.RunsInPlan && slices.Contains(programRunners, resource.Type) && !slices.Contains(a, resource.Type) {
			held = append(held, heldBack("program-not-allowed", prefix+resource.Address, resource.Pos,
				prefix+resource.Address+" would run a program while planning, before anyone has approved it.", resource.Type))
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

// heldError ends planning, with a heldProposal for its result.
type heldError []plan.Concern

func (heldError) Error() string { return errHeldBack.Error() }

func heldIfAny(held []plan.Concern) error {
	if len(held) == 0 {
		return nil
	}
	return heldError(held)
}

// checkPrograms looks at the commit, before anything has run.
func (s *session) checkPrograms() error {
	if s.terragrunt == nil {
		return heldIfAny(s.checkLocalModules())
	}
	if err := heldIfAny(append(s.terragrunt.held(s.Unit.Tofu.Allow), s.checkLocalModules()...)); err != nil {
		return err
	}
	return s.scrubAll(s.terragrunt.err(s.Unit))
}

func (s *session) checkLocalModules() []plan.Concern {
	allowed := allowList(s.Unit.Tofu.Allow)
	var held []plan.Concern
	for _, module := range s.root.Calls().Local {
		held = append(held, allowed.check(module, "")...)
	}
	// An engine prefers a provider in this directory to the real one of its name.
	if vendored := path.Join(s.Unit.Path, "terraform.d", "plugins"); allowed.limitsProviders() && exists(os.DirFS(s.Root), vendored) {
		concern := heldBack("provider-in-checkout", vendored, tfconfig.Pos{File: vendored}, "A provider in the commit could pass for one that tofu.allow lists.", "")
		concern.Fix = "Remove the directory, and install providers from a registry or a mirror."
		held = append(held, concern)
	}
	return held
}

// checkInstalled covers what init downloaded. Init runs no provider.
func (s *session) checkInstalled(modules *moduleTree, providers []lockedProvider) ([]plan.Concern, error) {
	allowed := allowList(s.Unit.Tofu.Allow)
	var held []plan.Concern
	for _, key := range slices.Sorted(maps.Keys(modules.modules)) {
		// What pandu cannot parse, it cannot vouch for.
		if err := modules.modules[key].Err(); err != nil {
			return nil, s.scrubAll(err)
		}
		for _, concern := range allowed.check(modules.modules[key], addressPrefix(key)) {
			if _, downloaded := modules.download(concern.File); downloaded {
				concern.File, concern.Line = modules.locate(strings.TrimSuffix(addressPrefix(key), "."))
			}
			held = append(held, concern)
		}
	}
	if len(held) > 0 {
		return held, nil
	}
	// The state may need a provider that no module names any more.
	for _, provider := range providers {
		if !allowed.allowsProvider(provider.Source) {
			held = append(held, providerHeldBack(provider.Source, tfconfig.Pos{File: s.Unit.Path}))
		}
	}
	return held, nil
}
