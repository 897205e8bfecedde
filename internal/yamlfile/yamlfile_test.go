package yamlfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pandu-ops/pandu/internal/diag"
)

type sample struct {
	Name    string            `yaml:"name"`
	Count   int               `yaml:"count"`
	Enabled bool              `yaml:"enabled"`
	Env     map[string]string `yaml:"env"`
	Items   []sample          `yaml:"items"`
}

func read(text string) (got sample, lines Lines, err error) {
	roots, err := Documents("f.yaml", []byte(text))
	if len(roots) > 0 {
		lines, err = Decode("f.yaml", roots[0], &got)
	}
	return got, lines, err
}

func TestDecode(t *testing.T) {
	got, lines, err := read(`name: 1.10
count: "3"
env:
items:
  - &first {name: no, enabled: true, count: 1}
  - <<: [*first, {count: 2, env: {A: 010}}]
    name: own
`)
	want := sample{Name: "1.10", Count: 3, Items: []sample{
		{Name: "no", Enabled: true, Count: 1}, {Name: "own", Enabled: true, Count: 1, Env: map[string]string{"A": "010"}},
	}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v (-want +got):\n%s", err, diff)
	}
	for path, want := range map[string]int{"items[1].name": 7, "items[1].absent": 6, "items[9]": 4, "absent": 1} {
		if got := lines.Of(path); got != want {
			t.Errorf("%s is on line %d, want %d", path, got, want)
		}
	}
}

func TestFaultsNameTheirLineAndQuoteNoValue(t *testing.T) {
	bomb := []string{"a0: &a0 x"}
	for i := range 9 {
		bomb = append(bomb, fmt.Sprintf("a%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9)))
	}
	for line, want := range map[string]string{
		"env: a: CANARY":     "bad-yaml",
		"env: {A: *CANARY}":  "bad-yaml",
		"env: {{A}: CANARY}": "bad-yaml",
		"<<: CANARY":         "bad-yaml",
		"<<: [[count, 1]]":   "bad-yaml",
		"name: CANARY":       "duplicate-key",
		"env: {" + strings.Join(bomb, ", ") + "}": "alias-bomb",
		"items: &a [*a]": "too-deep",
		"cuont: CANARY":  `unknown-key: There is no key "cuont" here. Did you mean "count"?`,
		"count: CANARY":  "wrong-type",
		"count: 1.5":     "wrong-type",
		"enabled:":       "wrong-type",
		`enabled: ""`:    "wrong-type",
		"env: [CANARY]":  "wrong-type",
		"items: CANARY":  "wrong-type",
		"items: [~]":     "empty-item",
	} {
		_, _, err := read("name: x\n" + line + "\n")
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "f.yaml:2: "+want) || strings.Contains(got, "CANARY") {
			t.Errorf("%.40s: got %v, want %s", line, err, want)
		}
	}
}

func TestInvisibleCausesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"name: x\ncount:\u00a01\nenv: {}\n":                     "f.yaml:2: bad-yaml: This line has a no-break space",
		"name:\u00a0x\ncount: 1\n":                              "f.yaml:1: bad-yaml: This line has a no-break space",
		"env:\n\tA: b\n":                                        "f.yaml:2: bad-yaml: This line is indented with a tab",
		"```yaml\nname: x\n```\n":                               "f.yaml:1: bad-yaml: This line is a Markdown fence",
		"name: |\n  ```\n  ```\nenv: {}\ncount: 1\nitems: a: b": "f.yaml:6: bad-yaml: This is not valid YAML",
	} {
		if _, _, err := read(text); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"items: [&a {count: 1}, {<<: *a}]", "&a {<<: *a}", "---\n---\nenv: {a: b}", "\xff\xfea\x00:\x00", "? [a]\n: b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _, err := read(text)
		for _, d := range diag.All(err) {
			if d.File != "f.yaml" || d.Line < 1 || d.Fix == "" {
				t.Errorf("no place or fix: %v", d)
			}
		}
	})
}
