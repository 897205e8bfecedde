package cli

import (
	"errors"
	"slices"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/policy"
)

type exitCode int

const (
	exitDone    exitCode = 0
	exitError   exitCode = 1
	exitNotYet  exitCode = 2
	exitRefused exitCode = 3
)

var exitPrecedence = []exitCode{exitDone, exitNotYet, exitRefused, exitError}

// raise makes code the command's outcome, unless a graver one came before.
func (a *app) raise(code exitCode) {
	if slices.Index(exitPrecedence, code) > slices.Index(exitPrecedence, a.exit) {
		a.exit = code
	}
}

func exitForDecision(decision policy.Decision) exitCode {
	switch decision {
	case policy.Auto:
		return exitDone
	case policy.Approve:
		return exitNotYet
	default:
		return exitRefused
	}
}

func exitForError(err error) exitCode {
	switch {
	case errors.Is(err, diag.ErrRefused):
		return exitRefused
	case errors.Is(err, diag.ErrNotYet):
		return exitNotYet
	default:
		return exitError
	}
}
