package kube

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/drift"
	"github.com/pandu-ops/pandu/internal/plan"
)

// describe words differences without their secrets, and gives the change that would undo them.
func (o *observer) describe(e *entry, live *unstructured.Unstructured, found []difference) ([]drift.Difference, plan.Change) {
	if len(found) == 0 {
		return nil, plan.Change{}
	}
	remedy := remedyFor(e, live, found)
	secrets := plan.NewRedactor()
	learn(secrets, remedy.Before)
	learn(secrets, remedy.After)
	encrypted := e.encrypted()
	described := make([]drift.Difference, len(found))
	for i, d := range found {
		pair := plan.Plan{Changes: []plan.Change{{Before: plan.FromGo(d.live), After: plan.FromGo(d.desired)}}}
		pair.Conceal(secrets)
		pair.Conceal(o.secrets)
		shown := pair.Changes[0]
		if isSecret(e.ID) && overlap(d.field, "data") || encrypted && !overlap(d.field, "metadata") {
			shown.Before, shown.After = shown.Before.MarkSensitive(), shown.After.MarkSensitive()
		}
		shown = shown.Redacted()
		described[i] = drift.Difference{Address: e.address(), Field: d.field, Remedy: remedy.Action, Desired: shown.After, Live: shown.Before, Manager: d.manager}
	}
	return described, remedy
}

func remedyFor(e *entry, live *unstructured.Unstructured, found []difference) plan.Change {
	before, after := asStored(live.DeepCopy()), asStored(reverted(live, found))
	remedy := plan.Change{Address: e.address(), Type: e.ID.Type(), Action: plan.Update, Before: valueOf(before), After: valueOf(after), File: e.File, Line: e.Line}
	if remedy.ForcedBy = forcedBy(remedy); len(remedy.ForcedBy) > 0 {
		remedy.Action, remedy.Order = plan.Replace, plan.DeleteThenCreate
	}
	return remedy
}

// reverted returns a copy of live without the differences.
func reverted(live *unstructured.Unstructured, found []difference) *unstructured.Unstructured {
	object := live.DeepCopy()
	for _, d := range found {
		if !d.added && d.live != nil {
			put(object.Object, d.inLive, d.desired)
		}
	}
	// Items go from the back, and come last, so that no index moves under another.
	for _, d := range slices.Backward(found) {
		if !d.added && d.live == nil {
			last := len(d.inLive) - 1
			put(object.Object, append(slices.Clone(d.inLive[:last]), hop{d.inLive[last].key, atEnd}), d.desired)
		}
	}
	for _, d := range slices.Backward(found) {
		if d.added {
			put(object.Object, d.inLive, nil)
		}
	}
	return object
}

const atEnd = 1 << 30

// put sets the value at a place, and makes the way to it. Nil removes it.
func put(container any, path []hop, value any) any {
	if len(path) == 0 {
		return value
	}
	if key := path[0].key; key != "" {
		members, _ := container.(map[string]any)
		if members == nil {
			members = map[string]any{}
		}
		if members[key] = put(members[key], path[1:], value); members[key] == nil {
			delete(members, key)
		}
		return members
	}
	items, _ := container.([]any)
	switch i := path[0].index; {
	case i >= len(items) && value != nil:
		return append(items, put(nil, path[1:], value))
	case i >= len(items):
	case len(path) == 1 && value == nil:
		return slices.Delete(items, i, i+1)
	default:
		items[i] = put(items[i], path[1:], value)
	}
	return items
}
