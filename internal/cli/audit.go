package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/pandu-ops/pandu/internal/evidence"
	"github.com/pandu-ops/pandu/internal/pipeline"
	"github.com/pandu-ops/pandu/internal/report"
)

func newAuditCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "Read and prove the evidence",
		Example: "  pandu audit log\n  pandu audit verify",
		RunE:    helpOrUnknown,
	}
	cmd.AddCommand(newAuditLogCmd(a), newAuditShowCmd(a), newAuditVerifyCmd(a))
	return cmd
}

func (a *app) withAuditor(body func(cmd *cobra.Command, auditor *pipeline.Auditor, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		auditor, err := pipeline.OpenAuditor(cmd.Context(), a.options())
		if err != nil {
			return err
		}
		defer auditor.Close()
		return body(cmd, auditor, args)
	}
}

func newAuditLogCmd(a *app) *cobra.Command {
	var unit, runID string
	var last uint32
	cmd := &cobra.Command{
		Use:     "log",
		Short:   "List the entries of the evidence log, oldest first",
		Example: "  pandu audit log --last 20\n  pandu audit log --unit infra/db/prod --format json",
		Args:    argCount(0, 0),
		RunE: a.withAuditor(func(cmd *cobra.Command, auditor *pipeline.Auditor, _ []string) error {
			entries, err := auditor.Log(cmd.Context(), unit, runID, int64(last))
			if err != nil {
				return err
			}
			return show(a, report.LogJSON{Entries: append([]evidence.Entry{}, entries...)},
				func(w io.Writer, s report.Style) error { return report.WriteLog(w, s, entries) })
		}),
	}
	cmd.Flags().StringVar(&unit, "unit", "", "keep the entries of this `UNIT`")
	cmd.Flags().StringVar(&runID, "run", "", "keep the entries of this `RUN`")
	cmd.Flags().Uint32Var(&last, "last", 0, "keep the newest `N`")
	_ = cmd.RegisterFlagCompletionFunc("unit", a.completeUnits) // The flag exists.
	return cmd
}

func newAuditShowCmd(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "show RUN|UNIT|INDEX",
		Short:             "Show one run: its digests, history, plan and engine log",
		Example:           "  pandu audit show run-k3v5q2m7x4ab\n  pandu audit show infra/db/prod    # its newest run",
		Args:              argCount(1, 1),
		ValidArgsFunction: a.completeUnits,
		RunE: a.withAuditor(func(cmd *cobra.Command, auditor *pipeline.Auditor, args []string) error {
			dossier, err := auditor.Show(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return show(a, report.DossierAsJSON(dossier), func(w io.Writer, s report.Style) error { return report.WriteDossier(w, s, dossier) })
		}),
	}
}

func newAuditVerifyCmd(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "verify",
		Short:   "Check that no entry was edited, removed or reordered",
		Long:    "Check every entry and attachment against the signed checkpoint. It exits 3 if\nthey do not agree.",
		Example: "  pandu audit verify\n  pandu audit verify --store /backup/pandu",
		Args:    argCount(0, 0),
		RunE: a.withAuditor(func(cmd *cobra.Command, auditor *pipeline.Auditor, _ []string) error {
			verification, err := auditor.Verify(cmd.Context())
			if err != nil && a.format != formatJSON {
				return err
			}
			return errors.Join(err, show(a, verification, func(w io.Writer, s report.Style) error { return report.WriteVerification(w, s, verification) }))
		}),
	}
}
