package drift

import (
	"slices"
	"testing"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/plan"
)

func TestTheFirstMatchingRuleChooses(t *testing.T) {
	rules := []config.DriftRule{
		{Unit: "clusters/**", Address: "Deployment/*", Field: "spec.template", Action: "ignore"},
		{Class: plan.ClassIAM, Action: "incident"},
		{Unit: "clusters/**", Action: "heal"},
	}
	const unit, web = "clusters/main/eu-1/prod", "Deployment.apps/shop/web"
	for name, tc := range map[string]struct {
		unit string
		d    Difference
		want Action
	}{
		"below the field":     {unit, Difference{Address: web, Field: "spec.template.spec.containers[0].image"}, Ignore},
		"a longer name":       {unit, Difference{Address: web, Field: "spec.templates"}, Heal},
		"the object is gone":  {unit, Difference{Address: web}, Heal},
		"another kind":        {unit, Difference{Address: "Job.batch/shop/web", Field: "spec.template"}, Heal},
		"a class before heal": {unit, Difference{Address: "Role/shop/web", Classes: []plan.Class{plan.ClassNetwork, plan.ClassIAM}}, Incident},
		"no rule":             {"infra/db", Difference{Address: web, Field: "spec.template"}, Alert},
	} {
		if got := Choose(rules, tc.unit, tc.d); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestOfListsWhatAPlanWouldPutRight(t *testing.T) {
	values := func(id, size plan.Value, stamp string) plan.Value {
		return plan.Object(plan.Member{Key: "id", Value: id}, plan.Member{Key: "size", Value: size}, plan.Member{Key: "stamp", Value: plan.String(stamp)})
	}
	id, small, large := plan.String("i-1"), plan.String("small"), plan.String("large")
	live := values(id, large, "then")
	found := Of(&plan.Plan{Changes: []plan.Change{
		{Address: "a.missing", Action: plan.Create, After: live},
		{Address: "a.extra", Action: plan.Delete, Before: live},
		{Address: "a.read", Action: plan.Read, After: live},
		{Address: "a.resized", Action: plan.Replace, Before: live, After: values(plan.Unknown(), small, "now")},
		{Address: "a.tainted", Action: plan.Replace, Before: live, After: values(plan.Unknown(), large, "then")},
		{Address: "a.stamped", Action: plan.Update, Before: live, After: values(id, large, "now")},
	}}, []plan.Volatile{{Address: "a.*", Field: "stamp"}})
	var got []string
	for _, d := range found {
		got = append(got, string(d.Remedy)+" "+d.Address+" "+d.Field)
	}
	if want := []string{"create a.missing ", "delete a.extra ", "replace a.resized size", "replace a.tainted id"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	if !found[2].Desired.Equal(small) || !found[2].Live.Equal(large) {
		t.Errorf("got %+v, want small desired and large live", found[2])
	}
}

func TestAUnitIsAsHealthyAsItsWorstObject(t *testing.T) {
	if got := HealthOf(nil); got.Condition != Healthy {
		t.Errorf("with no ailments it is %s", got.Condition)
	}
	got := HealthOf([]Ailment{{"a", Progressing, ""}, {"d", Degraded, ""}, {"b", Missing, ""}, {"c", Degraded, ""}})
	if want := []Ailment{{"c", Degraded, ""}, {"d", Degraded, ""}, {"b", Missing, ""}, {"a", Progressing, ""}}; got.Condition != Degraded || !slices.Equal(got.Ailments, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
