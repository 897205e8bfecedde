package report

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/policy"
)

// Reviewed is a judged plan, and where it was read from.
type Reviewed struct {
	Path string
	Judged
}

// Review is the result of `pandu review`.
type Review struct {
	Plans []Reviewed
	// Errors are for the inputs that could not be judged.
	Errors []*diag.Diagnostic
}

// ReviewJSON has the same fields for several plans as for one, so that a script
// which reads "decision" needs no second form.
type ReviewJSON struct {
	JudgedJSON
	Plans  []ReviewedJSON     `json:"plans,omitempty"`
	Errors []*diag.Diagnostic `json:"errors,omitempty"`
}

// ReviewedJSON is one of several plans.
type ReviewedJSON struct {
	Path string `json:"path"`
	JudgedJSON
}

func (r Review) single() bool { return len(r.Plans) == 1 && len(r.Errors) == 0 }

// JSON returns the public form.
func (r Review) JSON() ReviewJSON {
	if r.single() {
		return ReviewJSON{JudgedJSON: r.Plans[0].JSON()}
	}
	document := ReviewJSON{JudgedJSON: r.total().JSON(), Errors: r.Errors}
	for _, p := range r.Plans {
		document.Plans = append(document.Plans, ReviewedJSON{p.Path, p.JSON()})
	}
	return document
}

// total adds the plans up. An input that was not judged blocks: it may hold anything.
func (r Review) total() Judged {
	decisions := []policy.Decision{policy.Auto, policy.Approve, policy.Block}
	all, verdict, digests := &plan.Plan{}, policy.Verdict{Decision: policy.Auto}, sha256.New()
	for _, p := range r.Plans {
		all.Changes = append(all.Changes, p.plan().Changes...)
		if slices.Index(decisions, p.Verdict.Decision) > slices.Index(decisions, verdict.Decision) {
			verdict.Decision = p.Verdict.Decision
		}
		for _, f := range p.Verdict.Findings {
			if f.File == "" {
				f.File = p.Path
			}
			verdict.Findings = append(verdict.Findings, f)
		}
		for _, needed := range p.Verdict.Requires {
			verdict.Requires = withRequirement(verdict.Requires, needed)
		}
		fmt.Fprintln(digests, p.Digests.Plan)
	}
	slices.SortStableFunc(verdict.Findings, func(a, b policy.Finding) int {
		return slices.Index(effectsByDanger, a.Effect) - slices.Index(effectsByDanger, b.Effect)
	})
	if len(r.Errors) > 0 || verdict.Decision == policy.Block {
		verdict.Decision, verdict.Requires = policy.Block, nil
	}
	return Judged{Plan: all, Verdict: verdict, Digests: plan.Digests{Plan: plan.DigestScheme + hex.EncodeToString(digests.Sum(nil)), Verdict: verdict.Digest()}}
}

func withRequirement(requires []policy.Requirement, needed policy.Requirement) []policy.Requirement {
	i := slices.IndexFunc(requires, func(r policy.Requirement) bool { return r.Team == needed.Team })
	if i < 0 {
		return append(requires, needed)
	}
	requires[i].Count = max(requires[i].Count, needed.Count)
	return requires
}

// byDanger lists the blocked plans first, then those that need approval.
func (r Review) byDanger() []Reviewed {
	order := []policy.Decision{policy.Block, policy.Approve, policy.Auto}
	return slices.SortedStableFunc(slices.Values(r.Plans), func(a, b Reviewed) int {
		return slices.Index(order, a.Verdict.Decision) - slices.Index(order, b.Verdict.Decision)
	})
}

func (r Review) headline() string {
	count := map[policy.Decision]int{}
	for _, p := range r.Plans {
		count[p.Verdict.Decision]++
	}
	text := fmt.Sprintf("%s: %d blocked, %d to approve, %d auto", quantity(len(r.Plans), "plan"), count[policy.Block], count[policy.Approve], count[policy.Auto])
	if len(r.Errors) > 0 {
		text += "; " + quantity(len(r.Errors), "input") + " could not be judged"
	}
	return text + "."
}

// WriteText writes one plan as it is, and several after a line for each.
func (r Review) WriteText(w io.Writer, s Style) error {
	if r.single() {
		return r.Plans[0].WriteText(w, s)
	}
	plans := r.byDanger()
	var overview strings.Builder
	fmt.Fprintln(&overview, s.Bold(r.headline()))
	for _, p := range plans {
		decision := s.ofDecision(p.Verdict.Decision)(fmt.Sprintf("%-8s", p.Verdict.Decision))
		fmt.Fprintf(&overview, "  %s %s  %s\n", decision, Clean(p.Path), s.Dim(p.tally()))
	}
	if _, err := io.WriteString(w, overview.String()); err != nil {
		return err
	}
	for _, p := range plans {
		if _, err := fmt.Fprintf(w, "\n%s\n", s.Bold("── "+Clean(p.Path))); err != nil {
			return err
		}
		if err := p.WriteText(w, s); err != nil {
			return err
		}
	}
	return nil
}
