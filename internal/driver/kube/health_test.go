package kube

import (
	"testing"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/drift"
)

func TestHealth(t *testing.T) {
	rules := []config.HealthRule{
		{Kind: "Cache.example.com", Condition: "Warm"},
		{Kind: "Queue", Field: "status.phase", Healthy: []string{"Up"}, Degraded: []string{"Down"}},
	}
	cache, queue, job := named("example.com/v1", "Cache"), named("example.com/v1", "Queue"), named("batch/v1", "Job")
	condition := func(kind, status string) string {
		return "status: {conditions: [{type: " + kind + ", status: '" + status + "'}]}"
	}
	for _, tc := range []struct {
		object string
		want   drift.Condition
	}{
		{named("v1", "ConfigMap") + "data: {}", drift.Healthy},
		{named("apps/v1", "Deployment") + "spec: {replicas: 2}", drift.Progressing},
		{job + "status: {active: 1}", drift.Progressing},
		{job + condition("Complete", "True"), drift.Healthy},
		{job + condition("Failed", "True"), drift.Degraded},
		{cache + "status: {}", drift.Progressing},
		{cache + condition("Warm", "True"), drift.Healthy},
		{cache + condition("Warm", "False"), drift.Degraded},
		{named("other.example.com/v1", "Cache") + condition("Warm", "False"), drift.Healthy},
		{queue + "status: {phase: Up}", drift.Healthy},
		{queue + "status: {phase: Starting}", drift.Progressing},
		{queue + "status: {phase: Down}", drift.Degraded},
		{"apiVersion: example.com/v1, kind: Queue, metadata: {name: a, generation: 2}, status: {phase: Up, observedGeneration: 1}", drift.Progressing},
	} {
		if got := healthOf("a", parse(t, tc.object).Unstructured, rules); got.Condition != tc.want || (got.Reason == "") != (tc.want == drift.Healthy) {
			t.Errorf("%s: got %+v, want %s, with a reason unless it is healthy", tc.object, got, tc.want)
		}
	}
	if got := healthOf("a", nil, rules); got.Condition != drift.Missing {
		t.Errorf("an absent object is %s", got.Condition)
	}
}
