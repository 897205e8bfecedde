package planjson

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/testlab"
)

func planOf(sections string) string {
	return `{"format_version":"1.2","planned_values":{},` + sections + `}`
}

func resource(extra, change string) string {
	return `"resource_changes":[{"address":"a.b","type":"a",` + extra + `"change":{` + change + `}}]`
}

func mustRead(t *testing.T, text string) *plan.Plan {
	t.Helper()
	p, err := Read(strings.NewReader(text), "plan.json")
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestPublicPlansHaveTheirCounts(t *testing.T) {
	sources, err := os.ReadFile(testlab.Shared(t, "public/plans/SOURCES.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	table := csv.NewReader(bytes.NewReader(sources))
	table.Comma = '\t'
	rows, err := table.ReadAll()
	if err != nil || len(rows) < 2 {
		t.Fatalf("%d rows: %v", len(rows), err)
	}
	for _, row := range rows[1:] {
		column := func(name string) string { return row[slices.Index(rows[0], name)] }
		data, err := os.ReadFile(testlab.Shared(t, "public/plans/"+row[0]))
		if err != nil {
			t.Fatal(err)
		}
		p, err := Read(bytes.NewReader(data), row[0])
		if errored := strings.Contains(column("notes"), "errored"); errored || err != nil {
			if !errored || err == nil || diag.All(err)[0].Code != "errored-plan" {
				t.Errorf("%s: got %v", row[0], err)
			}
			continue
		}
		s := p.Summary()
		for name, got := range map[string]int{
			"create": s.Create, "update": s.Update, "delete": s.Delete, "replace": s.Replace, "read": s.Read,
			"forget": s.Forget, "importing": s.Import, "moved": s.Move, "drift": len(p.Drift),
		} {
			if strconv.Itoa(got) != column(name) {
				t.Errorf("%s: %s is %d, want %s", row[0], name, got, column(name))
			}
		}
	}
}

func TestActions(t *testing.T) {
	for _, tc := range [][3]string{
		{``, `"actions":["delete","create"]`, "replace delete-then-create"},
		{``, `"actions":["create","delete"]`, "replace create-then-delete"},
		{``, `"actions":["create","forget"]`, "replace create-then-forget"},
		{``, `"actions":["forget"]`, "forget"},
		{`"mode":"data",`, `"actions":["read"]`, "read"},
		{`"deposed":"k1",`, `"actions":["delete"]`, "delete k1"},
		{`"previous_address":"a.old",`, `"actions":["no-op"]`, "move a.old"},
		{`"previous_address":"a.old",`, `"actions":["update"]`, "update a.old"},
		{``, `"actions":["no-op"],"importing":{"id":"i-1"}`, "import i-1"},
		{``, `"actions":["move"]`, "engine-move"},
		{`"mode":"data",`, `"actions":["delete"]`, "delete"}, // Its address is not a data source's.
	} {
		c := mustRead(t, planOf(resource(tc[0], tc[1]))).Changes[0]
		if got := strings.Join(strings.Fields(fmt.Sprintln(c.Action, c.Order, c.Deposed, c.MovedFrom, c.ImportID)), " "); got != tc[2] {
			t.Errorf("%s%s: got %q, want %q", tc[0], tc[1], got, tc[2])
		}
	}
}

func TestConcerns(t *testing.T) {
	const inModule = `"resource_changes":[{"address":"module.m[\"a.]\"].a.b[0]","type":"a","change":{"actions":[%q]}}],
		"configuration":{"root_module":{"module_calls":{"m":{"module":{"resources":[{"address":"a.b","provisioners":[{"type":"local-exec"}]}]}}}}}`
	for sections, want := range map[string]string{
		`"complete":true`:                                 "",
		`"complete":false`:                                "incomplete-plan",
		`"deferred_changes":[{"reason":"unknown"}]`:       "incomplete-plan",
		`"action_invocations":[{"address":"action.a.b"}]`: "action",
		fmt.Sprintf(inModule, "create"):                   "provisioner",
		fmt.Sprintf(inModule, "delete"):                   "provisioner",
		fmt.Sprintf(inModule, "update"):                   "",
		`"resource_changes":[{"address":"data.external.x","type":"external","change":{"actions":["read"]}}]`: "program-data-source",
	} {
		var rules []string
		for _, concern := range mustRead(t, planOf(sections)).Concerns {
			rules = append(rules, concern.Rule)
		}
		if got := strings.Join(rules, ""); got != want {
			t.Errorf("%s: got %q, want %q", sections, got, want)
		}
	}
}

func TestWhatTheConfigurationSaysOfAttributes(t *testing.T) {
	c := mustRead(t, planOf(resource(``, `"actions":["create"],"after":{"pw":"x","ref":"y","name":"n"},
		"after_unknown":{"id":true,"cidr":true},"after_sensitive":{"pw":true,"ref":true}`)+
		`,"configuration":{"root_module":{"resources":[{"address":"a.b","expressions":{
		"cidr":{"references":["c.d"]},"pw":{"constant_value":"x"},"ref":{"references":["var.v"]},"name":{"constant_value":"n"}}}]}}`)).Changes[0]
	if !slices.Equal(c.Pending, []string{"cidr"}) || !slices.Equal(c.Literal, []string{"pw"}) {
		t.Errorf("got pending %q and literal %q", c.Pending, c.Literal)
	}
}

func TestASecretMarkedAnywhereIsHiddenEverywhere(t *testing.T) {
	const copies = `"resource_changes":[{"address":"a.b[\"CANARY-1\"]","type":"a","change":{"actions":["update"],
		"importing":{"id":"x/CANARY-1"},"before":{},"after":{"note":"is CANARY-1.","tags":{"CANARY-1":"v"}}}}],`
	for name, source := range map[string]string{
		"variable":        `"variables":{"v":{"value":{"k":["CANARY-1"]}}},"configuration":{"root_module":{"variables":{"v":{"sensitive":true}}}}`,
		"module argument": `"configuration":{"root_module":{"module_calls":{"m":{"expressions":{"v":{"constant_value":"CANARY-1"}},"module":{"variables":{"v":{"sensitive":true}}}}}}}`,
		"output":          `"output_changes":{"o":{"actions":["no-op"],"before":"CANARY-1","before_sensitive":true}}`,
		"state":           `"prior_state":{"values":{"root_module":{"child_modules":[{"resources":[{"values":{"x":"CANARY-1"},"sensitive_values":{"x":true}}]}]}}}`,
		"drift":           `"resource_drift":[{"address":"c.d","type":"c","change":{"actions":["delete"],"before":{"x":"CANARY-1"},"before_sensitive":{"x":true}}}]`,
	} {
		if stored, err := json.Marshal(mustRead(t, planOf(copies+source))); err != nil || bytes.Contains(stored, []byte("CANARY")) {
			t.Errorf("%s: got %s, %v", name, stored, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for name, tc := range map[string]struct{ in, code, says string }{
		"empty":          {" \n", "empty", "show -json"},
		"state file":     {`{"version":4,"serial":1,"lineage":"x"}`, CodeNotAPlan, "state file"},
		"shown state":    {`{"format_version":"1.0","values":{}}`, CodeNotAPlan, "without a plan file"},
		"other JSON":     {`{"name":"CANARY"}`, CodeNotAPlan, "show -json"},
		"configuration":  {`resource "a" "b" {}`, CodeNotAPlan, "configuration"},
		"streamed log":   {`{"@level":"info"}` + "\n" + `{"@level":"info"}`, codeWrongForm, "show -json tfplan"},
		"plan text":      {"\nOpenTofu will perform the following actions:", codeWrongForm, "show -json tfplan"},
		"wrapper":        {"[command]/bin/terraform show\n{}", codeWrongForm, "terraform_wrapper"},
		"list of plans":  {"[" + planOf(`"a":1`) + "]", codeWrongForm, "file of its own"},
		"compressed":     {"\x1f\x8b\x08", codeWrongForm, "gzip"},
		"binary":         {"PK\x03\x04", CodeBinary, "show -json"},
		"errored":        {planOf("\n\"errored\":true"), "errored-plan", "plan.json:2"},
		"newer format":   {`{"format_version":"2.0","planned_values":{}}`, "unsupported-format", "Upgrade"},
		"cut off":        {`{"format_version":"1.2","resource_changes":[{"address":"CANARY`, "cut-off", "column"},
		"two plans":      {planOf(`"a":1`) + "\n" + planOf(`"a":1`), "bad-json", "plan.json:2"},
		"repeated key":   {planOf(`"resource_changes":[],"resource_changes":[]`), "duplicate-key", "twice"},
		"respelled key":  {planOf(`"ResourceChanges":[]`), "bad-plan", "resource_changes"},
		"no actions":     {planOf(resource(``, `"actions":[]`)), "bad-plan", "lacks"},
		"the wrong type": {planOf(`"resource_changes":"CANARY"`), "bad-plan", "resource_changes"},
	} {
		_, err := Read(strings.NewReader(tc.in), "plan.json")
		if err == nil || diag.All(err)[0].Code != tc.code || !strings.Contains(err.Error(), tc.says) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%s: got %v, want %s with %q", name, err, tc.code, tc.says)
		}
	}
}

// PowerShell's redirection writes UTF-16, or UTF-8 with a mark.
func TestEncodings(t *testing.T) {
	text := planOf(resource(``, "\r\n"+`"actions":["create"],"after":{"name":"é😀"}`))
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, encoded := range []string{string(wide), "\xef\xbb\xbf" + text} {
		if got := mustRead(t, encoded).Changes[0].After.Get("name").Text(); got != "é😀" {
			t.Errorf("got %q", got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(planOf(resource(`"deposed":"k",`, `"actions":["delete","create"],"before":{"l":[1,{"password":"hunter22"}]},"after":{"l":[null],"hunter22":1},
		"after_unknown":{"l":[true]},"before_sensitive":{"l":[true]},"replace_paths":[["l",0]]`)))
	f.Add(planOf(`"output_changes":{"o":{"actions":["update"],"before":"abcd","after":["abcd e"],"before_sensitive":true}}`))
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Read(strings.NewReader(text), "plan.json")
		if err != nil {
			if d := diag.All(err)[0]; d.File != "plan.json" || d.Fix == "" {
				t.Fatalf("an error without a file or a fix: %v", err)
			}
			return
		}
		if _, back := stored(t, p); back.Digest(nil) != p.Digest(nil) {
			t.Fatalf("storing changed the digest: %q", plan.Compare(p, back, nil))
		}
	})
}
