package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver/tofu"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/policy"
	"github.com/pandu-ops/pandu/internal/rego"
)

// policyFlags name Rego on the command line.
type policyFlags struct {
	paths, data []string
	source      rego.Source
}

func (f *policyFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.data, "data", nil, "give policies the JSON and YAML in `PATH` too; repeatable")
	cmd.Flags().DurationVar(&f.source.Timeout, "policy-timeout", 0, "the policies' time limit (default 10s, and 1s for each MB of input)")
}

// load returns nil if no policy was asked for.
func (f *policyFlags) load(dir string) (policies *rego.Set, err error) {
	if len(f.paths) == 0 {
		if len(f.data)+len(f.source.Namespaces) > 0 {
			return nil, diag.New("usage", "There are options for policies, but no policies.", "Add --policy DIR.")
		}
		return nil, nil
	}
	for _, root := range slices.Concat(f.paths, f.data) {
		f.source.Roots = append(f.source.Roots, filepath.ToSlash(filepath.Clean(root)))
	}
	if f.source.Files, err = rego.ReadFiles(dir, f.source.Roots...); err != nil {
		return nil, err
	}
	if policies, err = rego.Load(f.source); err == nil && policies == nil {
		err = diag.At(f.paths[0], 0, "no-policies", "There is no .rego file in it.", "Name the folder that holds the policies.")
	}
	return policies, err
}

// judge gives one input of a review its verdict.
func (a *app) judge(ctx context.Context, input reviewInput, policies *rego.Set, production bool) (policy.Verdict, error) {
	in := policy.Input{
		Plan: input.plan, Unit: config.Unit{UnitEntry: config.UnitEntry{Kind: input.kind}, Production: production},
		Now: time.Now(), Unsized: input.kind == config.KindKube,
	}
	if policies != nil {
		documents := input.plan.Documents()
		for i := range documents {
			documents[i].File, _ = filepath.Abs(a.path(cmp.Or(documents[i].File, input.name))) // Policies see conftest's absolute path.
		}
		var err error
		if in.Custom, err = policies.Evaluate(ctx, documents, input.plan.Redactor(), in.Now); err != nil {
			return policy.Verdict{}, err
		}
		for i := range in.Custom {
			in.Custom[i].File = a.fromHere(in.Custom[i].File)
		}
	}
	verdict := policy.Judge(in)
	if input.kind == config.KindTofu {
		a.locateFindings(verdict.Findings, input)
	}
	return verdict, nil
}

// locateFindings looks for the configuration beside the plan, and then where pandu was started.
func (a *app) locateFindings(findings []policy.Finding, input reviewInput) {
	for _, dir := range slices.Compact([]string{a.path(filepath.Dir(input.name)), a.path(".")}) {
		if !slices.ContainsFunc(findings, func(f policy.Finding) bool { return f.Address != "" && f.File == "" }) {
			return
		}
		locate := tofu.Locator(dir)
		// A directory that declares none of the plan's first changes is another configuration.
		if !slices.ContainsFunc(input.plan.Changes[:min(len(input.plan.Changes), 100)], func(c plan.Change) bool {
			file, _ := locate(c.Address)
			return file != ""
		}) {
			continue
		}
		for i := range findings {
			if f := &findings[i]; f.Address != "" && f.File == "" {
				f.File, f.Line = locate(f.Address)
				f.File = a.fromHere(f.File)
			}
		}
		return
	}
}

// fromHere names an absolute path from the directory that pandu runs in.
func (a *app) fromHere(file string) string {
	here, _ := filepath.Abs(a.dir) // If this fails, so does Rel.
	if relative, err := filepath.Rel(here, file); err == nil && filepath.IsAbs(file) {
		return relative
	}
	return file
}
