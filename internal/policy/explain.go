package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/plan"
)

// Rule describes a built-in rule, as it is before any override.
type Rule struct {
	Name       string     `json:"rule"`
	Class      plan.Class `json:"class"`
	Production Severity   `json:"production"`
	Elsewhere  Severity   `json:"elsewhere"`
	// Owners decide on a finding in production: by approving it, or its exception.
	Owners    []string  `json:"owners"`
	What      string    `json:"what"`
	Why       string    `json:"why"`
	Fix       string    `json:"fix"`
	Exception Exception `json:"exception"`
	// Types are those for which the catalogue names the rule. A * stands for any text.
	Types []string `json:"types"`
}

// Severity is what a finding costs in one kind of environment.
type Severity struct {
	Effect    Effect   `json:"effect"`
	Approvers []string `json:"approvers"`
}

// Exception is the way round a rule. Key is its key in pandu.yaml, or "none".
type Exception struct {
	Key string `json:"key"`
	How string `json:"how"`
}

// regoRule stands for every rule of a team's own.
const regoRule = "rego"

// Rules lists every rule, the most dangerous class first.
func Rules() []Rule {
	types := map[string][]string{}
	for name, ids := range builtIn.rulesByType() {
		for _, id := range ids {
			types[id] = append(types[id], name)
		}
	}
	for _, id := range []string{"forget", "secret-in-source", "secret-in-state"} {
		types[id] = []string{anyType}
	}
	var rules []Rule
	for _, id := range append(builtIn.keys("rules"), builtIn.keys("concerns")...) {
		slices.Sort(types[id])
		rules = append(rules, builtIn.rule(id).describe(types[id]))
	}
	classes := plan.Classes()
	slices.SortFunc(rules, func(a, b Rule) int {
		return cmp.Or(slices.Index(classes, a.Class)-slices.Index(classes, b.Class), cmp.Compare(a.Name, b.Name))
	})
	return rules
}

// Explain returns the rule of that name followed by those of the class of that
// name, or else the rules that a resource type or a Kubernetes kind can raise.
func Explain(name string) ([]Rule, error) {
	all, byType := Rules(), builtIn.rulesByType()
	where := func(keep func(Rule) bool) []Rule {
		return slices.DeleteFunc(slices.Clone(all), func(r Rule) bool { return !keep(r) })
	}
	if isRegoName(name) {
		name = regoRule
	}
	found := append(where(func(r Rule) bool { return r.Name == name }), where(func(r Rule) bool { return string(r.Class) == name && r.Name != name })...)
	if len(found) > 0 {
		return found, nil
	}
	ids, known := byType[name]
	if !known {
		return nil, noEntry(name, slices.Sorted(maps.Keys(byType)), all)
	}
	if !slices.ContainsFunc(ids, func(id string) bool { return builtIn.rule(id).Class == plan.ClassStatefulDelete }) {
		ids = append(ids, "delete", "replace")
	}
	found = where(func(r Rule) bool { return slices.Contains(ids, r.Name) })
	for i := range found {
		found[i].Types = []string{name}
	}
	return found, nil
}

// noEntry also serves for a name that a family covers: nothing tells a typo there from a real type.
func noEntry(name string, types []string, rules []Rule) error {
	fix := "Run `pandu policy list`. A type that the catalogue does not know falls under the rule unclassified."
	if family := builtIn.keyCovering(name); family != "" {
		fix = fmt.Sprintf("If the provider has such a type, it falls under %s. Run `pandu policy explain '%[1]s'`.", family)
	}
	names := slices.DeleteFunc(types, func(key string) bool { return strings.Contains(key, anyType) })
	for _, r := range rules {
		names = append(names, r.Name, string(r.Class))
	}
	return diag.New("usage", fmt.Sprintf("The catalogue has no rule, class or type named %q. Did you mean %q?", name, diag.Nearest(name, names)), fix)
}

func (c *catalogue) keyCovering(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	provider, _, _ := strings.Cut(name, "_")
	return keyFor(c.file(provider), name)
}

func isRegoName(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	kind, _, _ := strings.Cut(name[dot+1:], "_")
	return dot > 0 && slices.Contains([]string{"deny", "violation", "warn", "approve"}, kind)
}

func (r *rule) describe(types []string) Rule {
	d := Rule{
		Name: r.id, Class: r.Class, Production: r.severity(true), Elsewhere: r.severity(false),
		What: strings.ReplaceAll(r.What, "{noun}", "resource") + ".", Why: r.Why, Fix: r.Fix, Types: append([]string{}, types...),
	}
	d.Owners = d.Production.Approvers
	_, priced := classCosts[r.Class]
	switch {
	case r.Floor == plan.Remark:
		d.Exception = Exception{"none", "It costs nothing, so none is needed."}
	case r.Floor == plan.Refused:
		d.Exception = Exception{"none", "No exception or override lifts it."}
	case d.Production.Effect == EffectBlock:
		d.Owners = []string{config.OwnerTeam, securityTeam}
		d.Exception = Exception{"exceptions", fmt.Sprintf("Add {class: %s, unit, address, reason, expires} under exceptions in pandu.yaml. "+
			"Once that is applied, the owner and security can approve the change.", r.Class)}
	case !priced || r.Floor == plan.NeedsOwner || r.Class == plan.ClassUnknownValue:
		d.Exception = Exception{"none", "It always needs an approval. An entry under approvals in pandu.yaml can ask for more."}
	default:
		d.Exception = Exception{"approvals", fmt.Sprintf("An approval lets it through. To change who gives that, or to need none, "+
			"add {class: %s, unit, require or effect} under approvals in pandu.yaml.", r.Class)}
	}
	return d
}

// severity asks the judge, so that what is printed cannot differ from what is done.
func (r *rule) severity(production bool) Severity {
	concern := plan.Concern{Rule: r.id, Class: r.Class, Floor: r.Floor}
	v := Judge(Input{Plan: &plan.Plan{Concerns: []plan.Concern{concern}}, Unit: config.Unit{Production: production}})
	s := Severity{Effect: v.Findings[0].Effect, Approvers: []string{}}
	for _, requirement := range v.Requires {
		if r.Class == plan.ClassRules {
			requirement.Team = "rules.owner"
		}
		s.Approvers = append(s.Approvers, requirement.Team)
	}
	return s
}

func (t *resourceType) rules() []string {
	ids := []string{t.Change, t.Removal}
	if t.Stateful {
		ids = append(ids, "stateful-delete", "stateful-replace")
	}
	for i := range t.Checks {
		ids = append(ids, t.Checks[i].Rule)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
}

// rulesByType parses the whole catalogue, which no review does.
func (c *catalogue) rulesByType() map[string][]string {
	byType := map[string][]string{}
	for _, provider := range c.providers() {
		for _, name := range c.keys(provider) {
			byType[name] = c.resourceType(name).rules()
		}
	}
	for _, group := range c.keys("kube/kinds") {
		for name, kind := range c.apiGroup(group).Kinds {
			ids := kind.inspectedRules()
			if kind.Change != "" {
				ids = append(ids, kind.Change)
			}
			if kind.Stateful {
				ids = append(ids, "stateful-prune")
			}
			slices.Sort(ids)
			byType[strings.TrimSuffix(name+"."+group, ".core")] = slices.Compact(ids)
		}
	}
	return byType
}

// inspectorRules leaves out the class invalid, which any kind can raise.
var inspectorRules = map[string][]string{
	"binding": {"cluster-admin-binding"}, "config": {"secret-in-manifest"}, "host-volume": {"host-access"},
	"load-balancer": {"admin-port-exposed"}, "pod-security": {"pod-security-loosened"}, "role": {"wildcard-role"}, "secret": {"secret-in-manifest"},
}

func (k objectKind) inspectedRules() []string {
	var ids []string
	if k.Template != "" {
		ids = append(ids, "host-access", "container-privileges", "mutable-image", "secret-in-manifest")
	}
	if k.Runs {
		ids = append(ids, "migration-runs")
	}
	for _, name := range k.Inspect {
		ids = append(ids, inspectorRules[name]...)
	}
	return ids
}

func (c *catalogue) keys(file string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.file(file)))
}
