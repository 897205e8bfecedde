package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/pandu-ops/pandu/internal/diag"
)

func aliasBomb() string {
	bomb := []byte("a0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 10; i++ {
		bomb = fmt.Appendf(bomb, "a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return string(bomb)
}

func TestParseMeansWhatKubectlDoes(t *testing.T) {
	for _, value := range []string{
		"yes", "No", "on", "y", `"yes"`, "!!str on", "0644", "0o644", "0x1F", "0b11", "-0b11", "089", "1_000", "1e3", "1.0", "1.5", ".5", "+1", "1:30",
		"9223372036854775807", "18446744073709551615", "2001-01-01", "2001-01-01T10:00:00Z", "~", "", "!!binary aGk=", "!!float 1", "=", "<<",
		"{1: a, on: b, 1.5: c, 010: d}", "[&a {x: 1, z: 1}, {<<: *a, x: 2}, {x: 2, w: 3, <<: *a}, {<<: [{x: 3}, *a]}]", "|\n  yes\n",
	} {
		document := []byte(configMap("a") + "value: " + value + "\n")
		var want map[string]any
		must(t, utilyaml.Unmarshal(document, &want))
		got, err := Parse("a.yaml", document)
		must(t, err)
		same(t, want, got[0].Object)
	}
}

func TestParseFindsObjects(t *testing.T) {
	for document, want := range map[string]string{
		"---\n# nothing\n---\n" + configMap("a") + "---\n":                                                        "ConfigMap/a",
		"kind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- {kind: List}":                  "Pod/a",
		"apiVersion: v1\nkind: PodList\nitems: [{metadata: {name: a}}]":                                           "Pod/a",
		"apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-, annotations: {helm.sh/hook: pre-install}}": "Job.batch/a",
		"{\n\t\"apiVersion\": \"apps\\/v1\", \"kind\": \"A\", \"metadata\": {\"name\": \"\\ud83d\\ude00\"}}":      "A.apps/\U0001f600",
		"replicas: 3\n": "",
	} {
		got, err := Parse("a.yaml", []byte(document))
		must(t, err)
		same(t, want, strings.Join(addresses(got), " "))
	}
}

func TestParseRefuses(t *testing.T) {
	for name, tc := range map[string]struct{ document, want, mentions string }{
		"no kind":       {"apiVersion: v1\nmetadata: {name: a}", "bad-manifest a.yaml:1", "kind"},
		"no type":       {"metadata: {name: a}", "bad-manifest a.yaml:1", "apiVersion"},
		"stray half":    {configMap("a") + "---\ndata: {a: CANARY-1}", "bad-manifest a.yaml:6", "apiVersion"},
		"no name":       {"apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}", "bad-manifest a.yaml:1", "metadata.name"},
		"numeric name":  {configMap("12"), "bad-manifest a.yaml:1", "not text"},
		"bare text":     {"CANARY-1", "bad-manifest a.yaml:1", "not a mapping"},
		"infinite":      {configMap("a") + "a: .inf", "bad-value a.yaml:5", "infinite"},
		"wrong tag":     {configMap("a") + "a: !!int CANARY-1", "bad-value a.yaml:5", "tag"},
		"keys that mix": {configMap("a") + "yes: 1\non: 2", "duplicate-key a.yaml:6", "true"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse("a.yaml", []byte(tc.document))
			refused(t, err, tc.want, tc.mentions)
		})
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{configMap("a") + "a: &a {b: [1, on]}\nc: {d: 1, <<: *a}", aliasBomb(), "kind: AList\napiVersion: v1\nitems: [{}]", `{"a": "\/"}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		objects, err := Parse("a.yaml", data)
		if err != nil && diag.All(err)[0].File != "a.yaml" {
			t.Fatalf("an error with no file: %v", err)
		}
		for _, object := range objects {
			// DeepCopy panics on what is not JSON-typed.
			_, err := json.Marshal(object.DeepCopy().Object)
			if _, line := object.Locate("metadata.name"); err != nil || line < 1 || object.GetName() == "" {
				t.Fatalf("%v at line %d: %v", object.ID(), line, err)
			}
		}
	})
}
