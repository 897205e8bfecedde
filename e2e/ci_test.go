package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/testlab"
)

// No forge's runner can run here, so these tests run the scripts as one would.

func (w *world) readYAML(name string, into any) {
	w.t.Helper()
	text, err := os.ReadFile(filepath.Join(testlab.Root(w.t), name))
	w.must(err)
	w.must(yaml.Unmarshal(text, into))
}

// script returns the exit code of bash, with pandu on its PATH.
func (w *world) script(text string, env ...string) int {
	cmd := w.command("bash", "-e", "-o", "pipefail", "-c", text)
	cmd.Env = append([]string{"PATH=" + filepath.Dir(testlab.Pandu(w.t)) + ":" + os.Getenv("PATH")}, env...)
	out, _ := cmd.CombinedOutput()
	w.t.Logf("%s", out)
	return cmd.ProcessState.ExitCode()
}

const (
	harmlessPlan = `{"format_version": "1.2", "resource_changes": [{"address": "terraform_data.a", "type": "terraform_data", "change": {"actions": ["create"]}}]}`
	riskyPlan    = `{"format_version": "1.2", "resource_changes": [{"address": "terraform_data.a", "type": "terraform_data", "change": {"actions": ["delete"]}}]}`
	blockedPlan  = `{"format_version": "1.2", "resource_changes": [{"address": "aws_db_instance.a", "type": "aws_db_instance", "change": {"actions": ["delete"]}}]}`
)

func TestTheGitHubAction(t *testing.T) {
	w := newWorld(t)
	var action struct {
		Runs struct{ Steps []struct{ ID, Run string } }
	}
	w.readYAML("action.yml", &action)
	review := action.Runs.Steps[len(action.Runs.Steps)-1]
	for _, tc := range []struct {
		plan, failOn, decision string
		exit                   int
	}{{harmlessPlan, "approve", "auto", 0}, {riskyPlan, "block", "approve", 0}, {riskyPlan, "approve", "approve", 1}, {blockedPlan, "block", "block", 1}, {"{", "block", "", 1}} {
		temp := t.TempDir()
		w.write("my $(plan).json", tc.plan)
		exit := w.script(review.Run, "PATHS=my $(plan).json\n", "POLICY=", "PRODUCTION=true", "FAIL_ON="+tc.failOn,
			"RUNNER_TEMP="+temp, "GITHUB_OUTPUT="+temp+"/output", "GITHUB_STEP_SUMMARY="+temp+"/summary")
		output, _ := os.ReadFile(temp + "/output")
		summary, _ := os.ReadFile(temp + "/summary")
		if judged := tc.decision != ""; exit != tc.exit || judged != strings.HasPrefix(string(output), "decision="+tc.decision+"\n") || judged != strings.Contains(string(summary), "Plan: 1 to") {
			t.Errorf("%+v: exit %d, with the output %q and the summary %q", tc, exit, output, summary)
		}
	}
}

func TestTheGitLabJob(t *testing.T) {
	w := newWorld(t)
	var jobs map[string]struct{ Script []string }
	w.readYAML("examples/ci/gitlab-ci.yml", &jobs)
	for plan, want := range map[string]int{harmlessPlan: 0, riskyPlan: 2, blockedPlan: 3} {
		w.write("plan.json", plan)
		exit := w.script(strings.Join(jobs["pandu-review"].Script, "\n"))
		if report, _ := os.ReadFile(filepath.Join(w.repo, "review.md")); exit != want || !strings.Contains(string(report), "Plan: 1 to") {
			t.Errorf("%s: exit %d, with the report %q", plan, exit, report)
		}
	}
}
