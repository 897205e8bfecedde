package manifest

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"github.com/pandu-ops/pandu/internal/diag"
)

// renderer is the state of one call of Render.
type renderer struct {
	Options
	Rendered
	tree      *mounted
	namespace string
	secrets   secrets
	// fetched and archives hold remote bases' paths and remote charts, so that
	// both renders see the same.
	fetched  map[string]string
	archives map[string][]byte
	// now is the time that templates are told. templated says that some were run.
	now       time.Time
	templated bool
}

// Render turns a source into objects. It contacts no cluster.
func Render(ctx context.Context, src Source, opts Options) (Rendered, error) {
	var err error
	if src.Dir, err = join(".", src.Dir, Place{}); err != nil {
		return Rendered{}, err
	}
	root, err := os.OpenRoot(opts.Root)
	if err != nil {
		return Rendered{}, fmt.Errorf("open the tree: %w", err)
	}
	r := &renderer{
		Options: opts, Rendered: Rendered{Versions: map[string]string{}}, tree: &mounted{root, map[string]*os.Root{}},
		namespace: cmp.Or(src.Namespace, "default"), fetched: map[string]string{}, archives: map[string][]byte{}, now: time.Now(),
	}
	defer r.tree.close()
	if r.Objects, err = r.source(ctx, src); err != nil {
		return Rendered{}, err
	}
	if r.templated {
		// Every part of the date and time differs, whichever a template prints.
		r.now = r.now.AddDate(1, 1, 1).Add(time.Hour + time.Minute + 1001001001)
		again, err := r.source(ctx, src)
		if err == nil {
			err = markVarying(r.Objects, again)
		}
		if err != nil {
			return Rendered{}, err
		}
	}
	PlaceInNamespace(r.Objects, r.namespace)
	if err := checkUnique(r.Objects); err != nil {
		return Rendered{}, err
	}
	slices.SortFunc(r.Lookups, func(a, b Place) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return r.Rendered, nil
}

// form is the way in which a source is rendered.
type form int

const (
	plainForm form = iota
	kustomizeForm
	helmForm
)

func formOf(tree fs.FS, src Source) form {
	switch {
	case src.Helm.Chart != "" || src.Helm.Repo != "" || isFile(tree, path.Join(src.Dir, chartFile)):
		return helmForm
	case kustomizationIn(tree, src.Dir) != "":
		return kustomizeForm
	}
	return plainForm
}

func (r *renderer) source(ctx context.Context, src Source) ([]Object, error) {
	switch form := formOf(r.tree, src); {
	case form == helmForm:
		// Values beside a chart from elsewhere are plainly meant for it.
		if len(src.Helm.Values) == 0 && isFile(r.tree, path.Join(src.Dir, "values.yaml")) && !isFile(r.tree, path.Join(src.Dir, chartFile)) {
			src.Helm.Values = []string{"values.yaml"}
		}
		return r.helm(ctx, src)
	case len(src.Helm.Values) > 0 || len(src.Helm.Set) > 0:
		return nil, diag.At(src.Dir, 0, "bad-chart", "There are Helm values, but no chart.", "Set kube.helm.chart, or remove the values.")
	case form == kustomizeForm:
		return r.kustomize(ctx, src.Dir)
	}
	return r.plain(ctx, src.Dir)
}

// reread returns a way to read a file after Render has returned.
func (r *renderer) reread(file string) func() ([]byte, error) {
	dir := r.Root
	return func() ([]byte, error) {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		return root.ReadFile(file)
	}
}

func (r *renderer) plain(ctx context.Context, dir string) ([]Object, error) {
	files, built, err := plainEntries(r.tree, dir)
	if err != nil {
		return nil, err
	}
	// What a Kustomization or chart here uses is rendered only through it.
	used := usedBy(r.tree, built)
	files = slices.DeleteFunc(files, func(file string) bool { return used[file] })
	var objects []Object
	for _, dir := range built {
		if used[dir] || !standsAlone(r.tree, dir) {
			continue
		}
		more, err := r.source(ctx, Source{Dir: dir, Namespace: r.namespace})
		if err != nil {
			return nil, err
		}
		objects = append(objects, more...)
	}
	for _, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		data, err := readFile(r.tree, file, Place{File: file})
		if err != nil {
			return nil, err
		}
		parsed, err := parse(file, data, r.reread(file))
		if err != nil {
			return nil, err
		}
		objects = append(objects, parsed...)
	}
	return objects, nil
}

// PlaceInNamespace gives a namespace to the objects that need one and name none, and
// takes it from those that can have none.
func PlaceInNamespace(objects []Object, namespace string) {
	scopes := ScopesOf(objects)
	for i, object := range objects {
		switch id := object.ID(); scopes.Of(id) {
		case Namespaced:
			objects[i].Placed = id.Namespace == ""
			object.SetNamespace(cmp.Or(id.Namespace, namespace))
		case ClusterWide:
			object.SetNamespace("")
		}
	}
}

func checkUnique(objects []Object) error {
	seen := make(map[ID][]int, len(objects))
	for i, object := range objects {
		id := object.ID()
		for _, earlier := range seen[id] {
			if first := objects[earlier]; meet(first, object) {
				return diag.At(object.File, object.Line, "duplicate-object",
					fmt.Sprintf("%s is also rendered from %s.", id, diag.Location(first.File, first.Line)), "Remove or rename one of the two.")
			}
		}
		seen[id] = append(seen[id], i)
	}
	return nil
}

// meet reports whether one sync could write both objects.
func meet(a, b Object) bool {
	return slices.ContainsFunc([]bool{true, false}, func(install bool) bool {
		written := func(object Object) bool {
			hook, isHook := HookOf(object.Unstructured, install)
			return !isHook || len(hook.Phases) > 0
		}
		return written(a) && written(b)
	})
}
