package approval

import (
	"slices"
	"time"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/policy"
	"github.com/pandu-ops/pandu/internal/run"
)

// Record is a statement that has not been used up, with the run that it is about.
type Record struct {
	// Entry is its index in the evidence log.
	Entry  int64
	Signed Signed
	Run    run.Run
}

// Voice is a statement that concerns the run at hand.
type Voice struct {
	Entry  int64  `json:"entry"`
	Person string `json:"person"`
	// Run and Commit are those that the person reviewed.
	Run    string    `json:"run"`
	Commit string    `json:"commit"`
	Time   time.Time `json:"time"`
	Reason string    `json:"reason,omitempty"`
	// Self says that an author approved, which selfApproval allowed.
	Self bool `json:"selfApproval,omitempty"`
	// Void says why an approval does not count.
	Void string `json:"void,omitempty"`
}

// Gap is what a team still owes, and who could give it.
type Gap struct {
	policy.Requirement
	From []string `json:"from"`
}

// Tally is where a run's approvals stand.
type Tally struct {
	Approvals  []Voice `json:"approvals,omitempty"`
	Void       []Voice `json:"voidApprovals,omitempty"`
	Rejections []Voice `json:"rejections,omitempty"`
	Missing    []Gap   `json:"missing,omitempty"`
	// Unreachable says that even everyone qualified could not meet what is required.
	Unreachable bool `json:"-"`
}

// Count tallies the records of a run's unit under the rules in force.
func Count(r run.Run, records []Record, rules *config.Config, now time.Time) Tally {
	var tally Tally
	var approvers []string
	for _, record := range records {
		statement, key, err := record.Signed.Open()
		if err != nil || statement.Unit != r.Unit || statement.Run != record.Run.ID || statement.Digests != record.Run.Digests {
			continue
		}
		voice := Voice{
			Entry: record.Entry, Person: statement.Person, Run: statement.Run, Commit: statement.Commit,
			Time: statement.Time, Reason: statement.Reason,
			Self: IsAuthor(statement.Person, slices.Concat(r.Authors, record.Run.Authors), rules),
		}
		switch {
		case statement.Answer == Reject && objects(record.Run, r) && MayReject(statement.Person, record.Run, rules):
			voice.Self = false
			tally.Rejections = append(tally.Rejections, voice)
		case statement.Answer == Approve && r.SamePlan(record.Run):
			holder, _ := rules.PersonByKey(key)
			if voice.Void = whyVoid(voice, holder, r, rules, now); voice.Void != "" {
				tally.Void = append(tally.Void, voice)
				continue
			}
			tally.Approvals = append(tally.Approvals, voice)
			approvers = append(approvers, voice.Person)
		}
	}

	qualified := Qualified(r, rules)
	tally.Unreachable = len(shortfall(r.Requires, slices.Concat(approvers, qualified), rules)) > 0
	short := shortfall(r.Requires, approvers, rules)
	for _, missing := range short {
		from := slices.DeleteFunc(slices.Clone(qualified), func(person string) bool {
			return slices.Contains(approvers, person) || owed(shortfall(r.Requires, append(slices.Clip(approvers), person), rules)) == owed(short)
		})
		// Where the team's own members can close the gap, name only them.
		if members := slices.DeleteFunc(slices.Clone(from), func(p string) bool { return !rules.InTeam(p, missing.Team) }); len(members) > 0 {
			from = members
		}
		tally.Missing = append(tally.Missing, Gap{Requirement: missing, From: append([]string{}, from...)})
	}
	return tally
}

// objects reports whether rejecting one run also rejects another. Neither
// planning again nor an edit that leaves the plan as it was gets round it.
func objects(rejected, r run.Run) bool {
	return rejected.Revision == r.Revision && rejected.Base == r.Base ||
		!r.Empty && rejected.Digests.Plan == r.Digests.Plan && rejected.SecretMAC == r.SecretMAC
}

func whyVoid(voice Voice, keyHolder string, r run.Run, rules *config.Config, now time.Time) string {
	switch {
	case keyHolder == "" || keyHolder != voice.Person:
		return "the rules no longer list that key"
	case voice.Self && !rules.SelfApproval:
		return "they wrote the change"
	case !inRequiredTeam(voice.Person, r, rules):
		return "they are no longer in a required team"
	case !now.Before(voice.Time.Add(rules.ApprovalTTL.Duration)):
		return "it has expired"
	}
	return ""
}

// IsAuthor reports whether a person is among a change's authors, by the name
// that they had then or by an address that they have now.
func IsAuthor(person string, authors []run.Author, rules *config.Config) bool {
	addresses := rules.People[person].Addresses()
	return slices.ContainsFunc(authors, func(a run.Author) bool { return a.Person == person || slices.Contains(addresses, a.Email) })
}

func inRequiredTeam(person string, r run.Run, rules *config.Config) bool {
	return slices.ContainsFunc(r.Requires, func(need policy.Requirement) bool { return rules.InTeam(person, need.Team) })
}

// MayReject reports whether a person can stop a run: its owners can, and so can
// those whose approval it needs.
func MayReject(person string, r run.Run, rules *config.Config) bool {
	return rules.InTeam(person, r.Owner) || inRequiredTeam(person, r, rules)
}

// Qualified lists, in order, the people whose approval of a run would count.
func Qualified(r run.Run, rules *config.Config) []string {
	var people []string
	for _, need := range r.Requires {
		for _, person := range rules.Teams[need.Team] {
			if rules.CanSign(person) && (rules.SelfApproval || !IsAuthor(person, r.Authors, rules)) {
				people = append(people, person)
			}
		}
	}
	slices.Sort(people)
	return slices.Compact(people)
}
