package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// This file holds what a differ does only for Kubernetes objects.

// summarise gives one line to a part of an object that needs no more, and
// reports whether it did.
func (d *differ) summarise(path string, before, after plan.Value) bool {
	const widest = 72
	whole := cmp.Or(before, after)
	switch {
	case path == "" || path == "metadata" || whole.Len() == 0 || (!before.IsZero() && !after.IsZero()):
		return false
	case strings.HasSuffix(path, ".openAPIV3Schema"):
		d.add(signBetween(before, after), path, " (a schema)")
	case len(whole.Describe()) <= widest:
		d.leaf(path, before, after)
	default:
		return false
	}
	return true
}

// walkNamed pairs items by name, as Kubernetes does containers, variables and
// volumes. It reports whether each had a name of its own.
func (d *differ) walkNamed(path string, before, after plan.Value) bool {
	var order [2][]string
	items := [2]map[string]plan.Value{{}, {}}
	for side, list := range []plan.Value{before, after} {
		for _, item := range list.Items() {
			name := item.Get("name").Text()
			if _, repeated := items[side][name]; repeated || name == "" {
				return false
			}
			order[side], items[side][name] = append(order[side], name), item
		}
	}
	var kept [2][]string
	for side, names := range order {
		for _, name := range names {
			_, inBoth := items[1-side][name]
			if inBoth {
				kept[side] = append(kept[side], name)
			}
			if !inBoth || side == 1 {
				d.walk(path+"["+name+"]", unnamed(items[0][name]), unnamed(items[1][name]))
			}
		}
	}
	if !slices.Equal(kept[0], kept[1]) {
		d.add(signChanged, path, ": now in the order "+strings.Join(order[1], ", "))
	}
	return true
}

// unnamed returns an item without the name that its path gives.
func unnamed(item plan.Value) plan.Value {
	if item.IsZero() {
		return item
	}
	var members []plan.Member
	for key, value := range item.Members() {
		if key != "name" {
			members = append(members, plan.Member{Key: key, Value: value})
		}
	}
	return plan.Object(members...)
}
