package drivertest

import (
	"context"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/drift"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/plan"
)

func sourcesAreReadWithoutTheTarget(t *trial) {
	t.tree["notes/README.md"] = &fstest.MapFile{Data: []byte("No unit is here.\n")}
	if !t.Driver.Holds(t.tree, Dir) || t.Driver.Holds(t.tree, "notes") || t.Driver.Holds(t.tree, "absent") {
		t.Errorf("want Holds to be true of %s alone", Dir)
	}
	read := func() (driver.Discovery, driver.Sources) {
		found, err := t.Driver.Discover(t.tree)
		t.must(err)
		sources, err := t.Driver.Sources(t.tree, t.Unit())
		t.must(err)
		return found, sources
	}
	t.writesNothing(func() {
		found, sources := read()
		if len(found.Units) != 1 || found.Units[0].Path != Dir || found.Units[0].Kind != t.Unit().Kind {
			t.Errorf("discovered %+v, want one unit in %s", found.Units, Dir)
		}
		if slices.ContainsFunc(sources.Paths, func(path string) bool { return !fs.ValidPath(path) || strings.HasPrefix(path, "notes") }) {
			t.Errorf("the unit is said to read %q", sources.Paths)
		}
		if foundAgain, sourcesAgain := read(); !reflect.DeepEqual(found, foundAgain) || !reflect.DeepEqual(sources, sourcesAgain) {
			t.Errorf("got %+v and %+v, and then %+v and %+v", found, sources, foundAgain, sourcesAgain)
		}
		if planned := t.plan().Resolution().Target; sources.Target != "" && planned != sources.Target {
			t.Errorf("the plan is for %q, and the sources for %q", planned, sources.Target)
		}
	})
}

func badSourceHasAPlace(t *trial) {
	t.tree = t.Broken
	if _, err := t.Driver.Sources(t.tree, t.Unit()); err != nil {
		t.Errorf("Sources must leave a syntax error to Plan, and said: %v", err)
	}
	_, err := t.Driver.Plan(t.Context(), t.request())
	if err == nil {
		t.Fatal("broken source was planned")
	}
	if d := diag.All(err)[0]; d.File != t.BrokenFile || d.Line != t.BrokenLine || d.Cause == "" {
		t.Errorf("got %v, want a cause at %s", err, diag.Location(t.BrokenFile, t.BrokenLine))
	}
}

func planningWritesNothing(t *trial) {
	t.does(t.plan(), map[Item]plan.Action{first: plan.Create, second: plan.Create})
	t.holds()
	t.apply(t.plan())
	t.Edit(first, "by-hand")
	t.writesNothing(func() {
		t.observe()
		t.tree = t.Source(first.with("changed"))
		t.plan()
	})
}

func oneChangeHasOneDigest(t *trial) {
	one := t.plan()
	t.tree = t.Source(second, first)
	if again := t.plan(); one.Plan().Digest(nil) != again.Plan().Digest(nil) || !reflect.DeepEqual(one.Resolution(), again.Resolution()) {
		t.Errorf("two plans of one change differ: %q; %+v and %+v", plan.Compare(one.Plan(), again.Plan(), nil), one.Resolution(), again.Resolution())
	}
	t.tree = t.Source(first, second.with("changed"))
	if one.Plan().Digest(nil) == t.plan().Plan().Digest(nil) {
		t.Error("another value gives the same digest")
	}
}

func applyConverges(t *trial) {
	t.apply(t.plan())
	t.holds(first, second)
	t.isClean()
	if left, err := t.Driver.Salvage(t.request().Root, t.Unit()); err != nil || len(left) > 0 {
		t.Errorf("salvaged %d files, %v; want none", len(left), err)
	}
}

func aProposalAppliesOnce(t *trial) {
	proposal := t.plan()
	t.apply(proposal)
	t.Edit(first, "by-hand")
	t.writesNothing(func() {
		if _, err := proposal.Apply(t.Context()); err == nil {
			t.Error("the proposal applied twice")
		}
	})
}

func updateDeleteAndDestroy(t *trial) {
	t.apply(t.plan())
	changed := first.with("changed")
	t.tree = t.Source(changed)
	t.apply(t.does(t.plan(), map[Item]plan.Action{first: plan.Update, second: plan.Delete}))
	t.holds(changed)

	req := t.request()
	req.Destroy = true
	t.apply(t.does(t.planFor(req), map[Item]plan.Action{first: plan.Delete}))
	t.holds()
}

func aHandEditIsSeenAndUndone(t *trial) {
	t.apply(t.plan())
	t.Edit(first, "by-hand")
	seen := t.observe()
	if !t.showsHandEdit(seen) {
		t.Fatalf("want just the hand edit, with both values; got %s", t.json(seen))
	}
	req := t.request()
	req.Heal = seen.Differences
	t.apply(t.does(t.planFor(req), map[Item]plan.Action{first: plan.Update}))
	t.holds(first, second)
	t.isClean()
}

func (t *trial) showsHandEdit(seen driver.Observation) bool {
	if len(seen.Differences) != 1 || len(seen.Remedies) != 1 {
		return false
	}
	address, field := t.Place(first)
	d := seen.Differences[0]
	return d.SamePlace(drift.Difference{Address: address, Field: field}) && d.Remedy == plan.Update && d.Desired.Text() == first.Value && d.Live.Text() == "by-hand"
}

// The trial searches all that passes through it, so this has only to send secrets everywhere.
func secretsStaySecret(t *trial) {
	secret := Item{Name: "password", Value: canary + "-one", Secret: true}
	t.tree = t.Source(secret)
	created := t.plan()
	t.apply(created)

	t.Edit(secret, canary+"-by-hand")
	if len(t.observe().Differences) == 0 {
		t.Error("an edit of a secret was not seen")
	}
	var digests, macs []string
	for _, value := range []string{"-two", "-three"} {
		t.tree = t.Source(secret.with(canary + value))
		rotation := t.does(t.plan(), map[Item]plan.Action{secret: plan.Update}).Plan()
		digests, macs = append(digests, rotation.Digest(nil)), append(macs, rotation.SecretMAC([]byte("key"), nil))
	}
	if digests[0] != digests[1] || macs[0] == macs[1] {
		t.Errorf("a secret's value must change the MAC and not the digest; got %q and %q", macs, digests)
	}
}

func aFailureHoldsNoSecret(t *trial) {
	t.tree = t.Failing(canary + " that is quoted")
	if err := t.tryApply(t.plan()); err == nil {
		t.Error("the apply did not fail")
	}
}

func aCancelledContextStops(t *trial) {
	proposal := t.plan()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := proposal.Apply(ctx); err == nil {
		t.Error("Apply succeeded after its context had ended")
	}
	t.holds()
	t.apply(t.plan())
	if _, err := t.Driver.Observe(ctx, t.request()); err == nil {
		t.Error("Observe succeeded after its context had ended")
	}
}
