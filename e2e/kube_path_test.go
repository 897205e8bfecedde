package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func TestKubeUnitsTakeThePath(t *testing.T) {
	onOneCluster(t, map[string]func(*kubeWorld){
		"planned without a cluster": plannedWithoutACluster,
		"shared base":               aSharedBaseAffectsEveryOverlay,
		"dry run":                   aRejectionChangesNothing,
		"stages":                    namespacesAndDefinitionsComeFirst,
		"pruning":                   onlyTheInventoryIsPruned,
		"empty render":              anEmptyRenderPrunesNothing,
		"immutable":                 anImmutableFieldHasAWayOut,
		"six of nine":               sixOfNineAreRetriedUnderOneApproval,
		"revert":                    aRevertUndoesAPartialSync,
		"hooks":                     hooksGateTheSync,
		"waves":                     aWaveWaitsForHealth,
		"unstable chart":            anUnstableChartIsNamed,
		"kept within":               whatIsKeptIsNotLostWithItsNamespace,
		"stray":                     anImmutableStrayCanBeReplaced,
		"made a hook":               anObjectThatBecomesAHookIsJudgedAsDeleted,
		"deleted unit":              aDeletedUnitIsDestroyed,
	})
}

func plannedWithoutACluster(w *kubeWorld) {
	w.rules("prod", "", "")
	w.manifests("web.yaml", webDeployment, configMap("settings", "a"))
	w.adopt()
	if applied := w.json(0, "apply").unit(shop, "applied"); applied.Health != "progressing" {
		w.t.Errorf("a Deployment with no running Pod is %q", applied.Health)
	}
	w.change(shop+"/web.yaml", "web:1.0", "web:1.1")
	w.json(0, "apply").unit(shop, "applied")
	w.has("deployment/web", ".spec.template.spec.containers[0].image", "example.com/web:1.1")

	withCluster := w.env
	w.env = append(slices.Clone(w.env), "KUBECONFIG="+w.path("none"))
	w.git("checkout", "-q", "-b", "topic")
	w.manifests("role.yaml", "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}, rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]}")
	w.commit("Add a role")
	if planned := w.json(2, "plan").unit(shop, "awaiting-approval"); len(planned.Changes) != 1 || !planned.finds("iam") {
		w.t.Fatalf("planned %+v", planned)
	}
	w.approve(0, "lead1", shop)
	w.approve(0, "sec1", shop)
	w.git("checkout", "-q", "main")
	w.git("merge", "-q", "--squash", "topic")
	w.commit("Add a role, squashed")
	w.json(1, "apply").says("no-kubeconfig")
	w.env = withCluster
	w.json(0, "apply").unit(shop, "applied")
	w.has("role/reader", ".rules[0].verbs[0]", "get")
	w.json(0, "apply").lists()
	w.pandu(0, "audit", "verify")
}

func aSharedBaseAffectsEveryOverlay(w *kubeWorld) {
	w.write("base/kustomization.yaml", "resources: [settings.yaml]\n")
	w.write("base/settings.yaml", configMap("settings", "a"))
	for _, overlay := range []string{"a", "b"} {
		w.write("clusters/main/eu-1/"+overlay+"/kustomization.yaml", "resources: [../../../../base]\nnamePrefix: "+overlay+"-\n")
	}
	w.manifests("own.yaml", configMap("own", "a"))
	w.adopt()
	w.pandu(0, "apply")
	w.change("base/settings.yaml", `"a"`, `"b"`)
	w.json(0, "apply").lists("clusters/main/eu-1/a", "clusters/main/eu-1/b")
	w.has("configmap/b-settings", ".data.key", "b")
}

func aRejectionChangesNothing(w *kubeWorld) {
	w.manifests("settings.yaml", configMap("settings", "a"))
	w.adopt()
	w.pandu(0, "apply")
	w.manifests("settings.yaml", configMap("settings", "b"))
	w.manifests("new.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-new}}",
		"{apiVersion: v1, kind: Service, metadata: {name: web, namespace: $NS-new}, spec: {ports: [{port: 80}], typo: true}}")
	w.ship(1).says("nothing was changed", "new.yaml:3", "typo").unit(shop, "failed")
	w.has("configmap/settings", ".data.key", "a")
	w.lacks("namespace/$NS-new")
}

const widgetDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com},
  spec: {group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, subresources: {status: {}},
    schema: {openAPIV3Schema: {type: object, properties: {
      spec: {type: object, properties: {size: {type: integer, maximum: 9}}}, status: {type: object, properties: {phase: {type: string}}}}}}}]}}`

func namespacesAndDefinitionsComeFirst(w *kubeWorld) {
	w.rules("dev", "health: [{kind: Widget, field: status.phase, healthy: [Running], degraded: [Broken]}]", "")
	w.manifests("all.yaml", "{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: one}, spec: {size: 1}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: inner, namespace: $NS-new}}", "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-new}}", widgetDefinition)
	w.adopt()
	if applied := w.ship(0).unit(shop, "applied"); len(applied.objectsThat("applied")) != 4 || applied.Health != "progressing" {
		w.t.Fatalf("applied %+v", applied)
	}
	for phase, health := range map[string]string{"Running": "healthy", "Broken": "degraded"} {
		w.kubectl("patch", "widgets.$NS.example.com/one", "--subresource", "status", "--type", "merge", "--patch", `{"status": {"phase": "`+phase+`"}}`)
		if status := w.json(0, "status").unit(shop, "applied"); status.Health != health || status.Sync != "in-sync" {
			w.t.Errorf("in phase %s it is %s and %s", phase, status.Health, status.Sync)
		}
	}
	w.edit(shop+"/all.yaml", "{size: {type", "{colour: {type: string}, size: {type")
	w.edit(shop+"/all.yaml", "{size: 1}", "{size: 1, colour: red}")
	w.ship(0)
	w.has("widgets.$NS.example.com/one", ".spec.colour", "red")
}

func onlyTheInventoryIsPruned(w *kubeWorld) {
	w.manifests("stays.yaml", configMap("stays", "a"))
	w.manifests("goes.yaml", configMap("goes", "a"), annotated(configMap("kept", "a"), "argocd.argoproj.io/sync-options: Prune=false"))
	w.adopt()
	w.pandu(0, "apply")
	w.feed(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: copy, labels: %s, annotations: %s}}",
		w.get("configmap/goes", ".metadata.labels"), w.get("configmap/goes", ".metadata.annotations")), "create", "--filename", "-")
	w.remove(shop + "/goes.yaml")
	w.ship(0)
	w.lacks("configmap/goes")
	w.has("configmap/kept", ".data.key", "a")
	w.has("configmap/copy", ".metadata.name", "copy")
}

func anEmptyRenderPrunesNothing(w *kubeWorld) {
	w.manifests("settings.yaml", configMap("settings", "a"))
	w.adopt()
	w.pandu(0, "apply")
	w.manifests("settings.yaml", "# Nothing is left.")
	w.ship(3).says("empty-render", "kube.allowEmpty")
	w.has("configmap/settings", ".data.key", "a")
	w.rules("dev", "allowEmpty: true", "")
	w.ship(0)
	w.lacks("configmap/settings")
}

func anImmutableFieldHasAWayOut(w *kubeWorld) {
	w.manifests("web.yaml", webDeployment)
	w.adopt()
	w.pandu(0, "apply")
	first := w.uid("deployment/web")
	w.edit(shop+"/web.yaml", "matchLabels: {app: web}", "matchLabels: {app: web, tier: front}")
	w.ship(3).says("immutable-field", "spec.selector", "pandu.dev/replace")
	w.edit(shop+"/web.yaml", "{name: web}", `{name: web, annotations: {pandu.dev/replace: "true"}}`)
	if applied := w.ship(0).unit(shop, "applied"); applied.Changes[0].Action != "replace" || w.uid("deployment/web") == first {
		w.t.Fatalf("it was not replaced: %+v", applied)
	}
	second := w.uid("deployment/web")
	w.edit(shop+"/web.yaml", "web:1.0", "web:1.1")
	w.ship(0)
	w.has("deployment/web", ".metadata.uid", second)
}

// nineOfWhichThreeFail adds nine objects. Until it is mended, the server refuses the last
// three with that code, and says nothing of it in a dry run.
func (w *kubeWorld) nineOfWhichThreeFail(code int) (mend func()) {
	var mended atomic.Bool
	w.webhook("configmaps", func(a admission) ruling {
		if !a.DryRun && !mended.Load() && slices.Contains([]string{"part-7", "part-8", "part-9"}, a.Name) {
			return ruling{code: code, message: "there is no room"}
		}
		return ruling{}
	})
	var parts []string
	for i := range 9 {
		parts = append(parts, configMap(fmt.Sprintf("part-%d", i+1), "new"))
	}
	w.manifests("parts.yaml", parts...)
	return func() { mended.Store(true) }
}

func sixOfNineAreRetriedUnderOneApproval(w *kubeWorld) {
	w.edit("pandu.yaml", "kind: kube,", "kind: kube, critical: true,")
	mend := w.nineOfWhichThreeFail(http.StatusForbidden)
	w.adopt()
	w.ship(1).says("6 of 9 objects applied")
	status := w.json(0, "status").unit(shop, "failed")
	if len(status.objectsThat("applied")) != 6 || len(status.objectsThat("failed")) != 3 || !status.Incident {
		w.t.Fatalf("status: %+v", status)
	}
	w.pandu(0, "status").says("part-1", "part-9", "there is no room")
	w.json(1, "apply").unit(shop, "failed")
	withCluster := w.env
	w.env = append(slices.Clone(w.env), "KUBECONFIG="+w.path("none"))
	w.json(1, "apply")
	if applied := w.json(0, "status").unit(shop, "failed").objectsThat("applied"); len(applied) != 6 {
		w.t.Errorf("after a try that reached nothing, these are applied: %v", applied)
	}
	w.env = withCluster
	mend()
	w.json(0, "apply").unit(shop, "applied")
	if approvals, incidents := w.entries("approval"), w.entries("incident"); approvals != 1 || incidents != 1 {
		w.t.Errorf("%d approvals and %d incidents", approvals, incidents)
	}
}

func aRevertUndoesAPartialSync(w *kubeWorld) {
	w.rules("prod", "", "")
	w.manifests("parts.yaml", configMap("part-1", "old"), configMap("doomed", "old"))
	w.adopt()
	w.pandu(0, "apply")
	mend := w.nineOfWhichThreeFail(http.StatusForbidden)
	w.ship(1)
	w.has("configmap/part-1", ".data.key", "new")
	w.has("configmap/doomed", ".data.key", "old")

	w.git("revert", "--no-edit", "HEAD")
	w.json(0, "apply").unit(shop, "applied")
	if left := strings.Fields(w.kubectl("get", "configmaps", "--selector", "pandu.dev/managed", "--output", "name")); len(left) != 2 {
		w.t.Errorf("the cluster holds %v", left)
	}
	w.has("configmap/part-1", ".data.key", "old")
	w.json(0, "drift").unit(shop, "in-sync")

	mend()
	w.git("revert", "--no-edit", "HEAD")
	w.json(2, "apply").unit(shop, "awaiting-approval") // The revert ended what the approval covered.
}

func hooksGateTheSync(w *kubeWorld) {
	w.manifests("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	w.manifests("values.yaml", "greeting: hello")
	w.manifests("templates/all.yaml", configMap("settings", "{{ .Values.greeting }}"),
		job("prepare", "helm.sh/hook: 'pre-install,pre-upgrade'"), job("never", "helm.sh/hook: test"),
		job("announce", "argocd.argoproj.io/hook: PostSync, argocd.argoproj.io/hook-delete-policy: HookSucceeded"))
	w.adopt()

	_, wait := w.start("apply", "--format", "json")
	w.endPods("prepare", "Failed")
	wait().says("the pre-sync hook failed").unit(shop, "failed")
	w.lacks("configmap/settings", "job/announce")

	_, wait = w.start("apply", "--format", "json")
	w.endPods("prepare", "Succeeded")
	w.endPods("announce", "Failed")
	wait().says("the post-sync hook failed").unit(shop, "failed")
	prepared := w.uid("job/prepare")

	_, wait = w.start("apply", "--format", "json")
	w.endPods("announce", "Succeeded")
	wait().unit(shop, "applied")
	w.has("job/prepare", ".metadata.uid", prepared)
	w.has("configmap/settings", ".data.key", "hello")
	w.lacks("job/announce", "job/never")
}

func aWaveWaitsForHealth(w *kubeWorld) {
	w.manifests("all.yaml", annotated(configMap("late", "a"), `argocd.argoproj.io/sync-wave: "1"`), job("early", `argocd.argoproj.io/sync-wave: "-1"`))
	w.adopt()
	_, wait := w.start("apply", "--format", "json")
	w.await("job/early", ".status.active", "1")
	w.lacks("configmap/late")
	w.endPods("early", "Succeeded")
	if applied := wait().unit(shop, "applied"); applied.Health != "healthy" {
		w.t.Errorf("it is %s", applied.Health)
	}
	w.has("configmap/late", ".data.key", "a")
}

func anUnstableChartIsNamed(w *kubeWorld) {
	w.manifests("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")
	w.manifests("templates/all.yaml", configMap("random", "{{ randAlphaNum 20 }}"), configMap("looked-up", "{{ len (lookup `v1` `Secret` `` ``) }}"))
	w.adopt()
	if planned := w.json(2, "plan").unit(shop, "awaiting-approval"); !planned.finds("chart-lookup") || !planned.finds("chart-not-deterministic") {
		w.t.Fatalf("findings: %v", planned.Findings)
	}
	w.approve(0, "lead1", shop)
	w.json(0, "apply").unit(shop, "applied")
	w.json(0, "drift").unit(shop, "in-sync")
}

func aDeletedUnitIsDestroyed(w *kubeWorld) {
	w.manifests("settings.yaml", configMap("settings", "a"))
	w.adopt()
	w.pandu(0, "apply")
	first := w.uid("configmap/settings")
	w.git("mv", shop, shop+"-renamed")
	if moved := w.ship(0).unit(shop+"-renamed", "unchanged"); moved.MovedFrom != shop {
		w.t.Fatalf("moved: %+v", moved)
	}
	w.json(0, "drift").unit(shop+"-renamed", "in-sync")
	w.has("configmap/settings", ".metadata.uid", first)
	w.remove("clusters")
	w.commit("Delete the unit")
	w.json(2, "apply").says("unit-deleted")
	w.ship(0)
	w.lacks("configmap/settings")
}

func whatIsKeptIsNotLostWithItsNamespace(w *kubeWorld) {
	w.manifests("own.yaml", configMap("own", "a"))
	w.manifests("inner.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-new}}",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, namespace: $NS-new, annotations: {pandu.dev/prune: "false"}}}`)
	w.adopt()
	w.ship(0)
	w.remove(shop + "/inner.yaml")
	w.ship(3).says("deletes-dependents")
}

func anImmutableStrayCanBeReplaced(w *kubeWorld) {
	mend := w.nineOfWhichThreeFail(http.StatusForbidden)
	w.manifests("web.yaml", webDeployment)
	w.adopt()
	w.ship(1)
	w.edit(shop+"/web.yaml", "matchLabels: {app: web}", "matchLabels: {app: web, tier: front}")
	w.ship(3).says("immutable-field")
	w.edit(shop+"/web.yaml", "{name: web}", `{name: web, annotations: {pandu.dev/replace: "true"}}`)
	w.ship(1)
	mend()
	w.json(0, "apply")
	w.has("deployment/web", ".spec.selector.matchLabels.tier", "front")
}

func anObjectThatBecomesAHookIsJudgedAsDeleted(w *kubeWorld) {
	w.rules("prod", "", "")
	w.manifests("all.yaml", configMap("own", "a"), configMap("settings", "a"))
	w.adopt()
	w.ship(0)
	w.manifests("all.yaml", configMap("own", "a"), annotated(configMap("settings", "a"), "helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded"))
	w.commit("Make it a hook")
	w.json(2, "apply").says("destroy")
	w.ship(0)
	w.lacks("configmap/settings")
}
