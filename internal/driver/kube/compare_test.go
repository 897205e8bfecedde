package kube

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
)

func fieldsOf(found []difference) []string {
	var fields []string
	for _, d := range found {
		fields = append(fields, strings.TrimSpace(d.field+" "+d.manager))
	}
	return fields
}

func TestDifferences(t *testing.T) {
	const ports = `{"f:ports": {'k:{"port":80}': {".": {}, "f:port": {}}}}`
	const extraPort = `{"f:ports": {'k:{"port":81}': {".": {}, "f:port": {}}}}`
	for name, tc := range map[string]struct {
		desired, live string
		// other manages theirs, and pandu ours, under spec.
		ours, other, theirs string
		want                []string
	}{
		"a default":            {"{a: 1}", "{a: 1, b: 2}", `{"f:a": {}}`, "", "", nil},
		"a quantity":           {"{resources: {cpu: 1000m, memory: 0.5Gi}}", `{resources: {cpu: "1", memory: 512Mi}}`, "", "", "", nil},
		"text like a quantity": {"{a: 1000m}", `{a: "1"}`, "", "", "", []string{"spec.a"}},
		"a huge exponent":      {`{limits: {cpu: "1e999999999"}}`, `{limits: {cpu: "1"}}`, "", "", "", []string{"spec.limits.cpu"}},
		"an edit":              {"{a: 1}", "{a: 2}", "", "kubectl-edit", `{"f:a": {}}`, []string{"spec.a kubectl-edit"}},
		"a removal":            {"{a: 1, b: 2}", "{a: 1}", `{"f:a": {}}`, "", "", []string{"spec.b"}},
		"a person's addition":  {"{a: 1}", "{a: 1, b: 2}", `{"f:a": {}}`, "kubectl-patch", `{"f:b": {}}`, []string{"spec.b kubectl-patch"}},
		"a controller's":       {"{a: 1}", "{a: 1, b: 2}", `{"f:a": {}}`, "operator", `{"f:b": {}}`, nil},
		"an injected item":     {"{ports: [{port: 80}]}", "{ports: [{port: 81}, {port: 80}]}", ports, "injector", extraPort, nil},
		"a person's item":      {"{ports: [{port: 80}]}", "{ports: [{port: 81}, {port: 80}]}", ports, "kubectl-edit", extraPort, []string{"spec.ports[1] kubectl-edit"}},
		"a longer whole list":  {"{args: [a]}", "{args: [a, b]}", "", "operator", `{"f:args": {}}`, []string{"spec.args operator"}},
	} {
		var managers []string
		if tc.ours != "" {
			managers = append(managers, `{manager: pandu, operation: Apply, fieldsV1: {"f:spec": `+tc.ours+`}}`)
		}
		if tc.other != "" {
			managers = append(managers, `{manager: `+tc.other+`, operation: Update, fieldsV1: {"f:spec": `+tc.theirs+`}}`)
		}
		desired := parse(t, named("example.com/v1", "Cache")+"spec: "+tc.desired).Unstructured
		live := parse(t, fmt.Sprintf("apiVersion: example.com/v1, kind: Cache, status: {up: true}, spec: %s, metadata: {name: web, labels: {added: x}, managedFields: [%s]}",
			tc.live, strings.Join(managers, ", "))).Unstructured
		found := differences(desired, live, true)
		if got := fieldsOf(found); !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
		if left := differences(desired, reverted(live, found), true); len(left) > 0 {
			t.Errorf("%s: reverting left %q", name, fieldsOf(left))
		}
	}
}

// jsonMap draws from few keys and values, so that two draws overlap.
func jsonMap(t *rapid.T, depth int) map[string]any {
	members := map[string]any{}
	for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c.d"}), 1, 3, rapid.ID).Draw(t, "keys") {
		members[key] = jsonValue(t, depth)
	}
	return members
}

func jsonValue(t *rapid.T, depth int) any {
	switch shape := rapid.IntRange(0, 1+2*min(depth, 1)).Draw(t, "shape"); shape {
	case 0:
		return rapid.Int64Range(0, 2).Draw(t, "number")
	case 1:
		return rapid.SampledFrom([]string{"", "x"}).Draw(t, "text")
	case 2:
		return jsonMap(t, depth-1)
	}
	items := make([]any, rapid.IntRange(1, 3).Draw(t, "length"))
	for i := range items {
		items[i] = jsonValue(t, depth-1)
	}
	return items
}

func TestRevertingLeavesNoDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		desired := &unstructured.Unstructured{Object: map[string]any{"spec": jsonMap(t, 3)}}
		live := &unstructured.Unstructured{Object: map[string]any{"spec": jsonMap(t, 3)}}
		exact, untouched := rapid.Bool().Draw(t, "exact"), live.DeepCopy()
		if found := differences(desired, desired.DeepCopy(), exact); len(found) > 0 {
			t.Fatalf("%v differs from itself in %q", desired, fieldsOf(found))
		}
		found := differences(desired.DeepCopy(), live, exact)
		if left := differences(desired, reverted(live, found), exact); len(left) > 0 {
			t.Fatalf("reverting %v to %v left %q", live, desired, fieldsOf(left))
		}
		if !reflect.DeepEqual(live, untouched) {
			t.Fatalf("the live object changed from %v to %v", untouched, live)
		}
	})
}

func TestRevertingAKeyedListKeepsWhatControllersAdded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var wanted, has []any
		owned := map[string]map[string]any{"pandu": {`k:{"name":"pad"}`: map[string]any{}}, "kubectl-edit": {}, "injector": {}}
		want := map[string]string{}
		for _, i := range rapid.Permutation([]int{0, 1, 2, 3, 4}).Draw(t, "order") {
			name := "v" + strconv.Itoa(i)
			fate := rapid.SampledFrom([]string{"kept", "edited", "removed", "kubectl-edit", "injector"}).Draw(t, name)
			manager := fate
			if owned[fate] == nil {
				wanted, want[name], manager = append(wanted, map[string]any{"name": name, "value": "kept"}), "kept", "pandu"
			} else if fate == "injector" {
				want[name] = fate
			}
			if fate != "removed" {
				has = slices.Insert(has, rapid.IntRange(0, len(has)).Draw(t, "place"), any(map[string]any{"name": name, "value": fate}))
				owned[manager][`k:{"name":"`+name+`"}`] = map[string]any{".": map[string]any{}, "f:name": map[string]any{}, "f:value": map[string]any{}}
			}
		}
		var managers []any
		for _, manager := range []string{"pandu", "kubectl-edit", "injector"} {
			if len(owned[manager]) > 0 {
				managers = append(managers, map[string]any{"manager": manager, "operation": "Apply", "fieldsV1": map[string]any{"f:env": owned[manager]}})
			}
		}
		live := &unstructured.Unstructured{Object: map[string]any{"env": has, "metadata": map[string]any{"managedFields": managers}}}
		healed := reverted(live, differences(&unstructured.Unstructured{Object: map[string]any{"env": wanted}}, live, true))
		items, _, _ := unstructured.NestedSlice(healed.Object, "env")
		got := map[string]string{}
		for _, item := range items {
			variable, _ := item.(map[string]any)
			got[fmt.Sprint(variable["name"])] = fmt.Sprint(variable["value"])
		}
		if !reflect.DeepEqual(got, want) || len(items) != len(want) {
			t.Fatalf("reverting %v gave %v, want %v", has, items, want)
		}
	})
}
