package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/git"
	"github.com/pandu-ops/pandu/internal/pipeline"
)

// WriteStart says what init wrote, and what is left to do.
func WriteStart(w io.Writer, s Style, start pipeline.Start) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "%s pandu.yaml with %s.\n\n", s.Good("Wrote"), quantity(len(start.Units), "unit"))
	if len(start.Units) > 0 {
		if err := WriteUnits(out, s, start.Units); err != nil {
			return err
		}
		fmt.Fprintln(out)
	}
	for _, note := range start.Notes {
		fmt.Fprintln(out, s.Dim(Clean(note)))
	}
	if len(start.Notes) > 0 {
		fmt.Fprintln(out)
	}
	steps := []string{"Check each unit's environment: it was guessed from the path."}
	if slices.ContainsFunc(start.Units, func(unit pipeline.Listing) bool { return unit.Kind == config.KindKube }) {
		steps = append(steps, "Set kube.context for each Kubernetes unit. With several clusters, pandu will not guess which is meant.")
	}
	if !start.HasKey {
		steps = append(steps, fmt.Sprintf("Add your SSH public key under people.%s.keys. Without it you cannot approve.", Clean(start.Person)))
	}
	if len(start.KeysNeeded) > 0 {
		steps = append(steps, "Add the SSH public keys of "+Clean(strings.Join(start.KeysNeeded, ", "))+". Until then they cannot approve.")
	}
	if len(start.ImportedTeams) > 0 {
		steps = append(steps, fmt.Sprintf("Complete the teams from CODEOWNERS (%s). %s is in each, so that none is without an approver.",
			Clean(strings.Join(start.ImportedTeams, ", ")), Clean(start.Person)))
	}
	if slices.ContainsFunc(start.Units, func(unit pipeline.Listing) bool { return unit.Writer == "atlantis" }) {
		steps = append(steps, "Atlantis goes on applying, and pandu only plans and judges. To hand a unit over, remove its writer.")
	}
	if start.SelfApproval {
		steps = append(steps, "You are the only author here, so selfApproval is on. Remove it if you have a team.")
	} else {
		steps = append(steps, "Add the other approvers to the team that owns the rules, with their keys. Nobody approves their own change.")
	}
	steps = append(steps,
		fmt.Sprintf("Commit pandu.yaml to %s, and push it if there is a remote.", Clean(start.Branch)),
		"Run `pandu adopt`. Add --baseline if all that is on the branch is already applied.")
	fmt.Fprintln(out, s.Bold("Next"))
	for i, step := range steps {
		fmt.Fprintf(out, "  %d. %s\n", i+1, step)
	}
	return out.Flush()
}

// WriteAdoption says what adopt did.
func WriteAdoption(w io.Writer, s Style, adoption pipeline.Adoption) error {
	out := bufio.NewWriter(w)
	if adoption.State == "accepted" {
		fmt.Fprintf(out, "%s the rewritten %s at commit %s. Whatever differs from what was applied is planned as a change.\n",
			s.Warn("Accepted"), Clean(adoption.Branch), git.Short(adoption.Commit))
		return out.Flush()
	}
	lead := map[string]string{"adopted": s.Good("Adopted"), "recovered": s.Warn("Recovered, without approval,"), "unchanged": "Already in force:"}[adoption.State]
	fmt.Fprintf(out, "%s the rules of %s at commit %s.\n", lead, Clean(adoption.Branch), git.Short(adoption.Commit))
	if len(adoption.Baseline) > 0 {
		fmt.Fprintf(out, "Recorded %s as applied. No target was written to.\n", quantity(len(adoption.Baseline), "unit"))
	}
	fmt.Fprintln(out, s.Dim("The store is "+Clean(adoption.Store)+". Back it up with `pandu store backup`: it holds the evidence, and the state of units with no backend."))
	return out.Flush()
}
