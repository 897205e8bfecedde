package tofu

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver"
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
	callers := map[string]string{}
	for _, dir := range dirs {
		for _, called := range loader.Root(dir, tfconfig.Inputs{}).Calls().Local[1:] {
			if callers[called.Dir] == "" {
				callers[called.Dir] = dir
			}
		}
	}

	var found driver.Discovery
	for _, dir := range dirs {
		root := loader.Root(dir, tfconfig.Inputs{})
		if why := whyNoRoot(tree, root, callers[dir]); why != "" {
			found.Notes = append(found.Notes, fmt.Sprintf("%s is not a unit: %s", dir, why))
			continue
		}
		if info, err := fs.Stat(tree, path.Join(dir, "terraform.tfstate")); err == nil && info.Size() > 0 {
			found.Notes = append(found.Notes, fmt.Sprintf("%s has a terraform.tfstate, which a private copy would not use: `pandu plan %[1]s` says how to adopt it", dir))
		}
		found.Units = append(found.Units, config.UnitEntry{Path: dir, Kind: config.KindTofu, Tofu: config.Tofu{Engine: lockedEngine(tree, dir)}})
	}
	return found, nil
}

func configDirs(tree fs.FS) ([]string, error) {
	var dirs []string
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(downloadDirs, entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && tfconfig.IsConfigFile(entry.Name()):
			dirs = append(dirs, path.Dir(name))
		}
		return nil
	})
	slices.Sort(dirs)
	return slices.Compact(dirs), err
}

// whyNoRoot returns "" for a root module.
func whyNoRoot(tree fs.FS, root *tfconfig.Root, caller string) string {
	elements := strings.Split(root.Dir, "/")
	under := func(names []string) bool {
		return slices.ContainsFunc(elements, func(element string) bool { return slices.Contains(names, element) })
	}
	// "test" names an environment too, unless it is at the top or inside a module.
	isTest := under([]string{"test"}) && (elements[0] == "test" && len(elements) > 1 || under(libraryDirs))
	switch {
	case under(sampleDirs):
		return "it is an example or a test"
	case root.Backend(false).File != "":
		return ""
	case isTest:
		return "it is a test, with no backend"
	case caller != "":
		return "it is a module that " + caller + " calls"
	case under(libraryDirs) && (!root.ConfiguresProvider() || !exists(tree, path.Join(root.Dir, lockFile))):
		return "it is filed as a module, and has no backend"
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
