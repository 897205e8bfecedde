package manifest

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/pandu-ops/pandu/internal/diag"
)

// renderer is the state of one call of Render.
type renderer struct {
	Options
	Rendered
	tree      fs.FS
	namespace string
}

// Render turns a source into objects. It contacts no cluster.
func Render(ctx context.Context, src Source, opts Options) (Rendered, error) {
	root, err := os.OpenRoot(opts.Root)
	if err != nil {
		return Rendered{}, fmt.Errorf("open the tree: %w", err)
	}
	defer root.Close()
	if src.Dir, err = join(".", src.Dir, Place{}); err != nil {
		return Rendered{}, err
	}
	r := &renderer{Options: opts, tree: root.FS(), namespace: cmp.Or(src.Namespace, "default")}
	if r.Objects, err = r.source(ctx, src); err != nil {
		return Rendered{}, err
	}
	placeInNamespace(r.Objects, r.namespace)
	if err := checkUnique(r.Objects); err != nil {
		return Rendered{}, err
	}
	return r.Rendered, nil
}

func (r *renderer) source(ctx context.Context, src Source) ([]Object, error) {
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
	files, _, err := plainEntries(r.tree, dir)
	if err != nil {
		return nil, err
	}
	var objects []Object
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

func placeInNamespace(objects []Object, namespace string) {
	scopes := ScopesOf(objects)
	for _, object := range objects {
		switch id := object.ID(); scopes.Of(id) {
		case Namespaced:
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
