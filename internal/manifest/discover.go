package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/textfile"
)

// notDeployed names the directories whose manifests are examples or another's.
var notDeployed = strings.Fields("doc docs documentation example examples fixtures node_modules sample samples test testdata tests third_party vendor")

// discoverer is the state of one call of Discover.
type discoverer struct {
	tree  fs.FS
	notes []string
	// dirs holds every directory, and built those with a Kustomization or chart.
	dirs, built []string
	// manifests maps each file of ordinary objects to the namespaces that they name.
	manifests map[string][]string
	// declared holds Argo CD's and Flux's objects, and claims what was made of them.
	declared []declaration
	claims   []claim
}

type declaration struct {
	file string
	node *yaml.Node
}

// claim is a source that Argo CD or Flux writes.
type claim struct {
	Found
	at Place
	// name and namespace are those of the object that declares it.
	name, namespace string
	needs           []*yaml.Node
}

// Discover finds what could be units in a tree. A broken file becomes a note.
func Discover(tree fs.FS) (Discovery, error) {
	d := &discoverer{tree: tree, manifests: map[string][]string{}}
	if err := fs.WalkDir(tree, ".", d.visit); err != nil {
		return Discovery{}, fmt.Errorf("list the tree: %w", err)
	}
	for _, each := range d.declared {
		switch text(each.node, "kind") {
		case "Application":
			d.application(each.file, each.node)
		case "ApplicationSet":
			d.applicationSet(each.file, each.node)
		default:
			d.fluxKustomization(each.file, each.node)
		}
	}
	d.nameClaims()
	var found []Found
	for _, each := range d.claims {
		each.DependsOn = d.dependencies(each)
		found = append(found, each.Found)
	}
	found = append(found, d.unclaimed()...)
	slices.SortStableFunc(found, func(a, b Found) int { return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.Name, b.Name)) })
	return Discovery{Found: found, Notes: d.notes}, nil
}

func (d *discoverer) note(file string, line int, format string, args ...any) {
	if note := diag.Location(file, line) + ": " + redact(fmt.Sprintf(format, args...)); !slices.Contains(d.notes, note) {
		d.notes = append(d.notes, note)
	}
}

// noteKeys notes each key of a mapping that is set and not among the known ones.
func (d *discoverer) noteKeys(file, prefix string, mapping *yaml.Node, known string) {
	for _, pair := range pairsOf(mapping) {
		if set := len(pair.Value.Content) > 0 || text(pair.Value) != "" && text(pair.Value) != "false"; set && !slices.Contains(strings.Fields(known), pair.Key.Value) {
			d.note(file, pair.Key.Line, "%s%s is not carried over.", prefix, pair.Key.Value)
		}
	}
}

// clusterOf reads clusters/ACCOUNT/CLUSTER/ENV from the start of a directory.
func clusterOf(dir string) (cluster, envDir string) {
	if parts := strings.Split(dir, "/"); parts[0] == "clusters" && len(parts) >= 4 {
		return parts[2], path.Join(parts[:4]...)
	}
	return "", ""
}

func (d *discoverer) visit(name string, entry fs.DirEntry, err error) error {
	switch {
	case err != nil && name == ".":
		return err
	case err != nil:
		d.note(name, 0, "It cannot be read.")
	case !entry.IsDir():
		if manifestName(entry.Name()) && !slices.Contains(kustomizationNames, entry.Name()) && !ignored(path.Dir(name)) {
			d.scan(name)
		}
	case name != "." && hidden(entry.Name()) || entry.Name() == "node_modules":
		return fs.SkipDir
	default:
		d.dirs = append(d.dirs, name)
		isChart := isFile(d.tree, path.Join(name, chartFile))
		if file := kustomizationIn(d.tree, name); (isChart || file != "") && !ignored(name) {
			d.built = append(d.built, name)
			d.read(cmp.Or(file, path.Join(name, chartFile)), "")
		}
		if isChart {
			return fs.SkipDir
		}
	}
	return nil
}

// ignored spares the names that are also those of environments, where they stand for one.
func ignored(dir string) bool {
	parts := strings.Split(dir, "/")
	for i, part := range parts {
		if slices.Contains([]string{"clusters", "overlays", "envs", "environments"}, part) {
			return slices.Contains(parts[i:], "testdata")
		}
		if slices.Contains(notDeployed, part) && (part != "test" || i == 0 || i < len(parts)-1) {
			return true
		}
	}
	return false
}

// read parses a file if it holds a word, and notes it if it is broken.
func (d *discoverer) read(file, word string) (nodes []*yaml.Node) {
	data, err := readFile(d.tree, file, Place{File: file})
	if err == nil && bytes.Contains(textfile.Decode(data), []byte(word)) {
		nodes, err = objectNodes(file, data)
	}
	if err != nil {
		fault := diag.All(err)[0]
		d.note(file, fault.Line, "%s", fault.Cause)
	}
	return nodes
}

func (d *discoverer) scan(file string) {
	for _, node := range d.read(file, "apiVersion") {
		group, _, _ := strings.Cut(text(node, "apiVersion"), "/")
		switch kind := text(node, "kind"); {
		case group == "argoproj.io" && (kind == "Application" || kind == "ApplicationSet"), group == "kustomize.toolkit.fluxcd.io" && kind == "Kustomization":
			d.declared = append(d.declared, declaration{file, node})
		case group == "" || kind == "" || child(node, "metadata") == nil || slices.Contains([]string{"skaffold", "backstage.io", "builtin", "eksctl.io", "kind.x-k8s.io"}, group):
		default:
			if group == "helm.toolkit.fluxcd.io" {
				d.note(file, node.Line, "The HelmRelease %s stays an object for Flux to act on; its chart is not rendered.", text(node, "metadata", "name"))
			}
			d.manifests[file] = append(d.manifests[file], text(node, "metadata", "namespace"))
		}
	}
}

// nameClaims names those that share a directory.
func (d *discoverer) nameClaims() {
	perDir, perName, taken := map[string]int{}, map[string]int{}, map[string]bool{}
	for _, each := range d.claims {
		perDir[each.Dir]++
		perName[each.name]++
		taken[each.Dir] = true
	}
	for i, each := range d.claims {
		if perDir[each.Dir] == 1 {
			continue
		}
		stem := cmp.Or(each.name, path.Base(each.Dir))
		if perName[each.name] > 1 && each.Cluster != "" {
			stem += "-" + each.Cluster
		}
		name := stem
		for n := 2; taken[name]; n++ {
			name = fmt.Sprintf("%s-%d", stem, n)
		}
		d.claims[i].Name, taken[name] = name, true
	}
}

// unclaimed finds the overlays, charts and plain directories that nothing else renders.
func (d *discoverer) unclaimed() []Found {
	used, units := usedBy(d.tree, d.built), map[string]bool{}
	for _, each := range d.claims {
		r := newReach(d.tree)
		r.source(each.Source)
		maps.Copy(used, r.paths)
		switch {
		case formOf(d.tree, each.Source) == plainForm:
			files, built, _ := plainEntries(d.tree, each.Dir)
			for _, name := range append(files, built...) {
				used[name] = true
			}
			units[each.Dir] = false
		case each.Helm.Chart == "":
			used[each.Dir], units[each.Dir] = true, false
		}
	}
	claimed := maps.Clone(units)
	for _, dir := range d.built {
		if !used[dir] && standsAlone(d.tree, dir) {
			units[dir] = true
		}
	}
	plain := d.plainUnits(used, claimed, units)
	var found []Found
	for dir, fresh := range units {
		if fresh && !covered(plain, dir) {
			cluster, _ := clusterOf(dir)
			found = append(found, Found{Source: Source{Dir: dir}, Cluster: cluster})
		}
	}
	return found
}

// plainUnits adds to units the directories of loose manifests, and returns them.
// One that has other units below it would render those a second time.
func (d *discoverer) plainUnits(used, claimed, units map[string]bool) map[string]bool {
	built, loose := map[string]bool{}, map[string]string{}
	for _, dir := range d.built {
		built[dir] = true
	}
	for _, file := range slices.Sorted(maps.Keys(d.manifests)) {
		if used[file] || covered(built, file) {
			continue
		}
		dir := path.Dir(file)
		if _, envDir := clusterOf(dir); envDir != "" && !holdsAny(claimed, envDir) {
			dir = envDir
		}
		loose[dir] = cmp.Or(loose[dir], file)
	}
	plain := map[string]bool{}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(loose))) {
		_, envDir := clusterOf(dir)
		others := maps.Clone(units)
		// Plain directories merge into their parent, except at the top and in clusters/.
		maps.DeleteFunc(others, func(other string, _ bool) bool { return plain[other] && dir != "." && !within("clusters", other) })
		if holdsAny(claimed, dir) || envDir != dir && holdsAny(others, dir) {
			d.note(loose[dir], 1, "The manifests in %s belong to no unit, since other units lie below it. Move them to a directory of their own.", dir)
			continue
		}
		plain[dir], units[dir] = true, true
	}
	return plain
}

func holdsAny(set map[string]bool, dir string) bool {
	for other := range set {
		if within(dir, other) {
			return true
		}
	}
	return false
}

// localDir checks that a declared path is a directory of this tree.
func (d *discoverer) localDir(name string, at Place, owner string) (dir string, ok bool) {
	dir = path.Clean(strings.TrimPrefix(name, "/"))
	if ok = fs.ValidPath(dir) && isDir(d.tree, dir); !ok {
		d.note(at.File, at.Line, "%s is not carried over: its path %s is not in this repository.", owner, name)
	}
	return dir, ok
}
