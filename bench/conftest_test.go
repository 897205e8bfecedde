package bench_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/testlab"
)

// specimen is one real change, with what the other sections of its plan say of it.
type specimen map[string]json.RawMessage

type resources struct {
	Module struct{ Resources []json.RawMessage } `json:"root_module"`
}

// specimens takes one change of each type and action from the real plans of AWS.
func specimens(b *testing.B) (found []specimen) {
	b.Helper()
	files, _ := filepath.Glob(filepath.Join(testlab.Shared(b, "plans"), "*.json"))
	seen := map[string]bool{}
	for _, file := range files {
		var plan struct {
			Changes       []json.RawMessage          `json:"resource_changes"`
			Planned       resources                  `json:"planned_values"`
			Prior         struct{ Values resources } `json:"prior_state"`
			Configuration resources
		}
		if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &plan) != nil {
			b.Fatalf("%s cannot be read", file)
		}
		for _, raw := range plan.Changes {
			about := describe(raw)
			if kind := fmt.Sprint(about.Type, about.Change.Actions); !seen[kind] && strings.HasPrefix(about.Type, "aws_") &&
				about.Address == about.Type+"."+about.Name && about.Change.Actions[0] != "no-op" {
				s := specimen{"changes": raw}
				for section, list := range map[string]resources{"planned": plan.Planned, "prior": plan.Prior.Values, "configuration": plan.Configuration} {
					if i := slices.IndexFunc(list.Module.Resources, func(r json.RawMessage) bool { return describe(r).Address == about.Address }); i >= 0 {
						s[section] = list.Module.Resources[i]
					}
				}
				seen[kind], found = true, append(found, s)
			}
		}
	}
	return found
}

type description struct {
	Address, Type, Name string
	Change              struct{ Actions []string }
}

func describe(raw json.RawMessage) (d description) {
	_ = json.Unmarshal(raw, &d) // It was read from JSON.
	return d
}

var identifiers = regexp.MustCompile(`("(?:address|name|id|arn|bucket|identifier)": ?"[^"]*)"`)

// writeLargePlan repeats the specimens under new names, in every section of a plan.
func writeLargePlan(b *testing.B, name string, count int) {
	b.Helper()
	file, err := os.Create(name)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	out, all := bufio.NewWriter(file), specimens(b)
	for _, part := range [][2]string{
		{`{"format_version":"1.2","terraform_version":"1.11.5","planned_values":{"root_module":{"resources":[`, "planned"},
		{`]}},"resource_changes":[`, "changes"},
		{`],"prior_state":{"format_version":"1.0","values":{"root_module":{"resources":[`, "prior"},
		{`]}}},"configuration":{"root_module":{"resources":[`, "configuration"},
	} {
		fmt.Fprint(out, part[0])
		var templates []string
		for _, s := range all {
			templates = append(templates, identifiers.ReplaceAllString(string(s[part[1]]), "${1}_\x00\""))
		}
		separator := ""
		for i := range count {
			if template := templates[i%len(all)]; template != "" {
				fmt.Fprint(out, separator, strings.ReplaceAll(template, "\x00", fmt.Sprint(i)))
				separator = ","
			}
		}
	}
	fmt.Fprintln(out, `]}},"errored":false}`)
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkReviewBesideConftest(b *testing.B) {
	pandu, dir := testlab.Pandu(b), b.TempDir()
	large, huge, here := filepath.Join(dir, "large.json"), filepath.Join(dir, "huge.json"), shell{b, ".", nil}
	writeLargePlan(b, large, 10_000)
	writeLargePlan(b, huge, 100_000)
	var conftest, builtIn, rego, tenfold samples
	for b.Loop() {
		conftest.take(here, []string{testlab.Tool(b, "conftest"), "test", "--no-fail", "--output", "json", "--policy", "testdata/policy", large})
		builtIn.take(here, []string{pandu, "review", "--format", "json", large})
		rego.take(here, []string{pandu, "review", "--format", "json", "--policy", "testdata/policy", large})
		tenfold.take(here, []string{pandu, "review", "--format", "json", huge})
	}
	for name, side := range map[string]*samples{"conftest": &conftest, "pandu": &builtIn, "pandu-rego": &rego, "pandu-100k": &tenfold} {
		side.report(b, name)
		b.ReportMetric(side.peakMB, name+"-MB")
	}
	if info, err := os.Stat(large); err == nil {
		b.ReportMetric(float64(info.Size())/1e6, "plan-MB")
	}
	theirs, ours := median(conftest.wall), median(builtIn.wall)
	if 10*ours > theirs || 4*builtIn.peakMB > conftest.peakMB || median(rego.wall) > theirs || median(tenfold.wall) > 12*ours || tenfold.peakMB > 12*builtIn.peakMB {
		b.Errorf("a target is missed: conftest %s and %.0f MB; pandu %s and %.0f MB, with Rego %s, and ten times the plan %s and %.0f MB",
			theirs, conftest.peakMB, ours, builtIn.peakMB, median(rego.wall), median(tenfold.wall), tenfold.peakMB)
	}
}
