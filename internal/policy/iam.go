package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// statement is one statement of an AWS policy document.
type statement struct{ plan.Value }

const (
	testAdminPolicy  = "admin-policy"
	testPublicPolicy = "public-policy"
)

// statementsOf returns the statements that deny, or else all others. It is not
// decided if a document cannot be read.
func statementsOf(documents []plan.Value, deny bool) (found []statement, decided bool) {
	decided = true
	for _, document := range documents {
		if document.IsEmpty() {
			continue
		}
		var err error
		if document.Kind() == plan.KindString {
			document, err = plan.ParseJSON([]byte(document.Text()))
		}
		decided = decided && err == nil && document.Kind() == plan.KindObject && !document.HoldsUnknown()
		for _, item := range (statement{document}).element("Statement").Items() {
			if s := (statement{item}); strings.EqualFold(s.element("Effect").Text(), "Deny") == deny {
				found = append(found, s)
			}
		}
	}
	return found, decided
}

func (s statement) element(name string) plan.Value {
	for key, value := range s.Members() {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return plan.Value{}
}

// texts reads an element that is a string or a list of them.
func texts(v plan.Value) []string {
	var found []string
	for _, item := range v.Items() {
		found = append(found, strings.TrimSpace(item.Text()))
	}
	return found
}

// isEverything recognises "*", and its longer spellings such as "*:*" and
// "arn:aws:*:*:*:*".
func isEverything(pattern string) bool {
	if rest, isARN := strings.CutPrefix(pattern, "arn:"); isARN {
		if _, pattern, _ = strings.Cut(rest, ":"); rest == "*" {
			return true
		}
	}
	return strings.HasPrefix(pattern, "*") && strings.Trim(pattern, "*:/") == ""
}

// escalations are actions with which their holder can grant themselves the rest.
var escalations = []string{"iam:attachrolepolicy", "iam:attachuserpolicy", "iam:putrolepolicy", "iam:putuserpolicy", "iam:createpolicyversion"}

func (s statement) grantsEveryAction() bool {
	excluded := texts(s.element("NotAction"))
	if len(excluded) == 0 {
		return slices.ContainsFunc(texts(s.element("Action")), isEverything)
	}
	return slices.ContainsFunc(escalations, func(action string) bool {
		return !slices.ContainsFunc(excluded, func(pattern string) bool {
			matched, _ := path.Match(strings.ToLower(pattern), action) // A malformed pattern excludes nothing.
			return matched
		})
	})
}

func (s statement) coversEveryResource() bool {
	if excluded := texts(s.element("NotResource")); len(excluded) > 0 {
		return !slices.ContainsFunc(excluded, isEverything)
	}
	return slices.ContainsFunc(texts(s.element("Resource")), isEverything)
}

// limits returns the statement's exclusions and conditions, as a fault's scope.
// Having none is the empty pattern, which covers any.
func (s statement) limits() []string {
	var scope []string
	for _, name := range []string{"NotAction", "NotResource", "Condition"} {
		limit := ""
		if element := s.element(name); !element.IsEmpty() {
			limit = strings.ReplaceAll(plan.List(element.Items()...).String(), "*", `\u002a`)
		}
		scope = append(scope, limit)
	}
	return scope
}

func adminGrants(_ *check, documents []plan.Value) ([]fault, bool) {
	statements, decided := statementsOf(documents, false)
	var faults []fault
	for _, s := range statements {
		if !s.grantsEveryAction() || !s.coversEveryResource() {
			continue
		}
		f := fault{scope: s.limits()}
		if !s.element("NotAction").IsEmpty() {
			f.detail = "NotAction leaves the IAM actions with which to grant the rest"
		}
		faults = append(faults, f)
	}
	return faults, decided
}

func publicGrants(_ *check, documents []plan.Value) ([]fault, bool) {
	statements, decided := statementsOf(documents, false)
	var faults []fault
	for _, s := range statements {
		if !s.namesAnyone() || s.narrowsCallers() {
			continue
		}
		limits := s.limits()
		for _, action := range textsOrEverything(s.element("Action")) {
			for _, resource := range textsOrEverything(s.element("Resource")) {
				faults = append(faults, fault{detail: "anyone may call " + action, scope: append([]string{strings.ToLower(action), resource}, limits...)})
			}
		}
	}
	return faults, decided
}

func textsOrEverything(v plan.Value) []string {
	if v.IsEmpty() {
		return []string{"*"}
	}
	return texts(v)
}

func (s statement) namesAnyone() bool {
	principal := s.element("Principal")
	names := slices.Concat(texts(principal), texts(statement{principal}.element("AWS")), texts(statement{principal}.element("CanonicalUser")))
	return !s.element("NotPrincipal").IsEmpty() || slices.ContainsFunc(names, isAnyCaller)
}

// isAnyCaller recognises a wildcard, and an ARN that is in any account.
func isAnyCaller(pattern string) bool {
	if parts := strings.SplitN(pattern, ":", 6); parts[0] == "arn" && len(parts) > 1 {
		if len(parts) < 6 {
			return strings.HasSuffix(pattern, "*") && (len(parts) < 5 || parts[4] == "*")
		}
		// A bucket's ARN has no account, but its name is unique.
		return parts[4] == "*" || (parts[4] == "" && isEverything(parts[5]))
	}
	return isEverything(pattern) || pattern == "o-*" || pattern == "vpc-*" || pattern == "vpce-*"
}

// callerKeys are the condition keys that say who is calling, and that a caller
// cannot choose. A referer, a user agent or the use of TLS keeps nobody out.
var callerKeys = []string{
	"aws:principalaccount", "aws:principalarn", "aws:principalorgid", "aws:principalorgpaths", "aws:principalservicename",
	"aws:sourceaccount", "aws:sourcearn", "aws:sourceorgid", "aws:sourceorgpaths", "aws:sourceowner",
	"aws:sourcevpc", "aws:sourcevpce", "aws:userid", "kms:calleraccount", "s3:dataaccesspointaccount", "s3:dataaccesspointarn",
}

// matchOperators fail when their key is missing. The negated, IfExists and
// ForAllValues forms pass then, and so let an anonymous caller in.
var matchOperators = []string{"stringequals", "stringequalsignorecase", "stringlike", "arnequals", "arnlike"}

func (s statement) narrowsCallers() bool {
	for operator, tests := range s.element("Condition").Members() {
		operator = strings.TrimPrefix(strings.ToLower(operator), "foranyvalue:")
		for key, allowed := range tests.Members() {
			switch key = strings.ToLower(key); {
			case operator == "ipaddress" && key == "aws:sourceip":
				if open, decided := openToWorld(nil, allowed.Items()); decided && len(open) == 0 {
					return true
				}
			case slices.Contains(matchOperators, operator) && slices.Contains(callerKeys, key):
				if !slices.ContainsFunc(texts(allowed), isAnyCaller) {
					return true
				}
			}
		}
	}
	return false
}
