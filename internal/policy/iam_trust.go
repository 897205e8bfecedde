package policy

import (
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// sharedIssuers give a token to anyone who signs up. Each has the claims that
// can tie a token to one customer.
var sharedIssuers = map[string][]string{
	"token.actions.githubusercontent.com": {"sub", "repository", "repository_id", "repository_owner", "repository_owner_id", "job_workflow_ref"},
	"gitlab.com":                          {"sub", "namespace_id", "project_id"},
	"app.terraform.io":                    {"sub"},
	"agent.buildkite.com":                 {"sub"},
	"accounts.google.com":                 {"sub", "aud", "oaud", "email"},
	"cognito-identity.amazonaws.com":      {"sub", "aud"},
}

// openFederation finds trust in a shared issuer that is tied to no customer of it.
func openFederation(_ *check, documents []plan.Value) ([]fault, bool) {
	return federationFaults(documents, func(s statement, issuer string) bool {
		claims, shared := sharedIssuers[issuer]
		return shared && !s.pins(issuer, claims, namesOneTenant)
	})
}

// anySubject finds trust in every identity of one's own issuer, such as a cluster.
func anySubject(_ *check, documents []plan.Value) ([]fault, bool) {
	faults, _ := federationFaults(documents, func(s statement, issuer string) bool {
		_, shared := sharedIssuers[issuer]
		return !shared && !s.pins(issuer, []string{"sub"}, func(_, value string) bool {
			return !isEverything(strings.TrimPrefix(value, "system:serviceaccount:"))
		})
	})
	return faults, true
}

func federationFaults(documents []plan.Value, open func(s statement, issuer string) bool) ([]fault, bool) {
	statements, decided := statementsOf(documents, false)
	var faults []fault
	for _, s := range statements {
		for _, provider := range texts(statement{s.element("Principal")}.element("Federated")) {
			if _, issuer, isOIDC := strings.Cut(provider, ":oidc-provider/"); isOIDC {
				provider = issuer
			}
			if issuer := strings.ToLower(provider); !strings.HasPrefix(issuer, "arn:") && open(s, issuer) {
				faults = append(faults, fault{name: issuer, detail: "any identity of " + issuer, scope: s.limits()})
			}
		}
	}
	return faults, decided
}

// pins reports whether a condition limits one of the claims to narrow values.
func (s statement) pins(issuer string, claims []string, narrow func(claim, value string) bool) bool {
	for operator, tests := range s.element("Condition").Members() {
		// Every token has these claims, so the forms that pass without one are no wider.
		operator = strings.TrimSuffix(strings.ToLower(operator[strings.IndexByte(operator, ':')+1:]), "ifexists")
		for key, allowed := range tests.Members() {
			claim, ours := strings.CutPrefix(strings.ToLower(key), issuer+":")
			if !ours || !slices.Contains(claims, claim) || !slices.Contains(matchOperators, operator) {
				continue
			}
			if operator != "stringlike" || !slices.ContainsFunc(texts(allowed), func(value string) bool { return !narrow(claim, value) }) {
				return true
			}
		}
	}
	return false
}

// namesOneTenant wants a whole owner before any wildcard: anyone can register
// a name that repo:example* matches, but none that repo:example/* does.
func namesOneTenant(claim, value string) bool {
	wildcard := strings.IndexAny(value, "*?")
	if wildcard < 0 {
		return true
	}
	fixed := value[:wildcard]
	if claim == "sub" {
		_, fixed, _ = strings.Cut(fixed, ":")
	}
	return strings.IndexAny(fixed, "/:@") > 0 || (claim == "email" && strings.HasPrefix(value, "*@") && !strings.ContainsAny(value[1:], "*?"))
}
