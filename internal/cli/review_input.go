package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver/tofu"
	"github.com/pandu-ops/pandu/internal/driver/tofu/planjson"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/report"
)

const (
	stdinPath = "-"
	stdinName = "stdin"
)

type namedPlan struct {
	name string
	plan *plan.Plan
}

// readPlans yields each plan that the paths stand for, or why it cannot be read.
func (a *app) readPlans(ctx context.Context, paths []string) iter.Seq2[namedPlan, error] {
	return func(yield func(namedPlan, error) bool) {
		for i, path := range paths {
			if slices.Contains(paths[:i], path) {
				continue
			}
			if info, err := os.Stat(a.path(path)); path != stdinPath && err == nil && info.IsDir() {
				if !a.readPlanDir(ctx, path, yield) {
					return
				}
			} else if !yield(a.readPlan(ctx, path)) {
				return
			}
		}
	}
}

// readPlanDir reports whether yield wants more.
func (a *app) readPlanDir(ctx context.Context, dir string, yield func(namedPlan, error) bool) bool {
	names, err := planCandidates(os.DirFS(a.path(dir)))
	if err != nil {
		return yield(namedPlan{}, diag.At(dir, 0, "unreadable", fmt.Sprintf("It cannot be searched: %v.", err), "Check that you may read all of it."))
	}
	found := false
	for _, name := range names {
		path := filepath.Join(dir, filepath.FromSlash(name))
		input, err := a.readPlan(ctx, path)
		// A file that calls itself a plan and is none is a failed step, not a bystander.
		if hasCode(err, planjson.CodeNotAPlan) && !strings.Contains(strings.ToLower(filepath.Base(path)), "plan") {
			fmt.Fprintf(a.stderr, "Skipped %s: it is not a plan.\n", report.Clean(path))
			continue
		}
		if found = true; !yield(input, err) {
			return false
		}
	}
	return found || yield(namedPlan{}, diag.At(dir, 0, "no-plans", "There is no plan in this directory, or under it.",
		"Run `tofu plan -out=tfplan` there, or name the plan's file."))
}

// planCandidates lists the files that are named as plans usually are. It stays
// out of hidden directories such as .terraform, which hold other people's files.
func planCandidates(dir fs.FS) ([]string, error) {
	var names []string
	err := fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		name := strings.ToLower(entry.Name())
		if entry.IsDir() && (strings.HasPrefix(name, ".") || name == "node_modules") {
			return fs.SkipDir
		}
		if !entry.IsDir() && isPlanName(name) {
			names = append(names, path)
		}
		return nil
	})
	return names, err
}

func isPlanName(name string) bool {
	switch extension := filepath.Ext(name); extension {
	case ".json":
		return !strings.HasPrefix(name, ".") && !slices.Contains([]string{".tf", ".tofu", ".tfvars"}, filepath.Ext(strings.TrimSuffix(name, extension)))
	case ".tfplan", ".plan":
		return true
	case "", ".out", ".bin", ".binary":
		return slices.Contains([]string{"tfplan", "plan", "planfile"}, strings.TrimSuffix(name, extension))
	}
	return false
}

// readPlan gives up when ctx ends. A read from a pipe cannot be interrupted, so
// it is left to end with the process.
func (a *app) readPlan(ctx context.Context, path string) (namedPlan, error) {
	type result struct {
		plan *plan.Plan
		err  error
	}
	name, done := path, make(chan result, 1)
	if path == stdinPath {
		name = stdinName
	}
	go func() {
		p, err := a.readPlanJSON(path)
		done <- result{p, err}
	}()
	select {
	case <-ctx.Done():
		return namedPlan{}, ctx.Err()
	case read := <-done:
		if path != stdinPath && hasCode(read.err, planjson.CodeBinary) {
			if info, err := os.Stat(a.path(path)); err == nil && info.Mode().IsRegular() {
				read.plan, read.err = tofu.ShowPlanFile(ctx, a.path(path))
			}
		}
		return namedPlan{name, read.plan}, read.err
	}
}

func (a *app) readPlanJSON(path string) (*plan.Plan, error) {
	if path == stdinPath {
		if file, ok := a.stdin.(*os.File); ok && isTerminal(file) {
			return nil, diag.New("usage", "Standard input is a terminal, not a plan.", "Run `tofu show -json tfplan | pandu review -`.")
		}
		return planjson.Read(a.stdin, stdinName)
	}
	file, err := os.Open(a.path(path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, diag.At(path, 0, "not-found", "There is no such file.", "Check the path, or make a plan with `tofu plan -out=tfplan`.")
	case err != nil:
		return nil, diag.At(path, 0, "unreadable", fmt.Sprintf("It cannot be opened: %v.", errors.Unwrap(err)), "Check that you may read it.")
	}
	defer file.Close()
	return planjson.Read(file, path)
}

func hasCode(err error, code string) bool {
	d, found := errors.AsType[*diag.Diagnostic](err)
	return found && d.Code == code
}
