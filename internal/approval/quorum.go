package approval

import (
	"slices"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/policy"
)

// shortfall seats people at the required places, each at one place at most, and
// returns the places left empty. A member of two teams goes where they help
// most, whatever order the approvals came in.
func shortfall(requires []policy.Requirement, people []string, rules *config.Config) []policy.Requirement {
	people = slices.Compact(slices.Sorted(slices.Values(people)))
	seatedFor := map[string]string{}
	var fill func(team string, tried map[string]bool) bool
	fill = func(team string, tried map[string]bool) bool {
		for _, person := range people {
			if tried[person] || !rules.InTeam(person, team) {
				continue
			}
			tried[person] = true
			if other, seated := seatedFor[person]; !seated || fill(other, tried) {
				seatedFor[person] = team
				return true
			}
		}
		return false
	}

	var short []policy.Requirement
	for _, need := range requires {
		for need.Count > 0 && fill(need.Team, map[string]bool{}) {
			need.Count--
		}
		if need.Count > 0 {
			short = append(short, need)
		}
	}
	return short
}

func owed(requires []policy.Requirement) int {
	total := 0
	for _, need := range requires {
		total += need.Count
	}
	return total
}
