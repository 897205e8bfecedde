package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/pattern"
	"github.com/pandu-ops/pandu/internal/plan"
)

// Holds reports whether a directory has files of a kind.
type Holds func(kind Kind, dir string) bool

// Roots keeps those of a glob's matches that are no module or example.
type Roots func(kind Kind, glob string, dirs []string) []string

// Resolve lists the units that the rules find in a tree, by name. The first
// entry that matches a directory wins; an entry with a name adds another unit
// in the same directory.
func (c *Config) Resolve(tree fs.FS, holds Holds, roots Roots) ([]Unit, error) {
	var units []Unit
	claimed, pathOf := map[string]bool{}, map[string]string{}
	for i, entry := range c.Units {
		dirs := slices.DeleteFunc(directories(tree, entry.Path), func(dir string) bool { return !holds(entry.Kind, dir) })
		if !slices.Contains(dirs, entry.Path) {
			dirs = roots(entry.Kind, entry.Path, dirs)
		}
		for _, dir := range dirs {
			if entry.Name == "" && claimed[dir] {
				continue
			}
			unit := c.effective(entry, dir)
			earlier, taken := pathOf[unit.Name]
			switch line := c.Line(fmt.Sprintf("units[%d].name", i)); {
			case unit.Name == RulesUnit:
				return nil, diag.At(FileName, line, "reserved-name", `"rules" is the name of the built-in unit.`, "Give this unit a name.")
			case taken && earlier != dir:
				return nil, diag.At(FileName, line, "duplicate-unit", fmt.Sprintf("%s and %s are both named %q.", earlier, dir, unit.Name),
					"Give each its own name. With a glob, put {path} in the name.")
			case !taken:
				claimed[dir], pathOf[unit.Name] = true, dir
				units = append(units, unit)
			}
		}
	}
	slices.SortFunc(units, func(a, b Unit) int { return cmp.Compare(a.Name, b.Name) })
	return units, nil
}

func directories(tree fs.FS, glob string) []string {
	if info, err := fs.Stat(tree, glob); err == nil && info.IsDir() {
		return []string{glob}
	}
	var dirs []string
	// The pattern was checked by Parse, and unreadable directories are passed over.
	_ = doublestar.GlobWalk(tree, glob, func(name string, entry fs.DirEntry) error {
		if base := path.Base(name); entry.IsDir() && (base == ".git" || base == ".terraform" || base == ".terragrunt-cache") {
			return doublestar.SkipDir
		}
		if info, err := fs.Stat(tree, name); err == nil && info.IsDir() && !strings.Contains("/"+name, "/.terraform/") && !strings.Contains(name, ".terragrunt-cache/") {
			dirs = append(dirs, name)
		}
		return nil
	}, doublestar.WithNoFollow())
	return dirs
}

// Unlisted is the unit for a directory that no entry matches: production, and
// owned by the owner of the rules.
func (c *Config) Unlisted(kind Kind, dir string) Unit { return c.effective(UnitEntry{Kind: kind}, dir) }

// Lookup returns the unit of a name in a directory that is known to hold its kind.
func (c *Config) Lookup(kind Kind, name, dir string) (Unit, bool) {
	for _, entry := range c.Units {
		if entry.Kind == kind && pattern.Path(entry.Path, dir) {
			if unit := c.effective(entry, dir); unit.Name == name {
				return unit, true
			}
		}
	}
	return Unit{}, false
}

// RulesAsUnit is the built-in unit that holds the rules.
func (c *Config) RulesAsUnit() Unit {
	return Unit{UnitEntry: UnitEntry{Name: RulesUnit, Path: FileName, Kind: KindRules, Owner: c.Rules.Owner}, Production: true}
}

func (c *Config) effective(entry UnitEntry, dir string) Unit {
	unit := Unit{UnitEntry: entry}
	unit.Path = dir
	unit.Name = cmp.Or(strings.ReplaceAll(entry.Name, "{path}", dir), dir)
	unit.Owner = cmp.Or(entry.Owner, c.Rules.Owner)
	unit.Production = entry.Environment == "" || c.Environments[entry.Environment].Production
	// Spelling out a default, or an empty list, changes nothing.
	if unit.Writer == WriterPandu {
		unit.Writer = ""
	}
	if unit.Tofu.Apply == ApplyReplan {
		unit.Tofu.Apply = ""
	}
	if unit.Kind == KindTofu {
		unit.Tofu.Allow = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Tofu.Allow, entry.Tofu.Allow))))
	}
	dropEmpty(reflect.ValueOf(&unit.UnitEntry).Elem())
	for _, volatile := range c.Volatile {
		if pattern.Path(volatile.Unit, unit.Name) {
			unit.Volatile = append(unit.Volatile, plan.Volatile{Address: volatile.Address, Field: volatile.Field})
		}
	}
	return unit
}

func dropEmpty(value reflect.Value) {
	switch kind := value.Kind(); {
	case kind == reflect.Struct:
		for _, field := range value.Fields() {
			dropEmpty(field)
		}
	case (kind == reflect.Slice || kind == reflect.Map) && value.Len() == 0:
		value.SetZero()
	}
}

// Equal reports whether two units are configured alike.
func (u Unit) Equal(other Unit) bool {
	u.Implied, other.Implied = nil, nil
	return reflect.DeepEqual(u, other)
}

// Shadowed reports whether another tool writes the unit, and pandu only watches.
func (u Unit) Shadowed() bool { return u.Writer != "" }

// DependsOnUnit reports whether the named unit must be applied first. A glob
// that covers a unit's own name does not make it wait for itself.
func (u Unit) DependsOnUnit(name string) bool {
	return name != u.Name && (slices.Contains(u.Implied, name) || slices.ContainsFunc(u.DependsOn, func(glob string) bool { return pattern.Path(glob, name) }))
}
