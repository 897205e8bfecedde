package cli

import (
	"bytes"
	"strings"
	"testing"
)

func TestPolicyListAndExplain(t *testing.T) {
	for line, want := range map[string]struct {
		exit int
		text string
	}{
		"list":                               {0, "admin-port-open public-admin block block exceptions"},
		"list --format json":                 {0, `"rule": "shared-state", "class": "ownership"`},
		"explain backups-weakened":           {0, "production owner + data elsewhere auto"},
		"explain aws_flow_log":               {0, "audit-removed This resource is removed."},
		"explain aws_flow_log --format json": {0, `"types": [ "aws_flow_log" ]`},
		"explain backup-weakened":            {1, `Did you mean "backups-weakened"?`},
	} {
		var out bytes.Buffer
		exit := Run(t.Context(), strings.Fields("policy "+line), nil, &out, &out)
		if exit != want.exit || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want.text) {
			t.Errorf("%s: want %+v, got %d and\n%s", line, want, exit, &out)
		}
	}
}
