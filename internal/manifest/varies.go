package manifest

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/plan"
)

// markVarying compares two renders of one source.
func markVarying(first, second []Object) error {
	others := map[ID][]Object{}
	for _, object := range second {
		others[object.ID()] = append(others[object.ID()], object)
	}
	for i, object := range first {
		id := object.ID()
		if len(others[id]) == 0 {
			return unstable(object)
		}
		first[i].Varies = appendDifferences(nil, "", object.Object, others[id][0].Object)
		slices.Sort(first[i].Varies)
		others[id] = others[id][1:]
	}
	for _, object := range second {
		if len(others[object.ID()]) > 0 {
			return unstable(object)
		}
	}
	return nil
}

func unstable(object Object) error {
	return diag.At(object.File, object.Line, "unstable-chart", fmt.Sprintf("The name of this %s, or whether it is there at all, differs each time that the chart is rendered.", object.GetKind()),
		"Give it a name that uses no random value and no time. A hook needs none: it is deleted before it runs again.")
}

func appendDifferences(fields []string, path string, a, b any) []string {
	switch a := a.(type) {
	case map[string]any:
		if b, ok := b.(map[string]any); ok {
			for key := range b {
				if _, shared := a[key]; !shared {
					return append(fields, path)
				}
			}
			for key := range a {
				fields = appendDifferences(fields, plan.KeyPath(path, key), a[key], b[key])
			}
			return fields
		}
	case []any:
		if b, ok := b.([]any); ok && len(a) == len(b) {
			for i := range a {
				fields = appendDifferences(fields, plan.IndexPath(path, i), a[i], b[i])
			}
			return fields
		}
	}
	if !reflect.DeepEqual(a, b) {
		fields = append(fields, path)
	}
	return fields
}
