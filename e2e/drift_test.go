package e2e_test

import (
	"slices"
	"strings"
	"testing"
)

func TestKubeDrift(t *testing.T) {
	onOneCluster(t, map[string]func(*kubeWorld){
		"no false drift": defaultsAreNoDrift,
		"hand edits":     handEditsAreNamedAndHealed,
		"rules":          theRulesChooseForEachField,
		"autoscaler":     anAutoscalerIsNotFought,
		"dropped count":  droppingReplicasKeepsTheCount,
		"webhook":        aMutatingWebhookIsNotFought,
		"stateful":       aHealThatLosesStateWaits,
		"fight":          aFightBecomesAnIncident,
		"paused":         aPauseHoldsHealing,
	})
}

const healAll = "drift: [{action: heal}]\n"

const database = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, creationTimestamp: null}, spec: {serviceName: db, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {hostNetwork: false, volumes: [], tolerations: [{operator: Exists}],
    containers: [{name: db, image: "example.com/db:1", env: [{name: EMPTY, value: ""}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]}}`

var defaulted = []string{
	webDeployment, database, job("once", ""),
	"{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 53, name: a}, {port: 53, protocol: UDP, name: b}]}}",
	"{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {pods: 1000, requests.storage: 2048Gi}}}",
	"{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web}, spec: {podSelector: {}, egress: [], ingress: [{ports: [{port: 80}]}]}}",
	"{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: view}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: Group, name: staff}]}",
}

func defaultsAreNoDrift(w *kubeWorld) {
	w.manifests("all.yaml", defaulted...)
	w.adopt()
	w.ship(0)
	w.kubectl("rollout", "restart", "deployment/web")
	w.kubectl("annotate", "deployment/web", "note=mine")
	w.kubectl("patch", "deployment/web", "--field-manager", "injector", "--patch", `{"spec": {"template": {"spec": {"containers": [{"name": "proxy", "image": "example.com/proxy:1"}]}}}}`)
	w.kubectl("delete", "job/once")
	before := len(w.writes())
	w.json(0, "drift").unit(shop, "in-sync")
	if writes := w.writes(); len(writes) != before {
		w.t.Errorf("looking wrote: %v", writes[before:])
	}

	// The same holds where pandu has never seen the server's answer to a write.
	w.edit("pandu.yaml", "kind: kube,", "kind: kube, writer: flux,")
	w.ship(0)
	w.json(0, "drift").unit(shop, "in-sync")
}

func (r row) drifted() string {
	var fields []string
	for _, d := range r.Drift {
		fields = append(fields, strings.TrimSpace(d.Address[:strings.IndexAny(d.Address, "./")]+" "+d.Field+" "+d.Action))
	}
	return strings.Join(fields, ", ")
}

func handEditsAreNamedAndHealed(w *kubeWorld) {
	w.manifests("all.yaml", append(slices.Clone(defaulted), configMap("settings", "a"))...)
	w.adopt()
	w.ship(0)
	w.kubectl("set", "image", "deployment/web", "web=example.com/web:hotfix")
	w.kubectl("set", "env", "deployment/web", "DEBUG=1", "MODE-")
	w.kubectl("scale", "deployment/web", "--replicas", "5")
	w.kubectl("patch", "networkpolicy/web", "--type", "json", "--patch", `[{"op": "add", "path": "/spec/ingress/0/ports/0/endPort", "value": 9000}]`)
	w.kubectl("delete", "configmap/settings")

	found := w.json(2, "drift").unit(shop, "drifted")
	const container = "Deployment spec.template.spec.containers[0]."
	if got, want := found.drifted(), "ConfigMap  alert, Deployment spec.replicas alert, "+container+"env[0] alert, "+container+"env[1] alert, "+
		container+"image alert, NetworkPolicy spec.ingress[0].ports[0].endPort alert"; got != want {
		w.t.Fatalf("got  %s\nwant %s", got, want)
	}
	w.pandu(2, "drift").says(`image is "example.com/web:1.0" in Git, and now "example.com/web:hotfix" (changed by kubectl-set)`)
	if entries := w.entries("drift"); entries != 1 {
		w.t.Errorf("the same drift is in the evidence %d times", entries)
	}
	w.json(0, "drift", "--heal").unit(shop, "healed")
	w.json(0, "drift").unit(shop, "in-sync")
	w.has("deployment/web", ".spec.template.spec.containers[0].env[*].name", "MODE")
	w.has("configmap/settings", ".data.key", "a")

	w.edit(shop+"/all.yaml", "          env: [{name: MODE, value: fast}]\n", "")
	w.ship(0)
	w.has("deployment/web", ".spec.template.spec.containers[0].env", "")
}

func theRulesChooseForEachField(w *kubeWorld) {
	w.rules("prod", "", `drift:
  - {address: "Deployment/*", field: spec.replicas, action: ignore}
  - {field: "*.env", action: alert}
  - {class: iam, action: incident}
  - {unit: "clusters/**", action: heal}
`)
	w.manifests("all.yaml", defaulted...)
	w.adopt()
	w.ship(0)
	w.kubectl("scale", "deployment/web", "--replicas", "5")
	w.kubectl("set", "env", "deployment/web", "MODE=slow")
	w.kubectl("set", "image", "deployment/web", "web=example.com/web:hotfix")
	w.kubectl("set", "subject", "rolebinding/view", "--user", "dev2")
	w.kubectl("delete", "networkpolicy/web")
	w.json(2, "drift", "--no-heal")
	w.lacks("networkpolicy/web")
	w.json(2, "drift")
	if got := w.json(2, "drift").unit(shop, "incident").drifted(); got != "Deployment spec.template.spec.containers[0].env[0].value alert, RoleBinding subjects incident" {
		w.t.Fatalf("what is left: %s", got)
	}
	w.has("networkpolicy/web", ".metadata.name", "web") // The approval of the revision covers that.
	w.has("deployment/web", ".spec.template.spec.containers[0].image", "example.com/web:1.0")
	w.edit(shop+"/all.yaml", "web:1.0", "web:1.1")
	w.ship(0)
	w.has("deployment/web", ".spec.replicas", "5")
	if incidents := w.entries("incident"); incidents != 1 {
		w.t.Errorf("%d incidents", incidents)
	}
}

const autoscaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {minReplicas: 4, maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`

func anAutoscalerIsNotFought(w *kubeWorld) {
	w.rules("dev", "", healAll)
	w.manifests("web.yaml", webDeployment, autoscaler)
	w.adopt()
	w.ship(0)
	w.await("deployment/web", ".spec.replicas", "4")
	w.json(0, "drift").unit(shop, "in-sync")
	w.kubectl("scale", "deployment/web", "--replicas", "7") // The autoscaler, which has no metrics here, leaves that.
	w.edit(shop+"/web.yaml", "web:1.0", "web:1.1")
	w.ship(0)
	w.json(0, "drift").unit(shop, "in-sync")
	w.has("deployment/web", ".spec.replicas", "7")
}

func droppingReplicasKeepsTheCount(w *kubeWorld) {
	w.manifests("web.yaml", strings.Replace(webDeployment, "replicas: 2", "replicas: 6", 1))
	w.adopt()
	w.ship(0)
	w.manifests("web.yaml", strings.Replace(webDeployment, "  replicas: 2\n", "", 1), autoscaler)
	w.ship(0)
	w.has("deployment/web", ".spec.replicas", "6")
	w.has("deployment/web", ".metadata.generation", "1")
}

func aMutatingWebhookIsNotFought(w *kubeWorld) {
	w.rules("dev", "", healAll)
	w.webhook("deployments", func(admission) ruling {
		return ruling{patch: `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "example.com/mirror/web:1.0"},
			{"op": "add", "path": "/spec/template/spec/tolerations", "value": [{"operator": "Exists"}]}]`}
	})
	w.manifests("web.yaml", webDeployment)
	older := strings.Replace(webDeployment, "{name: web}", "{name: older}", 1)
	w.feed(older, "apply", "--filename", "-")
	w.write(till+"/older.yaml", older)
	w.adopt("--baseline")
	w.json(0, "drift").unit(shop, "healed")
	w.has("deployment/web", ".spec.template.spec.containers[0].image", "example.com/mirror/web:1.0")
	again := w.json(0, "drift")
	again.unit(shop, "in-sync")
	again.unit(till, "in-sync")
}

func aHealThatLosesStateWaits(w *kubeWorld) {
	w.rules("prod", "", healAll)
	w.manifests("db.yaml", database)
	w.adopt()
	w.ship(0)
	w.kubectl("delete", "statefulset/db")
	w.feed(strings.Replace(database, "serviceName: db", "serviceName: other", 1), "create", "--filename", "-")
	w.json(2, "drift").says("stateful-delete").unit(shop, "awaiting-approval")
	w.json(0, "status").unit(shop, "awaiting-approval")
	w.has("statefulset/db", ".spec.serviceName", "other")
	w.approve(0, "lead1", shop)
	w.approve(0, "sec1", shop)
	w.json(0, "drift").unit(shop, "healed")
	w.has("statefulset/db", ".spec.serviceName", "db")
}

func aFightBecomesAnIncident(w *kubeWorld) {
	w.rules("dev", "", healAll)
	w.manifests("settings.yaml", configMap("settings", "a"))
	w.adopt()
	w.ship(0)
	for _, state := range []string{"healed", "healed", "healed", "incident", "incident"} {
		w.kubectl("patch", "configmap/settings", "--field-manager", "rival", "--patch", `{"data": {"key": "mine"}}`)
		w.json(map[string]int{"incident": 2}[state], "drift").says("rival").unit(shop, state)
	}
	w.has("configmap/settings", ".data.key", "mine")
	if incidents := w.entries("incident"); incidents != 1 {
		w.t.Errorf("%d incidents", incidents)
	}
}

func aPauseHoldsHealing(w *kubeWorld) {
	w.rules("dev", "", healAll)
	w.manifests("settings.yaml", configMap("settings", "a"))
	w.adopt()
	w.ship(0)
	w.pandu(0, "pause", shop, "--reason", "debugging")
	w.kubectl("delete", "configmap/settings")
	w.json(2, "drift").says("debugging").unit(shop, "waiting")
	w.lacks("configmap/settings")
	w.pandu(0, "resume", shop)
	w.json(0, "drift").unit(shop, "healed")
}

func TestTofuDrift(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.change("pandu.yaml", "units:", "drift: [{field: input, action: heal}]\nunits:")
	w.applyRules()
	w.json(0, "drift").unit(web, "in-sync")
	w.byHand(tofu, webConfig, "-var", "replicas=9")
	w.change("vars/web.tfvars", "2", "3") // What is merged but not applied is no drift.
	w.pandu(2, "drift", "--no-heal").says(`input is 2 in Git, and now "9"`)
	w.json(0, "drift").unit(web, "healed")
	w.json(0, "drift").unit(web, "in-sync")
	w.json(0, "apply").unit(web, "applied")

	w.byHand(tofu, strings.Replace(webConfig, "image-1", "image-2", 1), "-var", "replicas=9")
	w.json(2, "drift").says("do not heal").unit(web, "drifted")
	w.json(2, "drift", "--heal").unit(web, "awaiting-approval")
	w.approve(0, "lead1", web)
	w.json(0, "drift", "--heal").unit(web, "healed")
	w.json(0, "status").unit(web, "applied")
	w.pandu(0, "audit", "verify")
}
