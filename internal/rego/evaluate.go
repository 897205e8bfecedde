package rego

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/policy"
)

// The default time limit is a base, and more for each megabyte of input.
const (
	baseTimeout  = 10 * time.Second
	timeoutPerMB = time.Second
)

// Evaluate puts each document to every rule. The documents hold secrets, so all
// that comes back has been through secrets.
func (s *Set) Evaluate(ctx context.Context, documents []plan.Document, secrets *plan.Redactor, now time.Time) ([]policy.Custom, error) {
	if !s.Decides() {
		return nil, nil
	}
	limit := baseTimeout
	for _, document := range documents {
		limit += time.Duration(len(document.JSON)) * timeoutPerMB / 1e6
	}
	limit = cmp.Or(s.Timeout, limit.Round(time.Second))
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	type answer struct {
		results []policy.Custom
		err     error
	}
	// Not every built-in function heeds a cancellation, so this does not wait for one.
	answered := make(chan answer, 1)
	go func() {
		results, err := s.evaluate(ctx, documents, now)
		answered <- answer{results, err}
	}()
	var a answer
	select {
	case a = <-answered:
	case <-ctx.Done():
		a.err = ctx.Err()
	}
	if a.err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, diag.At(s.rules[0].at.File, 0, "policy-timeout", fmt.Sprintf("The policies did not end within %s, so there is no verdict.", limit),
			"Look for a loop within a loop, or raise the limit with policy.timeout or --policy-timeout.")
	}
	for _, d := range diag.All(a.err) {
		d.Cause = secrets.String(d.Cause)
		return nil, d
	}
	for i := range a.results {
		r := &a.results[i]
		for _, text := range []*string{&r.Message, &r.Address, &r.File, &r.Team} {
			*text = secrets.String(*text)
		}
	}
	return a.results, nil
}

func (s *Set) evaluate(ctx context.Context, documents []plan.Document, now time.Time) (results []policy.Custom, err error) {
	data := maps.Clone(s.data)
	data["conftest"] = map[string]any{}
	store := inmem.NewFromObjectWithOpts(data, inmem.OptReturnASTValuesOnRead(true))
	var failures []topdown.Error
	options := []func(*opa.Rego){opa.Query(s.query()), opa.Compiler(s.compiler), opa.Store(store), opa.BuiltinErrorList(&failures)}
	for _, function := range parsers(s.Files) {
		options = append(options, function.Func)
	}
	query, err := opa.New(options...).PrepareForEval(ctx)
	if err != nil {
		return nil, diagnose(err)
	}
	for _, document := range documents {
		input, err := readInput(document.JSON)
		if err != nil {
			return nil, diag.At(document.File, document.Line, "policy-failed", fmt.Sprintf("It cannot be given to the policies: %v.", err), "")
		}
		file := map[string]any{"file": map[string]any{"name": filepath.Base(document.File), "dir": filepath.Dir(document.File)}}
		if err := storage.WriteOne(ctx, store, storage.ReplaceOp, storage.Path{"conftest"}, file); err != nil {
			return nil, err
		}
		answers, err := query.Eval(ctx, opa.EvalParsedInput(input), opa.EvalTime(now))
		if err = cmp.Or(failed(err), s.builtinFailure(failures)); err != nil {
			return nil, err
		}
		found, err := s.read(answers[0].Bindings, document)
		if results, failures = append(results, found...), failures[:0]; err != nil {
			return nil, err
		}
	}
	return results, nil
}

// query asks for every rule at once, so that what they share is worked out once.
// A list stands for each value, and is empty if that is undefined.
func (s *Set) query() string {
	var lines []string
	for i, r := range s.rules {
		lines = append(lines, fmt.Sprintf("rule%d := [value | value := %s[%q]]", i, r.pkg, r.name))
		if len(s.compiler.GetRulesExact(r.pkg.Append(ast.StringTerm("exception")))) > 0 {
			lines = append(lines, fmt.Sprintf("excepted%d := [true | %s.exception[_][_] == %q]", i, r.pkg, ruleName.FindStringSubmatch(r.name)[2]))
		}
	}
	return strings.Join(lines, "\n")
}

func failed(err error) error {
	fault, located := errors.AsType[*topdown.Error](err)
	if !located {
		return err
	}
	at := cmp.Or(fault.Location, &ast.Location{})
	return diag.At(at.File, at.Row, "policy-failed", "The policy failed, so there is no verdict: "+fault.Message+".", "Correct it, and try it with `pandu policy test`.")
}

// builtinFailure passes over an operand of the wrong type, such as a null where a
// string may be: policies lean on that being undefined.
func (s *Set) builtinFailure(failures []topdown.Error) error {
	i := slices.IndexFunc(failures, func(failure topdown.Error) bool { return failure.Code != topdown.TypeErr })
	if i < 0 || s.Lenient {
		return nil
	}
	d := diag.All(failed(&failures[i]))[0]
	d.Fix = "Guard that call. To have it be undefined, and the rule pass as in conftest, set policy.lenient or --policy-lenient."
	return d
}
