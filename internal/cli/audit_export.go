package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/evidence/bundle"
	"github.com/pandu-ops/pandu/internal/pipeline"
	"github.com/pandu-ops/pandu/internal/report"
)

// moment is a flag that takes a day in UTC, or an exact time.
type moment struct {
	time *time.Time
	// wholeDay makes a day stand for its end.
	wholeDay bool
}

func (m moment) String() string { return "" }
func (m moment) Type() string   { return "time" }

func (m moment) Set(text string) (err error) {
	if *m.time, err = time.Parse(time.RFC3339, text); err == nil {
		return nil
	}
	if *m.time, err = time.Parse(time.DateOnly, text); err != nil {
		return errors.New("write it as 2027-01-31, or as 2027-01-31T14:00:00Z")
	}
	if m.wholeDay {
		*m.time = m.time.AddDate(0, 0, 1)
	}
	return nil
}

func (a *app) addSelectionFlags(cmd *cobra.Command, selection *bundle.Selection) {
	cmd.Flags().StringVar(&selection.Unit, "unit", "", "keep the entries of this `UNIT`")
	cmd.Flags().StringVar(&selection.Ticket, "ticket", "", "keep the runs whose commits name this `TICKET`")
	cmd.Flags().Var(moment{&selection.Since, false}, "since", "start with this `DAY` in UTC, or time")
	cmd.Flags().Var(moment{&selection.Until, true}, "until", "end with this `DAY` in UTC, or before this time")
	_ = cmd.RegisterFlagCompletionFunc("unit", a.completeUnits) // The flag exists.
}

func newAuditExportCmd(a *app) *cobra.Command {
	var selection bundle.Selection
	var out string
	var asCSV bool
	cmd := &cobra.Command{
		Use:   "export --out FILE",
		Short: "Write evidence to one file that can be verified offline",
		Long: `Write a bundle: the entries as in-toto statements in DSSE envelopes, their proofs,
a signed checkpoint, and the redacted plans and engine logs. With --csv, or a name
that ends in .csv, write a table of the applies instead.`,
		Example: "  pandu audit export --out q1.jsonl --since 2027-01-01 --until 2027-03-31\n  pandu audit export --out changes.csv --ticket OPS-12",
		Args:    argCount(0, 0),
		RunE: a.withAuditor(func(cmd *cobra.Command, auditor *pipeline.Auditor, _ []string) error {
			result := struct {
				File    string `json:"file"`
				Records int    `json:"records"`
			}{File: out}
			if err := replaceFile(a.path(out), func(w io.Writer) (err error) {
				if !asCSV && !strings.EqualFold(filepath.Ext(out), ".csv") {
					result.Records, err = auditor.Export(cmd.Context(), w, selection)
					return err
				}
				table, err := report.NewChangeTable(w)
				if err == nil {
					result.Records, err = auditor.Changes(cmd.Context(), selection, table.Add)
				}
				return errors.Join(err, table.Flush())
			}); err != nil {
				return err
			}
			return say(a, result, fmt.Sprintf("Wrote %s. Records in it: %d.", out, result.Records))
		}),
	}
	cmd.Flags().StringVar(&out, "out", "", "the `FILE` to write")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "write a table of the applies, safe to open in a spreadsheet")
	a.addSelectionFlags(cmd, &selection)
	_ = cmd.MarkFlagRequired("out") // The flag exists.
	return cmd
}

// say shows a result as JSON, or as one line of text.
func say[T any](a *app, result T, line string) error {
	return show(a, result, func(w io.Writer, _ report.Style) error {
		_, err := fmt.Fprintln(w, report.Clean(line))
		return err
	})
}

// replaceFile writes a file that only its owner can read, whole or not at all.
func replaceFile(name string, write func(io.Writer) error) error {
	draft, err := os.CreateTemp(filepath.Dir(name), ".pandu-")
	if info, statErr := os.Stat(name); err == nil && statErr == nil && !info.Mode().IsRegular() {
		err = errors.Join(errors.New("it is not a plain file"), draft.Close(), os.Remove(draft.Name()))
	}
	if err != nil {
		return diag.At(name, 0, "unwritable", fmt.Sprintf("It cannot be written: %v.", err), "Name a file in a directory that you can write to.")
	}
	defer os.Remove(draft.Name())
	buffered := bufio.NewWriter(draft)
	if err := errors.Join(write(buffered), buffered.Flush(), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), name)
}

func newAuditKeyCmd(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "key",
		Short:   "Print the public key that verifies this store's exports",
		Example: "  pandu audit key > pandu.pub",
		Args:    argCount(0, 0),
		RunE: a.withAuditor(func(_ *cobra.Command, auditor *pipeline.Auditor, _ []string) error {
			key, err := auditor.Key()
			if err != nil {
				return err
			}
			return show(a, map[string]string{"key": string(key.PEM())}, func(w io.Writer, _ report.Style) error {
				_, err := w.Write(key.PEM())
				return err
			})
		}),
	}
}
