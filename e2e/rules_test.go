package e2e_test

import "testing"

func TestJoiningATeamGainsNothingUntilApplied(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		w := tofuWorld(t, e, "")
		w.change("infra/web/main.tf", "image-1", "image-2")
		w.become("sec1")
		w.change("pandu.yaml", "platform: [", "platform: [sec1, ")
		w.json(2, "apply").unit("rules", "awaiting-approval")
		w.approve(3, "sec1", "rules")
		w.approve(3, "sec1", web).says("not-qualified")
		w.pandu(3, "adopt").says("already-adopted")

		w.applyRules()
		w.approve(0, "sec1", web)
		w.json(0, "apply").unit(web, "applied")
	})
}

func TestAnExceptionGainsNothingUntilApplied(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		w := tofuWorld(t, e, "")
		w.change("pandu.yaml", "units:", "approvals:\n  - {class: destroy, effect: block}\nunits:")
		w.applyRules()
		w.edit("infra/web/main.tf", "image-1", "image-2")
		w.change("pandu.yaml", "units:", `exceptions:
  - {class: destroy, unit: infra/web, address: terraform_data.servers, reason: rebuild, ticket: OPS-1, expires: 2099-01-31}
units:`)
		for range 2 {
			w.json(3, "apply").unit(web, "blocked")
			w.approve(3, "lead1", web).says("blocked")
		}

		w.approve(0, "lead1", "rules")
		w.json(2, "apply").unit(web, "awaiting-approval")
		w.approve(0, "lead1", web)
		w.pandu(2, "apply")
		w.checkApplies(0)
		w.approve(0, "sec1", web)
		w.pandu(0, "audit", "show", w.json(0, "apply").unit(web, "applied").Run).says("OPS-1")
	})
}

func TestAUnitWaitsForTheRulesThatChangeIt(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.edit("infra/web/main.tf", "image-1", "image-2")
	w.change("pandu.yaml", "    environment: prod\n", "    environment: dev\n    prePlan: [touch, $DIR/ran]\n")
	if preview := w.json(2, "apply").unit(web, "waiting"); preview.Decision != "approve" || w.exists("ran") {
		t.Fatalf("the proposed rules took part: decision %s, prePlan ran: %v", preview.Decision, w.exists("ran"))
	}
	w.checkApplies(0)
	w.approve(0, "lead1", "rules")
	if w.json(0, "apply").unit(web, "applied"); !w.exists("ran") {
		t.Error("prePlan did not run")
	}
}

func TestRulesMustLeaveSomeoneToApprove(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.change("pandu.yaml", "platform: [dev1, dev2, lead1]", "platform: []")
	w.pandu(1, "plan", "rules").says("pandu.yaml:")
}

func TestApplyRefuses(t *testing.T) {
	w := newWorld(t)
	w.writeRules("units:\n  - {path: app, kind: tofu}\n")
	w.write("app/main.tf", "resource \"terraform_data\" \"a\" {}\n")
	w.commit("Start")
	w.pandu(1, "apply").says("not-adopted")
	w.pandu(0, "adopt")

	w.git("init", "-q", "--bare", "-b", "main", w.path("remote"))
	w.git("remote", "add", "origin", w.path("remote"))
	w.git("push", "-qu", "origin", "main")
	w.change("app/main.tf", `"a"`, `"b"`)
	w.pandu(1, "apply").says("not-protected")
	w.git("push", "-q")

	w.pandu(0, "pause", "app", "--reason", "an incident")
	w.json(2, "apply").says("an incident").unit("app", "waiting")
	w.pandu(0, "resume", "app")
	w.json(0, "apply").unit("app", "applied")
}
