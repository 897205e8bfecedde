package pipeline

import (
	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/git"
)

// view is the units of a commit that is only compared with, never planned.
type view struct {
	drivers drivers
	tree    *git.Tree
	rules   ruleSet
	units   []config.Unit
}

// lenientView forgives faults, since the commit under review may be their cure.
// What cannot be worked out then counts as changed.
func (d drivers) lenientView(tree *git.Tree, rules ruleSet) *view {
	v := &view{drivers: d, tree: tree, rules: rules}
	if rules.config != nil {
		v.units, _ = rules.config.Resolve(tree, d.holds(tree))
	}
	return v
}

func (v *view) has(name string) bool {
	_, found := unitNamed(v.units, name)
	return found
}

func (v *view) sourceOf(name string) source {
	unit, found := unitNamed(v.units, name)
	if !found {
		return source{}
	}
	s, err := v.drivers.sourceOf(v.tree, unit, v.units)
	if err != nil {
		s.revision = ""
	}
	return s
}

func (v *view) revisionOf(name string) string { return v.sourceOf(name).revision }
