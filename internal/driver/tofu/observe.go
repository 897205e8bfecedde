package tofu

import (
	"context"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/drift"
	"github.com/pandu-ops/pandu/internal/driver"
)

// Observe plans the applied commit again: whatever that would change has drifted.
// What the engine sees changed and would leave alone, such as an attribute under
// ignore_changes, is no drift.
func (d *Driver) Observe(ctx context.Context, req driver.Request) (driver.Observation, error) {
	proposal, err := d.Plan(ctx, req)
	if err != nil {
		return driver.Observation{}, err
	}
	if held, isHeld := proposal.(heldProposal); isHeld {
		return driver.Observation{}, diag.At(held[0].File, held[0].Line, held[0].Rule, held[0].Message, held[0].Fix)
	}
	return driver.Observation{Differences: drift.Of(proposal.Plan(), req.Unit.Volatile), Remedies: proposal.Plan().Changes}, nil
}
