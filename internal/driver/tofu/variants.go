package tofu

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
)

var (
	environmentDirs = []string{"env", "envs", "environments", "workspaces"}
	settingsDirs    = append([]string{"backend", "backends", "backend-config", "config", "configs", "tfvars", "variables", "vars"}, environmentDirs...)
	sharedNames     = []string{"", "common", "shared", "global", "globals", "default", "defaults", "base"}
	fillerWords     = []string{"backend", "config", "terraform", "variables", "vars"}
	notAVariant     = regexp.MustCompile(`(?i)example|sample|template|secret|\.auto\.`)
	likeAnEnv       = regexp.MustCompile(`(?i)(^|[^a-z])(prod|production|prd|preprod|staging|stage|stg|qa|uat|test|dev|development|sandbox)([^a-z]|$)`)
)

// variant is the files that make one environment of a root module.
type variant struct {
	varFiles, backendFiles []string
	// certain says that a directory or backend file marks it as an environment.
	certain bool
}

// variantsOf sorts a root's variable and backend files by environment. Those
// for all environments are under "".
func variantsOf(tree fs.FS, root *tfconfig.Root) map[string]variant {
	variants := map[string]variant{}
	_ = fs.WalkDir(tree, root.Dir, func(file string, entry fs.DirEntry, err error) error { // What cannot be listed holds none.
		if err != nil || file == root.Dir {
			return err
		}
		name := strings.TrimPrefix(file, root.Dir+"/")
		elements := strings.Split(name, "/")
		if entry.IsDir() {
			if len(elements) > 2 || !slices.Contains(settingsDirs, elements[0]) || holdsConfiguration(tree, file) {
				return fs.SkipDir
			}
			return nil
		}
		env, isBackend, ok := classify(elements, root.Backend(false).Type)
		if !ok {
			return nil
		}
		v := variants[env]
		if v.certain = v.certain || isBackend || slices.Contains(environmentDirs, elements[0]) || likeAnEnv.MatchString(env); isBackend {
			v.backendFiles = append(v.backendFiles, name)
		} else {
			v.varFiles = append(v.varFiles, name)
		}
		variants[env] = v
		return nil
	})
	for env, v := range maps.Clone(variants) {
		if parts := v.split(); env != "" && len(parts) > 1 {
			delete(variants, env)
			for name, part := range parts {
				variants[env+"-"+name] = part
			}
		}
	}
	return variants
}

// split takes apart an environment with a variable file for each of its backend
// files, as in prod/eu.tfvars and prod/eu.tfbackend. Its other files are for all parts.
func (v variant) split() map[string]variant {
	stem := func(file string) string {
		name, _, _ := strings.Cut(path.Base(file), ".")
		return name
	}
	parts := map[string]variant{}
	for _, backend := range v.backendFiles {
		own := slices.DeleteFunc(slices.Clone(v.varFiles), func(file string) bool { return stem(file) != stem(backend) })
		if _, taken := parts[stem(backend)]; taken || len(own) == 0 {
			return nil
		}
		shared := slices.DeleteFunc(slices.Clone(v.varFiles), func(file string) bool {
			return slices.ContainsFunc(v.backendFiles, func(other string) bool { return stem(other) == stem(file) })
		})
		parts[stem(backend)] = variant{varFiles: slices.Concat(shared, own), backendFiles: []string{backend}, certain: true}
	}
	return parts
}

// classify reads names such as envs/prod.tfvars, prod.s3.tfbackend and envs/prod/backend.hcl.
func classify(elements []string, backendType string) (env string, isBackend, ok bool) {
	base := elements[len(elements)-1]
	stem, extension, _ := strings.Cut(strings.Replace(base, ".tfvars.json", ".tfvars", 1), ".")
	if i := strings.LastIndexByte(extension, '.'); i >= 0 {
		stem, extension = stem+"."+extension[:i], extension[i+1:]
	}
	isBackend = extension == "tfbackend" || strings.Contains(path.Join(elements...), "backend")
	switch {
	case notAVariant.MatchString(base), stem == "terraform" && len(elements) == 1:
		return "", false, false
	case extension != "tfvars" && (!isBackend || !slices.Contains([]string{"tfbackend", "hcl", "conf", "config"}, extension)):
		return "", false, false
	case len(elements) == 3:
		stem = elements[1]
	}
	for _, word := range append([]string{backendType}, fillerWords...) {
		for _, separator := range []string{".", "-", "_"} {
			stem = strings.TrimSuffix(strings.TrimPrefix(stem, word+separator), separator+word)
		}
	}
	if stem == backendType && isBackend || slices.Contains(fillerWords, stem) || slices.Contains(sharedNames, stem) {
		stem = ""
	}
	return stem, isBackend, true
}

// entriesOf returns a root module's units: one, or one for each environment or workspace.
func entriesOf(tree fs.FS, loader *tfconfig.Loader, plain config.UnitEntry) (entries []config.UnitEntry, notes []string) {
	root := loader.Root(plain.Path, tfconfig.Inputs{})
	variants := variantsOf(tree, root)
	shared := variants[""]
	delete(variants, "")
	local, _ := fs.ReadDir(tree, path.Join(plain.Path, workspaceDir)) // Mostly there is none.
	for _, entry := range local {
		v := variants[entry.Name()]
		v.certain = true
		variants[entry.Name()] = v
	}
	plain.Tofu.VarFiles, plain.Tofu.BackendConfig = shared.varFiles, shared.backendFiles

	for _, env := range slices.Sorted(maps.Keys(variants)) {
		v, entry := variants[env], plain
		if !v.certain {
			notes = append(notes, fmt.Sprintf("%s is not used: if it is an environment, add a unit that names it in tofu.varFiles", path.Join(plain.Path, v.varFiles[0])))
			continue
		}
		entry.Name = strings.TrimPrefix(plain.Path+"@"+env, ".@")
		if len(v.backendFiles) > 1 {
			notes = append(notes, entry.Name+" has several backend files: if they name different states, make a unit for each")
		}
		entry.Tofu.VarFiles, entry.Tofu.BackendConfig = slices.Concat(shared.varFiles, v.varFiles), slices.Concat(shared.backendFiles, v.backendFiles)
		if exists(tree, path.Join(plain.Path, workspaceDir, env)) || len(v.backendFiles) == 0 && root.UsesWorkspace() {
			entry.Tofu.Workspace = env
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		if entries = append(entries, plain); root.UsesWorkspace() {
			notes = append(notes, plain.Path+" uses workspaces, and only default is listed: add a unit with a name and tofu.workspace for each other one")
		}
	}
	return entries, append(notes, keepStatesApart(loader, entries)...)
}

// keepStatesApart gives a workspace to each unit that might otherwise share a state.
func keepStatesApart(loader *tfconfig.Loader, entries []config.UnitEntry) (notes []string) {
	targets, users := make([]string, len(entries)), map[string]int{}
	for i, entry := range entries {
		unit := config.Unit{UnitEntry: entry}
		backend := loader.Root(entry.Path, inputs(unit, nil)).Backend(true)
		if targets[i] = target(backend, workspace(unit), nil); keptInStore(backend, workspace(unit)) {
			targets[i] = "the store, as " + entry.Name
		} else if targets[i] == "" {
			notes = append(notes, cmp.Or(entry.Name, entry.Path)+" has a partial backend: complete it with tofu.backendConfig or env")
		}
		users[targets[i]]++
	}
	for i := range entries {
		if entry := &entries[i]; users[targets[i]] > 1 && entry.Tofu.Workspace == "" {
			entry.Tofu.Workspace = entry.Name[strings.LastIndexByte(entry.Name, '@')+1:]
			notes = append(notes, fmt.Sprintf("%s has no backend key of its own, so it got the workspace %s: check that its state is there", entry.Name, entry.Tofu.Workspace))
		}
	}
	return notes
}
