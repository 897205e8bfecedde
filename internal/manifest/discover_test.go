package manifest

import (
	"os"
	"strings"
	"testing"
)

func TestDiscover(t *testing.T) {
	got, err := Discover(os.DirFS(fixture(t, "discover").write(t)))
	must(t, err)
	api := func(cluster string, values ...string) Found {
		helm := Chart{Release: "api-" + cluster, Values: values, Set: map[string]string{"image.tag": "v2"}}
		return Found{Source: Source{"charts/api", "api", helm}, Name: "api-" + cluster, Writer: "argocd", Cluster: cluster}
	}
	same(t, []Found{
		{Source: Source{Dir: "addons/dns", Namespace: "dns"}, Writer: "argocd", Ignore: []Ignored{{"Deployment.apps/*/web", "spec.replicas"}, {"Service/*", "spec.ports[*].nodePort"}}},
		{Source: Source{Dir: "argocd", Helm: Chart{
			Chart: "queue", Repo: "oci://registry.example.com/charts", Version: "1.2.3", Release: "queue",
			Values: []string{"../values/queue.yaml"}, Set: map[string]string{"auth.enabled": "true"},
		}}, Writer: "argocd"},
		api("north", "north.yaml"),
		api("south"),
		{Source: Source{Dir: "clusters/acme/north/prod"}, Cluster: "north"},
		{Source: Source{Dir: "clusters/acme/north/test"}, Cluster: "north"},
		{Source: Source{Dir: "infra", Namespace: "infra"}, Writer: "flux", Cluster: "edge"},
		{Source: Source{Dir: "web/dev"}},
		{Source: Source{Dir: "web/prod"}, Writer: "flux", Cluster: "edge", ServiceAccount: "deployer", DependsOn: []string{"infra"}},
	}, got.Found)

	want := [][2]string{
		{"broken/a.yaml:", "not valid YAML"}, {"argocd/apps.yaml:15:", "south.yaml"}, {"argocd/apps.yaml:7:", "clusters generator"},
		{"argocd/apps.yaml:32:", "jq"}, {"argocd/apps.yaml:40:", "copied to pandu.yaml"}, {"argocd/apps.yaml:45:", "tag"}, {"clusters/edge/sync.yaml:4:", "infra/a.yaml"},
		{"clusters/edge/sync.yaml:14:", "postBuild"}, {"clusters/edge/sync.yaml:13:", "gone"},
	}
	if len(got.Notes) != len(want) {
		t.Fatalf("got notes:\n%s", strings.Join(got.Notes, "\n"))
	}
	for i, note := range got.Notes {
		if !strings.HasPrefix(note, want[i][0]) || !strings.Contains(note, want[i][1]) {
			t.Errorf("got %q, want %q", note, want[i])
		}
	}
}

func TestDiscoverKeepsUnitsApart(t *testing.T) {
	got, err := Discover(os.DirFS(files{
		"k8s/a.yaml": configMap("a"), "k8s/more/b.yaml": configMap("b"),
		"mixed/a.yaml": configMap("a"), "mixed/dev/kustomization.yaml": "resources: []",
	}.write(t)))
	must(t, err)
	same(t, []Found{{Source: Source{Dir: "k8s"}}, {Source: Source{Dir: "mixed/dev"}}}, got.Found)
	if len(got.Notes) != 1 || !strings.HasPrefix(got.Notes[0], "mixed/a.yaml:1: ") {
		t.Errorf("got notes %q", got.Notes)
	}
}
