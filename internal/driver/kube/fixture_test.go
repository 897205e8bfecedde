package kube

import (
	"flag"
	"testing"

	"github.com/pandu-ops/pandu/internal/manifest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still choose another.
	m.Run()
}

// parse reads one object from the inside of a YAML flow map.
func parse(t *testing.T, members string) manifest.Object {
	t.Helper()
	objects, err := manifest.Parse("app/object.yaml", []byte("---\n{"+members+"}\n"))
	if err != nil || len(objects) != 1 {
		t.Fatalf("%s: got %d objects, %v", members, len(objects), err)
	}
	return objects[0]
}

// named starts an object of a kind, for parse.
func named(apiVersion, kind string) string {
	return "apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: web, namespace: shop}, "
}
