package policy

import (
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/pattern"
	"github.com/pandu-ops/pandu/internal/plan"
)

// azureAdminRole finds a custom role that allows every action, and does not
// take away the one with which to assign itself the rest.
func azureAdminRole(_ *check, permissions []plan.Value) ([]fault, bool) {
	const assignRoles = "microsoft.authorization/roleassignments/write"
	var faults []fault
	decided := true
	for _, permission := range permissions {
		actions, excluded := permission.Get("actions"), permission.Get("not_actions")
		if slices.ContainsFunc(texts(excluded), func(p string) bool { return pattern.Text(strings.ToLower(p), assignRoles) }) {
			continue
		}
		everything := slices.ContainsFunc(texts(actions), isEverything)
		if everything && !excluded.HoldsUnknown() {
			faults = append(faults, fault{})
		} else if everything || actions.HoldsUnknown() {
			decided = false
		}
	}
	return faults, decided
}
