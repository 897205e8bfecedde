package manifest

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

func shopSource() Source {
	return Source{Dir: "envs/prod", Namespace: "shop", Helm: Chart{
		Chart: "../../charts/shop", Release: "main", Values: []string{"../common.yaml", "values.yaml"},
		Set: map[string]string{"pages.size": "9", "extra.hosts": "{a,b}"}, KubeVersion: "1.33.1", APIVersions: []string{"example.com/v2"},
	}}
}

func TestHelmMatchesTheProgram(t *testing.T) {
	tree := fixture(t, "helm")
	root := tree.write(t)
	tool(t, root, "helm", "package", "charts/helpers", "--destination", "charts/shop/charts")
	tool(t, root, "helm", "package", "charts/shop")
	want := tool(t, root, "helm", "template", "main", "charts/shop", "--include-crds", "--namespace", "shop", "-f", "envs/common.yaml", "-f", "envs/prod/values.yaml",
		"--set", "pages.size=9", "--set", "extra.hosts={a,b}", "--kube-version", "1.33.1", "--api-versions", "example.com/v2")
	src := shopSource()
	sameAsOutput(t, want, "shop", tree.render(t, src).Objects)

	src.Helm.Chart = "../../shop-1.2.0.tgz"
	packaged, err := Render(t.Context(), src, Options{Root: root})
	must(t, err)
	sameAsOutput(t, want, "shop", packaged.Objects)
}

func TestHelmOrigins(t *testing.T) {
	objects := fixture(t, "helm").render(t, shopSource()).Objects
	for _, tc := range []struct{ address, field, want string }{
		{"Deployment", "", "charts/shop/templates/web.yaml:2"},
		{"Deployment", "spec.template.spec.containers[0].image", "charts/shop/templates/web.yaml:12"},
		{"Widget", "spec.extra.kept", "charts/shop/templates/web.yaml:21"},
		{"ConfigMap/shop/main-pages", "data.size", "charts/shop/charts/cache/templates/cache.yaml:6"},
		{"CustomResourceDefinition", "", "charts/shop/crds/widget.yaml:1"},
	} {
		same(t, tc.want, located(find(t, objects, tc.address), tc.field))
	}
}

func TestHelmReportsWhatItCannotKnow(t *testing.T) {
	got := files{
		"Chart.yaml":         "{apiVersion: v2, name: app, version: 1.0.0}",
		"templates/_old.tpl": "{{ define \"old\" }}\n{{ (lookup \"v1\" \"Secret\" \"a\" \"b\").data }}{{ end }}",
		"templates/a.yaml": configMap("{{ .Release.Name }}") + `data:
  old: {{ include "old" . | trim | quote }}
  never: "lookup {{ if false }}{{ lookup "v1" "Pod" "" "" }}{{ end }}"
  year: {{ now | date "2006" | quote }}
  a.key: {{ randAlphaNum 20 | quote }}
  keys: {{ keys (dict "a" 1 "b" 2 "c" 3 "d" 4 "e" 5) | join "," }}
`}.render(t, Source{Dir: "."})
	same(t, []string{"ConfigMap/default/app"}, addresses(got.Objects))
	same(t, []Place{{"templates/_old.tpl", 2}}, got.Lookups)
	same(t, []string{"data.year", `data["a.key"]`}, got.Objects[0].Varies)
}

// packaged returns a directory with two versions of a chart, which repeats a key as published ones do.
func packaged(t *testing.T) string {
	root := files{"db/Chart.yaml": "{apiVersion: v2, name: db, version: 0.0.0}", "db/templates/a.yaml": configMap("first") + "  name: db-{{ .Chart.Version }}"}.write(t)
	for _, version := range []string{"1.0.0", "1.1.0"} {
		tool(t, root, "helm", "package", "db", "--version", version)
	}
	return root
}

func behindLogin(t *testing.T, next http.Handler) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "CANARY-1" {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

func archiveDigest(t *testing.T, dir string) string {
	data, err := os.ReadFile(filepath.Join(dir, "db-1.1.0.tgz"))
	must(t, err)
	return digestOf(data)
}

func TestRepositoryChart(t *testing.T) {
	dir := packaged(t)
	tool(t, dir, "helm", "repo", "index", ".")
	server := behindLogin(t, http.FileServerFS(os.DirFS(dir)))
	parent := "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:\n- {name: db, version: 1.x, repository: '" + server.URL + "'}"
	opts := Options{CacheDir: t.TempDir(), Root: files{
		"app/Chart.yaml": parent, "app/Chart.lock": "dependencies: [{name: db, version: 1.0.0}]",
		"stale/Chart.yaml": parent, "stale/Chart.lock": "dependencies: [{name: db, version: 0.9.0}]",
	}.write(t), Env: map[string]string{
		"HELM_CONFIG_HOME": files{"repositories.yaml": "repositories: [{name: a, url: '" + server.URL + "', username: dev1, password: CANARY-1}]"}.write(t),
	}}
	src := Source{Dir: ".", Helm: Chart{Repo: server.URL, Chart: "db", Version: "^1"}}
	got, err := Render(t.Context(), src, opts)
	must(t, err)
	same(t, []string{"ConfigMap/default/db-1.1.0"}, addresses(got.Objects))
	same(t, map[string]string{server.URL + "/db ^1": "1.1.0 " + archiveDigest(t, dir)}, got.Versions)

	got, err = Render(t.Context(), Source{Dir: "app"}, opts)
	must(t, err)
	same(t, []string{"ConfigMap/default/db-1.0.0"}, addresses(got.Objects))
	_, err = Render(t.Context(), Source{Dir: "stale"}, opts)
	refused(t, err, "chart-dependency stale/Chart.yaml:5", "Chart.lock")

	must(t, os.WriteFile(filepath.Join(dir, "db-1.1.0.tgz"), []byte("changed"), 0o644))
	_, err = Render(t.Context(), src, opts)
	must(t, err)
	must(t, os.RemoveAll(opts.CacheDir))
	_, err = Render(t.Context(), src, opts)
	refused(t, err, "chart-fetch .", "digest")

	src.Helm.Repo = strings.Replace(server.URL, "://", "://dev1:CANARY-2@", 1)
	_, err = Render(t.Context(), src, opts)
	refused(t, err, "chart-fetch .", "401")
}

func TestOCIChart(t *testing.T) {
	dir := packaged(t)
	host := behindLogin(t, registry.New(registry.Logger(log.New(io.Discard, "", 0)))).Listener.Addr().String()
	config := files{"config.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("dev1:CANARY-1")))}.write(t)
	for _, archive := range []string{"db-1.0.0.tgz", "db-1.1.0.tgz"} {
		tool(t, dir, "helm", "push", "--plain-http", "--registry-config", filepath.Join(config, "config.json"), archive, "oci://"+host+"/charts")
	}
	opts := Options{Root: t.TempDir(), Env: map[string]string{"HELM_CONFIG_HOME": t.TempDir(), "DOCKER_CONFIG": config}}
	address := "oci://" + host + "/charts/db"
	got, err := Render(t.Context(), Source{Dir: ".", Helm: Chart{Chart: address}}, opts)
	must(t, err)
	same(t, map[string]string{address: "1.1.0 " + archiveDigest(t, dir)}, got.Versions)

	src := Source{Dir: ".", Helm: Chart{Repo: "oci://" + host + "/charts", Chart: "db", Version: "1.0.0"}}
	got, err = Render(t.Context(), src, opts)
	must(t, err)
	same(t, []string{"ConfigMap/default/db-1.0.0"}, addresses(got.Objects))

	opts.Env["DOCKER_CONFIG"] = t.TempDir()
	_, err = Render(t.Context(), src, opts)
	refused(t, err, "chart-fetch .", "credential")
}
