package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/drift"
	"github.com/pandu-ops/pandu/internal/run"
)

// Healing says which drift is put right.
type Healing int

// The choices of healing. Each heal passes the gate, whichever asked for it.
const (
	HealByRules Healing = iota
	HealNothing
	// HealAll takes in all that the rules do not ignore.
	HealAll
)

// The states of a look at a unit. One whose heal did not apply has that run's state.
const (
	NoDrift   run.State = "in-sync"
	Drifted   run.State = "drifted"
	Incident  run.State = "incident"
	Healed    run.State = "healed"
	Unchecked run.State = "unchecked"
)

// DriftReport is how one unit's target compares with what was last applied.
type DriftReport struct {
	Unit   string
	Kind   config.Kind
	Commit string
	State  run.State
	Reason string
	// Differences are all that were found, those that were then healed too.
	Differences []drift.Difference
	Health      drift.Health
	News        drift.News
	// ReadOnly says that pandu may not write the unit.
	ReadOnly bool
	// Heal is the run that healed, or would.
	Heal *Outcome
	Err  error
}

// Drift compares targets with what was last applied to them: the named units, or
// all. It does what the drift rules say.
func (p *Pipeline) Drift(ctx context.Context, names []string, healing Healing) ([]DriftReport, error) {
	if _, err := p.requireRules(ctx); err != nil {
		return nil, err
	}
	var chosen []string
	var err error
	if len(names) > 0 {
		chosen, err = p.knownUnits(ctx, names)
	}
	if err = cmp.Or(err, p.noticeInterruptions(ctx)); err != nil {
		return nil, err
	}
	p.followShadows(ctx)
	snap, err := p.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		chosen = slices.DeleteFunc(slices.Sorted(maps.Keys(snap.records)), func(name string) bool { return !snap.records[name].Active() })
	}
	return inParallel(p.parallel, chosen, func(name string) DriftReport { return p.driftOf(ctx, snap, name, healing) }), nil
}

// followShadows brings the units that another tool writes up to the protected branch.
func (p *Pipeline) followShadows(ctx context.Context) {
	snap, err := p.snapshot(ctx)
	if err != nil || !slices.ContainsFunc(snap.rules.config.Units, func(entry config.UnitEntry) bool { return entry.Writer != "" && entry.Writer != config.WriterPandu }) {
		return
	}
	var sv *survey
	tip, err := p.repo.FetchBranch(ctx, snap.rules.config.Branch)
	if err == nil {
		sv, err = p.survey(ctx, snap, tip, "")
	}
	if err != nil {
		p.remark("Units that another tool writes are compared with the last commit seen: %s", diag.All(err)[0].Cause)
		return
	}
	for _, s := range sv.pendingSubjects() {
		if s.followsWriter() {
			p.applyOne(ctx, sv, s)
		}
	}
}

func (p *Pipeline) driftOf(ctx context.Context, snap snapshot, name string, healing Healing) DriftReport {
	record := snap.records[name]
	report := DriftReport{Unit: name, Kind: record.Config.Kind, Commit: record.Applied.Commit, State: Unchecked}
	switch {
	case !wasApplied(record):
		report.Reason = "it has not been applied"
		return report
	case record.Due == unfinished && p.drivers.reconciler(report.Kind) == nil:
		report.Reason, report.Err = unfinished, diag.NotYet("not-applied", "Its last apply did not finish, so there is no revision to compare it with.", "Run `pandu apply`.")
		return report
	}
	sighting, err := p.look(ctx, snap, record)
	if err != nil {
		sighting = Sighting{Unit: name, Err: err}
	}
	return p.Reconcile(ctx, sighting, healing)
}
