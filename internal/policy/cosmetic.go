package policy

import (
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// cosmetic attributes change nothing in how any resource works.
var cosmetic = []string{"tags", "tags_all", "description", "display_name", "labels", "user_labels", "resource_labels", "effective_labels", "terraform_labels", "timeouts"}

// substantialChanges lists the attributes in which an update is more than cosmetic.
func (t *resourceType) substantialChanges(c *plan.Change) []string {
	if c.After.Kind() != plan.KindObject || c.Before.Kind() != plan.KindObject {
		return []string{"all attributes"}
	}
	var changed, recomputed []string
	explained := false
	for _, name := range attributeNames(c) {
		before, after := c.Before.Get(name), c.After.Get(name)
		switch {
		case before.Equal(after):
		case slices.Contains(cosmetic, name), slices.Contains(t.Quiet, name), before.IsEmpty() && after.IsEmpty():
			explained = true
		case slices.Contains(t.Sets, name) && sameSet(before, after):
			explained = true
		// In Kubernetes, labels decide what selects an object and what it may do.
		case !strings.HasPrefix(c.Type, "kubernetes_") && sameButForLabels(name, before, after):
			explained = true
		case after.Kind() == plan.KindUnknown && providerChooses(c, name):
			recomputed = append(recomputed, name)
		default:
			changed = append(changed, name)
		}
	}
	// A provider works some attributes out afresh on any update, a new tag too.
	if len(changed) == 0 && !explained {
		return recomputed
	}
	return changed
}

var (
	labelMaps = []string{"tags", "tags_all", "labels", "user_labels", "resource_labels", "effective_labels", "terraform_labels"}
	// selecting are parts of the names of blocks whose labels choose other things.
	selecting = []string{"filter", "select", "match", "condition", "scope", "target", "rule", "criteria"}
)

// sameButForLabels compares two lists of blocks without their maps of labels. A
// list of tags still counts, since firewall rules select by those.
func sameButForLabels(block string, a, b plan.Value) bool {
	if a.Kind() != plan.KindList || b.Kind() != plan.KindList || a.Len() != b.Len() ||
		slices.ContainsFunc(selecting, func(part string) bool { return strings.Contains(block, part) }) {
		return false
	}
	return slices.EqualFunc(a.Items(), b.Items(), func(x, y plan.Value) bool {
		if x.Kind() != plan.KindObject || y.Kind() != plan.KindObject {
			return x.Equal(y)
		}
		return !slices.ContainsFunc(attributeNames(&plan.Change{Before: x, After: y}), func(name string) bool {
			before, after := x.Get(name), y.Get(name)
			isLabels := slices.Contains(labelMaps, name) && (before.Kind() == plan.KindObject || after.Kind() == plan.KindObject)
			return !isLabels && !before.Equal(after) && !sameButForLabels(name, before, after)
		})
	})
}

func attributeNames(c *plan.Change) []string {
	names := make([]string, 0, c.Before.Len()+c.After.Len())
	for _, resource := range []plan.Value{c.Before, c.After} {
		for name := range resource.Members() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// providerChooses reports whether an unknown at field is one that the
// configuration left to the provider.
func providerChooses(c *plan.Change, field string) bool {
	// A dynamic block is not among what a plan says of the configuration, so an
	// existing list that turns unknown may well come from there.
	attribute, _, _ := strings.Cut(field, ".")
	if !c.After.Known() || (c.Action == plan.Update && c.Before.Get(attribute).Kind() == plan.KindList && !inStaticBlock(c, field)) {
		return false
	}
	return !slices.ContainsFunc(c.Pending, func(name string) bool {
		return strings.HasPrefix(field+".", name+".") || strings.HasPrefix(name, field+".")
	})
}

// inStaticBlock reports whether a field is in the only block of its kind, and
// the configuration shows that block.
func inStaticBlock(c *plan.Change, field string) bool {
	dot := strings.LastIndexByte(field, '.')
	if dot < 0 {
		return false
	}
	blocks := selectField(c.After, field[:dot])
	return len(blocks) == 1 && blocks[0].Known() &&
		slices.ContainsFunc(c.Constant, func(name string) bool { return strings.HasPrefix(name, field[:dot+1]) })
}

// sameSet compares two lists of blocks in any order, and without descriptions.
func sameSet(a, b plan.Value) bool {
	left, right := a.Items(), b.Items()
	if len(left) != len(right) {
		return false
	}
	for _, item := range left {
		i := slices.IndexFunc(right, func(other plan.Value) bool { return blockWithin(item, other) && blockWithin(other, item) })
		if i < 0 {
			return false
		}
		right = slices.Delete(right, i, i+1)
	}
	return true
}

func blockWithin(a, b plan.Value) bool {
	if a.Kind() != plan.KindObject {
		return a.Equal(b)
	}
	for name, value := range a.Members() {
		if other := b.Get(name); name != "description" && !value.Equal(other) && (!value.IsEmpty() || !other.IsEmpty()) {
			return false
		}
	}
	return true
}
