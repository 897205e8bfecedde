package tofu

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
	"github.com/pandu-ops/pandu/internal/plan"
)

const terragruntCache = ".terragrunt-cache"

// terragruntUnit is a unit's Terragrunt configuration, and that of its
// dependencies at any depth, since Terragrunt evaluates those too.
type terragruntUnit struct {
	*tfconfig.Terragrunt
	// all starts with the unit's own.
	all []*tfconfig.Terragrunt
}

// readTerragrunt returns nil for a plain root module.
func readTerragrunt(loader *tfconfig.Loader, unit config.Unit) *terragruntUnit {
	if !loader.IsTerragrunt(unit.Path) {
		return nil
	}
	t := &terragruntUnit{}
	for queue := []string{unit.Path}; len(t.all) < len(queue); {
		next := loader.Terragrunt(queue[len(t.all)], inputs(unit, unit.Env))
		t.all = append(t.all, next)
		for _, dir := range next.Needs {
			if !slices.Contains(queue, dir) {
				queue = append(queue, dir)
			}
		}
	}
	t.Terragrunt = t.all[0]
	return t
}

func (t *terragruntUnit) err(unit config.Unit) error {
	var errs []error
	for _, one := range t.all {
		errs = append(errs, one.Err)
	}
	refuse := func(cause, fix string) {
		errs = append(errs, diag.At(t.file(), 0, tfconfig.Unsupported, cause, fix))
	}
	if len(unit.Tofu.VarFiles)+len(unit.Tofu.BackendConfig) > 0 {
		refuse("A Terragrunt unit cannot have tofu.varFiles or tofu.backendConfig.", "Use extra_arguments and remote_state instead.")
	}
	for name := range unit.Env {
		if steersTerragrunt(name) {
			refuse("The unit's env sets "+name+", which could make Terragrunt read other files than pandu did.", "Say it in "+tfconfig.TerragruntFile+" instead.")
		}
	}
	return errors.Join(errs...)
}

func steersTerragrunt(variable string) bool {
	return (strings.HasPrefix(variable, "TG_") || strings.HasPrefix(variable, "TERRAGRUNT_")) && !strings.Contains(variable, "_IAM_")
}

func (t *terragruntUnit) file() string { return path.Join(t.Dir, tfconfig.TerragruntFile) }

// engine is the one that terraform_binary names, if it names one.
func (t *terragruntUnit) engine() string {
	for _, e := range engines {
		if e.program == t.Binary {
			return e.name
		}
	}
	return ""
}

func (t *terragruntUnit) sources(unit config.Unit) (driver.Sources, error) {
	found := driver.Sources{
		Target: target(t.Backend, workspace(unit), unit.Env), StoreState: t.keptInStore(workspace(unit)), NeedsDirs: t.Needs,
	}
	errs := []error{t.err(unit)}
	for _, one := range t.all {
		found.Paths = append(found.Paths, one.Reads...)
		if one != t.Terragrunt && !one.OutputsNeedModule {
			continue
		}
		reads, err := one.Root.Reads()
		found.Paths, errs = append(found.Paths, reads...), append(errs, err)
		for _, dir := range []string{one.Dir, one.Root.Dir} {
			if dir != unit.Path {
				found.Paths = append(found.Paths, dir)
			}
		}
	}
	found.Paths = slices.DeleteFunc(found.Paths, func(name string) bool { return name == unit.Path })
	return found, errors.Join(errs...)
}

// keptInStore cannot vouch for a remote module, which may declare a backend of its own.
func (t *terragruntUnit) keptInStore(workspace string) bool {
	return keptInStore(t.Backend, workspace) && (t.ModuleDir != "" || t.Backend.File != "")
}

func (t *terragruntUnit) held(allowed allowList) []plan.Concern {
	var held []plan.Concern
	var seen []tfconfig.Program
	for _, one := range t.all {
		for _, program := range one.Programs {
			concern := heldBack("program-not-allowed", program.Address, program.Pos,
				"Terragrunt's "+program.Address+" could run a program while planning, before anyone has approved it.", program.Kind)
			if !slices.Contains(allowed, program.Kind) && !slices.Contains(seen, program) {
				held, seen = append(held, concern), append(seen, program)
			}
		}
		// Reading a dependency's outputs sets up its state encryption.
		if one != t.Terragrunt && one.OutputsNeedModule {
			held = append(held, allowed.checkResources(one.Root.Encryption(), "")...)
		}
	}
	return held
}

// applyHooks are findings, as provisioners are.
func (t *terragruntUnit) applyHooks() []plan.Concern {
	var hooks []plan.Concern
	for _, program := range t.Programs {
		if program.OnApply {
			hooks = append(hooks, plan.Concern{
				Rule: "terragrunt-hook", Class: plan.ClassExec, Address: program.Address, File: program.File, Line: program.Line,
				Message: "This hook runs a program when the plan is applied.", Fix: "Read what it runs.",
			})
		}
	}
	return hooks
}

// prepareTerragrunt makes the private copy ready for Terragrunt. It takes out
// mock outputs, so that no plan can ever rest on one.
func (s *session) prepareTerragrunt() error {
	t := s.terragrunt
	if s.Destroy && t.PreventDestroy {
		return diag.At(t.file(), 0, "prevent-destroy", "The unit was deleted, but its last applied configuration sets prevent_destroy.",
			"Restore the directory, apply it without prevent_destroy, and delete it then.")
	}
	if left := findBelow(filepath.Join(s.WorkTree, t.Dir), stateFile); s.WorkTree != "" && t.keptInStore(s.workspace) && left != "" {
		name, _ := filepath.Rel(s.WorkTree, left) // It lies below.
		return diag.At(filepath.ToSlash(name), 0, "state-in-checkout", "This state file is in the checkout. Plans run in a private copy, which would not use it.",
			s.adoptionAdvice(strayState{name: name, workspace: s.workspace, inWorkTree: true}))
	}
	var errs []error
	for _, one := range t.all {
		errs = append(errs, os.RemoveAll(filepath.Join(s.Root, one.Dir, terragruntCache)))
		for _, name := range one.Files {
			name = filepath.Join(s.Root, name)
			text, err := os.ReadFile(name)
			if plain := tfconfig.WithoutMocks(text); err == nil && !slices.Equal(plain, text) {
				err = replaceFile(name, plain)
			}
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// findBelow returns a file of that name, with content, in a unit's directory or
// where Terragrunt runs the engine for it. Without one it returns "".
func findBelow(dir, name string) (found string) {
	if hasContent(filepath.Join(dir, name)) {
		return filepath.Join(dir, name)
	}
	_ = filepath.WalkDir(filepath.Join(dir, terragruntCache), func(at string, entry fs.DirEntry, err error) error { // Mostly there is no such directory.
		switch {
		case err != nil:
			return err
		case entry.Name() == dataDir && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == name && hasContent(at):
			found = at
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// inRepository turns a place in Terragrunt's working copy into the one that it came from.
func (s *session) inRepository(file string, line int) (string, int) {
	t := s.terragrunt
	if t == nil || s.Unit.Path == t.Dir || !strings.Contains(file, terragruntCache) {
		return file, line
	}
	name, _ := filepath.Rel(s.Unit.Path, file) // Both start from the private copy's root.
	for _, dir := range []string{t.Dir, cmp.Or(t.ModuleDir, t.Dir)} {
		if origin := path.Join(dir, filepath.ToSlash(name)); name != "." && exists(os.DirFS(s.Root), origin) {
			return origin, line
		}
	}
	return t.file(), 0
}

// sourceDigest names the content of a remote source, as a tag or branch can move.
// It leaves out what Terragrunt put there, which may differ from machine to machine.
func (s *session) sourceDigest() (string, error) {
	t := s.terragrunt
	downloads := path.Join(t.Dir, terragruntDownloads) + "/"
	// Terragrunt keeps a source two directories down, and runs the engine in it or below.
	elements := strings.SplitN(strings.TrimPrefix(s.Unit.Path, downloads), "/", 3)
	if !strings.HasPrefix(s.Unit.Path, downloads) || len(elements) < 2 {
		return "", fmt.Errorf("terragrunt put the source in %s, where pandu does not expect it", s.Unit.Path)
	}
	module := path.Join(elements[2:]...)
	return digestDirExcept(filepath.Join(s.Root, downloads, elements[0], elements[1]), func(name string) bool {
		base := path.Base(name)
		return strings.HasPrefix(base, ".terragrunt-") || base == dataDir || base == lockFile || base == backendOverride ||
			slices.ContainsFunc(t.Generated, func(generated string) bool { return path.Join(module, generated) == name })
	})
}
