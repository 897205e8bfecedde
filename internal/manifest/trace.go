package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/plan"
)

// written is an object, or a patch for one, as it stands in a file.
type written struct {
	Place
	kind, name string
	lines      func() fieldLines
}

// trace finds where the objects that Kustomize built were written.
type trace struct {
	// objects is keyed by file and kind, and by kind alone.
	objects map[[2]string][]written
	// patches and images are in the order in which they apply.
	patches, images []written
	// fetched maps the directories of remote bases to the entries that name them.
	fetched map[string]Place
}

func (t *trace) add(file string, object written) {
	if t.objects == nil {
		t.objects = map[[2]string][]written{}
	}
	for _, key := range [][2]string{{file, object.kind}, {"", object.kind}} {
		t.objects[key] = append(t.objects[key], object)
	}
}

func (t *trace) addPatch(file string, patch, target *yaml.Node, lines func() fieldLines) {
	kind, name := text(patch, "kind"), text(patch, "metadata", "name")
	if target != nil {
		kind, name = text(target, "kind"), text(target, "name")
	}
	t.patches = append(t.patches, written{Place{file, patch.Line}, kind, name, lines})
}

func (t *trace) addKustomization(file string, root *yaml.Node) {
	for key, kind := range map[string]string{"configMapGenerator": "ConfigMap", "secretGenerator": "Secret"} {
		for _, generator := range list(root, key) {
			t.add(file, written{Place: Place{file, generator.Line}, kind: kind, name: text(generator, "name")})
		}
	}
	for _, image := range list(root, "images") {
		t.images = append(t.images, written{Place: Place{file, image.Line}, name: cmp.Or(text(image, "newName"), text(image, "name"))})
	}
}

// place gives an object its origin. File is what Kustomize says, which a patch
// may have erased. Names are matched loosely, for their prefixes and hashes.
func (t *trace) place(content *unstructured.Unstructured, file, fallback string) Object {
	kind, name := content.GetKind(), content.GetName()
	candidates := t.objects[[2]string{file, kind}]
	if len(candidates) == 0 {
		candidates = t.objects[[2]string{"", kind}]
	}
	origin := written{Place: Place{File: fallback}}
	if len(candidates) == 1 {
		origin = candidates[0]
	}
	for _, candidate := range candidates {
		if len(candidate.name) > len(origin.name) && strings.Contains(name, candidate.name) {
			origin = candidate
		}
	}
	patches, images, fetched := t.patches, t.images, t.fetched
	at := localPlace(fetched, origin.Place)
	return Object{Unstructured: content, File: at.File, Line: at.Line, Locate: func(field string) (string, int) {
		at := localPlace(fetched, locateBuilt(content, origin, patches, images, field))
		return at.File, at.Line
	}}
}

// localPlace turns a place in a remote base into the entry that brings it in.
func localPlace(fetched map[string]Place, at Place) Place {
	for range len(fetched) {
		if entry, remote := fetched[mountOf(at.File)]; remote {
			at = entry
		}
	}
	return at
}

func locateBuilt(content *unstructured.Unstructured, origin written, patches, images []written, field string) Place {
	named, value := namedField(content.Object, "", "", field)
	if image, ok := value.(string); ok && strings.HasSuffix(field, ".image") {
		for _, entry := range slices.Backward(images) {
			if image == entry.name || strings.HasPrefix(image, entry.name+":") || strings.HasPrefix(image, entry.name+"@") {
				return entry.Place
			}
		}
	}
	line, exact := 0, false
	if origin.lines != nil {
		line, exact = origin.lines().find(named)
	}
	// Patches repeat these, and the mappings on the way to what they set.
	_, isMapping := value.(map[string]any)
	if !exact || !isMapping && !slices.Contains([]string{"apiVersion", "kind", "metadata.name"}, field) {
		for _, patch := range slices.Backward(patches) {
			if !patch.selects(content, origin.name) {
				continue
			}
			if line := cmp.Or(patch.lines()[named], patch.lines()[field]); line > 0 {
				return Place{patch.File, line}
			}
		}
	}
	return Place{origin.File, cmp.Or(line, origin.Line)}
}

func (w written) selects(content *unstructured.Unstructured, original string) bool {
	if w.kind != "" && w.kind != content.GetKind() {
		return false
	}
	names, err := regexp.Compile("^(?:" + cmp.Or(w.name, ".*") + ")$")
	return err == nil && (names.MatchString(original) || names.MatchString(content.GetName()))
}

// namedField spells a field with its list items' names for their indexes, which
// patches shift, and returns its value.
func namedField(value any, path, named, field string) (string, any) {
	leads := func(step string) bool {
		rest, ok := strings.CutPrefix(field, step)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	}
	if path == field {
		return named, value
	}
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if step := plan.KeyPath(path, key); leads(step) {
				return namedField(item, step, plan.KeyPath(named, key), field)
			}
		}
	case []any:
		for i, item := range value {
			if step := plan.IndexPath(path, i); leads(step) {
				fields, _ := item.(map[string]any)
				name, _ := fields["name"].(string)
				return namedField(item, step, itemPath(named, i, name), field)
			}
		}
	}
	return named + field[len(path):], nil
}
