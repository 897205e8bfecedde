package policy

import (
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/pattern"
	"github.com/pandu-ops/pandu/internal/plan"
)

// check is one test of a resource's values, and the rule that it raises.
type check struct {
	Rule string `yaml:"rule"`
	Test string `yaml:"test"`
	// Field is dotted, and goes through every item of a list.
	Field  string   `yaml:"field"`
	Values []string `yaml:"values"`
	// Of names the attributes that a test of the whole resource reads.
	Of []string `yaml:"of"`
	// Default is what the target takes if the configuration sets nothing.
	Default string `yaml:"default"`
	// Computed says that what the provider chooses by itself is no fault.
	Computed bool `yaml:"computed"`
	// When limits the check to resources whose fields have one of these values,
	// and Unless to those whose fields have none of them. Both are patterns.
	When    map[string][]string `yaml:"when"`
	Unless  map[string][]string `yaml:"unless"`
	Ingress *ingressFields      `yaml:"ingress"`
}

// outcome is in order of weight.
type outcome int

const (
	clean outcome = iota
	inherited
	undecided
	introduced
)

type result struct {
	outcome outcome
	detail  string
}

// subject is a change under a check. Its before is null where the old values
// excuse nothing.
type subject struct {
	change *plan.Change
	before plan.Value
	target string
	// attached says that a new resource changes a target that exists already.
	attached bool
	pools    *ingressPools
}

// A stateTest finds the faults in a field's values, all of which are known. It
// is not decided if it cannot understand them.
type stateTest func(k *check, values []plan.Value) (faults []fault, decided bool)

// A transitionTest says whether going from before to after is a step for the worse.
type transitionTest func(k *check, before, after []plan.Value) (worse bool, detail string)

// testSet is "changes", but also sees a resource that is created with the field set.
const testSet = "set"

// testLiteral looks at how the configuration writes a field, not at its value.
const testLiteral = "literal"

var (
	stateTests = map[string]stateTest{
		"is": isOneOf, "world": openToWorld, "address-range": openRange, testIngress: openAdminPorts,
		testAdminPolicy: adminGrants, testPublicPolicy: publicGrants, "open-federation": openFederation, "any-subject": anySubject,
		"google-owner": googleOwners, "google-public": googlePublic, "azure-admin-role": azureAdminRole,
		"mutable-image": mutableImages, "mutable-container": mutableContainers, "privileged-container": privilegedContainers,
	}
	transitionTests = map[string]transitionTest{
		"becomes": becomes, "leaves": leaves, "lowered": lowered, "shrinks": shrinks, "cleared": cleared, "changes": changes,
		testSet: changes, "grows": grows, testDeniesLess: deniesLess, "audits-less": auditsLess,
		"shortened": shortened, "deletes-more": deletesMore, "tls-lowered": tlsLowered,
	}
)

// fault is one wrong thing in a resource's state.
type fault struct {
	// name is what two faults must share to be compared.
	name   string
	detail string
	// reach and scope say how far it goes: a fault is no wider than another if its
	// reach is no greater, and the other's patterns match its scope.
	reach float64
	scope []string
}

func (f fault) within(old fault) bool {
	return f.name == old.name && f.reach <= old.reach &&
		slices.EqualFunc(old.scope, f.scope, pattern.Text)
}

func (k *check) run(s subject) result {
	applies, certain := k.appliesTo(s.change.After, s.change)
	if !applies {
		return result{}
	}
	var r result
	if test, isTransition := transitionTests[k.Test]; isTransition {
		r = k.runTransition(test, s)
	} else if k.Test == testLiteral {
		r = k.runLiteral(s.change)
	} else {
		r = k.runState(stateTests[k.Test], s)
	}
	if !certain && r.outcome == introduced {
		r = result{outcome: undecided}
	}
	if k.readsSecret(s.before) || k.readsSecret(s.change.After) {
		r.detail = ""
	}
	return r
}

func (k *check) readsSecret(resource plan.Value) bool {
	return resource.HoldsSecret() && slices.ContainsFunc(selectField(resource, k.Field), plan.Value.HoldsSecret)
}

// blamed is the attribute that a finding points at.
func (k *check) blamed() string {
	switch {
	case k.Field == "" && k.Ingress != nil:
		return k.Ingress.Sources[0]
	case len(k.Of) > 0:
		return k.Of[0]
	}
	return k.Field
}

func (k *check) appliesTo(resource plan.Value, c *plan.Change) (applies, certain bool) {
	certain = true
	for field, patterns := range k.When {
		if values := selectField(resource, field); !anyMatches(values, patterns) {
			if allKnown(values) {
				return false, true
			}
			certain = false
		}
	}
	for field, patterns := range k.Unless {
		values := selectField(resource, field)
		if providerChooses(c, field) {
			// The configuration did not set it, so it excuses nothing.
			values = slices.DeleteFunc(values, func(v plan.Value) bool { return v.Kind() == plan.KindUnknown })
		}
		if anyMatches(values, patterns) {
			return false, true
		}
		certain = certain && allKnown(values)
	}
	return true, certain
}

func (k *check) runState(test stateTest, s subject) result {
	after := k.values(s.change.After, s.change)
	faults, decided := test(k, knownOf(after))
	decided = decided && allKnown(after)
	var (
		before    []plan.Value
		oldFaults []fault
	)
	if applied, _ := k.appliesTo(s.before, s.change); applied && !s.before.IsZero() {
		before = k.values(s.before, s.change)
		oldFaults, _ = test(k, knownOf(before))
	}
	untouched := !s.before.IsZero() && slices.EqualFunc(before, after, plan.Value.Equal)
	if k.Ingress != nil && k.Field == "" && len(faults) == 0 && !untouched {
		for _, o := range k.Ingress.read(s.change.After) {
			faults = append(faults, s.pools.completedBy(s.target, o)...)
		}
	}
	fresh := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return untouched || slices.ContainsFunc(oldFaults, f.within) })
	switch {
	case len(fresh) > 0:
		return result{introduced, details(fresh)}
	case !decided && !untouched:
		return result{outcome: undecided}
	case len(faults) > 0:
		return result{inherited, details(faults)}
	}
	return result{}
}

func (k *check) runTransition(test transitionTest, s subject) result {
	if s.before.IsZero() && k.Test != testSet && !s.attached {
		return result{}
	}
	before, after := selectField(s.before, k.Field), selectField(s.change.After, k.Field)
	if slices.EqualFunc(before, after, plan.Value.Equal) {
		return result{}
	}
	worse, detail := test(k, before, knownOf(after))
	switch {
	case allKnown(after) && worse:
		return result{introduced, detail}
	case allKnown(after) || providerChooses(s.change, k.Field):
		return result{}
	}
	// The unknown matters only if some value in its place would be for the worse.
	for _, worst := range append([]string{"", "1"}, k.Values...) {
		if worse, _ := test(k, before, append(knownOf(after), plan.String(worst))); worse {
			return result{outcome: undecided}
		}
	}
	return result{}
}

// values selects the field, with what is left to the provider settled.
func (k *check) values(resource plan.Value, c *plan.Change) []plan.Value {
	if len(k.Of) > 0 {
		// Without the rest, a change elsewhere leaves these untouched.
		members := make([]plan.Member, len(k.Of))
		for i, name := range k.Of {
			members[i] = plan.Member{Key: name, Value: resource.Get(name)}
		}
		return []plan.Value{plan.Object(members...)}
	}
	values := selectField(resource, k.Field)
	for i, value := range values {
		chosen := value.Kind() == plan.KindUnknown && providerChooses(c, k.Field)
		if k.Default != "" && (chosen || value.IsZero()) {
			values[i] = plan.String(k.Default)
		} else if chosen && k.Computed {
			values[i] = plan.Value{}
		}
	}
	return values
}

// selectField returns a field's values. An attribute that is not set gives
// null; a block that is not there gives nothing.
func selectField(v plan.Value, field string) []plan.Value {
	if field == "" {
		return []plan.Value{v}
	}
	name, rest, nested := strings.Cut(field, ".")
	items := v.Get(name).Items()
	if !nested {
		if len(items) == 0 {
			return []plan.Value{{}}
		}
		return items
	}
	var values []plan.Value
	for _, item := range items {
		values = append(values, selectField(item, rest)...)
	}
	return values
}

func notKnown(v plan.Value) bool        { return !v.Known() }
func allKnown(values []plan.Value) bool { return !slices.ContainsFunc(values, notKnown) }

func knownOf(values []plan.Value) []plan.Value {
	if allKnown(values) {
		return slices.Clip(values)
	}
	return slices.DeleteFunc(slices.Clone(values), notKnown)
}

// matches takes "*" for any value that is set, an unknown one too.
func matches(v plan.Value, patterns []string) bool {
	return !v.IsEmpty() && slices.ContainsFunc(patterns, func(p string) bool { return pattern.Text(p, v.Text()) })
}

func anyMatches(values []plan.Value, patterns []string) bool {
	return slices.ContainsFunc(values, func(v plan.Value) bool { return matches(v, patterns) })
}

func details(faults []fault) string {
	var texts []string
	for _, f := range faults {
		if f.detail != "" && !slices.Contains(texts, f.detail) {
			texts = append(texts, f.detail)
		}
	}
	return listed(texts)
}
