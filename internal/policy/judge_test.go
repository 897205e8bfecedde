package policy

import (
	"slices"
	"testing"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/plan"
)

func TestLosingStateWhileHealingWaitsForApproval(t *testing.T) {
	p := &plan.Plan{Changes: []plan.Change{replaced("v1 PersistentVolumeClaim")}}
	lenient := &config.Config{Approvals: []config.Override{{Effect: "auto"}}}
	for _, purpose := range []Purpose{Heal, Restore} {
		if got := Judge(Input{Plan: p, Unit: kubeUnit, Purpose: purpose}); !slices.Equal(got.Requires, ownerSecurity.approvals) {
			t.Errorf("purpose %d: got %+v", purpose, got)
		}
		if got := Judge(Input{Plan: p, Unit: kubeUnit, Purpose: purpose, Rules: lenient}); got.Decision != Approve {
			t.Errorf("purpose %d, overridden: got %+v", purpose, got)
		}
	}
	if got := Judge(Input{Plan: p, Unit: kubeUnit}); got.Decision != Block {
		t.Errorf("as a change: got %+v", got)
	}
}

func TestWhatCountsForEachPurpose(t *testing.T) {
	p := &plan.Plan{
		Changes:  slices.Repeat([]plan.Change{made(adminRole)}, blastRadius+1),
		Concerns: []plan.Concern{{Rule: "taken", Class: plan.ClassOwnership}},
	}
	unit := kubeUnit
	unit.Critical = true
	for want, in := range map[string]Input{
		"blast-radius critical iam ownership wildcard-admin": {Purpose: Heal},
		"critical iam ownership wildcard-admin":              {Unsized: true},
		"ownership":                                          {Purpose: Restore},
	} {
		in.Plan, in.Unit = p, unit
		if got := classes(Judge(in)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestClassesAreThoseIntroduced(t *testing.T) {
	got := Classes(config.KindKube, made(adminRole), made(adminBinding), made(image("app")), edited(container(escalated), "app:1", "app:2"))
	if want := []plan.Class{plan.ClassIAM, plan.ClassMutableImage, plan.ClassWildcardAdmin}; !slices.Equal(got, want) {
		t.Errorf("kube: got %v, want %v", got, want)
	}
	if got := Classes(config.KindTofu, remove("aws_s3_bucket", "")); !slices.Equal(got, []plan.Class{plan.ClassStatefulDelete}) {
		t.Errorf("tofu: got %v", got)
	}
}
