package e2e_test

import (
	"strings"
	"testing"
)

func TestApprovalSurvivesLanding(t *testing.T) {
	ways := map[string]func(*world){
		"merge":  func(w *world) { w.git("merge", "-q", "--no-ff", "-m", "Merge", "topic") },
		"squash": func(w *world) { w.git("merge", "-q", "--squash", "topic"); w.commit("Squash") },
		"rebase": func(w *world) {
			w.git("rebase", "-q", "main", "topic")
			w.git("switch", "-q", "main")
			w.git("merge", "-q", "--ff-only", "topic")
		},
	}
	forEachEngine(t, func(t *testing.T, e engine) {
		for name, land := range ways {
			t.Run(name, func(t *testing.T) {
				w := tofuWorld(t, e, "")
				reviewed := w.approvedBranch()
				w.write("README.md", "Main moves on.\n")
				w.commit("Add a README")
				w.become("lead1") // Landing it does not make the approver an author.
				land(w)
				applied := w.json(0, "apply").unit(web, "applied")
				w.checkApplies(1)
				if applied.Commit == reviewed {
					t.Fatal("landing made no new commit")
				}
				w.json(0, "audit", "show", applied.Run).says(reviewed, applied.Commit)
				w.pandu(0, "audit", "verify")
			})
		}
	})
}

func TestApprovalIsVoided(t *testing.T) {
	causes := map[string]func(*world){
		"another commit":  func(w *world) { w.change("infra/web/main.tf", "resource", "# The plan is the same.\nresource") },
		"a variable file": func(w *world) { w.change("vars/web.tfvars", "replicas", "# The plan is the same.\nreplicas") },
		"another target": func(w *world) {
			w.exec("cp", w.path("web.tfstate"), w.path("copy.tfstate"))
			w.change("infra/web/main.tf", "web.tfstate", "copy.tfstate")
		},
		"another verdict": func(w *world) {
			w.change("pandu.yaml", "units:", "approvals:\n  - {class: destroy, require: {platform: 1, security: 1}}\nunits:")
			w.applyRules()
		},
	}
	forEachEngine(t, func(t *testing.T, e engine) {
		for name, void := range causes {
			t.Run(name, func(t *testing.T) {
				w := tofuWorld(t, e, "")
				w.approvedBranch()
				w.git("merge", "-q", "topic")
				void(w)
				w.pandu(2, "apply")
				w.json(2, "apply").unit(web, "awaiting-approval")
				w.json(0, "status").unit(web, "awaiting-approval")
				if name == "another verdict" {
					w.approve(0, "sec1", web) // That would be enough, if the old approval still counted.
					w.json(2, "apply").unit(web, "awaiting-approval")
				}
				w.checkApplies(0)
			})
		}
	})
}

func TestApprovalSurvivesRulesThatLeaveItsVerdictAlone(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.approvedBranch()
	w.git("merge", "-q", "topic")
	w.change("pandu.yaml", "units:", "approvals:\n  - {class: iam, require: {security: 1}}\nunits:")
	w.applyRules()
	w.json(0, "apply").unit(web, "applied")
}

func TestApprovalIsUsedOnce(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		w := tofuWorld(t, e, "")
		w.exec("cp", w.path("web.tfstate"), w.path("before.tfstate"))
		w.approvedBranch()
		w.git("merge", "-q", "topic")
		first := w.json(0, "apply").unit(web, "applied")

		// With the state put back too, the same change has the very same digests.
		w.git("revert", "--no-edit", "HEAD")
		w.exec("cp", w.path("before.tfstate"), w.path("web.tfstate"))
		w.json(0, "apply").unit(web, "unchanged")
		w.git("revert", "--no-edit", "HEAD")
		again := w.json(2, "apply").unit(web, "awaiting-approval")
		if again.Digests != first.Digests {
			t.Fatalf("the digests differ, so this shows nothing: %v and %v", first.Digests, again.Digests)
		}
		w.checkApplies(1)
	})
}

func TestHandEditMakesThePlanStale(t *testing.T) {
	for _, mode := range []string{"replan", "saved"} {
		t.Run(mode, func(t *testing.T) {
			w := tofuWorld(t, tofu, ", apply: "+mode)
			w.approvedBranch()
			w.git("merge", "-q", "topic")
			w.byHand(tofu, webConfig, "-var", "replicas=9")
			w.json(2, "apply").says("terraform_data.servers").unit(web, "stale")
			w.json(2, "apply").unit(web, "awaiting-approval")
			w.checkApplies(0)
			w.approve(0, "lead1", web)
			w.json(0, "apply").unit(web, "applied")
			w.checkApplies(1)
		})
	}
}

func TestSavedModeAppliesTheReviewedFile(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		w := tofuWorld(t, e, ", apply: saved")
		w.onEngine("after-plan", `for arg; do case $arg in -out=*) cksum < "${arg#-out=}" > `+w.path("reviewed")+`;; esac; done`)
		w.approvedBranch()
		w.git("merge", "-q", "--no-ff", "-m", "Merge", "topic")
		w.onEngine("before-apply", `for file; do :; done; cksum < "$file" > `+w.path("executed"))
		w.json(0, "apply").unit(web, "applied")
		w.exec("cmp", w.path("reviewed"), w.path("executed"))
		w.json(0, "apply", web).unit(web, "unchanged")
		w.checkApplies(1)
	})
}

func TestAskingAgainNeverWearsARefusalDown(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		w := tofuWorld(t, e, "")
		w.change("infra/web/main.tf", "image-1", "image-2")
		for range 2 {
			w.json(2, "apply").unit(web, "awaiting-approval")
			w.approve(3, "dev1", web).says("self-approval")
			w.approve(3, "sec1", web).says("not-qualified")
		}
		w.pandu(0, "reject", web, "--key", w.path("lead1"), "--reason", "not today")
		for range 2 {
			w.json(3, "apply").unit(web, "rejected")
			w.approve(3, "dev2", web).says("rejected")
			w.commit("Try again")
		}
		w.checkApplies(0)

		w.pandu(0, "reject", web, "--key", w.path("lead1"), "--withdraw")
		w.pandu(2, "plan")
		w.approve(0, "dev2", web)
		w.json(0, "apply").unit(web, "applied")
	})
}

func TestNobodyCountsTwice(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.change("pandu.yaml", "units:", "approvals:\n  - {class: destroy, require: {platform: 2}}\nunits:")
	w.applyRules()
	w.change("infra/web/main.tf", "image-1", "image-2")
	w.pandu(2, "plan")
	w.approve(0, "lead1", web)
	w.approve(0, "lead1", web)
	w.json(2, "apply").unit(web, "awaiting-approval")
	w.approve(0, "dev2", "--all")
	w.json(0, "apply").unit(web, "applied")
}

func TestExpectRefusesAnotherPlan(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.change("infra/web/main.tf", "image-1", "image-2")
	seen := w.json(2, "plan").unit(web, "awaiting-approval").Digests.Plan
	w.change("infra/web/main.tf", "image-2", "image-3")
	current := w.json(2, "plan").unit(web, "awaiting-approval").Digests.Plan
	w.approve(3, "lead1", web, "--expect", seen).says("unexpected-plan")
	w.approve(0, "lead1", web, "--expect", current)
}

func TestAStrangersChangeIsNeverAuto(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.become("stranger")
	w.change("vars/web.tfvars", "2", "3")
	if waiting := w.json(2, "apply").unit(web, "awaiting-approval"); !waiting.finds("unknown-author") {
		t.Errorf("findings: %v", waiting.Findings)
	}
}

func TestSecretsStaySecret(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		w := tofuWorld(t, e, ", apply: saved")
		w.git("switch", "-qc", "topic")
		w.write("infra/web/main.tf", strings.Replace(webConfig, "image-1", "image-2", 1)+`
variable "password" {
  sensitive = true
}

resource "terraform_data" "login" {
  input = var.password
  provisioner "local-exec" {
    command = "echo $TF_VAR_password"
  }
}
`)
		w.commit("Add a login")
		w.env = append(w.env, "TF_VAR_password="+canary+"first")
		w.pandu(2, "plan")
		w.approve(0, "lead1", web)
		w.approve(0, "sec1", web)
		w.checkNoSecretIsStored()
		w.git("switch", "-q", "main")
		w.git("merge", "-q", "topic")

		w.env = append(w.env, "TF_VAR_password="+canary+"second")
		w.json(2, "apply").says("a sensitive value differs").unit(web, "stale")
		w.approve(0, "lead1", web)
		w.approve(0, "sec1", web)
		w.pandu(0, "audit", "show", w.json(0, "apply").unit(web, "applied").Run)
		w.change("vars/web.tfvars", "2", "3")
		w.pandu(0, "apply")
		w.json(0, "audit", "log")
		w.checkNoSecretIsStored()
	})
}
