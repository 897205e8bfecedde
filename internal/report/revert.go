package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/pandu-ops/pandu/internal/git"
	"github.com/pandu-ops/pandu/internal/pipeline"
)

// RevertJSON adds a revert's own fields to those of a plan.
type RevertJSON struct {
	pipeline.Reverted
	Units []OutcomeJSON `json:"units"`
}

// RevertAsJSON is the result of revert.
func RevertAsJSON(r pipeline.Reverted) RevertJSON {
	return RevertJSON{r, OutcomesJSON(r.Outcomes).Units}
}

// WriteRevert says first what a revert cannot undo.
func WriteRevert(w io.Writer, s Style, r pipeline.Reverted) error {
	var out strings.Builder
	switch {
	case len(r.Runs) == 0:
		out.WriteString(s.Warn("pandu has no record of applying it,") + " so it cannot tell what a revert would not undo.\n")
	case len(r.CannotUndo) == 0:
		out.WriteString("Its plan shows no deleted data, program, grown storage or upgraded engine.\n")
	default:
		out.WriteString(s.Bad("This revert cannot undo:") + "\n")
	}
	for _, loss := range r.CannotUndo {
		fmt.Fprintf(&out, "  %s in %s\n    %s\n", s.Bold(Clean(loss.Address)), Clean(loss.Unit), Clean(loss.Message))
	}
	fmt.Fprintf(&out, "\nMade the branch %s (%s). Merge it like any change.\n\n", s.Bold(Clean(r.Branch)), git.Short(r.Commit))
	_, err := io.WriteString(w, out.String())
	return err
}
