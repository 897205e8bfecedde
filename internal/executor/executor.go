// Package executor carries out a permit through a driver. It knows no store, so
// that an agent far from one can run it.
package executor

import (
	"context"
	"errors"

	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/gate"
	"github.com/pandu-ops/pandu/internal/run"
)

// ErrNotPermitted says that the permit is not for this plan.
var ErrNotPermitted = errors.New("the plan is not the one that was permitted")

// Outcome is how an apply ended.
type Outcome struct {
	// State is run.Applied, run.Failed or run.Interrupted.
	State run.State
	driver.Result
	Err error
}

// Execute applies a proposal, if it is the plan that the permit names.
func Execute(ctx context.Context, permit *gate.Permit, proposal driver.Proposal) Outcome {
	if permit == nil || proposal.Plan().Digest(permit.Run().Volatile) != permit.Run().Digests.Plan {
		return Outcome{State: run.Failed, Err: ErrNotPermitted}
	}
	result, err := proposal.Apply(ctx)
	switch {
	case err == nil:
		return Outcome{State: run.Applied, Result: result}
	case ctx.Err() != nil:
		return Outcome{State: run.Interrupted, Result: result, Err: err}
	default:
		return Outcome{State: run.Failed, Result: result, Err: err}
	}
}
