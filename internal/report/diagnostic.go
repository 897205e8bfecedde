package report

import (
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
)

// Diagnostic formats an error for a terminal. It starts with the place, as
// compilers do, so that editors can link it.
func Diagnostic(d *diag.Diagnostic, s Style) string {
	head := s.Bad(d.Code + ":")
	if d.File != "" {
		head = s.Bold(Clean(diag.Location(d.File, d.Line))+":") + " " + head
	}
	text := head + " " + cleanLines(d.Cause, "  ")
	if d.Fix != "" {
		text += "\n  " + s.Dim("fix:") + " " + cleanLines(d.Fix, "       ")
	}
	return text
}

// cleanLines keeps a text's line breaks, and indents what follows each.
func cleanLines(text, indent string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Clean(line)
	}
	return strings.Join(lines, "\n"+indent)
}
