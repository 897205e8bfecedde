package kube

import (
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/manifest"
	"github.com/pandu-ops/pandu/internal/plan"
)

func TestBoundaries(t *testing.T) {
	const namespaces, prefix = "outside-namespaces", "outside-secret-prefix"
	external := named("external-secrets.io/v1", "ExternalSecret")
	key := func(name string) string { return external + "spec: {data: [{remoteRef: {key: " + name + "}}]}" }
	for object, want := range map[string]string{
		"apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop-eu}":         "",
		"apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shopping}":        namespaces,
		"apiVersion: v1, kind: Namespace, metadata: {name: shop}":                          "",
		"apiVersion: v1, kind: Namespace, metadata: {name: kube-system}":                   namespaces,
		"apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}": namespaces,
		"apiVersion: example.com/v1, kind: Cache, metadata: {name: a}":                     "",
		"apiVersion: example.com/v1, kind: ClusterCache, metadata: {name: a}":              namespaces,

		key("team-a/db"):           "",
		key("team-admin/db"):       prefix,
		key("team-a/../team-b/db"): prefix,

		external + "spec: {dataFrom: [{extract: {key: team-b/db}}]}":                                            prefix,
		external + "spec: {dataFrom: [{find: {name: {regexp: db}}}]}":                                           prefix,
		named("external-secrets.io/v1", "PushSecret") + "spec: {data: [{match: {remoteRef: {remoteKey: db}}}]}": prefix,
	} {
		var got []string
		for _, concern := range boundaryConcerns([]manifest.Object{parse(t, object)}, config.Kube{Namespace: "shop", Namespaces: []string{"shop", "shop-*"}, SecretPrefix: "team-a"}) {
			if got = append(got, concern.Rule); concern.Class != plan.ClassOwnership || concern.File == "" || concern.Line == 0 {
				t.Errorf("%s: got %+v, want the class ownership and a place", object, concern)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", object, got, want)
		}
	}
}
