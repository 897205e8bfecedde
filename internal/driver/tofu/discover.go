package tofu

import (
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/driver/tofu/atlantis"
	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
)

var (
	downloadDirs = []string{".git", ".terraform", ".terragrunt-cache", "node_modules"}
	sampleDirs   = []string{"example", "examples", "fixtures", "testdata", "tests"}
	libraryDirs  = []string{"module", "modules", "_modules", "terraform-modules", "vendor"}
)

// Discover finds the root modules: the directories that are meant to be applied.
func (d *Driver) Discover(tree fs.FS) (driver.Discovery, error) {
	dirs, err := configDirs(tree)
	if err != nil {
		return driver.Discovery{}, err
	}
	loader := d.parser.Loader(tree, tfconfig.OpenTofu)
	census := newCensus(tree, loader, dirs)
	imported, err := atlantis.Read(tree, func(dir string) bool { return holdsConfiguration(tree, dir) })
	if err != nil {
		return driver.Discovery{}, err
	}
	found := driver.Discovery{Notes: imported.Notes}
	projects := map[string]bool{}
	for _, entry := range imported.Units {
		if projects[entry.Path] = true; loader.IsTerragrunt(entry.Path) {
			entry.Tofu.VarFiles, entry.Tofu.BackendConfig = nil, nil // Its own files say those.
		}
		found.Units = append(found.Units, d.withEngine(tree, entry))
	}
	for _, dir := range dirs {
		if projects[dir] {
			continue
		}
		why := census.whyNoRoot(dir, strings.Split(dir, "/"))
		if why == "" && refuseUnread(tree, dir) != nil {
			why = "pandu reads neither Terragrunt's JSON form nor its stacks"
		}
		if why != "" {
			found.Notes = append(found.Notes, fmt.Sprintf("%s is not a unit: %s", dir, why))
			continue
		}
		if info, err := fs.Stat(tree, path.Join(dir, "terraform.tfstate")); err == nil && info.Size() > 0 {
			found.Notes = append(found.Notes, fmt.Sprintf("%s has a terraform.tfstate, which a private copy would not use: `pandu plan %[1]s` says how to adopt it", dir))
		}
		entry := d.withEngine(tree, config.UnitEntry{Path: dir, Kind: config.KindTofu})
		if imported.File != "" {
			entry.Writer = atlantis.Writer
			found.Notes = append(found.Notes, fmt.Sprintf("%s is no project in %s, but Atlantis may find it: remove its writer for pandu to apply it", dir, imported.File))
		}
		if loader.IsTerragrunt(dir) {
			found.Units = append(found.Units, entry)
			continue
		}
		entries, notes := entriesOf(tree, loader, entry)
		found.Units, found.Notes = append(found.Units, entries...), append(found.Notes, notes...)
	}
	found.Notes = append(found.Notes, programNotes(loader, found.Units)...)
	return found, nil
}

func (d *Driver) withEngine(tree fs.FS, entry config.UnitEntry) config.UnitEntry {
	if named, _ := d.engineOf(tree, config.Unit{UnitEntry: entry}); named == "" && onlyForOpenTofu(tree, entry.Path) == "" {
		entry.Tofu.Engine = lockedEngine(tree, entry.Path)
	}
	return entry
}

func programNotes(loader *tfconfig.Loader, units []config.UnitEntry) (notes []string) {
	for _, unit := range units {
		if !loader.IsTerragrunt(unit.Path) {
			continue
		}
		for _, program := range loader.Terragrunt(unit.Path, tfconfig.Inputs{}).Programs {
			notes = append(notes, fmt.Sprintf("%s: units that use this are held back until tofu.allow lists %s", diag.Location(program.File, program.Line), program.Kind))
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

// Roots keeps those of a glob's matches that are meant to be applied. A name that
// the glob spells out, as examples/* does, counts against none.
func (d *Driver) Roots(tree fs.FS, glob string, dirs []string) []string {
	spelled := strings.FieldsFunc(glob, func(r rune) bool { return strings.ContainsRune("/{,}", r) })
	shared := newCensus(tree, d.parser.Loader(tree, tfconfig.OpenTofu), dirs)
	// A glob may match thousands, each with a file to parse.
	shares := slices.Collect(slices.Chunk(slices.Clone(dirs), len(dirs)/runtime.GOMAXPROCS(0)+1))
	var group sync.WaitGroup
	for i := range shares {
		group.Go(func() {
			own := census{tree, d.parser.Loader(tree, tfconfig.OpenTofu), shared.callers}
			shares[i] = slices.DeleteFunc(shares[i], func(dir string) bool {
				return own.whyNoRoot(dir, slices.DeleteFunc(strings.Split(dir, "/"), func(element string) bool { return slices.Contains(spelled, element) })) != ""
			})
		})
	}
	group.Wait()
	return slices.Concat(shares...)
}

// census tells roots from the other directories of a tree.
type census struct {
	tree   fs.FS
	loader *tfconfig.Loader
	// callers says who calls or includes a directory. It parses them all, so it is asked last.
	callers func() map[string]string
}

func newCensus(tree fs.FS, loader *tfconfig.Loader, dirs []string) census {
	return census{tree, loader, sync.OnceValue(func() map[string]string {
		callers := map[string]string{}
		for _, dir := range dirs {
			root := loader.Root(dir, tfconfig.Inputs{})
			var used []string
			if loader.IsTerragrunt(dir) {
				t := loader.Terragrunt(dir, tfconfig.Inputs{})
				root, used = t.Root, t.Includes
			}
			for _, called := range root.Calls().Local {
				used = append(used, called.Dir)
			}
			for _, name := range used {
				if name != dir && callers[name] == "" {
					callers[name] = dir
				}
			}
		}
		return callers
	})}
}

func configDirs(tree fs.FS) ([]string, error) {
	var dirs []string
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(downloadDirs, entry.Name()):
			return fs.SkipDir
		case isConfiguration(entry):
			dirs = append(dirs, path.Dir(name))
		}
		return nil
	})
	slices.Sort(dirs)
	return slices.Compact(dirs), err
}

// whyNoRoot returns "" for a root module. Elements are those of its path that say what it is.
func (c census) whyNoRoot(dir string, elements []string) string {
	under := func(names []string) bool {
		return slices.ContainsFunc(elements, func(element string) bool { return slices.Contains(names, element) })
	}
	// "test" names an environment too, unless it is at the top or inside a module.
	isTest := under([]string{"test"}) && (strings.HasPrefix(dir, "test/") || under(libraryDirs))
	if under(sampleDirs) {
		return "it is an example or a test"
	}
	if c.loader.IsTerragrunt(dir) {
		return c.whyNoTerragruntUnit(dir)
	}
	root := c.loader.Root(dir, tfconfig.Inputs{})
	// A module for Terragrunt has an empty backend block, which says nothing.
	switch declares, complete := root.DeclaresBackend(); {
	case complete, declares && !c.loader.IsTerragrunt(c.callers()[dir]), declares && c.callers()[dir] == "":
		return ""
	case isTest:
		return "it is a test, with no backend"
	case c.callers()[dir] != "":
		return "it is a module that " + c.callers()[dir] + " calls"
	case under(libraryDirs) && (!root.ConfiguresProvider() || !exists(c.tree, path.Join(dir, lockFile))):
		return "it is filed as a module, and has no backend"
	}
	return ""
}

func (c census) whyNoTerragruntUnit(dir string) string {
	if includer := c.callers()[path.Join(dir, tfconfig.TerragruntFile)]; includer != "" {
		return "its " + tfconfig.TerragruntFile + " is one that " + includer + " includes"
	}
	if t := c.loader.Terragrunt(dir, tfconfig.Inputs{}); t.Err == nil && t.ModuleDir == dir && t.Root.Empty() {
		return "its " + tfconfig.TerragruntFile + " has no module to apply"
	}
	return ""
}

// lockedEngine names Terraform where it wrote the lock file, since OpenTofu
// would otherwise be preferred and choose other providers.
func lockedEngine(tree fs.FS, dir string) string {
	lock, _ := fs.ReadFile(tree, path.Join(dir, lockFile)) // Most roots without one suit either engine.
	if writtenByTerraform(lock) {
		return config.EngineTerraform
	}
	return ""
}

func exists(tree fs.FS, name string) bool {
	_, err := fs.Stat(tree, name)
	return err == nil
}
