package rego

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/util"

	"github.com/pandu-ops/pandu/internal/plan"
)

const secret = "CANARY-value"

// outcome is the results of some rules in package main, a line each, or else the error.
func outcome(t *testing.T, source Source, rules string) string {
	t.Helper()
	if source.Files == nil {
		source.Files = map[string][]byte{}
	}
	source.Files["p/main.rego"] = []byte("package main\n" + rules)
	set, err := Load(source)
	if err != nil {
		return err.Error()
	}
	input := []plan.Document{{File: "plan.json", JSON: json.RawMessage(`{"n": 2, "none": null, "password": "` + secret + `"}`)}}
	results, err := set.Evaluate(t.Context(), input, plan.NewRedactor(secret), time.Date(2027, 1, 31, 0, 0, 0, 0, time.UTC))
	if err != nil {
		return err.Error()
	}
	lines := []string{"results:"}
	for _, r := range results {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s %.0d", r.Effect, r.Message, r.Team, r.Count)))
	}
	return strings.Join(lines, " ") + "."
}

func TestOutcomes(t *testing.T) {
	t.Setenv("HIDDEN", "set")
	for rules, want := range map[string]string{
		`deny contains "x" if input.n == 3`:                              "results:.",
		"deny contains \"x\" if input.n == 2\r\n":                        "results: block x.",
		`deny["x"] { re_match("2", "2") }`:                               "results: block x.",
		`approve contains {"msg": "x", "team": "data", "count": 2}`:      "results: approve x data 2.",
		`approve contains "data"`:                                        "results: approve main.approve asks for the approval of data. data.",
		`approve := "data" if input.n == 2`:                              "results: approve main.approve asks for the approval of data. data.",
		`approve := "data" if input.n == 3`:                              "results:.",
		`approve := 2`:                                                   "no message",
		`approve := true`:                                                "results:.",
		`deny if input.n == 2`:                                           "results: block main.deny is true..",
		`default deny := false`:                                          "results:.",
		`warn contains input.password`:                                   "results: warn (sensitive).",
		`warn contains base64.encode(input.password)`:                    "results: warn (sensitive).",
		`warn contains sprintf("%v", [time.date(time.now_ns())])`:        "results: warn [2027, 1, 31].",
		`deny contains opa.runtime().env.HIDDEN`:                         "results:.",
		`deny contains "x" if startswith(input.none, "a")`:               "results:.",
		`deny contains "x" if to_number(input.password) > 1`:             "p/main.rego:2: policy-failed",
		"n := 1 if input.n\nn := 2 if input.n\ndeny contains \"x\" if n": "p/main.rego:3: policy-failed",
		`deny contains 5`:                                                "no message",
		`deny contains {"message": "x"}`:                                 `no "msg"`,
		`approve contains {"msg": "x"}`:                                  `no "team"`,
		`approve contains {"team": "data", "count": 0}`:                  `"count" under 1`,
		`deny[msg] if { msg := "x" }`:                                    "deny contains msg if",
		"\ndeny contains x if {":                                         "p/main.rego:3: bad-policy",
		`deny contains x if true`:                                        "var x is unsafe",
		`deny contains http.send({"method": "get", "url": ""}).body`:     "A policy has no network",
		`deny contains net.lookup_ip_addr("localhost")[_]`:               "A policy has no network",
	} {
		if got := outcome(t, Source{}, rules); !strings.Contains(got, want) || strings.Contains(got, secret) {
			t.Errorf("%s\ngot  %s\nwant %s", rules, got, want)
		}
	}
}

func TestOptions(t *testing.T) {
	const endless = `deny contains "x" if { some a in numbers.range(1, 99999); some b in numbers.range(1, 99999); a + b < 0 }`
	other := func() map[string][]byte {
		return map[string][]byte{"p/other.rego": []byte("package other\nwarn contains \"y\"")}
	}
	data := func(a, b string) map[string][]byte {
		return map[string][]byte{"p/a.yaml": []byte(a), "p/b.json": []byte(b)}
	}
	for _, tc := range []struct {
		source      Source
		rules, want string
	}{
		{Source{Timeout: 20 * time.Millisecond}, endless, "policy-timeout"},
		{Source{Lenient: true}, `deny contains "x" if input.n / 0`, "results:."},
		{Source{Files: other()}, `deny contains "x"`, "results: block x warn y."},
		{Source{Files: other(), Namespaces: []string{"other"}}, `deny contains "x"`, "results: warn y."},
		{Source{Files: other(), Namespaces: []string{"othr"}}, `deny contains "x"`, `Did you mean "other"`},
		{Source{Files: data("\xef\xbb\xbfa: {x: one}\r\nkind: A", `{"a": {"y": "two"}, "kind": "B"}`)}, `deny contains data.a[_]`, "results: block one block two."},
		{Source{Files: data("a: {x: one}", `{"a": {"x": "two"}}`)}, `deny contains data.a[_]`, "p/b.json: bad-policy-data: It sets data.a.x"},
		{Source{Files: data("a: [", `{}`)}, `deny contains data.a[_]`, "p/a.yaml:1: bad-yaml"},
		{Source{Files: data("a: [yes, Off, 'yes', !!str on, {on: 010}]", `{}`)}, `deny contains json.marshal(data.a)`, `[true,false,"yes","on",{"true":8}]`},
		{Source{Files: data("", "\xef\xbb\xbf"+`{"a": "\/\ud83d\ude00"}`)}, `deny contains data.a`, "block /\U0001F600."},
		{Source{Files: data("", "\xff\xfe{\x00\"\x00a\x00\"\x00:\x00\"\x00x\x00\"\x00}\x00")}, `deny contains data.a`, "block x."},
		{Source{Files: data("", "{\n\"a\": yes}")}, `deny contains data.a`, "p/b.json:2: bad-policy-data"},
		{Source{Files: data("", strings.Repeat("[", 300)+strings.Repeat("]", 300))}, `deny contains data.a`, "p/b.json:1: too-deep"},
		{Source{Files: data("a: [", `{}`)}, `deny contains "x"`, "results: block x."},
	} {
		if got := outcome(t, tc.source, tc.rules); !strings.Contains(got, tc.want) {
			t.Errorf("%s\ngot  %s\nwant %s", tc.rules, got, tc.want)
		}
	}
}

func FuzzInputAgreesWithOPA(f *testing.F) {
	f.Add(`{"a": [1, 2.50, -3e2, true, null, "x\u00e9"], "b": {"a": {}, "c": []}}`)
	f.Fuzz(func(t *testing.T, text string) {
		got, err := readInput([]byte(text))
		var decoded any
		if err != nil || text != strings.ToValidUTF8(text, "") || util.UnmarshalJSON([]byte(text), &decoded) != nil {
			return
		}
		if want := ast.MustInterfaceToValue(decoded); got.String() != want.String() {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
