package policy

import (
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/pattern"
	"github.com/pandu-ops/pandu/internal/plan"
)

const testDeniesLess = "denies-less"

// withDenyChecks makes each check of a policy document watch its Deny statements too.
func withDenyChecks(checks []check) []check {
	all := slices.Clip(checks)
	for _, k := range checks {
		watched := func(other check) bool { return other.Test == testDeniesLess && other.Field == k.Field }
		if (k.Test == testAdminPolicy || k.Test == testPublicPolicy) && !slices.ContainsFunc(all, watched) {
			all = append(all, check{Rule: "deny-weakened", Test: testDeniesLess, Field: k.Field})
		}
	}
	return all
}

// deniesLess finds the actions that a Deny covered, and that none covers now.
func deniesLess(_ *check, before, after []plan.Value) (bool, string) {
	was, _ := statementsOf(before, true)
	now, _ := statementsOf(after, true)
	var lost []string
	for _, old := range was {
		if slices.ContainsFunc(now, func(s statement) bool { return s.Equal(old.Value) }) {
			continue
		}
		for _, action := range textsOrEverything(old.element("Action")) {
			for _, resource := range textsOrEverything(old.element("Resource")) {
				if !slices.ContainsFunc(now, func(s statement) bool { return s.stillDenies(old, action, resource) }) {
					lost = append(lost, action)
					break
				}
			}
		}
	}
	return len(lost) > 0, listed(lost)
}

func (s statement) stillDenies(old statement, action, resource string) bool {
	covers := func(element, text string) bool {
		return slices.ContainsFunc(textsOrEverything(s.element(element)), func(p string) bool {
			return pattern.Text(p, text) || (element == "Action" && pattern.Text(strings.ToLower(p), strings.ToLower(text)))
		})
	}
	for _, limit := range []string{"NotAction", "NotResource", "NotPrincipal", "Condition"} {
		if !s.element(limit).IsEmpty() && !s.element(limit).Equal(old.element(limit)) {
			return false
		}
	}
	return covers("Action", action) && covers("Resource", resource) && (s.namesAnyone() || s.element("Principal").Equal(old.element("Principal")))
}
