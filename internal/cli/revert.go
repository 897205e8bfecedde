package cli

import (
	"github.com/spf13/cobra"

	"github.com/pandu-ops/pandu/internal/pipeline"
	"github.com/pandu-ops/pandu/internal/report"
)

func newRevertCmd(a *app) *cobra.Command {
	var branch string
	cmd := &cobra.Command{
		Use:   "revert RUN|COMMIT",
		Short: "Undo a change on a new branch, and say what that cannot undo",
		Long: `Make a branch that undoes a commit, or all that a run took to its unit, and plan it.
Your checkout and the targets stay as they are: the revert is approved, merged and
applied like any change. It exits as plan does.`,
		Example: "  pandu revert run-k3v5q2m7x4ab\n  pandu revert 4f2a9c1 --branch undo-resize",
		Args:    argCount(1, 1),
		RunE: a.withPipeline(func(cmd *cobra.Command, p *pipeline.Pipeline, args []string) error {
			reverted, err := p.Revert(cmd.Context(), args[0], branch)
			if err != nil {
				return err
			}
			a.raiseForStates(reverted.Outcomes)
			a.progress.stop()
			if a.format == formatJSON {
				defer a.explainFailures(reverted.Outcomes)
				return report.WriteJSON(a.stdout, report.RevertAsJSON(reverted))
			}
			if err := report.WriteRevert(a.stdout, a.style(), reverted); err != nil {
				return err
			}
			return a.showOutcomes(reverted.Outcomes, true, "Nothing to plan: no unit is affected.")
		}),
	}
	cmd.Flags().StringVar(&branch, "branch", "", "the new branch's `NAME` (default revert-COMMIT)")
	a.addParallelFlag(cmd)
	return cmd
}
