package cli

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/driver/tofu/planjson"
	"github.com/pandu-ops/pandu/internal/policy"
	"github.com/pandu-ops/pandu/internal/report"
	"github.com/pandu-ops/pandu/internal/testlab"
)

// The verdicts in cases.tsv are model-labelled.
const reviewCases = "testdata/review/cases/"

type reviewResult struct {
	stdout, stderr string
	exit           int
}

func runReview(t *testing.T, stdin io.Reader, args ...string) reviewResult {
	t.Helper()
	var stdout, stderr strings.Builder
	exit := Run(t.Context(), append([]string{"review"}, args...), stdin, &stdout, &stderr)
	if out := stdout.String() + stderr.String(); strings.Contains(out, "CANARY-") || strings.Contains(out, "\x1b") {
		t.Errorf("review %q shows a secret or a colour:\n%s", args, out)
	}
	return reviewResult{stdout.String(), stderr.String(), exit}
}

func (r reviewResult) document(t *testing.T) report.ReviewJSON {
	t.Helper()
	var document report.ReviewJSON
	if err := json.Unmarshal([]byte(r.stdout), &document); err != nil {
		t.Fatalf("%v in %+v", err, r)
	}
	return document
}

func reviewCase(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(reviewCases + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func reviewDir(t *testing.T, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestReviewGivesEveryCaseItsVerdict(t *testing.T) {
	decisions := []string{"auto", "error", "approve", "block"} // By exit code.
	for _, row := range strings.Split(strings.TrimSpace(string(reviewCase(t, "cases.tsv"))), "\n")[1:] {
		columns := strings.Split(row, "\t")
		name, verdicts, class := columns[0], strings.Split(columns[1], "|"), columns[2]
		t.Run(name, func(t *testing.T) {
			for _, format := range reportFormats {
				if got := runReview(t, nil, "--format", format, reviewCases+name); !slices.Contains(verdicts, decisions[got.exit]) {
					t.Fatalf("%s: want %s, got %+v", format, verdicts, got)
				}
			}
			if verdicts[0] == "error" {
				return
			}
			result := runReview(t, bytes.NewReader(reviewCase(t, name)), "--format", "json", "-")
			got := result.document(t)
			decides := func(f policy.Finding) bool {
				return string(f.Class) == class && string(f.Effect) == string(got.Decision)
			}
			if string(got.Decision) != decisions[result.exit] || (class != "-" && !slices.ContainsFunc(got.Findings, decides)) {
				t.Errorf("want the class %s, got %+v", class, result)
			}
			p, _ := planjson.Read(bytes.NewReader(reviewCase(t, name)), name)
			if stored, err := json.Marshal(p); err != nil || bytes.Contains(stored, []byte("CANARY-")) {
				t.Errorf("stored as %s, %v", stored, err)
			}
		})
	}
}

func TestReviewBlocksWhatItShouldInARealAWSPlan(t *testing.T) {
	unzipped, err := gzip.NewReader(bytes.NewReader(reviewCase(t, "../aws-creates.json.gz")))
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(unzipped)
	if err != nil {
		t.Fatal(err)
	}
	got := runReview(t, bytes.NewReader(data), "--format", "json", "-").document(t)
	for _, c := range got.Changes {
		blocked := slices.ContainsFunc(got.Findings, func(f policy.Finding) bool { return f.Address == c.Address && f.Effect == policy.EffectBlock })
		if blocked != strings.HasSuffix(c.Address, "_block") {
			t.Errorf("%s: blocked is %t", c.Address, blocked)
		}
	}
	if text := runReview(t, bytes.NewReader(data), "-"); !strings.Contains(text.stdout, "39 to create") {
		t.Errorf("got %+v", text)
	}
}

func TestReviewOutcomes(t *testing.T) {
	harmless, blocked := reviewCase(t, "new-alarm.json"), reviewCase(t, "delete-bucket.json")
	dir := reviewDir(t, map[string][]byte{
		"good/a.json": harmless, "good/deep/b.json": reviewCase(t, "new-role.json"), "good/package.json": []byte(`{"name":"x"}`),
		"good/.terraform/c.json": blocked, "good/main.tf.json": []byte(`{`),
		"cut/a.json": harmless, "cut/b.json": blocked[:100],
		"state/a.json": harmless, "state/plan.json": []byte(`{"format_version":"1.0"}`),
		"log/a.json": harmless, "log/b.json": []byte(`{"@level":"info"}`),
		"none/main.tf": nil, "blocked.json": blocked,
	})
	for args, want := range map[string]reviewResult{
		"blocked.json":                  {"Blocked", "", 3},
		"--non-production blocked.json": {"Needs approval: 1 from owner.", "", 2},
		"good":                          {"2 plans: 0 blocked, 1 to approve, 1 auto.", "package.json: it is not a plan", 2},
		"blocked.json good/a.json":      {"2 plans: 1 blocked", "", 3},
		"missing.json blocked.json":     {"1 input could not be judged", "missing.json: not-found", 1},
		"--format json cut":             {`"decision": "block"`, "b.json:1: cut-off", 1},
		"--format sarif cut":            {`"executionSuccessful": false`, "cut-off", 1},
		"--format markdown cut":         {"**Not judged:**", "cut-off", 1},
		"state":                         {"", "without a plan file", 1},
		"log":                           {"", "streams", 1},
		"none":                          {"", "no-plans", 1},
		"--format yaml good":            {"", "text, json, markdown, sarif", 1},
		"":                              {"", "no plan to review", 1},
	} {
		got := runReview(t, nil, append([]string{"-C", dir}, strings.Fields(args)...)...)
		if got.exit != want.exit || !strings.Contains(got.stdout, want.stdout) || !strings.Contains(got.stderr, want.stderr) {
			t.Errorf("review %s: got %+v, want %+v", args, got, want)
		}
	}
}

func TestReviewAddsSeveralPlansUp(t *testing.T) {
	got := runReview(t, nil, "--format", "json", reviewCases+"new-role.json", reviewCases+"resize-database.json").document(t)
	if got.Decision != policy.Approve || len(got.Plans) != 2 || len(got.Requires) != 3 || got.Summary.Create != 1 || got.Summary.Update != 1 ||
		got.Findings[0].File != got.Plans[0].Path {
		t.Errorf("got %+v", got)
	}
}

func TestReviewEndsWhenInterruptedOnAPipe(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	pipe, writer := io.Pipe()
	defer writer.Close()
	go func() {
		_, _ = writer.Write([]byte("{")) // It returns once the review is reading.
		interrupt()
	}()
	var stderr strings.Builder
	if exit := Run(ctx, []string{"review", "-"}, pipe, io.Discard, &stderr); exit != 1 || !strings.Contains(stderr.String(), "interrupted") {
		t.Errorf("exit %d: %s", exit, &stderr)
	}
}

func TestReviewReadsEachEnginesBinaryPlan(t *testing.T) {
	testlab.Slow(t)
	for _, name := range []string{"tofu", "terraform"} {
		t.Run(name, func(t *testing.T) {
			engine := testlab.Tool(t, name)
			t.Setenv("PATH", filepath.Dir(engine))
			t.Setenv("CHECKPOINT_DISABLE", "1")
			dir := reviewDir(t, map[string][]byte{"main.tf": []byte(`
				variable "v" {
					sensitive = true
					default   = "CANARY-variable"
				}
				resource "terraform_data" "a" {
					input = { copy = nonsensitive(var.v) }
					provisioner "local-exec" { command = "true" }
				}`)})
			var shown []byte
			for _, args := range []string{"init", "plan -out=tfplan", "show -json tfplan"} {
				cmd := exec.CommandContext(t.Context(), engine, strings.Fields(args)...)
				cmd.Dir = dir
				var err error
				if shown, err = cmd.Output(); err != nil {
					t.Fatalf("%s: %v\n%s", args, err, shown)
				}
			}
			t.Chdir(dir) // So that the piped plan's findings are located too.
			want := runReview(t, bytes.NewReader(shown), "-")
			for _, path := range []string{dir, filepath.Join(dir, "tfplan")} {
				if got := runReview(t, nil, path); got != want || got.exit != 2 {
					t.Errorf("%s: got %+v, want %+v", path, got, want)
				}
			}
		})
	}
}

var reportFormats = []string{"text", "json", "markdown", "sarif"}
