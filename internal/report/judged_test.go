package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/policy"
)

func valueOf(t *testing.T, text string) plan.Value {
	t.Helper()
	var v plan.Value
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func judgedOf(changes ...plan.Change) Judged {
	p := &plan.Plan{Changes: changes}
	p.Conceal(nil)
	return Judged{Plan: p, Verdict: policy.Judge(policy.Input{Plan: p, Unit: config.Unit{Production: true}})}
}

func textOf(t *testing.T, j Judged) string {
	t.Helper()
	var out strings.Builder
	if err := j.WriteText(&out, Style{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 日本 👩\u200d💻": "plain é 日本 👩\u200d💻",
		"a\x1b[2Jb\r\n\t":     `a\u001b[2Jb\r\n\t`,
		"\u202eevil\u2066":    `\u202eevil\u2066`,
		"\u009b\u2028\x7f":    `\u009b\u2028\u007f`,
		"\U000e0041\x9b":      `\U000e0041` + "\ufffd",
	} {
		if got := Clean(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestTextPutsTheDangerFirst(t *testing.T) {
	j := judgedOf(
		plan.Change{Address: "aws_instance.a", Type: "aws_instance", Action: plan.Update,
			Before: valueOf(t, `{"size":1,"password":"old-secret"}`), After: valueOf(t, `{"size":2,"password":"new-secret"}`)},
		plan.Change{Address: "aws_s3_bucket.z", Type: "aws_s3_bucket", Action: plan.Delete, File: "main.tf", Line: 3, Before: valueOf(t, `{"id":"logs","bucket":"logs"}`)},
	)
	const want = `Blocked: 1 finding must be fixed first.
Plan: 1 to delete, 1 to update.

Findings
  block    stateful-delete
           aws_s3_bucket.z  main.tf:3
           This bucket would be deleted. What it holds is lost, and reverting the commit does not
           bring it back.
           fix: To stop managing it and keep it, use a removed block. To delete it, take a backup
                and add an exception to pandu.yaml.

Changes
  - aws_s3_bucket.z  delete
      · id = "logs"
  ~ aws_instance.a  update
      ~ password: (sensitive) → (sensitive)
      ~ size: 1 → 2
`
	if got := textOf(t, j); got != want {
		t.Errorf("got:\n%s", got)
	}
	stored, _ := json.Marshal(j.Plan)
	j.Plan = &plan.Plan{}
	if err := json.Unmarshal(stored, j.Plan); err != nil {
		t.Fatal(err)
	}
	if got := textOf(t, j); got != want {
		t.Errorf("from the stored plan, got:\n%s", got)
	}
}

func TestDiffLines(t *testing.T) {
	for name, tc := range map[string][3]string{
		"an inserted block": {`[{"p":1},{"p":2}]`, `[{"p":0},{"p":1},{"p":2}]`, `+ x[0].p = 0`},
		"reordered blocks":  {`[{"p":1},{"p":2}]`, `[{"p":2},{"p":1}]`, `~ x: the same items, in another order`},
		"a short list":      {`["a"]`, `["a","b"]`, `~ x: ["a"] → ["a", "b"]`},
		"an empty block":    {`[{"p":1}]`, `[{"p":1},{}]`, `+ x[1] = {}`},
		"a secret item":     {`["a",{"$sensitive":1}]`, `["a",{"$sensitive":2}]`, `~ x[1]: (sensitive) → (sensitive)`},
		"an unknown":        {`"a"`, `{"$unknown":true}`, `~ x: "a" → (known after apply)`},
		"a document":        {`"{\"a\":1,\"b\":2}"`, `"{\"b\":3,\"a\":1}"`, `~ x (JSON)|~ b: 2 → 3`},
		"only its spacing":  {`"{\"a\":1}"`, `"{ \"a\": 1 }"`, `~ x: the same JSON, written another way`},
		"YAML":              {`"a: 1\nb: {c: 1.10}\n"`, `"b:\n  c: 1.1\na: 1\n"`, `~ x (YAML)|~ b.c: "1.10" → 1.1`},
		"a YAML comment":    {`"a: 1\n"`, `"a: 1\n# b\n"`, `~ x:|  a: 1|+ # b`},
		"a script":          {`"a\nb\n"`, `"a\nc\n"`, `~ x:|  a|- b|+ c`},
	} {
		var got []string
		for _, line := range diffLines(plan.Change{Type: "t", Action: plan.Update, Before: valueOf(t, `{"x":`+tc[0]+`}`), After: valueOf(t, `{"x":`+tc[1]+`}`)}) {
			got = append(got, line.sign+" "+line.text)
		}
		if strings.Join(got, "|") != tc[2] {
			t.Errorf("%s: got %q, want %q", name, got, tc[2])
		}
	}
}

func TestJSONHasNoNullArray(t *testing.T) {
	var out bytes.Buffer
	if err := WriteJSON(&out, Judged{}.JSON()); err != nil || bytes.Count(out.Bytes(), []byte("[]")) != 3 {
		t.Errorf("got %s, %v", &out, err)
	}
}

func TestAPlansTextStaysText(t *testing.T) {
	const odd = "\x1b[2J\u202e\u009b\n```\n<img src=x> @all [a](https://example.com)"
	review := Review{Plans: []Reviewed{{"plan.json", judgedOf(plan.Change{
		Address: "a.b[" + odd + "]", Type: "a", Action: plan.Replace, ForcedBy: []string{odd}, ImportID: odd,
		After: plan.Object(plan.Member{Key: odd, Value: plan.String(odd)}),
	})}}}
	var text, document, sarif, comment bytes.Buffer
	for _, err := range []error{review.WriteText(&text, Style{}), WriteJSON(&document, review.JSON()), review.WriteSARIF(&sarif, "1"), review.WriteMarkdown(&comment)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, out := range []bytes.Buffer{text, document, sarif, comment} {
		if strings.ContainsAny(out.String(), "\x1b\u202e\u009b") {
			t.Errorf("a control character in %q", &out)
		}
	}
	var back ReviewJSON
	if err := json.Unmarshal(document.Bytes(), &back); err != nil || back.Changes[0].ImportID != odd {
		t.Errorf("JSON changed the text: %+v, %v", back, err)
	}
	fences := 0
	for line := range strings.Lines(comment.String()) {
		if strings.HasPrefix(strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(line, " "), " "), " "), "```") {
			fences++
		}
		if strings.HasPrefix(line, "- **") && (strings.Contains(line, "<img") || strings.Contains(line, "@all") || strings.Contains(line, "://")) {
			t.Errorf("live Markdown in %q", line)
		}
	}
	if fences != 2 {
		t.Errorf("%d fences in:\n%s", fences, &comment)
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	changes := []plan.Change{{Address: "aws_s3_bucket.z", Type: "aws_s3_bucket", Action: plan.Delete}}
	for i := range 5000 {
		changes = append(changes, plan.Change{Address: fmt.Sprintf("acme_widget.w[%d]", i), Type: "acme_widget", Action: plan.Create})
	}
	var out strings.Builder
	if err := judgedOf(changes...).WriteMarkdown(&out); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); len(got) > 65_536 || !strings.Contains(got, "- aws_s3_bucket.z  # delete") || !strings.Contains(got, "cut short") {
		t.Errorf("got %d bytes, which start:\n%.1000s", len(got), got)
	}
}

func TestMarkdownPutsLossesBeforeFindings(t *testing.T) {
	var out strings.Builder
	if err := judgedOf(
		plan.Change{Address: "aws_iam_role.a", Type: "aws_iam_role", Action: plan.Create},
		plan.Change{Address: "aws_instance.z", Type: "aws_instance", Action: plan.Replace, ForcedBy: []string{"ami"}},
	).WriteMarkdown(&out); err != nil {
		t.Fatal(err)
	}
	if head, _, _ := strings.Cut(out.String(), "**Findings**"); !strings.HasSuffix(head, "Plan: 1 to replace, 1 to create.\n\n**Destructive changes**\n\n- replace `aws_instance.z`, forced by `ami`\n\n") {
		t.Errorf("got:\n%s", out.String())
	}
}
