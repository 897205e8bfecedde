package policy_test

import (
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/policy"
)

func TestWhatARevertCannotUndo(t *testing.T) {
	for _, c := range []struct{ kind, before, after, want string }{
		{"aws_db_instance", `{"allocated_storage": 20}`, `{"allocated_storage": 100}`, "storage"},
		{"aws_db_instance", `{"max_allocated_storage": 20}`, `{"max_allocated_storage": 100}`, ""},
		{"aws_db_instance", `{"engine_version": "9.6"}`, `{"engine_version": "15.4"}`, "version"},
		{"aws_ebs_volume", `{"size": 8}`, `{"size": 16}`, "storage"},
		{"aws_ebs_volume", `{"size": 16}`, `{"size": 8}`, ""},
		{"aws_eks_cluster", `{"version": "1.9"}`, `{"version": "1.10"}`, "version"},
		{"helm_release", `{"version": "1.9"}`, `{"version": "1.10"}`, ""},
		{"google_sql_database_instance", `{"settings": [{"disk_size": 10}]}`, `{"settings": [{"disk_size": 20}]}`, "storage"},
		{"google_sql_database_instance", `{"database_version": "POSTGRES_14"}`, `{"database_version": "POSTGRES_15"}`, "version"},
		{"PersistentVolumeClaim", `{"spec": {"resources": {"requests": {"storage": "900Mi"}}}}`, `{"spec": {"resources": {"requests": {"storage": "1Gi"}}}}`, "storage"},
	} {
		before, err := plan.ParseJSON([]byte(c.before))
		after, otherErr := plan.ParseJSON([]byte(c.after))
		if err != nil || otherErr != nil {
			t.Fatal(err, otherErr)
		}
		var got []string
		for _, loss := range policy.Losses(&plan.Plan{Changes: []plan.Change{{Type: c.kind, Action: plan.Update, Before: before, After: after}}}, policy.Verdict{}) {
			got = append(got, loss.Kind)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%v: got %q", c, got)
		}
	}
}
