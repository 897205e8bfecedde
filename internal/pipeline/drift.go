package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/drift"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/evidence"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/policy"
	"github.com/pandu-ops/pandu/internal/run"
	"github.com/pandu-ops/pandu/internal/store"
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

// Sighting is one look at a unit's target.
type Sighting struct {
	Unit string
	// Version is that of the record that the target was compared with.
	Version string
	driver.Observation
	Err error
}

// look asks the driver how a target stands, and records nothing.
func (p *Pipeline) look(ctx context.Context, snap snapshot, record store.Unit, only ...string) (Sighting, error) {
	a, err := p.asApplied(ctx, snap, record)
	if err != nil {
		return Sighting{}, err
	}
	var root string
	if p.drivers.reconciler(a.unit.Kind) == nil {
		work, err := p.claimWorkDir(ctx, a.name(), true)
		if err != nil {
			return Sighting{}, err
		}
		defer work.release()
		root = work.root
		if err := a.export(root); err != nil {
			return Sighting{}, err
		}
	}
	req, sighting, err := p.observing(ctx, a, root)
	if req.Only = only; err == nil {
		sighting.Observation, sighting.Err = p.drivers[a.unit.Kind].Observe(ctx, req)
	}
	return sighting, err
}

// observing returns a request, and a sighting with the version that it is of.
func (p *Pipeline) observing(ctx context.Context, a applied, root string) (req driver.Request, sighting Sighting, err error) {
	if req, err = p.request(ctx, a.sv, a.subject, root); err != nil {
		return req, sighting, err
	}
	sighting.Unit = a.name()
	return req, sighting, p.store.View(ctx, func(tx *store.Tx) error {
		if record, err := tx.Unit(a.name()); err != nil || record.Generation != a.record.Generation {
			return err
		}
		// The ledger is read again beside its version, in case a heal came between.
		if req.Ledger, err = tx.Ledger(a.stateID); err == nil {
			sighting.Version, err = version(tx, a.name())
		}
		return err
	})
}

var errOvertaken = diag.NotYet("being-applied", "Another writer is at work on the unit, so what was seen may be its doing.", "Look again once it has ended.")

// Reconcile records a sighting, and heals what is to be healed.
func (p *Pipeline) Reconcile(ctx context.Context, sighting Sighting, healing Healing) DriftReport {
	report := DriftReport{Unit: sighting.Unit, State: Unchecked}
	snap, err := p.snapshot(ctx)
	if err != nil {
		report.Err = err
		return report
	}
	record := snap.records[sighting.Unit]
	report.Kind, report.Commit = record.Config.Kind, record.Applied.Commit
	if sighting.Err != nil {
		report.State, report.Err = run.Failed, errors.Join(sighting.Err, p.recordUnknown(ctx, record))
		return report
	}
	a, err := p.asApplied(ctx, snap, record)
	if err == nil {
		err = p.confirm(ctx, a, &sighting)
	}
	var seen drift.Record
	if err == nil {
		err = p.store.Update(ctx, func(tx *store.Tx) (err error) {
			seen, report.News, err = p.recordSighting(tx, a, sighting)
			return err
		})
	}
	if report.Err = err; err != nil {
		return report
	}
	report.Differences, report.Health, report.State = seen.Differences, seen.Health, stateOf(seen)

	toHeal := seen.With(drift.Heal)
	if healing == HealAll {
		toHeal = seen.Differences
	}
	switch {
	case len(toHeal) == 0 || healing == HealNothing:
	case a.readOnly != "":
		report.Reason = "it is not healed: " + a.readOnly
	default:
		p.heal(ctx, a, toHeal, &report)
	}
	return report
}

func stateOf(seen drift.Record) run.State {
	switch {
	case len(seen.With(drift.Incident)) > 0:
		return Incident
	case len(seen.Differences) > 0:
		return Drifted
	}
	return NoDrift
}

// confirm looks again at what was lately healed. A watch may not have caught up
// with the heal, and its old news would count as a fight.
func (p *Pipeline) confirm(ctx context.Context, a applied, sighting *Sighting) error {
	last, err := store.Get(ctx, p.store, func(tx *store.Tx) (drift.Record, error) { return tx.Drift(a.name()) })
	var doubted []string
	for _, remedy := range sighting.Remedies {
		if len(last.Heals[remedy.Address]) > 0 && p.drivers.reconciler(a.unit.Kind) != nil {
			doubted = append(doubted, remedy.Address)
		}
	}
	if err != nil || len(doubted) == 0 {
		return err
	}
	fresh, err := p.look(ctx, a.sv.snapshot, a.record, doubted...)
	sighting.Differences = append(slices.DeleteFunc(slices.Clone(sighting.Differences), func(d drift.Difference) bool {
		_, found := slices.BinarySearch(doubted, d.Address)
		return found
	}), fresh.Differences...)
	sighting.Remedies = slices.Concat(sighting.Remedies, fresh.Remedies)
	slices.SortStableFunc(sighting.Differences, func(a, b drift.Difference) int { return cmp.Compare(a.Address, b.Address) })
	return cmp.Or(err, fresh.Err)
}

// classified gives each difference the classes of its address: of what was done to
// it, and of undoing that.
func classified(kind config.Kind, observation driver.Observation) []drift.Difference {
	classes := map[string][]plan.Class{}
	for _, remedy := range observation.Remedies {
		done := remedy
		done.Before, done.After = remedy.After, remedy.Before
		if done.Action = plan.Update; remedy.Action == plan.Create {
			done.Action = plan.Delete
		}
		classes[remedy.Address] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(policy.Classes(kind, remedy), policy.Classes(kind, done)))))
	}
	differences := slices.Clone(observation.Differences)
	for i := range differences {
		differences[i].Classes = classes[differences[i].Address]
	}
	return differences
}

func (p *Pipeline) recordSighting(tx *store.Tx, a applied, sighting Sighting) (seen drift.Record, news drift.News, err error) {
	if current, err := version(tx, a.name()); err != nil || current == "" || current != sighting.Version {
		return seen, news, cmp.Or[error](err, errOvertaken)
	}
	if seen, err = tx.Drift(a.name()); err != nil {
		return seen, news, err
	}
	seen, news = seen.See(a.name(), a.revision, classified(a.unit.Kind, sighting.Observation), a.sv.rules.config.Drift, p.now())
	seen.Health = sighting.Health
	log := func(kind evidence.Kind, differences []drift.Difference, reason string) {
		_, logErr := p.log(tx, evidence.Entry{
			Kind: kind, Unit: a.name(), Commit: a.tree.Commit, Reason: reason, Differences: differences[:min(len(differences), mostInAnEntry)],
		})
		err = cmp.Or(err, logErr)
	}
	if len(news.Drift) > 0 {
		log(evidence.Drift, news.Drift, describeDrift(news.Drift))
	}
	if len(news.Incidents) > 0 {
		log(evidence.Incident, news.Incidents, describeDrift(news.Incidents))
	}
	if news.Cleared {
		log(evidence.DriftEnd, nil, "the target is as it was applied again")
	}
	if len(seen.Differences) == 0 {
		err = cmp.Or(err, p.dropHeals(tx, a.name(), "the drift is gone"))
	}
	return seen, news, cmp.Or(err, tx.PutDrift(a.name(), seen))
}

func describeDrift(differences []drift.Difference) string {
	first := differences[0]
	text := first.Address + " " + first.Field
	switch {
	case first.Field == "" && first.Remedy == plan.Create:
		text += "is missing"
	case first.Field == "":
		text += "should not be there"
	case first.Manager != "":
		text += " was changed by " + first.Manager
	default:
		text += " was changed"
	}
	if len(differences) > 1 {
		text += fmt.Sprintf(", and %d more", len(differences)-1)
	}
	if first.Note != "" {
		text += "; " + first.Note
	}
	return text
}

// recordUnknown keeps a target that cannot be seen from showing as healthy.
func (p *Pipeline) recordUnknown(ctx context.Context, record store.Unit) error {
	if p.drivers.reconciler(record.Config.Kind) == nil || ctx.Err() != nil {
		return nil
	}
	return p.store.Update(ctx, func(tx *store.Tx) error {
		seen, err := tx.Drift(record.Name)
		if err != nil || seen.Condition == drift.Unknown {
			return err
		}
		seen.Health = drift.Health{Condition: drift.Unknown}
		return tx.PutDrift(record.Name, seen)
	})
}
