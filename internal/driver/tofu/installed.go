package tofu

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
)

// moduleTree is the modules that init found, by key: "" for the root module,
// "a.b" for module.a.module.b.
type moduleTree struct {
	modules map[string]*tfconfig.Module
	// downloads is where init puts remote modules, from the private copy's root.
	downloads string
	// declared remembers each module's addresses.
	declared map[*tfconfig.Module]map[string]declaration
	// origin, if it is set, says where in the repository a copied file came from.
	origin func(file string, line int) (string, int)
}

type declaration struct {
	tfconfig.Pos
	destroyProvisioner bool
}

func (s *session) readModuleTree() (*moduleTree, error) {
	tree := &moduleTree{
		modules:   map[string]*tfconfig.Module{"": s.root.Module},
		downloads: path.Join(s.Unit.Path, dataDir, "modules"),
		declared:  map[*tfconfig.Module]map[string]declaration{},
		origin:    s.inRepository,
	}
	data, err := os.ReadFile(filepath.Join(s.Root, tree.downloads, "modules.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return tree, nil
	}
	var manifest struct {
		Modules []struct{ Key, Dir string }
	}
	if err != nil || json.Unmarshal(data, &manifest) != nil {
		return nil, diag.New("engine-output", s.engine.program+" left a list of modules that pandu cannot read.", "")
	}
	for _, record := range manifest.Modules {
		dir, inside := tfconfig.Resolve(s.Unit.Path, record.Dir)
		if !inside {
			return nil, diag.At(s.Unit.Path, 0, tfconfig.LeavesCheckout, "Module "+record.Key+" is outside the repository, where no approval can cover it.",
				"Commit the module, or take it from Git or a registry.")
		}
		if record.Key != "" {
			tree.modules[record.Key] = s.loader.Module(dir)
		}
	}
	return tree, nil
}

// addressPrefix turns the key "a.b" into "module.a.module.b.".
func addressPrefix(key string) string {
	if key == "" {
		return ""
	}
	return "module." + strings.ReplaceAll(key, ".", ".module.") + "."
}

// download names the downloaded package that holds a file or directory, if any does.
func (t *moduleTree) download(name string) (string, bool) {
	rest, downloaded := strings.CutPrefix(name, t.downloads+"/")
	key, _, _ := strings.Cut(rest, "/")
	return key, downloaded
}

var instanceKey = regexp.MustCompile(`\[(?:\d+|"(?:[^"\\]|\\.)*")\]`)

// declarations returns what speaks of an address: in the root module first, and
// in the module that holds it last.
func (t *moduleTree) declarations(address string) []declaration {
	var found []declaration
	key, rest := "", instanceKey.ReplaceAllString(address, "")
	for module := t.modules[key]; module != nil; module = t.modules[key] {
		declared := t.declaredIn(module)
		call, inCall := strings.CutPrefix(rest, "module.")
		name, inner, _ := strings.Cut(call, ".")
		if inCall {
			found = append(found, declared["module."+name])
		}
		found = append(found, declared[rest])
		if !inCall {
			break
		}
		key, rest = strings.TrimPrefix(key+"."+name, "."), inner
	}
	return found
}

func (t *moduleTree) declaredIn(module *tfconfig.Module) map[string]declaration {
	if declared, ok := t.declared[module]; ok {
		return declared
	}
	declared := map[string]declaration{}
	for _, blockType := range []string{"module", "output"} {
		for name, pos := range module.Positions(blockType) {
			declared[blockType+"."+name] = declaration{Pos: pos}
		}
	}
	for _, resource := range slices.Concat(module.Resources(), module.Removed()) {
		first, seen := declared[resource.Address]
		if !seen {
			first.Pos = resource.Pos
		}
		first.destroyProvisioner = first.destroyProvisioner || resource.DestroyProvisioner
		declared[resource.Address] = first
	}
	t.declared[module] = declared
	return declared
}

// locate returns the place in the repository nearest to an address: for one in
// a remote module, the call of that module.
func (t *moduleTree) locate(address string) (file string, line int) {
	for _, found := range t.declarations(address) {
		if _, downloaded := t.download(found.File); found.File != "" && !downloaded {
			file, line = found.File, found.Line
		}
	}
	if t.origin != nil {
		return t.origin(file, line)
	}
	return file, line
}

func (t *moduleTree) hasDestroyProvisioner(address string) bool {
	return slices.ContainsFunc(t.declarations(address), func(found declaration) bool { return found.destroyProvisioner })
}

// digests returns the content digest of each downloaded package, as a tag or
// branch can move.
func (t *moduleTree) digests(root string) (map[string]string, error) {
	digests := map[string]string{}
	for _, module := range t.modules {
		key, downloaded := t.download(module.Dir)
		name := strings.TrimSuffix(addressPrefix(key), ".")
		if !downloaded || digests[name] != "" {
			continue
		}
		digest, err := digestDir(filepath.Join(root, t.downloads, key))
		if err != nil {
			return nil, fmt.Errorf("digest %s: %w", name, err)
		}
		digests[name] = digest
	}
	return digests, nil
}

// digestDir leaves out Git's own files, which differ from clone to clone.
func digestDir(dir string) (string, error) {
	return digestDirExcept(dir, func(string) bool { return false })
}

func digestDirExcept(dir string, skip func(name string) bool) (string, error) {
	tree := os.DirFS(dir)
	var names []string
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case (entry.Name() == ".git" || skip(name)) && entry.IsDir():
			return fs.SkipDir
		case entry.Name() != ".git" && !skip(name) && !entry.IsDir():
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return dirhash.Hash1(names, func(name string) (io.ReadCloser, error) {
		if link, err := fs.ReadLink(tree, name); err == nil {
			return io.NopCloser(strings.NewReader(link)), nil
		}
		return tree.Open(name)
	})
}
