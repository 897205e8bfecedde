// Package diag is how pandu reports bad input: where, why, and what to do.
package diag

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agext/levenshtein"
)

// Diagnostic is an error that a user can act on. File, Line and Fix may be
// empty where they do not apply.
type Diagnostic struct { //nolint:errname // It is also data, which the reports render.
	Code  string `json:"code"`
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
	Cause string `json:"cause"`
	Fix   string `json:"fix,omitempty"`

	outcome error
}

// A diagnostic that wraps one of these is an answer, not a malfunction.
var (
	// ErrRefused means that asking again will not help.
	ErrRefused = errors.New("refused")
	// ErrNotYet means that it may work once something else has happened.
	ErrNotYet = errors.New("not yet")
)

// Refusal returns a diagnostic that wraps ErrRefused.
func Refusal(code, cause, fix string) *Diagnostic {
	return &Diagnostic{Code: code, Cause: cause, Fix: fix, outcome: ErrRefused}
}

// NotYet returns a diagnostic that wraps ErrNotYet.
func NotYet(code, cause, fix string) *Diagnostic {
	return &Diagnostic{Code: code, Cause: cause, Fix: fix, outcome: ErrNotYet}
}

func (d *Diagnostic) Unwrap() error { return d.outcome }

// New returns a diagnostic with no location.
func New(code, cause, fix string) *Diagnostic {
	return &Diagnostic{Code: code, Cause: cause, Fix: fix}
}

// At returns a diagnostic for a place in a file. Line 0 means the whole file.
func At(file string, line int, code, cause, fix string) *Diagnostic {
	return &Diagnostic{Code: code, File: file, Line: line, Cause: cause, Fix: fix}
}

func (d *Diagnostic) Error() string {
	var b strings.Builder
	if d.File != "" {
		b.WriteString(Location(d.File, d.Line) + ": ")
	}
	b.WriteString(d.Code + ": " + d.Cause)
	if d.Fix != "" {
		b.WriteString("\n  fix: " + d.Fix)
	}
	return b.String()
}

// Location formats a place as editors and terminals link it.
func Location(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// All returns the diagnostics in err, which may be wrapped or joined. An error
// that holds none becomes one with the code "error".
func All(err error) []*Diagnostic {
	if found := collect(err); len(found) > 0 || err == nil {
		return found
	}
	return []*Diagnostic{New("error", err.Error(), "")}
}

func collect(err error) []*Diagnostic {
	switch e := err.(type) { //nolint:errorlint // This is the walk that errors.As would cut short.
	case *Diagnostic:
		return []*Diagnostic{e}
	case interface{ Unwrap() []error }:
		var found []*Diagnostic
		for _, inner := range e.Unwrap() {
			found = append(found, All(inner)...)
		}
		return found
	case interface{ Unwrap() error }:
		return collect(e.Unwrap())
	}
	return nil
}

// Nearest returns the candidate that word most resembles, or "" if there are none.
func Nearest(word string, candidates []string) string {
	nearest, best := "", -1.0
	for _, candidate := range candidates {
		if score := levenshtein.Match(strings.ToLower(word), strings.ToLower(candidate), nil); score > best {
			nearest, best = candidate, score
		}
	}
	return nearest
}
