package e2e_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
)

func TestAgent(t *testing.T) {
	onOneCluster(t, map[string]func(*kubeWorld){
		"refusals":   anAgentRefusesToGuess,
		"namesake":   aNamesakeDoesNotEndEnforcing,
		"gate":       onlyWhatIsClearedShips,
		"git down":   gitMayBeUnreachable,
		"new rules":  approvedRulesArePickedUp,
		"transient":  aTransientFailureIsRetried,
		"permanent":  aPermanentFailureIsSupersededAndReverted,
		"killed":     aKilledAgentConverges,
		"hook fails": aFailedHookIsNotRunAgain,
		"fight":      anAgentGivesUpAFight,
		"others":     anAgentLeavesControllersAlone,
		"idle":       anIdleAgentAsksNothing,
		"election":   oneOfTwoAgentsWorks,
	})
}

func anAgentRefusesToGuess(w *kubeWorld) {
	w.edit("pandu.yaml", "clusters/main/eu-1/*", "clusters/*/*/*")
	w.manifests("settings.yaml", configMap("settings", "a"))
	w.write("clusters/other/eu-1/shop/theirs.yaml", configMap("theirs", "a"))
	w.commit("Start")
	w.pandu(1, w.agentArgs()...).says("the store is empty", "pandu adopt")
	w.pandu(0, "adopt")
	w.pandu(1, w.agentArgs()...).says("main/eu-1, other/eu-1", "ACCOUNT/CLUSTER")
	w.pandu(1, w.agentArgs("--leader-elect", "--lease-namespace", "default")...).says("main/eu-1, other/eu-1")
	if writes := w.writes(); len(writes) > 0 {
		w.t.Fatalf("it wrote: %v", writes)
	}
	w.startAgent("--cluster", "eu-2").awaitLine("the cluster has no units")

	a := w.startAgent("--cluster", "main/eu-1")
	a.awaitLine("applied")
	a.idle()
	w.has("configmap/settings", ".data.key", "a")
	w.lacks("configmap/theirs")
}

func aNamesakeDoesNotEndEnforcing(w *kubeWorld) {
	w.rules("dev", "", healAll)
	w.edit("pandu.yaml", "clusters/main/eu-1/*", "clusters/*/*/*")
	a := w.startShop()
	w.write("clusters/other/eu-1/shop/theirs.yaml", configMap("theirs", "a"))
	w.commit("Add a cluster of the same name")
	a.await("the warning", func() bool { return strings.Contains(a.log(), "main/eu-1, other/eu-1") })
	w.checkHeals(a, "a")
	w.lacks("configmap/theirs")

	// One that starts now may stand in the other cluster, and so must heal nothing.
	a.stop(syscall.SIGTERM)
	w.kubectl("delete", "configmap/settings")
	w.pandu(1, w.agentArgs()...).says("ambiguous-cluster")
	w.lacks("configmap/settings")
}

func onlyWhatIsClearedShips(w *kubeWorld) {
	w.rules("prod", "", healAll)
	a := w.startShop()
	a.awaitRun(shop, w.change(shop+"/settings.yaml", `"a"`, `"b"`), "applied")
	w.has("configmap/settings", ".data.key", "b")

	w.manifests("secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: "+canary+"hunter}}")
	a.awaitRun(shop, w.change(shop+"/settings.yaml", `"b"`, `"c"`), "blocked")
	w.checkHeals(a, "b")

	w.remove(shop + "/secret.yaml")
	w.manifests("role.yaml", "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}")
	commit := w.commit("Add a role")
	a.awaitRun(shop, commit, "awaiting-approval")
	w.checkHeals(a, "b")
	w.approve(0, "lead1", shop)
	a.idle()
	w.lacks("role/reader", "secret/login")
	a.awaitMetric(ofShop("pending"), 1)

	w.approve(0, "sec1", shop)
	a.awaitRun(shop, commit, "applied")
	w.has("role/reader", ".rules[0].verbs[0]", "get")
	w.has("configmap/settings", ".data.key", "c")
	a.awaitMetric(ofShop("pending"), 0)
	a.awaitMetric(ofShop("heals_total"), 2)
	w.pandu(0, "audit", "verify")
}

func gitMayBeUnreachable(w *kubeWorld) {
	w.rules("dev", "", healAll)
	remote := w.serveGit()
	a := w.startShop("--repo", remote.url)
	remote.down.Store(true)
	a.awaitMetric("git_up", 0)
	commit := w.change(shop+"/settings.yaml", `"a"`, `"b"`)
	w.checkHeals(a, "a")
	if exit := a.stop(syscall.SIGTERM); exit != 0 {
		w.t.Fatalf("it exited with %d", exit)
	}

	// With no mirror either, as in a new Pod.
	w.env = append(w.env, "PANDU_CACHE="+w.path("new-cache"))
	a = w.startAgent("--repo", remote.url)
	a.awaitLine("the protected branch cannot be read")
	w.checkHeals(a, "a")
	a.answers(http.MethodGet, "/readyz", http.StatusOK)
	remote.down.Store(false)
	a.awaitRun(shop, commit, "applied")
	a.awaitMetric("git_up", 1)
	w.has("configmap/settings", ".data.key", "b")
	a.stop(syscall.SIGTERM)

	// Git cannot parse a password with a bare slash, and quotes it in saying so.
	w.startAgent("--repo", strings.Replace(remote.url, "agent:", "127.0.0.1:a/", 1)).awaitLine("the protected branch cannot be read")
	w.checkNoSecretIsStored()
}

func approvedRulesArePickedUp(w *kubeWorld) {
	a := w.startShop()
	w.editSettingsByHand()
	a.awaitMetric(ofShop("drift", `action="alert"`), 1)
	w.rules("dev", "", healAll)
	commit := w.commit("Heal drift")
	a.awaitRun("rules", commit, "awaiting-approval")
	a.idle()
	w.has("configmap/settings", ".data.key", "by hand")

	w.approve(0, "lead1", "rules")
	a.awaitRun("rules", commit, "applied")
	a.awaitLine("heal applied")
	w.has("configmap/settings", ".data.key", "a")
	a.awaitMetric(ofShop("drift", `action="alert"`), 0)
}

func anAgentGivesUpAFight(w *kubeWorld) {
	w.rules("dev", "", healAll)
	a := w.startShop()
	for range 3 {
		w.checkHeals(a, "a")
	}
	w.editSettingsByHand()
	a.awaitLine("incident: drift")
	before := len(w.writes())
	w.kubectl("patch", "configmap/settings", "--patch", `{"data": {"key": "again"}}`)
	a.idle()
	w.has("configmap/settings", ".data.key", "again")
	if writes := w.writes(); len(writes) != before {
		w.t.Errorf("it went on writing: %v", writes[before:])
	}
	w.checkEntries("incident", 1)
	a.awaitMetric(ofShop("incidents_total"), 1)
}

func anAgentLeavesControllersAlone(w *kubeWorld) {
	w.rules("dev", "", healAll)
	w.webhook("deployments", func(admission) ruling {
		return ruling{patch: `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "example.com/mirror/web:1.0"},
			{"op": "add", "path": "/spec/template/spec/tolerations", "value": [{"operator": "Exists"}]}]`}
	})
	w.manifests("web.yaml", webDeployment, autoscaler)
	w.adopt()
	a := w.startAgent()
	a.awaitMetric(ofShop("health", `health="progressing"`), 1)
	w.await("deployment/web", ".status.replicas", "4")
	a.idle()
	w.has("deployment/web", ".spec.replicas", "4")
	w.has("deployment/web", ".spec.template.spec.containers[0].image", "example.com/mirror/web:1.0")
	if writes := w.writes(); len(writes) != 4 {
		w.t.Errorf("want a dry run and a write for each of two objects, got %v", writes)
	}
	w.checkEntries("drift", 0)
}

func anIdleAgentAsksNothing(w *kubeWorld) {
	w.rules("dev", "", healAll)
	a := w.startShop()
	a.await("the watch", func() bool { return len(w.requests("watch")) > 0 })
	asked := func() []request { return w.requests("get", "list", "create", "update", "patch", "delete") }
	before, entries := len(asked()), w.json(0, "audit", "log").stdout
	a.idle()
	commit := w.commit("Change nothing")
	a.awaitRun("", commit, "pulled")
	a.idle()
	if requests := asked(); len(requests) != before {
		w.t.Errorf("it asked: %v", requests[before:])
	}
	if w.json(0, "audit", "log").stdout != entries {
		w.t.Error("the evidence grew")
	}

	a.answers(http.MethodGet, "/healthz", http.StatusOK)
	a.answers(http.MethodGet, "/readyz", http.StatusOK)
	a.answers(http.MethodGet, "/sync", http.StatusMethodNotAllowed)
	for series, want := range map[string]float64{
		"leader": 1, "git_up": 1, ofShop("syncs_total", `state="applied"`): 1, ofShop("pending"): 0,
		ofShop("heals_total"): 0, ofShop("incidents_total"): 0, ofShop("drift", `action="heal"`): 0,
	} {
		if got := a.metric(series); got != want {
			w.t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	if a.metric("last_pull_timestamp_seconds") <= 0 {
		w.t.Error("there is no time of the last pull")
	}
	w.pandu(1, w.agentArgs("--listen", a.address)...).says("--listen")
}

func oneOfTwoAgentsWorks(w *kubeWorld) {
	w.rules("dev", "", healAll)
	elect := []string{"--leader-elect", "--lease-namespace", w.namespace, "--interval", "1h"}
	first := w.startShop(elect...)
	second := w.startAgent(elect...)
	holder := w.get("lease/pandu-agent-eu-1", ".spec.holderIdentity")

	commit := w.change(shop+"/settings.yaml", `"a"`, `"b"`)
	second.answers(http.MethodPost, "/sync", http.StatusServiceUnavailable)
	first.answers(http.MethodPost, "/sync", http.StatusOK)
	first.awaitRun(shop, commit, "applied")
	w.checkHeals(first, "b")
	second.answers(http.MethodGet, "/readyz", http.StatusOK)
	if second.metric("leader") != 0 || len(second.lines("leading")) > 0 {
		w.t.Fatal("both lead")
	}

	if exit := first.stop(syscall.SIGTERM); exit != 0 {
		w.t.Fatalf("it exited with %d", exit)
	}
	if w.get("lease/pandu-agent-eu-1", ".spec.holderIdentity") == holder {
		w.t.Error("it did not give the Lease up")
	}
	second.awaitMetric("leader", 1)
	w.checkHeals(second, "b")
}
