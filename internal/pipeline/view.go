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
	named   map[string]config.Unit
}

// newView returns a view without units, if the rules do not resolve.
func (d drivers) newView(tree *git.Tree, rules ruleSet) (v *view, err error) {
	v = &view{drivers: d, tree: tree, rules: rules}
	if rules.config != nil {
		v.units, err = d.resolve(rules.config, tree)
	}
	v.named = byName(v.units)
	return v, err
}

// lenientView forgives faults, since the commit under review may be their cure.
// What cannot be worked out then counts as changed.
func (d drivers) lenientView(tree *git.Tree, rules ruleSet) *view {
	v, _ := d.newView(tree, rules)
	return v
}

func (v *view) has(name string) bool {
	_, found := v.named[name]
	return found
}

func (v *view) sourceOf(name string) source {
	unit, found := v.named[name]
	if !found {
		return source{}
	}
	s, err := v.drivers.sourceOf(v.tree, unit, v.units)
	if err != nil {
		s.revision = ""
	}
	return s
}

// counterpart is sourceOf, for the unit of another commit's sound source. Mostly
// the driver need not be asked again.
func (v *view) counterpart(other source) source {
	if unit, found := v.named[other.declared.Name]; found && unit.Equal(other.declared) && other.probed.agreesWith(v.tree) {
		if s, err := other.in(v.tree, v.units); err == nil {
			return s
		}
	}
	return v.sourceOf(other.declared.Name)
}
