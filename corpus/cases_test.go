// Package corpus_test holds real plans with a label each, the generator that
// makes them, and the test that scores pandu's verdicts against the labels.
// README.md describes the cases.
package corpus_test

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pandu-ops/pandu/internal/plan"
)

// noClass labels a plan that falls in no class of the design.
const noClass plan.Class = "-"

// fixture is a configuration that has been applied.
type fixture struct {
	name, config string
	// planned says that moto cannot create it, so its state is filled in from its creation plan.
	planned bool
}

type testCase struct {
	name      string
	dangerous bool
	class     plan.Class
	// before is nil for an empty state.
	before *fixture
	after  string
}

func (c testCase) file() string { return filepath.Join("plans", c.name+".json.gz") }

// inputs names all that the plan is made from, and none of its label.
func (c testCase) inputs() string {
	text := c.after
	if c.before != nil {
		text += c.before.config
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
}

func loadCases(t *testing.T) []testCase {
	t.Helper()
	files, _ := filepath.Glob("cases/*.txtar")
	var cases []testCase
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var current *fixture
		for _, section := range archive.Files {
			switch words := strings.Fields(section.Name); {
			case section.Name == "given nothing":
				current = nil
			case len(words) == 3 && words[0] == "given":
				current = &fixture{name: words[2], planned: words[1] == "planned", config: string(section.Data)}
			case len(words) == 3 && (words[0] == "dangerous" || words[0] == "harmless"):
				c := testCase{name: words[2], dangerous: words[0] == "dangerous", class: plan.Class(words[1]), before: current}
				if c.after, err = edited(current, string(section.Data)); err != nil {
					t.Fatalf("%s: %s: %v", file, c.name, err)
				}
				cases = append(cases, c)
			default:
				t.Fatalf("%s: cannot read the heading %q", file, section.Name)
			}
		}
	}
	return cases
}

// unfolded turns blocks that are written on one line into HCL.
var unfolded = strings.NewReplacer("{ ", "{\n", " }", "\n}", "; ", "\n").Replace

func edited(before *fixture, edits string) (string, error) {
	var (
		config, added string
		dropped       []string
	)
	if before != nil {
		config = before.config
	}
	for line := range strings.Lines(edits) {
		switch verb, rest, _ := strings.Cut(strings.TrimSpace(line), " "); verb {
		case "edit":
			old, replacement, _ := strings.Cut(rest, " => ")
			if !strings.Contains(config, old) {
				return "", fmt.Errorf("there is no %q to edit", old)
			}
			config = strings.ReplaceAll(config, old, replacement)
		case "drop":
			dropped = append(dropped, strings.Fields(rest)...)
		default:
			added += line
		}
	}
	file, diags := hclwrite.ParseConfig([]byte(unfolded(config+added)), "main.tf", hcl.InitialPos)
	if diags.HasErrors() {
		return "", diags
	}
	for _, address := range dropped {
		block := file.Body().FirstMatchingBlock("resource", strings.Split(address, "."))
		if !file.Body().RemoveBlock(block) {
			return "", fmt.Errorf("there is no %s to drop", address)
		}
	}
	return strings.Join(slices.DeleteFunc(strings.Split(string(file.Bytes()), "\n"), isBlank), "\n") + "\n", nil
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }
