package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/git"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/store"
)

// resolve lists the units that rules find in a tree.
func (d drivers) resolve(rules *config.Config, tree fs.FS) ([]config.Unit, error) {
	return rules.Resolve(tree, d.holds(tree), func(kind config.Kind, glob string, dirs []string) []string {
		if finder, tells := d[kind].(driver.RootFinder); tells {
			return finder.Roots(tree, glob, dirs)
		}
		return dirs
	})
}

func byName(units []config.Unit) map[string]config.Unit {
	named := make(map[string]config.Unit, len(units))
	for _, unit := range units {
		named[unit.Name] = unit
	}
	return named
}

type sourceOrFault struct {
	source
	err error
}

// linkedSources works out the source of each of a tree's units, and sets the
// dependencies that those imply in units.
func (d drivers) linkedSources(tree *git.Tree, units []config.Unit) []sourceOrFault {
	found := inParallel(runtime.GOMAXPROCS(0), units, func(unit config.Unit) sourceOrFault {
		s, err := d.sourceOf(tree, unit, units)
		return sourceOrFault{s, err}
	})
	sources := make([]driver.Sources, len(found))
	for i := range found {
		sources[i] = found[i].Sources
	}
	imply(units, sources)
	for i := range found {
		found[i].declared = units[i]
	}
	return found
}

// imply makes each unit depend on those whose results it reads. A state that no
// unit keeps is someone else's, and implies nothing.
func imply(units []config.Unit, sources []driver.Sources) {
	byTarget, byDir := map[string][]string{}, map[string][]string{}
	for i, unit := range units {
		byTarget[sources[i].Target] = append(byTarget[sources[i].Target], unit.Name)
		if unit.Kind == config.KindTofu {
			byDir[unit.Path] = append(byDir[unit.Path], unit.Name)
		}
	}
	for i := range units {
		var names []string
		for _, target := range sources[i].NeedsTargets {
			names = append(names, byTarget[target]...)
		}
		for _, dir := range sources[i].NeedsDirs {
			names = append(names, byDir[dir]...)
		}
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if name != units[i].Name && !units[i].DependsOnUnit(name) {
				units[i].Implied = append(units[i].Implied, name)
			}
		}
	}
}

// dependsOn asks the commit as well as the record, which may be older than the
// unit whose state it reads.
func (sv *survey) dependsOn(record store.Unit, name string) bool {
	s := sv.subject(record.Name)
	return record.Config.DependsOnUnit(name) || s != nil && slices.Contains(s.unit.Implied, name)
}

// checkOwnership refuses units that name one state.
func checkOwnership(units []config.Unit, sources []driver.Sources) error {
	var errs []error
	keepers := map[string]string{}
	for i, unit := range units {
		target := sources[i].Target
		if keeper := keepers[target]; keeper != "" {
			errs = append(errs, diag.At(config.FileName, 0, string(plan.ClassOwnership),
				fmt.Sprintf("%s and %s keep their state in the same place (%s). Each would undo the other's work.", keeper, unit.Name, target),
				"Give each unit its own backend key or workspace."))
		} else if target != "" && !sources[i].Shared {
			keepers[target] = unit.Name
		}
	}
	return errors.Join(errs...)
}
