package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const reviewedDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: example.com/web:1
`

const reviewedSecrets = reviewedDeployment + `          env:
            - {name: DB_PASSWORD, value: CANARY-env}
            - {name: COPY, value: CANARY-secret}
---
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData:
  key: CANARY-secret
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  app.ini: |
    host = db
    db.password = CANARY-file
`

func reviewedTree(t *testing.T) string {
	t.Helper()
	const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c%d}\n---\n"
	var many strings.Builder
	for i := range 60 {
		fmt.Fprintf(&many, configMap, i)
	}
	files := map[string][]byte{}
	for name, text := range map[string]string{
		"repo/.git/HEAD":                   "",
		"repo/app/base/kustomization.yaml": "resources: [web.yaml]",
		"repo/app/base/web.yaml":           reviewedDeployment,
		"repo/app/dev/kustomization.yaml":  "resources: [../base]",
		"repo/app/prod/kustomization.yaml": "resources: [../base]\npatches: [{path: host.yaml}]",
		"repo/app/prod/host.yaml":          "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n      hostPID: true\n",
		"repo/app/part/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: missing.yaml}]",
		"repo/escape/kustomization.yaml":   "configMapGenerator: [{name: c, files: [../../outside.txt]}]",
		"outside.txt":                      "CANARY-outside",
		"repo/cycle/a/kustomization.yaml":  "resources: [../b]",
		"repo/cycle/b/kustomization.yaml":  "resources: [../a]",
		"repo/chart/Chart.yaml":            "apiVersion: v2\nname: web\nversion: 1.0.0",
		"repo/chart/values.yaml":           "tag: '1'",
		"repo/chart/templates/web.yaml":    strings.Replace(reviewedDeployment, "web:1", "web:{{ .Values.tag }}", 1),
		"repo/latest.yaml":                 "tag: latest",
		"pinned.yaml":                      "tag: '2'",
		"repo/secrets.yaml":                reviewedSecrets,
		"repo/sops.yaml":                   "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  key: ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]\nsops:\n  mac: ENC[AES256_GCM,data:YQ==,iv:YQ==,tag:YQ==,type:str]\n  version: 3.9.0\n",
		"repo/many.yaml":                   many.String(),
		"repo/twice.yaml":                  reviewedDeployment + "---\n" + reviewedDeployment,
		"repo/broken.yaml":                 "apiVersion: v1\nkind: Secret\nstringData: {a: CANARY-one, a: CANARY-two}\n",
		"repo/variants/dev.yaml":           reviewedDeployment,
		"repo/variants/prod.yaml":          reviewedDeployment,
		"repo/mixed/web.yaml":              reviewedDeployment,
		"repo/mixed/account.json":          `{"kind": "ServiceAccount", "apiVersion": "v1", "metadata": {"name": "web"}}`,
		"repo/mixed/skaffold.yaml":         "apiVersion: skaffold/v4beta1\nkind: Config",
		"repo/mixed/values.yaml":           "kind: DaemonSet",
		"repo/mixed/plan.json":             string(reviewCase(t, "new-alarm.json")),
	} {
		files[name] = []byte(text)
	}
	return filepath.Join(reviewDir(t, files), "repo")
}

func TestReviewOfManifests(t *testing.T) {
	dir := reviewedTree(t)
	for args, want := range map[string]reviewResult{
		"app/base/web.yaml":                  {"Deployment.apps/default/web", "", 0},
		"--namespace shop app/base/web.yaml": {"Deployment.apps/shop/web", "", 0},
		"app/dev/kustomization.yaml":         {"example.com/web:1", "", 0},
		"app/prod":                           {filepath.FromSlash("app/prod/host.yaml:7"), "", 2},
		"app":                                {"2 plans: 0 blocked, 1 to approve, 1 auto.", "", 2},
		"variants":                           {"2 plans: 0 blocked, 0 to approve, 2 auto.", "", 0},
		"mixed":                              {"mixed  2 to create.", "", 0},
		"sops.yaml":                          {"Secret/default/db", "", 0},
		"secrets.yaml":                       {"secrets.yaml:20", "", 3},
		"many.yaml":                          {"60 to create", "", 0},
		"--namespace shop chart":             {"Deployment.apps/shop/web", "", 0},
		"--values latest.yaml chart":         {filepath.FromSlash("chart/templates/web.yaml:11"), "", 2},
		"--values latest.yaml --values ../pinned.yaml chart": {"web:2", "", 0},
		"--values missing.yaml chart":                        {"", "missing.yaml: not-found", 1},
		"--values latest.yaml app/dev":                       {"", "no chart", 1},
		"latest.yaml":                                        {"", "no-objects", 1},
		"twice.yaml":                                         {"", "twice.yaml:13: duplicate-object", 1},
		"broken.yaml":                                        {"", "broken.yaml:3", 1},
		"escape":                                             {"", "outside-tree", 1},
		"cycle":                                              {"", "cycle", 1},
	} {
		got := runReview(t, nil, append([]string{"-C", dir}, strings.Fields(args)...)...)
		if got.exit != want.exit || !strings.Contains(got.stdout, want.stdout) || !strings.Contains(got.stderr, want.stderr) {
			t.Errorf("review %s: got %+v, want %+v", args, got, want)
		}
	}
}

func TestReviewNamesFilesFromTheWorkingDirectory(t *testing.T) {
	dir := filepath.Join(reviewedTree(t), "app", "dev")
	got := runReview(t, nil, "-C", dir, "--format", "json", "../prod").document(t)
	if len(got.Findings) != 1 || got.Findings[0].File != filepath.FromSlash("../prod/host.yaml") {
		t.Errorf("got %+v", got.Findings)
	}
}

func TestReviewBlocksSecretsInManifestsWithoutShowingThem(t *testing.T) {
	for _, format := range reportFormats {
		if got := runReview(t, strings.NewReader(reviewedSecrets), "--format", format, "-"); got.exit != 3 {
			t.Errorf("%s: got %+v", format, got)
		}
	}
	var places []string
	for _, f := range runReview(t, strings.NewReader(reviewedSecrets), "--format", "json", "-").document(t).Findings {
		places = append(places, fmt.Sprintf("%s %s:%d", f.Class, f.File, f.Line))
	}
	if want := []string{"plaintext-secret stdin:26", "plaintext-secret stdin:13", "plaintext-secret stdin:20"}; !slices.Equal(places, want) {
		t.Errorf("got %q, want %q", places, want)
	}
}
