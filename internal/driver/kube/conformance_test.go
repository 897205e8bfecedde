package kube_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver/drivertest"
	"github.com/pandu-ops/pandu/internal/driver/kube"
	"github.com/pandu-ops/pandu/internal/testlab"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	cluster := testlab.StartCluster(t)
	manifests := func(documents ...string) fstest.MapFS {
		return fstest.MapFS{"app/objects.yaml": {Data: []byte(strings.Join(documents, "---\n"))}}
	}
	declare := func(item drivertest.Item) string {
		kind, field := kindOf(item)
		return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: %s}\n%s: {value: %q}\n", kind, item.Name, field, item.Value)
	}
	drivertest.Run(t, drivertest.Fixture{
		Driver: &kube.Driver{},
		Source: func(items ...drivertest.Item) fstest.MapFS {
			var documents []string
			for _, item := range items {
				documents = append(documents, declare(item))
			}
			return manifests(documents...)
		},
		Failing: func(secret string) fstest.MapFS { // The server quotes a label that it refuses.
			return manifests(declare(drivertest.Item{Name: "password", Value: secret, Secret: true}),
				fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: copy, labels: {copy: %q}}\n", secret))
		},
		Broken: manifests("apiVersion: v1\nkind: ConfigMap\nmetadata: name: a\n"), BrokenFile: "app/objects.yaml", BrokenLine: 3,
		NewTarget: func(t *testing.T, _ string) drivertest.Target {
			t.Helper()
			target := namespaceTarget{t, cluster, strings.ToLower(rand.Text())}
			target.kubectl("create", "namespace", target.name)
			return target
		},
	})
}

func kindOf(item drivertest.Item) (kind, field string) {
	if item.Secret {
		return "Secret", "stringData"
	}
	return "ConfigMap", "data"
}

// namespaceTarget is one namespace of a real control plane.
type namespaceTarget struct {
	t       *testing.T
	cluster *testlab.Cluster
	name    string
}

func (n namespaceTarget) kubectl(args ...string) string {
	return n.cluster.Kubectl(n.t, "", append(args, "--namespace", n.name)...)
}

func (n namespaceTarget) Unit() config.Unit {
	return config.Unit{UnitEntry: config.UnitEntry{
		Path: drivertest.Dir, Name: drivertest.Dir, Kind: config.KindKube, Writer: config.WriterPandu,
		Env: map[string]string{"KUBECONFIG": n.cluster.Kubeconfig}, Kube: config.Kube{Namespace: n.name},
	}}
}

func (n namespaceTarget) Place(item drivertest.Item) (address, field string) {
	kind, _ := kindOf(item)
	return kind + "/" + n.name + "/" + item.Name, "data.value"
}

// list prints a field of each ConfigMap, but for the one that the control plane adds.
func (n namespaceTarget) list(field string) string {
	return n.kubectl("get", "configmaps", "--field-selector", "metadata.name!=kube-root-ca.crt",
		"--output", "jsonpath={range .items[*]}{.metadata.name}={"+field+"} {end}")
}

func (n namespaceTarget) Version() string { return n.list(".metadata.resourceVersion") }

func (n namespaceTarget) Values() map[string]string {
	values := map[string]string{}
	for pair := range strings.FieldsSeq(n.list(".data.value")) {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}

func (n namespaceTarget) Edit(item drivertest.Item, value string) {
	kind, field := kindOf(item)
	n.kubectl("patch", kind, item.Name, "--type", "merge", "--patch", fmt.Sprintf(`{%q: {"value": %q}}`, field, value))
}
