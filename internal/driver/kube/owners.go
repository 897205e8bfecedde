package kube

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/cluster"
)

// owners is what each field manager has at one place in an object, read in place
// from its managedFields. There "f:NAME" is a key, "k:{…}" an item of a list that
// is merged by keys, "v:…" one of a set, and "." the item itself.
type owners []ownedFields

type ownedFields struct {
	manager string
	// ours marks pandu's applies, and adds a person's edits to the object itself.
	ours, adds bool
	fields     map[string]any
}

func ownersOf(live *unstructured.Unstructured) owners {
	metadata, _ := live.Object["metadata"].(map[string]any)
	entries, _ := metadata["managedFields"].([]any)
	var all owners
	for _, item := range entries {
		entry, _ := item.(map[string]any)
		var o ownedFields
		o.manager, _ = entry["manager"].(string)
		o.fields, _ = entry["fieldsV1"].(map[string]any)
		o.ours = o.manager == cluster.Manager && entry["operation"] == "Apply"
		o.adds = byHand(o.manager) && o.manager != "kubectl-rollout" && entry["subresource"] == nil
		all = append(all, o)
	}
	// Whoever created the object also owns its defaults, which nobody added.
	for i := range all {
		if made := all[i].manager; made == "kubectl-create" || made == "kubectl-replace" || made == "kubectl-client-side-apply" && !all.includeUs() {
			all[i].adds = false
		}
	}
	return all
}

func (o owners) child(matches func(fields map[string]any) (map[string]any, bool)) owners {
	var inner owners
	for _, owner := range o {
		if fields, found := matches(owner.fields); found {
			owner.fields = fields
			inner = append(inner, owner)
		}
	}
	return inner
}

func (o owners) key(name string) owners {
	name = "f:" + name
	return o.child(func(fields map[string]any) (map[string]any, bool) {
		inner, found := fields[name].(map[string]any)
		return inner, found
	})
}

// item returns the owners of one item of a list that is merged by keys.
func (o owners) item(item map[string]any) owners {
	return o.child(func(fields map[string]any) (map[string]any, bool) {
		for name, inner := range fields {
			if key := itemKey(name); key != nil && agreeOn(slices.Collect(maps.Keys(key)), key, item) {
				inner, _ := inner.(map[string]any)
				return inner, true
			}
		}
		return nil, false
	})
}

func itemKey(name string) (key map[string]any) {
	if text, isKey := strings.CutPrefix(name, "k:"); isKey && json.Unmarshal([]byte(text), &key) == nil {
		return key
	}
	return nil
}

// agreeOn passes over a key that a leaves to its default, such as a port's protocol.
func agreeOn(keys []string, a, b map[string]any) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return a[key] != nil && !sameScalar(a[key], b[key]) })
}

// listShape says how a list is merged: by keys, as a set, or with neither as a whole.
func (o owners) listShape() (keys []string, isSet bool) {
	for _, owner := range o {
		for name := range owner.fields {
			if key := itemKey(name); key != nil {
				return slices.Collect(maps.Keys(key)), false
			}
			isSet = isSet || strings.HasPrefix(name, "v:")
		}
	}
	return nil, isSet
}

// whole reports whether the place is owned as one value, with no parts of its own.
func (o owners) whole() bool {
	return len(o) > 0 && !slices.ContainsFunc(o, func(owner ownedFields) bool { return len(owner.fields) > 0 })
}

// ownItself reports whether an owner made the map or item, and not just a part of it.
func (o owners) ownItself() bool {
	return slices.ContainsFunc(o, func(owner ownedFields) bool { return owner.fields["."] != nil })
}

func (o owners) includeUs() bool {
	return slices.ContainsFunc(o, func(owner ownedFields) bool { return owner.ours })
}

// manager names the latest owner that is not pandu, or "".
func (o owners) manager() string {
	for _, owner := range slices.Backward(o) {
		if !strings.HasPrefix(owner.manager, cluster.Manager) {
			return owner.manager
		}
	}
	return ""
}

// adder names the person's tool that alone put something here, or "".
func (o owners) adder() string {
	if len(o) == 0 || slices.ContainsFunc(o, func(owner ownedFields) bool { return !owner.adds }) {
		return ""
	}
	return o[len(o)-1].manager
}
