package policy

import (
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// binding gives one Google Cloud role to one member. Either may be unknown.
type binding struct{ role, member, condition plan.Value }

// bindingsOf reads an _iam_member, an _iam_binding or an _iam_policy. It is not
// decided if a policy cannot be read.
func bindingsOf(resources []plan.Value) (bindings []binding, decided bool) {
	decided = true
	for _, resource := range resources {
		groups := []plan.Value{resource}
		if data := resource.Get("policy_data"); !data.IsZero() {
			document, err := plan.ParseJSON([]byte(data.Text()))
			groups, decided = document.Get("bindings").Items(), decided && err == nil
		}
		for _, group := range groups {
			for _, member := range append(group.Get("member").Items(), group.Get("members").Items()...) {
				bindings = append(bindings, binding{group.Get("role"), member, group.Get("condition")})
			}
		}
	}
	return bindings, decided
}

func (b binding) fault() fault {
	text := b.member.Describe() + " gets " + b.role.Describe()
	f := fault{name: text, detail: text, scope: []string{"*"}}
	if !b.condition.IsEmpty() {
		f.scope[0] = strings.ReplaceAll(b.condition.String(), "*", `\u002a`)
	}
	return f
}

func googleOwners(_ *check, resources []plan.Value) ([]fault, bool) {
	bindings, decided := bindingsOf(resources)
	var faults []fault
	for _, b := range bindings {
		decided = decided && b.role.Known()
		if b.role.Text() == "roles/owner" || b.role.Text() == "roles/admin" {
			faults = append(faults, b.fault())
		}
	}
	return faults, decided
}

// googlePublic passes over invoker roles: they are how a public site is served.
func googlePublic(_ *check, resources []plan.Value) ([]fault, bool) {
	bindings, decided := bindingsOf(resources)
	var faults []fault
	for _, b := range bindings {
		if role := b.role.Text(); strings.HasPrefix(role, "roles/") && strings.HasSuffix(strings.ToLower(role), "invoker") {
			continue
		}
		decided = decided && b.member.Known()
		if slices.Contains([]string{"allusers", "allauthenticatedusers"}, strings.ToLower(b.member.Text())) {
			faults = append(faults, b.fault())
		}
	}
	return faults, decided
}

// auditsLess compares the audit configs inside two Google Cloud IAM policies.
func auditsLess(_ *check, before, after []plan.Value) (bool, string) {
	kept := auditedLogs(after)
	lost := slices.DeleteFunc(auditedLogs(before), func(log string) bool {
		logType, _, _ := strings.Cut(log, " ")
		return slices.Contains(kept, log) || slices.Contains(kept, logType+" of allServices")
	})
	return len(lost) > 0, listed(lost)
}

func auditedLogs(policies []plan.Value) []string {
	var logs []string
	for _, text := range policies {
		document, _ := plan.ParseJSON([]byte(text.Text())) // One that cannot be read audits nothing.
		for _, config := range document.Get("auditConfigs").Items() {
			for _, log := range config.Get("auditLogConfigs").Items() {
				logs = append(logs, log.Get("logType").Text()+" of "+config.Get("service").Text())
			}
		}
	}
	return logs
}
