package manifest

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Reads lists every file and directory outside src.Dir that rendering reads, or
// would if it existed. It runs nothing, and leaves broken files for Render to report.
func Reads(tree fs.FS, src Source) ([]string, error) {
	dir, err := join(".", src.Dir, Place{})
	if err != nil {
		return nil, err
	}
	src.Dir = dir
	r := newReach(tree)
	r.source(src)
	r.links(dir)
	for _, name := range slices.Sorted(maps.Keys(r.paths)) {
		if !within(dir, name) && !covered(r.paths, name) {
			r.links(name)
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.paths)), func(name string) bool { return within(dir, name) || covered(r.paths, name) }), nil
}

// covered reports whether a directory above name is in a set.
func covered(set map[string]bool, name string) bool {
	for name != "." {
		if name = path.Dir(name); set[name] {
			return true
		}
	}
	return false
}

// usedBy returns the paths that some of these directories read. Those in a cycle
// are left out, so that they are rendered and the cycle is reported.
func usedBy(tree fs.FS, dirs []string) map[string]bool {
	used := map[string]bool{}
	for _, dir := range dirs {
		r := newReach(tree)
		if r.source(Source{Dir: dir}); !r.paths[dir] {
			maps.Copy(used, r.paths)
		}
	}
	return used
}

// standsAlone reports that a directory is neither a component nor a library chart.
func standsAlone(tree fs.FS, dir string) bool {
	return !slices.ContainsFunc(documents(tree, cmp.Or(kustomizationIn(tree, dir), path.Join(dir, chartFile))), func(root *yaml.Node) bool {
		return text(root, "kind") == "Component" || text(root, "type") == "library"
	})
}

// reach gathers the paths that sources name.
type reach struct {
	tree    fs.FS
	paths   map[string]bool
	visited map[[2]string]bool
	// err is the first path that left the tree.
	err error
}

func newReach(tree fs.FS) *reach {
	return &reach{tree: tree, paths: map[string]bool{}, visited: map[[2]string]bool{}}
}

func (r *reach) add(dir, name string, at Place) (joined string, ok bool) {
	joined, err := join(dir, name, at)
	if err != nil {
		r.err = cmp.Or(r.err, err)
		return "", false
	}
	r.paths[joined] = true
	return joined, true
}

func (r *reach) first(file, use string) bool {
	seen := r.visited[[2]string{file, use}]
	r.visited[[2]string{file, use}] = true
	return !seen
}

// documents returns none for a file that is missing or broken.
func documents(tree fs.FS, file string) []*yaml.Node {
	data, _ := fs.ReadFile(tree, file)
	nodes, _ := documentsOf(file, data)
	return nodes
}

func (r *reach) source(src Source) {
	at := Place{File: src.Dir}
	switch formOf(r.tree, src) {
	case helmForm:
		for _, file := range src.Helm.Values {
			r.add(src.Dir, file, at)
		}
		if !src.Helm.remote() {
			r.chart(src.Dir, src.Helm.Chart, at)
		}
	case kustomizeForm:
		r.kustomization(src.Dir, "")
	case plainForm:
		_, built, _ := plainEntries(r.tree, src.Dir)
		for _, dir := range built {
			r.source(Source{Dir: dir})
		}
	}
}

func (r *reach) chart(from, name string, at Place) {
	dir := path.Join(from, name)
	if dir != from || path.IsAbs(name) {
		if _, ok := r.add(from, name, at); !ok {
			return
		}
	}
	for _, file := range []string{path.Join(dir, chartFile), path.Join(dir, "requirements.yaml")} {
		if !r.first(file, "") {
			return
		}
		for _, root := range documents(r.tree, file) {
			for _, dependency := range list(root, "dependencies") {
				if local, ok := strings.CutPrefix(text(dependency, "repository"), "file://"); ok {
					r.chart(dir, local, Place{file, dependency.Line})
				}
			}
		}
	}
}

// kustomization follows a directory's references. If its objects configure
// plugins, pluginDir is where their paths start from.
func (r *reach) kustomization(dir, pluginDir string) {
	file := kustomizationIn(r.tree, dir)
	if file == "" || !r.first(file, pluginDir) {
		return
	}
	for _, root := range documents(r.tree, file) {
		r.follow(file, root, dir, pluginDir)
		for _, entry := range list(root, "helmCharts") {
			r.source(inflationSource(r.tree, dir, root, entry))
		}
	}
}

func (r *reach) follow(file string, root *yaml.Node, dir, pluginDir string) {
	for _, ref := range references(root) {
		_, name := ref.split()
		if ref.inline && ref.role == asPlugin {
			configurations, _ := documentsOf(file, []byte(name))
			for _, configuration := range configurations {
				r.follow(file, configuration, dir, "")
			}
		}
		if ref.inline || remote(name) {
			continue
		}
		name, ok := r.add(dir, name, Place{file, ref.node.Line})
		switch {
		case ok && ref.role == asPlugin:
			r.resource(name, dir)
		case ok && ref.role == asResource:
			r.resource(name, pluginDir)
		}
	}
}

func (r *reach) resource(name, pluginDir string) {
	if isDir(r.tree, name) {
		r.kustomization(name, pluginDir)
	} else if pluginDir != "" && r.first(name, pluginDir) {
		for _, configuration := range documents(r.tree, name) {
			r.follow(name, configuration, pluginDir, "")
		}
	}
}

// links adds what symbolic links point at. One that leaves the tree is an
// error only if Render comes to read it.
func (r *reach) links(top string) {
	if _, tells := r.tree.(fs.ReadLinkFS); !tells {
		return
	}
	visit := func(name string) {
		if target, err := fs.ReadLink(r.tree, name); err == nil && r.first(name, "/link") {
			if target, err = join(path.Dir(name), target, Place{}); err == nil {
				r.paths[target] = true
				r.links(target)
			}
		}
	}
	visit(top)
	_ = fs.WalkDir(r.tree, top, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type()&fs.ModeSymlink != 0 {
			visit(name)
		}
		return nil
	})
}
