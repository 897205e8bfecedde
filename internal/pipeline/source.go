package pipeline

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/git"
)

// source is all that one commit and the rules settle about a unit.
type source struct {
	driver.Sources
	// files are those that the unit reads, in path order.
	files []git.File
	// nested are the directories of other units inside this one's.
	nested []string
	// declared is the unit as the commit's rules have it.
	declared     config.Unit
	configDigest string
	revision     string
	// told is what the driver said, and probed what it looked at to say so.
	told   driver.Sources
	probed *probe
}

// sourceOf works out a unit's source. Others are the units of the same tree.
func (d drivers) sourceOf(tree *git.Tree, unit config.Unit, others []config.Unit) (source, error) {
	kind, err := d.of(unit)
	if err != nil {
		return source{}, err
	}
	unit.Implied = nil
	s := source{declared: unit, configDigest: digestOf("config", unit), probed: &probe{tree: tree}}
	if s.told, err = kind.Sources(s.probed, unit); err != nil {
		return s, err
	}
	return s.in(tree, others)
}

// in gathers the files of a tree, from what the driver told.
func (s source) in(tree *git.Tree, others []config.Unit) (source, error) {
	unit := s.declared
	s.Sources = s.told
	s.Paths = slices.Concat(s.Paths, declaredReads(tree, unit))
	s.nested = nestedIn(tree, unit.Path, others)

	closure := tree.NewClosure()
	errs := []error{closure.AddExcept(unit.Path, func(name string) bool { return isRulesFile(name) || slices.Contains(s.nested, name) })}
	for _, name := range s.Paths {
		errs = append(errs, closure.Add(name))
	}
	s.files = closure.Files()
	s.revision = digestOf("revision", struct {
		Files  []git.File
		Config string
		Target string
	}{s.files, s.configDigest, s.Target})
	return s, errors.Join(errs...)
}

func nestedIn(tree *git.Tree, dir string, units []config.Unit) (nested []string) {
	// Most units have no directory inside, and need no look at the others.
	if entries, _ := tree.ReadDir(dir); !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !entry.Type().IsRegular() }) {
		return nil
	}
	for i := range units {
		if other := units[i].Path; other != dir && within(dir, other) {
			nested = append(nested, other)
		}
	}
	return nested
}

// declaredReads are the paths that the rules name: in reads, or as words of the
// prePlan command.
func declaredReads(tree *git.Tree, unit config.Unit) []string {
	var paths []string
	for _, glob := range unit.Reads {
		matches, _ := doublestar.Glob(tree, path.Clean(glob), doublestar.WithNoFollow()) // The pattern was checked with the rules.
		paths = append(paths, matches...)
	}
	for word := range strings.FieldsSeq(strings.Join(unit.PrePlan, " ")) {
		name := path.Join(unit.Path, strings.Trim(word, `"';()`))
		if info, err := tree.Stat(name); err == nil && !info.IsDir() {
			paths = append(paths, name)
		}
	}
	return paths
}

// within reports whether name is dir or lies below it.
func within(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir) && name[len(dir)] == '/'
}

func withinAny(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(dir, name) })
}

func (s source) holds(name string) bool {
	_, found := slices.BinarySearchFunc(s.files, name, func(file git.File, name string) int { return strings.Compare(file.Path, name) })
	return found
}

// touchedBy reports whether an edit to a file, which may since have been
// deleted, is an edit to the source of the unit in dir.
func (s source) touchedBy(dir, name string) bool {
	return s.holds(name) || withinAny(s.Paths, name) || within(dir, name) && !isRulesFile(name) && !withinAny(s.nested, name)
}

// differingFiles lists the paths in which two sources differ.
func differingFiles(a, b source) []string {
	count := map[git.File]int{}
	for _, file := range slices.Concat(a.files, b.files) {
		count[file]++
	}
	var paths []string
	for file, n := range count {
		if n == 1 {
			paths = append(paths, file.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
