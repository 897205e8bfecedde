// Package tofu is the driver for units that OpenTofu or Terraform applies.
//
// It runs the engine in a private copy of a commit, and takes no lock on the
// state until apply. Package tfconfig reads the configuration for it, and
// package planjson the plan, and package release downloads engines.
package tofu

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
)

// Driver implements driver.Driver.
type Driver struct {
	parser tfconfig.Parser
}

var _ driver.Driver = (*Driver)(nil)

// New returns a driver. It looks for an engine only when it plans.
func New() *Driver { return &Driver{} }

// Holds reports whether dir has a configuration file.
func (d *Driver) Holds(tree fs.FS, dir string) bool { return holdsConfiguration(tree, dir) }

func holdsConfiguration(tree fs.FS, dir string) bool {
	entries, _ := fs.ReadDir(tree, dir) // What cannot be listed holds nothing.
	return slices.ContainsFunc(entries, isConfiguration)
}

func isConfiguration(entry fs.DirEntry) bool {
	name := entry.Name()
	return !entry.IsDir() && (tfconfig.IsConfigFile(name) || name == tfconfig.TerragruntFile || slices.Contains(unreadTerragruntFiles, name))
}

// unreadTerragruntFiles are refused, as the module beside one is not all that its author means.
var unreadTerragruntFiles = []string{"terragrunt.hcl.json", "terragrunt.stack.hcl"}

func refuseUnread(tree fs.FS, dir string) error {
	for _, name := range unreadTerragruntFiles {
		if file := path.Join(dir, name); exists(tree, file) {
			return diag.At(file, 0, tfconfig.Unsupported, "pandu reads neither Terragrunt's JSON form nor its stacks.", "Give each unit a directory with a "+tfconfig.TerragruntFile+".")
		}
	}
	return nil
}

// Sources says what a unit reads and where its state is. The answer rests on
// the tree and the unit alone, and so is the same on every machine.
func (d *Driver) Sources(tree fs.FS, unit config.Unit) (found driver.Sources, err error) {
	engineName, versionFile := d.engineOf(tree, unit)
	loader := d.parser.Loader(tree, dialect(engineName))
	var root *tfconfig.Root
	if t := readTerragrunt(loader, unit); t != nil {
		root = t.Root
		found, err = t.sources(unit)
	} else {
		root = loader.Root(unit.Path, inputs(unit, unit.Env))
		backend := root.Backend(false)
		found.Target, found.StoreState = target(backend, workspace(unit), unit.Env), keptInStore(backend, workspace(unit))
		found.Paths, err = unitReads(root, unit)
	}
	if err = cmp.Or(refuseUnread(tree, unit.Path), err); err != nil {
		return driver.Sources{}, err
	}
	if versionFile != "" {
		found.Paths = append(found.Paths, versionFile)
	}
	slices.Sort(found.Paths)
	found.Paths = slices.Compact(found.Paths)
	for _, state := range root.RemoteStates() {
		if name := target(state.Backend, state.Workspace, unit.Env); name != "" {
			found.NeedsTargets = append(found.NeedsTargets, name)
		}
	}
	return found, nil
}

func unitReads(root *tfconfig.Root, unit config.Unit) ([]string, error) {
	paths, err := root.Reads()
	errs := []error{err}
	for _, name := range slices.Concat(unit.Tofu.VarFiles, backendFiles(unit)) {
		if file, inside := tfconfig.Resolve(unit.Path, name); !inside {
			errs = append(errs, diag.At(config.FileName, 0, tfconfig.LeavesCheckout,
				"Unit "+unit.Name+" names "+name+", which is outside the repository, where no approval can cover it.",
				"Commit the file and name it from the unit's directory, or pass its values in the environment."))
		} else {
			paths = append(paths, file)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), errors.Join(errs...)
}

func backendFiles(unit config.Unit) []string {
	return slices.DeleteFunc(slices.Clone(unit.Tofu.BackendConfig), func(item string) bool { return strings.Contains(item, "=") })
}

func inputs(unit config.Unit, env map[string]string) tfconfig.Inputs {
	return tfconfig.Inputs{VarFiles: unit.Tofu.VarFiles, BackendConfig: unit.Tofu.BackendConfig, Workspace: workspace(unit), Env: env}
}

func dialect(engineName string) tfconfig.Dialect {
	if engineName == config.EngineTerraform {
		return tfconfig.Terraform
	}
	return tfconfig.OpenTofu
}
