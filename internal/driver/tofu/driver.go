// Package tofu is the driver for units that OpenTofu or Terraform applies.
//
// It runs the engine in a private copy of a commit, and takes no lock on the
// state until apply. Package tfconfig reads the configuration for it, and
// package planjson the plan.
package tofu

import (
	"errors"
	"io/fs"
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
func (d *Driver) Holds(tree fs.FS, dir string) bool {
	entries, _ := fs.ReadDir(tree, dir) // What cannot be listed holds nothing.
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.IsDir() && tfconfig.IsConfigFile(entry.Name())
	})
}

// Sources says what a unit reads and where its state is. The answer rests on
// the tree and the unit alone, and so is the same on every machine.
func (d *Driver) Sources(tree fs.FS, unit config.Unit) (driver.Sources, error) {
	root := d.parser.Loader(tree, dialect(unit.Tofu.Engine)).Root(unit.Path, inputs(unit, unit.Env))
	paths, err := unitReads(root, unit)
	if err != nil {
		return driver.Sources{}, err
	}
	backend := root.Backend(false)
	return driver.Sources{
		Paths:      paths,
		Target:     target(backend, workspace(unit), unit.Env),
		StoreState: keptInStore(backend, workspace(unit)),
	}, nil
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
