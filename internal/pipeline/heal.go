package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pandu-ops/pandu/internal/drift"
	"github.com/pandu-ops/pandu/internal/run"
	"github.com/pandu-ops/pandu/internal/store"
)

// heal takes drift along the path, as a change to the revision that was applied.
func (p *Pipeline) heal(ctx context.Context, a applied, differences []drift.Difference, report *DriftReport) {
	a.healing = differences
	if p.drivers.reconciler(a.unit.Kind) == nil && len(differences) < len(report.Differences) {
		report.Reason = "it is not healed: an apply would also undo drift that the rules do not heal"
		return
	}
	outcome := p.applyOne(ctx, a.sv, a.subject)
	switch state := outcome.Run.State; {
	case outcome.Run.ID == "" && state == run.Unchanged && outcome.Run.Reason == "":
		report.Reason = "it had gone before it could be healed"
	case outcome.Run.ID == "" && state == Drifted:
		report.Reason = outcome.Run.Reason
		return
	case !state.Done():
		report.Heal, report.State, report.Reason, report.Err = &outcome, state, outcome.Run.Reason, outcome.Err
		return
	default:
		report.Heal = &outcome
	}
	// What was missing or broken may be neither now. A watch would tell by itself.
	if report.Heal != nil && !p.repo.IsMirror() && report.Health.Condition != "" {
		if after, err := p.look(ctx, a.sv.snapshot, a.record); err == nil && after.Err == nil {
			report.Health = after.Health
		}
	}
	for i, d := range report.Differences {
		if d.Note != "" && slices.ContainsFunc(differences, d.SamePlace) {
			report.Differences[i].Note = ""
		}
	}
	report.Err = p.store.Update(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		seen, err := tx.Drift(a.name())
		if seen.Health = report.Health; report.Heal != nil {
			seen = seen.Healed(differences, p.now())
		}
		if report.State = stateOf(seen); report.State == NoDrift {
			report.State = Healed
		}
		return cmp.Or(err, tx.PutDrift(a.name(), seen))
	})
}

// checkHealing stops a heal whose plan, made afresh, is empty or does more than was asked.
func (ev *evaluation) checkHealing(wholePlan bool) error {
	if len(ev.Plan.Changes) == 0 {
		return &stopError{state: run.Unchanged}
	}
	if wholePlan && slices.ContainsFunc(drift.Of(ev.Plan, ev.unit.Volatile), func(d drift.Difference) bool { return !slices.ContainsFunc(ev.healing, d.SamePlace) }) {
		return &stopError{state: Drifted, reason: "it is not healed: an apply would also undo drift that the rules do not heal"}
	}
	return nil
}

// dropHeals ends the heals of a unit that still wait.
func (p *Pipeline) dropHeals(tx *store.Tx, unit, reason string) error {
	open, err := tx.RunsIn(unit, run.OpenStates()...)
	for _, r := range open {
		if r.Intent == run.Heal {
			_, moveErr := p.move(tx, r, run.Superseded, reason)
			err = errors.Join(err, moveErr)
		}
	}
	return err
}
