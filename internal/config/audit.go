package config

import (
	"fmt"
	"regexp"
	"slices"
)

// Tickets says how a commit message names its ticket.
type Tickets struct {
	// Pattern is a regular expression. If it has a group, the first is the ticket.
	Pattern string `yaml:"pattern"`
}

const defaultTicketPattern = `\b[A-Z][A-Z0-9]+-[0-9]+\b`

// notATicket is what the default pattern would mistake for one.
var notATicket = regexp.MustCompile(`^(AES|CVE|CWE|FIPS|GPL|HTTP|ISO|PCI|RFC|RSA|SHA|SOC|TLS|UTF)-`)

// In returns the tickets that messages name, in order.
func (t Tickets) In(messages []string) []string {
	pattern := regexp.MustCompile(t.Pattern) // Parse has checked it.
	var tickets []string
	for _, message := range messages {
		for _, match := range pattern.FindAllStringSubmatch(message, -1) {
			if ticket := match[min(1, len(match)-1)]; ticket != "" && (t.Pattern != defaultTicketPattern || !notATicket.MatchString(ticket)) {
				tickets = append(tickets, ticket)
			}
		}
	}
	slices.Sort(tickets)
	return slices.Compact(tickets)
}

// Retention states how long evidence must stay readable, and who answers for that.
type Retention struct {
	Period Duration `yaml:"period"`
	Owner  string   `yaml:"owner"`
}

func (k *checker) checkAudit() {
	if _, err := regexp.Compile(k.Tickets.Pattern); err != nil {
		k.fault("tickets.pattern", "bad-pattern", fmt.Sprintf("This is not a regular expression: %v.", err), "Write one such as 'OPS-[0-9]+'.")
	}
	if k.Retention != (Retention{}) {
		k.required("retention.period", k.Retention.Period.Duration > 0, "State it in days, such as 400d.")
		k.required("retention.owner", k.Retention.Owner != "", "Name the team or person that answers for it.")
		k.oneOf("retention.owner", "owner", k.Retention.Owner, append(sortedKeys(k.Teams), sortedKeys(k.People)...))
	}
}
