package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

const plainConfig = "resource \"terraform_data\" \"a\" {\n  input = 1\n}\n"

func TestWhatAffectsAUnit(t *testing.T) {
	w := newWorld(t)
	w.writeRules("units:\n  - {path: \"infra/*\", kind: tofu}\n")
	w.write("infra/a/main.tf", "module \"m\" {\n  source = \"../../modules/outer\"\n}\n")
	w.write("infra/a/extra.tf", plainConfig)
	w.write("infra/b/main.tf", "locals {\n  text = file(\"${path.module}/../../files/motd\")\n}\n")
	w.write("modules/outer/main.tf", "module \"m\" {\n  source = \"../inner\"\n}\n")
	w.write("modules/inner/main.tf", plainConfig)
	w.write("files/motd", "hello\n")
	w.write("files/other", "hello\n")
	w.commit("Start")
	for file, units := range map[string][]string{"modules/inner/main.tf": {"infra/a"}, "files/motd": {"infra/b"}, "files/other": nil} {
		w.git("switch", "-qC", "topic", "main")
		w.write(file, "# Edited.\n")
		w.commit("Edit")
		if changed := w.json(0, "units", "--changed").lists(units...); units != nil {
			changed.says(file)
		}
	}
	w.git("switch", "-qC", "topic", "main")
	w.git("mv", "infra/a/extra.tf", "infra/b")
	w.commit("Move a file")
	w.json(0, "units", "--changed").lists("infra/a", "infra/b")
}

func TestAUnitIsMovedAndThenDestroyed(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.write("infra/old/main.tf", plainConfig) // Its state is in the store.
	w.commit("Add a unit")
	w.json(0, "apply").unit("infra/old", "applied")

	w.git("mv", "infra/old", "infra/new")
	w.commit("Rename it")
	if moved := w.json(0, "apply").lists("infra/new").unit("infra/new", "unchanged"); moved.MovedFrom != "infra/old" {
		t.Errorf("moved from %q", moved.MovedFrom)
	}

	w.git("rm", "-rq", "infra/new")
	w.commit("Delete it")
	if destroy := w.json(2, "apply").unit("infra/new", "awaiting-approval"); destroy.Changes[0].Action != "delete" {
		t.Errorf("changes: %v", destroy.Changes)
	}
	w.approve(0, "lead1", "infra/new")
	w.json(0, "apply").unit("infra/new", "applied")
	w.json(0, "apply").lists()
}

func TestAUnitIsForgotten(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.writeRules("")
	w.commit("Take the unit out")
	w.applyRules()
	w.json(2, "apply").says("unit-forgotten").unit(web, "awaiting-approval")
	w.approve(0, "lead1", web)
	w.json(0, "apply").unit(web, "applied")
	w.checkApplies(0)
}

func TestADependentIsPlannedAgain(t *testing.T) {
	w := newWorld(t)
	w.writeRules("units:\n  - {path: app, kind: tofu, dependsOn: [net]}\n  - {path: net, kind: tofu}\n")
	w.write("net/main.tf", "terraform {\n  backend \"local\" {\n    path = \"$DIR/net.tfstate\"\n  }\n}\n\noutput \"id\" {\n  value = \"net-1\"\n}\n")
	w.write("app/main.tf", `data "terraform_remote_state" "net" {
  backend = "local"
  config  = { path = "$DIR/net.tfstate" }
}

resource "terraform_data" "app" {
  triggers_replace = ["image-1", data.terraform_remote_state.net.outputs.id]
}
`)
	w.commit("Start")
	w.pandu(0, "adopt")
	w.json(0, "apply").lists("net", "app").unit("app", "applied")

	w.edit("net/main.tf", "net-1", "net-2")
	w.change("app/main.tf", "image-1", "image-2")
	w.json(2, "plan").unit("app", "awaiting-approval")
	w.approve(0, "lead1", "app")
	w.json(2, "apply").says("net-2").unit("app", "stale")
	w.approve(0, "lead1", "app")
	w.json(0, "apply").lists("app").unit("app", "applied")
}

func TestASymlinkMayNotLeaveTheCheckout(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.must(os.Symlink("../../../dev1.pub", filepath.Join(w.repo, "infra/web/key")))
	w.commit("Link")
	w.pandu(1, "plan").says("infra/web/key")
}

func TestATeamOfOneStarts(t *testing.T) {
	w := newWorld(t)
	w.write("main.tf", "resource \"terraform_data\" \"a\" {\n  triggers_replace = 1\n}\n")
	w.commit("Start")
	w.pandu(0, "init", "--key", w.path("dev1.pub"))
	w.commit("Add the rules")
	w.pandu(0, "adopt")
	w.json(0, "apply").unit(".", "applied")
	w.change("main.tf", "1", "2")
	w.pandu(2, "apply")
	w.approve(0, "dev1", ".")
	w.pandu(0, "apply")
	w.json(0, "audit", "log").says(`"selfApproval": true`)
}

func TestManyExistingRootsStart(t *testing.T) {
	w := newWorld(t)
	w.watchEngine(tofu)
	config := func(i int) string {
		return fmt.Sprintf("terraform {\n  backend \"local\" {\n    path = \"$DIR/%d.tfstate\"\n  }\n}\n\n%s", i, plainConfig)
	}
	for i := range 150 {
		w.write(fmt.Sprintf("roots/r%d/main.tf", i), config(i))
	}
	w.commit("Start")
	w.byHand(tofu, config(7))
	w.pandu(0, "init", "--key", w.path("dev1.pub"))
	w.commit("Add the rules")
	if units := w.json(0, "units").rows(); len(units) != 150 {
		t.Fatalf("%d units", len(units))
	}
	w.pandu(0, "adopt", "--baseline")
	w.json(0, "apply").lists()
	w.checkApplies(0)
	w.change("roots/r7/main.tf", "input = 1", "input = 2")
	w.json(0, "apply").lists("roots/r7").unit("roots/r7", "applied")
}

func TestAFirstApplyOverExistingStateIsNeverAuto(t *testing.T) {
	w := newWorld(t)
	w.writeRules("units:\n  - {path: infra/web, kind: tofu, environment: dev}\n")
	w.write("infra/web/main.tf", webConfig)
	w.write("infra/web/terraform.tfvars", "replicas = 2\n")
	w.commit("Start")
	w.byHand(tofu, webConfig, "-var", "replicas=9")
	w.pandu(0, "adopt")
	w.json(2, "apply").says("first-apply").unit(web, "awaiting-approval")
}

func TestStatusMovesOn(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.write("infra/web/broken.tf", "resource {")
	w.commit("Break it")
	w.json(1, "apply").unit(web, "failed")
	w.git("revert", "--no-edit", "HEAD")
	w.json(0, "status").unit(web, "applied")

	w.approvedBranch()
	w.git("merge", "-q", "topic")
	w.pandu(0, "reject", web, "--yes", "--key", w.path("lead1"), "--reason", "not today")
	w.json(0, "status").unit(web, "rejected")
	w.pandu(0, "reject", web, "--yes", "--key", w.path("lead1"), "--withdraw")
	w.json(0, "status").says("withdrawn").unit(web, "superseded")
}

func TestAPlanIsAReport(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.approvedBranch()
	w.git("checkout", "-q", "topic")
	w.pandu(0, "-C", web, "plan", ".", "--format", "markdown").says("`infra/web` **ready**", "### Approved", "```diff")
	w.pandu(0, "plan", "--format", "sarif").says(`"uri": "infra/web/main.tf"`)
}
