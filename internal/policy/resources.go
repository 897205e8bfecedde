package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// resourceRules judges a provider's resources by the catalogue. It holds what
// one change needs to know of the others.
type resourceRules struct {
	// gone holds the names and ids of what is destroyed, and fresh of what is made.
	gone, fresh map[named]bool
	// covered holds the targets that a created resource of a type applies to.
	covered map[named]bool
	// renamed gives the new address of what only seems to be deleted.
	renamed map[string]string
	pools   *ingressPools
	seen    []observation
}

type named struct{ resourceType, name string }

func observeResources(changes []plan.Change) []observation {
	r := &resourceRules{
		gone: map[named]bool{}, fresh: map[named]bool{}, covered: map[named]bool{},
		renamed: renames(changes), pools: &ingressPools{},
	}
	for i := range changes {
		r.index(&changes[i], builtIn.resourceType(changes[i].Type))
	}
	for i := range changes {
		r.judge(&changes[i], builtIn.resourceType(changes[i].Type))
	}
	return r.seen
}

func (r *resourceRules) index(c *plan.Change, t *resourceType) {
	if c.Action == plan.Delete || c.Action == plan.Replace {
		addNames(r.gone, c.Type, c.Before)
	}
	if t.Stateful && (c.Action == plan.Create || c.Action == plan.Replace) {
		addNames(r.fresh, c.Type, c.After)
	}
	if target := t.targetOf(c.After); target != "" && c.Action != plan.Read {
		r.covered[named{c.Type, target}] = true
		r.pools.add(target, c, t)
	}
}

// anyType stands for every type, as a parent and in the types of a rule.
const anyType = "*"

func addNames(set map[named]bool, typeName string, resource plan.Value) {
	for _, attribute := range []string{"id", "arn", "name", "bucket", "self_link", "project_id"} {
		if name := resource.Get(attribute).Text(); name != "" {
			set[named{typeName, name}] = true
		}
	}
	if id := resource.Get("id").Text(); id != "" {
		set[named{anyType, id}] = true
	}
}

func anyParent(set map[named]bool, t *resourceType, target string) bool {
	return slices.ContainsFunc(t.Parents, func(parent string) bool { return set[named{parent, target}] })
}

// targetOf returns what a resource applies to, or "" if that is not known.
func (t *resourceType) targetOf(resource plan.Value) string {
	for _, attribute := range t.Target {
		if name := resource.Get(attribute).Text(); name != "" {
			return name
		}
	}
	return ""
}

func (r *resourceRules) note(id string, c *plan.Change, t *resourceType, field, detail string) *observation {
	r.seen = append(r.seen, builtIn.rule(id).observe(c, t.Noun, field, detail))
	return &r.seen[len(r.seen)-1]
}

func (r *resourceRules) judge(c *plan.Change, t *resourceType) {
	switch c.Action {
	case plan.NoOp, plan.Read:
	case plan.Create, plan.Update, plan.Import, plan.Move:
		r.judgeValues(c, t)
	case plan.Replace:
		r.judgeValues(c, t)
		r.judgeLoss(c, t)
	case plan.Delete:
		r.judgeLoss(c, t)
		if t.Change != "" && t.Change != unclassified.Change && builtIn.rule(t.Change).Class != plan.ClassExec {
			r.note(t.Change, c, t, "", "it is deleted")
		}
	case plan.Forget:
		r.note("forget", c, t, "", "")
	default:
		r.note("unknown-action", c, t, "", fmt.Sprintf("%q", c.Action)).Floor = plan.NeedsOwner
		r.judgeValues(c, t)
		if strings.Contains(string(c.Action), string(plan.Delete)) {
			r.judgeLoss(c, t)
		}
	}
}

func (r *resourceRules) judgeLoss(c *plan.Change, t *resourceType) {
	id, field, detail := "delete", "", c.Reason
	if c.Action == plan.Replace {
		id = "replace"
	}
	if c.Order == plan.ForgetThenCreate || c.Order == plan.CreateThenForget {
		id = "forget"
	} else if t.Stateful {
		id = "stateful-" + id
	}
	if c.Deposed != "" {
		detail = "it is the old object " + c.Deposed + ", left by an earlier replacement"
	} else if len(c.ForcedBy) > 0 {
		field, detail = c.ForcedBy[0], "forced by "+strings.Join(c.ForcedBy, ", ")
	}
	r.judgeRemoval(c, t)
	loss := r.note(id, c, t, field, detail)
	if to := r.renamed[c.Address]; to != "" && c.Deposed == "" {
		loss.Fix = fmt.Sprintf("If it was only renamed, add a moved block with from = %s and to = %s. %s", c.Address, to, loss.Fix)
	}
}

func (r *resourceRules) judgeValues(c *plan.Change, t *resourceType) {
	before := c.Before
	if c.Action == plan.Create || t.retargeted(c) {
		// A fault that is carried over to another target is new there.
		before = plan.Value{}
	}
	for i := range t.Checks {
		r.judgeCheck(c, t, &t.Checks[i], before)
	}
	r.judgeSecrets(c, t, before)
	if t.Change == "" || !writes(c.Action) {
		return
	}
	switch c.Action {
	case plan.Create:
		r.note(t.Change, c, t, "", "it is new")
	case plan.Replace:
		r.note(t.Change, c, t, "", "it is replaced")
	default:
		if fields := t.substantialChanges(c); len(fields) > 0 {
			r.note(t.Change, c, t, fields[0], listed(fields))
		}
	}
}

func (t *resourceType) retargeted(c *plan.Change) bool {
	return slices.ContainsFunc(t.Target, func(attribute string) bool {
		before, after := c.Before.Get(attribute), c.After.Get(attribute)
		return !before.Equal(after) && (!before.IsEmpty() || !after.IsEmpty())
	})
}

// judgeRemoval notes a protection that goes while what it protected stays.
func (r *resourceRules) judgeRemoval(c *plan.Change, t *resourceType) {
	if t.Removal == "" || c.Deposed != "" || (c.Action != plan.Delete && (c.Action != plan.Replace || !t.retargeted(c))) {
		return
	}
	target := t.targetOf(c.Before)
	if !anyParent(r.gone, t, target) && !r.covered[named{c.Type, target}] {
		r.note(t.Removal, c, t, "", "")
	}
}

func (r *resourceRules) judgeCheck(c *plan.Change, t *resourceType, k *check, before plan.Value) {
	class := builtIn.rule(k.Rule).Class
	if class == plan.ClassEncryptionOff && c.Action == plan.Replace && t.Stateful {
		before = plan.Value{}
	}
	target := t.targetOf(c.After)
	attached := t.Attaches && target != "" && !anyParent(r.fresh, t, target)
	result := k.run(subject{change: c, before: before, target: target, attached: attached, pools: r.pools})
	field := k.blamed()
	switch result.outcome {
	case introduced:
		r.note(k.Rule, c, t, field, result.detail)
	case undecided:
		if !classCosts[class].production.blocks {
			r.note(k.Rule, c, t, field, "or so it must be assumed, since the new value is not known yet")
		} else {
			r.note("unknown-value", c, t, field, fmt.Sprintf("%s may lead to %s", field, class))
		}
	case inherited:
		r.note(k.Rule, c, t, field, result.detail).inherit()
	case clean:
	}
}

func (o *observation) inherit() {
	o.inherited, o.Message = true, "Already so before this change. "+o.Message
}

// listed joins the first few names.
func listed(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return strings.Join(names, ", ")
}
