package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/evidence"
	"github.com/pandu-ops/pandu/internal/git"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/policy"
	"github.com/pandu-ops/pandu/internal/rego"
	"github.com/pandu-ops/pandu/internal/run"
	"github.com/pandu-ops/pandu/internal/store"
)

// Simulation is what proposed rules would have made of recorded plans.
type Simulation struct {
	Replayed int      `json:"replayed"`
	Changed  []Replay `json:"changed"`
}

// Replay is one plan whose verdict would change.
type Replay struct {
	Unit   string  `json:"unit"`
	Run    string  `json:"run"`
	Commit string  `json:"commit"`
	Before Outlook `json:"before"`
	After  Outlook `json:"after"`
	// Findings are those that cost something under only one of the rules, or cost otherwise.
	Findings []policy.Finding `json:"findings"`
}

// Outlook is a verdict in short. Its decision is "error" if there would be none.
type Outlook struct {
	Decision policy.Decision      `json:"decision"`
	Requires []policy.Requirement `json:"requires"`
	Error    string               `json:"error,omitempty"`
}

// String gives the decision, and whose approval it needs.
func (o Outlook) String() string {
	if o.Error != "" {
		return "an error (" + o.Error + ")"
	}
	return describeVerdict(run.Run{Decision: o.Decision, Requires: o.Requires})
}

// Simulate replays recorded plans against the rules in the working tree.
func (p *Pipeline) Simulate(ctx context.Context) (Simulation, error) {
	inForce, err := p.requireRules(ctx)
	if err != nil {
		return Simulation{}, err
	}
	parsed, _, err := readConfig(os.DirFS(p.repo.Root), p.repo.Root)
	if err != nil {
		return Simulation{}, err
	}
	files, err := rego.ReadFiles(p.repo.Root, existing(p.repo.Root, parsed.Policy.Paths())...)
	if err != nil {
		return Simulation{}, err
	}
	return p.simulate(ctx, inForce, newRuleSet(store.Rules{Files: files}, parsed))
}

func existing(root string, paths []string) []string {
	return slices.DeleteFunc(paths, func(name string) bool {
		_, err := fs.Stat(os.DirFS(root), filepath.ToSlash(name))
		return err != nil
	})
}

// simulate judges each plan twice, as stored, so that only the rules differ.
func (p *Pipeline) simulate(ctx context.Context, inForce, proposed ruleSet) (Simulation, error) {
	simulation := Simulation{Changed: []Replay{}}
	if _, err := proposed.policies(); err != nil {
		return simulation, err
	}
	runs, err := store.Get(ctx, p.store, (*store.Tx).ReplayableRuns)
	replayed := map[[2]string]bool{}
	for _, r := range runs {
		if key := [2]string{r.Unit, r.Digests.Plan}; err == nil && !replayed[key] {
			replayed[key] = true
			var replay Replay
			if replay, err = p.replay(ctx, r, inForce, proposed); replay.Before.String() != replay.After.String() {
				simulation.Changed = append(simulation.Changed, replay)
			}
		}
	}
	simulation.Replayed = len(replayed)
	return simulation, cmp.Or(err, ctx.Err())
}

func (p *Pipeline) replay(ctx context.Context, r run.Run, inForce, proposed ruleSet) (Replay, error) {
	replay := Replay{Unit: r.Unit, Run: r.ID, Commit: r.Commit, Findings: []policy.Finding{}}
	var review evidence.Review
	var documents []plan.Document
	if err := p.store.View(ctx, func(tx *store.Tx) (err error) {
		if review, err = reviewOf(tx, r); err == nil {
			documents, err = tx.Documents(r.ID)
		}
		return err
	}); err != nil {
		return replay, err
	}
	review.Plan.Documents = func() []plan.Document { return documents }
	judge := func(rules ruleSet) (Outlook, []policy.Finding) {
		unit, listed := rules.config.Lookup(r.Kind, r.Unit, r.Path)
		if !listed {
			unit = rules.config.Unlisted(r.Kind, r.Path)
		}
		verdict, err := rules.judge(ctx, policy.Input{Plan: review.Plan, Unit: unit, Signals: review.Signals, Now: p.now()})
		if err != nil {
			return Outlook{Decision: "error", Requires: []policy.Requirement{}, Error: diag.All(err)[0].Cause}, nil
		}
		return Outlook{Decision: verdict.Decision, Requires: verdict.Requires}, verdict.Findings
	}
	var was, now []policy.Finding
	replay.Before, was = judge(inForce)
	replay.After, now = judge(proposed)
	count := map[[3]string]int{}
	key := func(f policy.Finding) [3]string { return [3]string{f.Rule, string(f.Effect), f.Address} }
	for i, findings := range [][]policy.Finding{was, now} {
		for _, f := range findings {
			count[key(f)] |= 1 << i
		}
	}
	for _, f := range slices.Concat(now, was) {
		if f.Effect != policy.EffectWarn && count[key(f)] != 0b11 {
			replay.Findings = append(replay.Findings, f)
		}
	}
	return replay, nil
}

// remarks puts a simulation in the plan of the rules. They cost nothing, so that
// plans made later void no approval.
func (s Simulation) remarks() []plan.Concern {
	var remarks []plan.Concern
	for _, replay := range s.Changed {
		remarks = append(remarks, plan.Concern{
			Rule: "verdict-would-change", Class: plan.ClassRules, Floor: plan.Remark, Address: replay.Unit,
			Message: fmt.Sprintf("Under these rules its plan of commit %s (%s) would be %s, where it is now %s.", git.Short(replay.Commit), replay.Run, replay.After, replay.Before),
			Fix:     "Check that this is meant. `pandu policy simulate` shows the findings.",
		})
	}
	return remarks
}

// mostReplayedBytes keeps a huge plan from filling the store.
const mostReplayedBytes = 64 << 20

// keepDocuments keeps what policies read of a change, with its secrets masked, so
// that later rules can be tried on it.
func keepDocuments(tx *store.Tx, ev *evaluation) error {
	if ev.Plan.Empty() || ev.Plan.Documents == nil || ev.purpose() != policy.Change || ev.unit.Kind == config.KindRules {
		return nil
	}
	documents, secrets, size := ev.Plan.Documents(), ev.Plan.Redactor(), 0
	for i := range documents {
		if size += len(documents[i].JSON); size > mostReplayedBytes {
			return nil
		}
		// A secret that is a number leaves no JSON behind its mask.
		if documents[i].JSON = secrets.Bytes(documents[i].JSON); !json.Valid(documents[i].JSON) {
			return nil
		}
	}
	return tx.PutDocuments(ev.run.ID, documents)
}
