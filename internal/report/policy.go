package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/git"
	"github.com/pandu-ops/pandu/internal/pipeline"
	"github.com/pandu-ops/pandu/internal/rego"
)

// PolicyTestsJSON is the public form of a run of Rego tests.
type PolicyTestsJSON struct {
	Tests []rego.TestResult `json:"tests"`
}

// WritePolicyTests counts the tests, and names those that failed.
func WritePolicyTests(w io.Writer, s Style, results []rego.TestResult) error {
	out := bufio.NewWriter(w)
	count := map[string]int{}
	for _, r := range results {
		if count[r.State]++; r.State == "failed" {
			fmt.Fprintf(out, "%s %s  %s\n", s.Bad("failed"), s.Bold(Clean(r.Name)), s.Dim(Clean(diag.Location(r.File, r.Line))))
			if r.Detail != "" {
				fmt.Fprintln(out, "  "+cleanLines(r.Detail, "  "))
			}
		}
	}
	fmt.Fprintf(out, "%s: %d passed, %d failed, %d skipped.\n", quantity(len(results), "test"), count["passed"], count["failed"], count["skipped"])
	return out.Flush()
}

// WriteSimulation lists the verdicts that would change, and the findings that do it.
func WriteSimulation(w io.Writer, s Style, simulation pipeline.Simulation) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "Of %s, %d would be judged otherwise.\n", quantity(simulation.Replayed, "recorded plan"), len(simulation.Changed))
	for _, r := range simulation.Changed {
		fmt.Fprintf(out, "\n%s  %s\n  %s → %s\n", s.Bold(Clean(r.Unit)), s.Dim("commit "+git.Short(r.Commit)+", "+r.Run),
			s.ofDecision(r.Before.Decision)(Clean(r.Before.String())), s.ofDecision(r.After.Decision)(Clean(r.After.String())))
		for _, f := range r.Findings[:min(len(r.Findings), mostRows)] {
			fmt.Fprintf(out, "    %s: %s\n", Clean(strings.TrimSpace(f.Rule+" "+f.Address)), folded(f.Message, "      "))
		}
	}
	return out.Flush()
}
