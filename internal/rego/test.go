package rego

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/tester"
)

// TestResult is how one rule named test_… came out.
type TestResult struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	// State is "passed", "failed" or "skipped".
	State string `json:"state"`
	// Detail holds the error, or else what a failed test printed.
	Detail string `json:"detail,omitempty"`
}

// Test runs the policies' own tests, as `conftest verify` does.
func (s *Set) Test(ctx context.Context) ([]TestResult, error) {
	outcomes, err := tester.NewRunner().SetCompiler(newCompiler().WithEnablePrintStatements(true)).SetModules(s.modules).
		SetStore(inmem.NewFromObject(s.data)).AddCustomBuiltins(parsers(s.Files)).CapturePrintOutput(true).
		SetTimeout(cmp.Or(s.Timeout, baseTimeout)).RunTests(ctx, nil)
	if err != nil {
		return nil, diagnose(err)
	}
	var results []TestResult
	for outcome := range outcomes {
		result := TestResult{Name: strings.TrimPrefix(outcome.Package, "data.") + "." + outcome.Name, File: outcome.Location.File, Line: outcome.Location.Row, State: "passed"}
		switch {
		case outcome.Skip:
			result.State = "skipped"
		case outcome.Error != nil:
			result.State, result.Detail = "failed", outcome.Error.Error()
		case outcome.Fail:
			result.State, result.Detail = "failed", strings.TrimSpace(string(outcome.Output))
		}
		results = append(results, result)
	}
	slices.SortStableFunc(results, func(a, b TestResult) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return results, ctx.Err()
}
