package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/pandu-ops/pandu/internal/policy"
)

// Rules is the result of `pandu policy list` and `pandu policy explain`.
type Rules struct {
	Rules []policy.Rule `json:"rules"`
}

func severityText(s policy.Severity) string {
	switch s.Effect {
	case policy.EffectApprove:
		return strings.Join(s.Approvers, " + ")
	case policy.EffectWarn:
		return string(policy.Auto)
	default:
		return string(s.Effect)
	}
}

// WriteTable writes a line for each rule.
func (r Rules) WriteTable(w io.Writer, s Style) error {
	var out strings.Builder
	rows := [][]string{header(s, "RULE", "CLASS", "PRODUCTION", "ELSEWHERE", "WAY ROUND")}
	for _, rule := range r.Rules {
		cost := func(severity policy.Severity) string { return s.ofEffect(severity.Effect)(severityText(severity)) }
		rows = append(rows, []string{rule.Name, string(rule.Class), cost(rule.Production), cost(rule.Elsewhere), rule.Exception.Key})
	}
	writeTable(&out, rows)
	out.WriteString("\nTeams are those that must approve. A way round is a key of pandu.yaml.\nRun `pandu policy explain RULE` for more.\n")
	_, err := io.WriteString(w, out.String())
	return err
}

// WriteText writes all that is known of each rule.
func (r Rules) WriteText(w io.Writer, s Style) error {
	const indent = "              "
	var out strings.Builder
	for i, rule := range r.Rules {
		if i > 0 {
			out.WriteByte('\n')
		}
		fmt.Fprintf(&out, "%s  %s\n", s.Bold(rule.Name), rule.What)
		for _, line := range [][2]string{
			{"class", string(rule.Class)}, {"production", severityText(rule.Production)}, {"elsewhere", severityText(rule.Elsewhere)},
			{"owner", strings.Join(rule.Owners, " + ")}, {"why", rule.Why}, {"fix", rule.Fix}, {"exception", rule.Exception.How},
			{"types", strings.Join(rule.Types, ", ")},
		} {
			if line[1] != "" {
				fmt.Fprintf(&out, "  %s%s\n", s.Dim(fmt.Sprintf("%-12s", line[0])), folded(line[1], indent))
			}
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// WriteMarkdown writes the page docs/rules.md.
func (r Rules) WriteMarkdown(w io.Writer) error {
	var out strings.Builder
	out.WriteString(`# Rules

<!-- Generated from internal/policy/catalogue by "make docs". -->

Every rule that a finding can name, by class, before any override.
` + "`pandu policy explain RULE`" + ` prints the same, and [policy](policy.md) says how
findings become a verdict. Teams are those that must approve. In a type, ` + "`*`" + ` stands
for any text; a rule with no types is not tied to any.
`)
	prose := strings.NewReplacer("*", `\*`, "{", "`{", "}", "}`").Replace
	for i, rule := range r.Rules {
		if i == 0 || r.Rules[i-1].Class != rule.Class {
			fmt.Fprintf(&out, "\n## Class `%s`\n", rule.Class)
		}
		fmt.Fprintf(&out, "\n### %s\n\n%s %s\n\n- **Production:** %s. **Elsewhere:** %s.\n- **Fix:** %s\n- **Exception:** %s\n", rule.Name,
			prose(rule.What), prose(rule.Why), severityText(rule.Production), severityText(rule.Elsewhere), prose(rule.Fix), prose(rule.Exception.How))
		if len(rule.Types) > 0 {
			fmt.Fprintf(&out, "\n<details><summary>Types (%d)</summary>\n\n%s\n\n</details>\n", len(rule.Types), folded("`"+strings.Join(rule.Types, "`, `")+"`", ""))
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}
