//go:build unix

package e2e_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/pandu-ops/pandu/internal/testlab"
)

func TestTwentyRacersApplyOnce(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.approvedBranch()
	w.git("merge", "-q", "topic")
	var waits []func() result
	for range 20 {
		_, wait := w.start("apply", "--format", "json")
		waits = append(waits, wait)
	}
	winners := 0
	for _, wait := range waits {
		r := wait()
		if r.exit != 0 && r.exit != 2 {
			t.Errorf("%s", r)
		}
		if rows := r.rows(); len(rows) > 0 && rows[0].State == "applied" {
			winners++
		}
	}
	if winners != 1 {
		t.Errorf("%d racers say that they applied", winners)
	}
	w.checkApplies(1)
	w.pandu(0, "audit", "verify")
}

func TestKillAtEachStep(t *testing.T) {
	t.Parallel()
	for hook, want := range map[string]struct {
		state   string
		applies int
	}{
		"before-init": {"ready", 0}, "before-plan": {"ready", 0}, "after-plan": {"ready", 0}, "after-show": {"ready", 0},
		"before-apply": {"interrupted", 0}, "after-apply": {"interrupted", 1},
	} {
		t.Run(hook, func(t *testing.T) {
			w := tofuWorld(t, tofu, "")
			w.approvedBranch()
			w.git("merge", "-q", "topic")
			w.onEngine(hook, "kill -9 $PPID; exit 1")
			w.pandu(-1, "apply")
			w.checkApplies(want.applies)
			w.pandu(0, "audit", "verify")
			if want.state == "interrupted" {
				testlab.WaitFor(t, "the lease to be free", func() bool { return w.json(0, "status", web).rows()[0].State != "applying" })
				w.json(0, "status").says("pandu resume").unit(web, "interrupted")
				w.json(2, "apply").unit(web, "interrupted")
				w.pandu(0, "resume", web)
			}
			if hook == "before-apply" { // The approval was used up, so nothing is replayed.
				w.json(2, "apply").unit(web, "awaiting-approval")
				w.approve(0, "lead1", web)
			}
			w.pandu(0, "apply")
			w.checkApplies(1)
			w.pandu(0, "audit", "verify")
		})
	}
}

func TestASignalStopsTheEngineGently(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			w := tofuWorld(t, tofu, "")
			w.write("infra/web/slow.tf", fmt.Sprintf(`resource "terraform_data" "slow" {
  provisioner "local-exec" {
    command = "test -f %[1]s || { touch %[1]s; sleep 600; }"
  }
}
`, w.path("started")))
			w.commit("Add slow work")
			w.pandu(2, "plan")
			w.approve(0, "lead1", web)
			w.approve(0, "sec1", web)
			process, wait := w.start("apply", "--format", "json")
			testlab.WaitFor(t, "the provisioner", func() bool { return w.exists("started") })
			w.must(process.Signal(signal))
			wait().unit(web, "interrupted")
			if w.exists(".web.tfstate.lock.info") {
				t.Error("the engine left its lock")
			}
			w.json(2, "apply").unit(web, "awaiting-approval") // What is left needs a fresh verdict.
			w.pandu(0, "audit", "verify")
		})
	}
}

func TestTwoUnitsCannotShareAState(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.write("infra/copy/main.tf", webConfig)
	w.write("infra/copy/terraform.tfvars", "replicas = 5\n")
	w.commit("Copy the unit")
	if blocked := w.json(3, "apply").unit("infra/copy", "blocked"); !blocked.finds("ownership") {
		t.Errorf("findings: %v", blocked.Findings)
	}
	w.checkApplies(0)
}
