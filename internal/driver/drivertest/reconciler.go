package drivertest

import (
	"context"
	"sync"
	"time"

	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/plan"
)

func (t *trial) reconciler() driver.Reconciler {
	reconciler, _ := t.Driver.(driver.Reconciler) // Run has checked.
	return reconciler
}

// An approval covers a retry only if the plan is the same, however far the sync got.
func aCrashKeepsThePlan(t *trial) {
	t.apply(t.plan())
	items := []Item{first.with("changed"), {Name: "third", Value: "new"}}
	t.tree = t.Source(items...)
	approved := t.plan()
	t.keep(approved, driver.Started)
	retry := func(when string) driver.Proposal {
		again := t.plan()
		if again.Plan().Digest(nil) != approved.Plan().Digest(nil) {
			t.Fatalf("after a crash %s, the plan differs: %q", when, plan.Compare(approved.Plan(), again.Plan(), nil))
		}
		return again
	}
	_, err := retry("before the first write").Apply(t.Context())
	t.must(err)
	t.apply(retry("after the last write"))
	t.holds(items...)
	t.isClean()
}

func aRenderedLedgerCountsAsApplied(t *trial) {
	ledger, err := t.reconciler().Render(t.Context(), t.request())
	t.must(err)
	if address, _ := t.Place(first); len(ledger.Claims) != 2 || ledger.Claims[0].Address != address || ledger.Claims[0].File == "" {
		t.Errorf("got the claims %+v, want both items with their files", ledger.Claims)
	}
	t.ledger = ledger.Data
	t.does(t.plan(), nil)
	if found := t.observe().Differences; len(found) != 2 || found[0].Remedy != plan.Create || found[1].Remedy != plan.Create {
		t.Errorf("want both items missing, got %s", t.json(found))
	}
	t.holds()
}

func aWatchReportsAHandEdit(t *trial) {
	t.apply(t.plan())
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	req, reports := t.request(), make(chan driver.Observation)
	watching.Go(func() {
		t.reconciler().Watch(ctx, req, func(seen driver.Observation, err error) {
			if err != nil && ctx.Err() == nil {
				t.Errorf("watch: %v", err)
			}
			select {
			case reports <- seen:
			case <-ctx.Done():
			}
		})
	})
	await := func(what string, done func(driver.Observation) bool) {
		for {
			select {
			case seen := <-reports:
				if done(seen) {
					return
				}
			case <-ctx.Done():
				t.Fatalf("gave up waiting for %s", what)
			}
		}
	}
	clean := func(seen driver.Observation) bool { return len(seen.Differences) == 0 }
	await("a first report", clean)
	t.Edit(first, "by-hand")
	await("the hand edit", t.showsHandEdit)
	t.Edit(first, first.Value)
	await("the drift to end", clean)
}
