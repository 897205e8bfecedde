package report

import (
	"slices"
	"testing"

	"github.com/pandu-ops/pandu/internal/plan"
)

func TestAnObjectsItemsArePairedByName(t *testing.T) {
	pod := func(containers string) plan.Value {
		v, err := plan.ParseJSON([]byte(`{"apiVersion":"v1","kind":"Pod","spec":{"containers":[` + containers + `]}}`))
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	const web, proxy = `{"name":"web","image":"web:1"}`, `{"name":"proxy","image":"proxy:1"}`
	for after, want := range map[string][]string{
		`{"name":"log","image":"log:1"},{"name":"web","image":"web:2"}`: {
			`- spec.containers[proxy] = {image: "proxy:1"}`,
			`+ spec.containers[log] = {image: "log:1"}`,
			`~ spec.containers[web].image: "web:1" → "web:2"`,
		},
		proxy + "," + web: {"~ spec.containers: now in the order proxy, web"},
	} {
		var got []string
		for _, line := range diffLines(plan.Change{Type: "Pod", Action: plan.Update, Before: pod(web + "," + proxy), After: pod(after)}) {
			got = append(got, line.sign+" "+line.text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
