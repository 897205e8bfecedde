package policy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/plan"
)

// Custom is one result of a team's own policy.
type Custom struct {
	// Rule is its package and name, as in "main.deny". Policy is the file that defines it.
	Rule, Policy string
	Effect       Effect
	Message      string
	// Address, File and Line may be empty.
	Address, File string
	Line          int
	// Team and Count say whose approval it needs. They default to one of the owner's.
	Team  string
	Count int
}

// CheckCustom refuses a result that asks for a team which the rules do not have.
func CheckCustom(results []Custom, rules *config.Config) error {
	for _, result := range results {
		if _, defined := rules.Teams[result.Team]; !defined && result.Team != "" && result.Team != config.OwnerTeam {
			return diag.At(result.Policy, 0, "unknown-team", fmt.Sprintf("%s asks for the approval of %q, which is no team.", result.Rule, result.Team),
				"Correct the policy, or add the team to pandu.yaml.")
		}
	}
	return nil
}

// observeCustom places each result on the change that it names, if it names one.
func observeCustom(results []Custom, p *plan.Plan) []observation {
	if len(results) == 0 {
		return nil
	}
	changes := make(map[string]*plan.Change, len(p.Changes))
	for i := range p.Changes {
		changes[p.Changes[i].Address] = &p.Changes[i]
	}
	seen := make([]observation, len(results))
	for i, result := range results {
		o := observation{Concern: plan.Concern{
			Rule: result.Rule, Class: plan.ClassPolicy, Address: result.Address, File: result.File, Line: result.Line, Message: result.Message,
			Fix: "See the policy in " + result.Policy + ".",
		}}
		for word := range strings.FieldsSeq(result.Message) {
			if word = strings.Trim(word, "'`\"(),:;.!"); o.Address == "" && changes[word] != nil {
				o.Address = word
			}
		}
		if c := changes[o.Address]; c != nil && o.File == "" {
			o.File, o.Line = c.File, c.Line
		}
		if o.inherited = result.Effect == EffectWarn; result.Effect == EffectApprove {
			o.fixed = []Requirement{{cmp.Or(result.Team, config.OwnerTeam), max(result.Count, 1)}}
		}
		seen[i] = o
	}
	return seen
}
