package kube

import (
	"slices"
	"testing"

	"github.com/pandu-ops/pandu/internal/plan"
)

func TestImmutableFields(t *testing.T) {
	claims := func(extra, size string) string {
		return "spec: {volumeClaimTemplates: [{" + extra + "metadata: {name: data}, spec: {resources: {requests: {storage: " + size + "}}}}]}"
	}
	for _, tc := range []struct {
		apiVersion, kind, before, after string
		want                            []string
	}{
		{"apps/v1", "Deployment", "spec: {selector: {matchLabels: {app: a}}}", "spec: {selector: {matchLabels: {app: b}}}", []string{"spec.selector"}},
		{"apps/v1", "Deployment", "spec: {replicas: 1}", "spec: {replicas: 2}", nil},
		{"v1", "ConfigMap", "data: {k: a}", "immutable: true, data: {k: b}", nil},
		{"v1", "ConfigMap", "immutable: true, data: {k: a}", "immutable: true, data: {k: b}", []string{"data"}},
		{"v1", "Secret", "immutable: true, stringData: {k: old-value}", "immutable: true, stringData: {k: new-value}", []string{"stringData"}},
		{"v1", "Secret", "data: {}", "type: Opaque", nil},
		{"v1", "Secret", "data: {}", "type: kubernetes.io/tls", []string{"type"}},
		{"v1", "Service", "spec: {clusterIP: 10.0.0.1}", "spec: {}", nil},
		{"v1", "Service", "spec: {}", "spec: {clusterIP: None}", []string{"spec.clusterIP"}},
		{"apps/v1", "StatefulSet", claims("", "1Gi"), claims("apiVersion: v1, kind: PersistentVolumeClaim, ", "1024Mi"), nil},
		{"apps/v1", "StatefulSet", claims("", "1Gi"), claims("", "2Gi"), []string{"spec.volumeClaimTemplates"}},
	} {
		before, after := parse(t, named(tc.apiVersion, tc.kind)+tc.before), parse(t, named(tc.apiVersion, tc.kind)+tc.after)
		change := plan.Change{Type: before.ID().Type(), Before: valueOf(before.Unstructured), After: valueOf(after.Unstructured)}
		if got := forcedBy(change); !slices.Equal(got, tc.want) {
			t.Errorf("%s from %s to %s: got %q, want %q", tc.kind, tc.before, tc.after, got, tc.want)
		}
	}
}
