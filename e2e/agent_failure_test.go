package e2e_test

import (
	"net/http"
	"slices"
	"strings"
	"syscall"

	"github.com/pandu-ops/pandu/internal/testlab"
)

// checkSixOfNine counts, beside the nine, other objects that the sync changes.
func (w *kubeWorld) checkSixOfNine(others int) {
	w.t.Helper()
	testlab.WaitFor(w.t, "status to list six and three, between two tries", func() bool {
		return slices.ContainsFunc(w.json(0, "status").rows(), func(r row) bool {
			return len(r.objectsThat("applied")) == 6+others && len(r.objectsThat("failed")) == 3
		})
	})
	if parts := w.kubectl("get", "configmaps", "--output", "name"); strings.Count(parts, "part-") != 6 {
		w.t.Fatalf("the cluster holds %s", parts)
	}
}

func aTransientFailureIsRetried(w *kubeWorld) {
	w.edit("pandu.yaml", "kind: kube,", "kind: kube, critical: true,")
	mend := w.nineOfWhichThreeFail(http.StatusConflict)
	w.adopt()
	a := w.startAgent()
	a.awaitLine("awaiting-approval")
	w.approve(0, "lead1", shop)
	a.awaitLines("failed", 3)
	a.awaitLine("incident")
	w.checkSixOfNine(0)
	mend()
	a.awaitLine("applied")
	w.has("configmap/part-9", ".data.key", "new")

	var pauses []string
	for _, line := range a.lines("failed") {
		pauses = append(pauses, line.RetryIn)
	}
	if !slices.Equal(pauses[:3], []string{"1s", "2s", "4s"}) {
		w.t.Errorf("it announced pauses of %v", pauses)
	}
	if before, _, _ := strings.Cut(a.log(), `"msg":"incident`); strings.Count(before, `"msg":"failed"`) != 3 {
		w.t.Error("it did not escalate at the third failure")
	}
	w.checkEntries("incident", 1)
	w.checkEntries("approval", 1)
}

func aPermanentFailureIsSupersededAndReverted(w *kubeWorld) {
	w.rules("dev", "", healAll)
	a := w.startShop()
	w.nineOfWhichThreeFail(http.StatusForbidden)
	broken := w.change(shop+"/settings.yaml", `"a"`, `"b"`)
	a.awaitLines("failed", 2)
	w.checkSixOfNine(1)
	w.has("configmap/settings", ".data.key", "b") // What the sync did write is no drift.
	w.checkEntries("incident", 1)
	a.awaitMetric(ofShop("incidents_total"), 1)

	newer := w.change(shop+"/settings.yaml", `"b"`, `"c"`)
	a.awaitRun(shop, newer, "failed")
	w.has("configmap/settings", ".data.key", "c")
	failures := a.lines("failed")
	first := slices.IndexFunc(failures, func(line agentLine) bool { return strings.HasPrefix(newer, line.Commit) })
	if failures[first].RetryIn != "1s" {
		w.t.Errorf("the newer commit inherited a pause of %s", failures[first].RetryIn)
	}

	w.git("revert", "--no-commit", newer, broken)
	a.awaitRun(shop, w.commit("Revert"), "applied")
	if left := w.kubectl("get", "configmaps", "--selector", "pandu.dev/managed", "--output", "name"); left != "configmap/settings" {
		w.t.Errorf("the cluster holds %s", left)
	}
	w.has("configmap/settings", ".data.key", "a")
	if slices.ContainsFunc(a.lines("failed")[first:], func(line agentLine) bool { return strings.HasPrefix(broken, line.Commit) }) {
		w.t.Error("the older commit was tried again")
	}
	w.checkHeals(a, "a")
	w.pandu(0, "audit", "verify")
}

const preSync = "argocd.argoproj.io/hook: PreSync"

func aKilledAgentConverges(w *kubeWorld) {
	w.edit("pandu.yaml", "kind: kube,", "kind: kube, critical: true,")
	w.manifests("all.yaml", configMap("settings", "a"), job("prepare", preSync))
	w.adopt()
	a := w.startAgent()
	a.awaitLine("awaiting-approval")
	w.approve(0, "lead1", shop)
	w.await("job/prepare", ".status.active", "1")
	hook := w.uid("job/prepare")
	a.stop(syscall.SIGKILL)
	w.json(0, "status").unit(shop, "interrupted")
	w.lacks("configmap/settings")

	a = w.startAgent()
	a.awaitLine("running the pre-sync hook")
	w.endPods("prepare", "Succeeded")
	a.awaitLine("applied")
	w.has("configmap/settings", ".data.key", "a")
	w.has("job/prepare", ".metadata.uid", hook)
	w.checkEntries("approval", 1)
	w.pandu(0, "audit", "verify")
}

func aFailedHookIsNotRunAgain(w *kubeWorld) {
	w.manifests("all.yaml", configMap("settings", "a"), job("prepare", preSync))
	w.adopt()
	a := w.startAgent()
	w.endPods("prepare", "Failed")
	a.awaitLine("incident")
	a.idle()
	if hooks := a.lines("running the pre-sync hook"); len(hooks) != 1 || a.lines("failed")[0].RetryIn != "" {
		w.t.Error("the hook was, or was to be, run again")
	}
	if a.metric(ofShop("pending")) != 1 {
		w.t.Error("the revision does not show as pending")
	}
	w.lacks("configmap/settings")

	w.manifests("all.yaml", configMap("settings", "a"))
	a.awaitRun(shop, w.commit("Drop the hook"), "applied")
	w.has("configmap/settings", ".data.key", "a")
}
