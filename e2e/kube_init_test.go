package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

const mixedRepository = `
-- apps/web/base/kustomization.yaml --
resources: [web.yaml]
-- apps/web/base/web.yaml --
` + webDeployment + `
-- apps/web/dev/kustomization.yaml --
{namespace: web-dev, resources: [../base]}
-- charts/api/Chart.yaml --
{apiVersion: v2, name: api, version: 1.0.0}
-- charts/api/prod.yaml --
name: from-values
-- charts/api/templates/settings.yaml --
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Values.name }}
-- argo/apps.yaml --
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: api-prod, namespace: argocd}
spec:
  source: {repoURL: "https://git.example.com/ops.git", path: charts/api, helm: {valueFiles: [prod.yaml]}}
  destination: {name: eu-1, namespace: api}
  ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: teams, namespace: argocd}
spec:
  generators:
    - git: {repoURL: "https://git.example.com/ops.git", directories: [{path: "teams/*"}]}
    - clusters: {}
  template:
    metadata: {name: "{{path.basename}}"}
    spec:
      source: {repoURL: "https://git.example.com/ops.git", path: "{{path}}"}
      destination: {name: eu-1, namespace: "{{path.basename}}"}
-- flux/tenant.yaml --
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: tenant, namespace: flux-system}
spec:
  path: ./tenant
  prune: true
  targetNamespace: tenant
  postBuild: {substitute: {region: eu}}
  sourceRef: {kind: GitRepository, name: flux-system}
-- infra/net/main.tf --
resource "terraform_data" "net" {}
`

func TestInitTakesInAMixedRepository(t *testing.T) {
	w := newWorld(t)
	for _, file := range txtar.Parse([]byte(mixedRepository)).Files {
		w.write(file.Name, string(file.Data))
	}
	for _, dir := range []string{"teams/red", "teams/blue", "tenant"} {
		w.write(dir+"/settings.yaml", configMap("settings", dir))
	}
	w.commit("Start")
	w.pandu(0, "init", "--key", w.path("dev1.pub")).says("argo/apps.yaml:15", "clusters generator", "flux/tenant.yaml:8", "postBuild")
	if rules := w.exec("cat", "pandu.yaml"); !strings.Contains(rules, `{unit: charts/api, address: "Deployment.apps/*", field: spec.replicas, action: ignore}`) {
		t.Errorf("ignoreDifferences was not carried over:\n%s", rules)
	}
	w.commit("Add the rules")
	w.pandu(0, "adopt")

	// There is no kubeconfig here: neither a plan nor a shadowed unit needs one.
	planned := w.json(0, "plan", "apps/**", "charts/**", "teams/**", "tenant")
	for unit, address := range map[string]string{
		"apps/web/dev": "Deployment.apps/web-dev/web",
		"charts/api":   "ConfigMap/api/api-prod-from-values",
		"teams/blue":   "ConfigMap/blue/settings",
		"teams/red":    "ConfigMap/red/settings",
		"tenant":       "ConfigMap/tenant/settings",
	} {
		if changes := planned.unit(unit, "ready").Changes; len(changes) != 1 || changes[0].Address != address {
			t.Errorf("%s plans %v, want %s", unit, changes, address)
		}
	}
	w.pandu(0, "apply", "charts/api", "teams/red").says("argocd writes this unit")
	w.pandu(0, "apply", "tenant").says("flux writes this unit")

	units := w.json(0, "units").rows()
	has := func(name string) bool { return slices.ContainsFunc(units, func(r row) bool { return r.Unit == name }) }
	if !has("infra/net") || has("apps/web/base") {
		t.Errorf("want the root module and not the base among %+v", units)
	}
}
