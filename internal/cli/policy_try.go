package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/pipeline"
	"github.com/pandu-ops/pandu/internal/rego"
	"github.com/pandu-ops/pandu/internal/report"
)

func newPolicyTestCmd(a *app) *cobra.Command {
	var flags policyFlags
	cmd := &cobra.Command{
		Use:   "test [DIR...]",
		Short: "Run the tests of your Rego policies",
		Long: `Run the rules named test_… in DIR, or in the policy folder of pandu.yaml, as
"conftest verify" does. It exits 1 if one fails, or if there is none.`,
		Example: "  pandu policy test\n  pandu policy test policy/ --data allowed.yaml",
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			dir := a.dir
			if flags.paths = append(flags.paths, paths...); len(flags.paths) == 0 {
				if dir, flags.paths, err = pipeline.PolicyPaths(cmd.Context(), a.dir); err != nil {
					return err
				}
			}
			policies, err := flags.load(dir)
			if err != nil {
				return err
			}
			results, err := policies.Test(cmd.Context())
			if err != nil {
				return err
			}
			if len(results) == 0 {
				return diag.At(flags.paths[0], 0, "no-tests", "The policies compile, but have no tests.", "Add a rule whose name starts with test_.")
			}
			if slices.ContainsFunc(results, func(r rego.TestResult) bool { return r.State == "failed" }) {
				a.raise(exitError)
			}
			return show(a, report.PolicyTestsJSON{Tests: results}, func(w io.Writer, s report.Style) error { return report.WritePolicyTests(w, s, results) })
		},
	}
	cmd.Flags().StringArrayVar(&flags.paths, "policy", nil, "the same as naming `DIR`")
	flags.addTo(cmd)
	return cmd
}

func newPolicySimulateCmd(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "simulate",
		Short: "List the recorded plans that your edited rules would judge otherwise",
		Long: `Judge the newest recorded plans by the rules in force, and again by pandu.yaml and
the policies as they are in the working tree. It records nothing.`,
		Example: "  pandu policy simulate\n  pandu policy simulate --format json | jq '.changed | length'",
		Args:    argCount(0, 0),
		RunE: a.withPipeline(func(cmd *cobra.Command, p *pipeline.Pipeline, _ []string) error {
			simulation, err := p.Simulate(cmd.Context())
			if err != nil {
				return err
			}
			return show(a, simulation, func(w io.Writer, s report.Style) error { return report.WriteSimulation(w, s, simulation) })
		}),
	}
}
