package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pandu-ops/pandu/internal/pipeline"
)

// ChangeTable writes change records as CSV.
type ChangeTable struct{ rows *csv.Writer }

// NewChangeTable starts a table with its header.
func NewChangeTable(w io.Writer) (ChangeTable, error) {
	t := ChangeTable{csv.NewWriter(w)}
	return t, t.rows.Write([]string{
		"started", "ended", "unit", "intent", "outcome", "tickets", "commit", "authors", "decision", "approvers", "self_approval", "exceptions",
		"applied_by", "run", "source_digest", "plan_digest", "verdict_digest", "entry",
	})
}

// Add writes one record.
func (t ChangeTable) Add(r pipeline.ChangeRecord) error {
	var authors, approvers []string
	for _, author := range r.Authors {
		authors = append(authors, author.Email)
	}
	for _, voice := range r.Approvals {
		approvers = append(approvers, voice.Person)
	}
	ended := ""
	if !r.Ended.IsZero() {
		ended = r.Ended.UTC().Format(time.RFC3339)
	}
	list := func(items []string) string { return strings.Join(slices.Compact(items), " | ") }
	row := []string{
		r.Time.UTC().Format(time.RFC3339), ended, r.Unit, string(r.Intent), string(r.Outcome), list(r.Tickets), r.Commit, list(authors), string(r.Decision),
		list(approvers), strconv.FormatBool(r.SelfApproval), list(r.Exceptions), r.Actor, r.Run, r.Digests.Source, r.Digests.Plan, r.Digests.Verdict,
		strconv.FormatInt(r.Index, 10),
	}
	for i := range row {
		row[i] = inert(row[i])
	}
	return t.rows.Write(row)
}

// Flush ends the table.
func (t ChangeTable) Flush() error {
	t.rows.Flush()
	return t.rows.Error()
}

// inert keeps a spreadsheet from taking a cell for a formula, also one that splits
// its cells at semicolons.
func inert(cell string) string {
	parts := strings.Split(Clean(cell), ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

// WriteRetention says what the stated period holds.
func WriteRetention(w io.Writer, s Style, r pipeline.Retained) error {
	text := fmt.Sprintf("%s all evidence of the last %s, for which %s answers.\nIt has %s, with %s, %s and %s.\n", s.Good("Readable:"),
		quantity(r.Days, "day"), Clean(r.Owner), entryCount(int64(r.Entries)), quantity(r.Plans, "plan"), quantity(r.Approvals, "signed statement"), quantity(r.Logs, "engine log"))
	if r.LogStart.After(r.Since) {
		text += s.Dim("The log only starts on "+r.LogStart.Format(time.DateOnly)+".") + "\n"
	}
	_, err := io.WriteString(w, text)
	return err
}
