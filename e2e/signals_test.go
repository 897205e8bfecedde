package e2e_test

import (
	"fmt"
	"testing"
	"time"
)

// putInForce applies an edit to the rules of a tofuWorld.
func (w *world) putInForce(old, replacement string) {
	w.t.Helper()
	w.change("pandu.yaml", old, replacement)
	w.applyRules()
}

func TestARiskyPathNeedsItsTeamAndShowsItsChecklist(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.putInForce("units:", "risk: {paths: [{path: vars, require: {security: 1}}]}\nchecklists: {path: ['Is the quota large enough?']}\nunits:")
	w.change(web+"/main.tf", "var.replicas", "var.replicas * 2")
	w.json(0, "apply").unit(web, "applied")

	w.git("checkout", "-q", "-b", "topic")
	w.change("vars/web.tfvars", "2", "3")
	w.pandu(2, "plan").says("sensitive-path", "vars/web.tfvars", "[ ] Is the quota large enough?")
	w.pandu(2, "plan", "--format", "markdown").says("- [ ] Is the quota large enough?")
	w.approve(0, "sec1", web).says("Is the quota large enough?")
	w.git("checkout", "-q", "main")
	w.git("merge", "-q", "--squash", "topic")
	w.commit("Squash")
	w.json(0, "apply").unit(web, "applied")
}

func TestRestrictedDataNeedsItsOwner(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.putInForce("    kind: tofu\n", "    kind: tofu\n    dataClassification: restricted\n")
	w.json(0, "apply").unit(web, "unchanged")
	w.change("vars/web.tfvars", "2", "3")
	w.json(2, "apply").says("restricted-data")
}

func TestManyDependentsAreABlastRadius(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.write("apps/a/main.tf", "")
	w.write("apps/b/main.tf", "")
	w.putInForce("units:", "risk: {dependents: 2}\nunits:\n  - {path: apps/a, dependsOn: [infra/web]}\n  - {path: apps/b, dependsOn: [apps/a]}")
	w.write(web+"/more.tf", "resource \"terraform_data\" \"more\" {}\n")
	w.commit("Only add something")
	w.json(0, "apply").unit(web, "applied")
	w.change("vars/web.tfvars", "2", "3")
	w.json(2, "apply").says("many-dependents", "apps/a, apps/b")
}

func TestAFailureCountsAgainstTheNextChanges(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.onEngine("before-apply", "exit 1")
	w.change("vars/web.tfvars", "2", "3")
	w.json(1, "apply").unit(web, "failed")
	w.json(0, "plan").unit(web, "ready") // Its own failure is no history to a change.
	for replicas := 3; replicas < 6; replicas++ {
		w.change("vars/web.tfvars", fmt.Sprint(replicas), fmt.Sprint(replicas+1))
		w.json(2, "apply").says("troubled-history", "failed to apply")
		w.approve(0, "lead1", web)
		w.json(0, "apply").unit(web, "applied")
	}
	w.change("vars/web.tfvars", "6", "7")
	w.json(0, "apply").unit(web, "applied")
}

func TestAChangeWaitsForItsWindow(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	later := time.Now().UTC().AddDate(0, 0, 3).Weekday().String()
	w.putInForce("prod: {production: true}", "prod: {production: true, windows: [{days: ["+later+"]}]}")
	w.change("vars/web.tfvars", "2", "3")
	w.json(2, "apply").says("outside its change windows until "+later[:3]).unit(web, "waiting")
	w.checkApplies(0)
	w.putInForce(later, "mon-sun")
	w.json(0, "apply").unit(web, "applied")
}
