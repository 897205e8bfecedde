package kube

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/plan"
)

// revision gives each ConfigMap of a unit its value.
type revision map[string]string

func drawRevision(t *rapid.T, label string) revision {
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), rapid.SampledFrom([]string{"x", "z"}), 1, 4).Draw(t, label)
}

func (r revision) plan(t *rapid.T, root string, ledger []byte) *proposal {
	var text strings.Builder
	for name, value := range r {
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {key: %s}}\n", name, value)
	}
	if err := os.WriteFile(filepath.Join(root, "objects.yaml"), []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	unit := config.Unit{UnitEntry: config.UnitEntry{Path: ".", Name: "app", Kind: config.KindKube}}
	planned, err := (&Driver{}).Plan(t.Context(), driver.Request{Unit: unit, Root: root, Ledger: ledger, Progress: func(string) {}})
	p, ok := planned.(*proposal)
	if !ok {
		t.Fatal(err)
	}
	return p
}

// play carries out the steps that reach picks on a model of the cluster, and
// returns the ledger that is saved at a stage.
func (r revision) play(t *rapid.T, p *proposal, stage driver.Stage, reach func() bool) []byte {
	reached := map[*step]bool{}
	for _, s := range p.steps {
		if reached[s] = reach(); !reached[s] {
			continue
		}
		if s.to == nil {
			delete(r, s.from.ID.Name)
		} else {
			r[s.to.ID.Name] = at(s.After, "data.key").Text()
		}
	}
	if stage == driver.Ended {
		p.reached = reached
	}
	ledger, err := p.Ledger(stage)
	if err != nil {
		t.Fatal(err)
	}
	return ledger.Data
}

func TestAnyPartialSyncCanBeRetriedOrLeft(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		cluster, always := revision{}, func() bool { return true }
		good := drawRevision(t, "good")
		p := good.plan(t, root, nil)
		p.succeeded = true
		ledger := cluster.play(t, p, driver.Ended, always)

		for range rapid.IntRange(1, 3).Draw(t, "failures") {
			next := drawRevision(t, "next")
			approved := next.plan(t, root, ledger)
			fresh := len(approved.book.Strays) == 0
			// A crash leaves the ledger that was saved at the start.
			stage := rapid.SampledFrom([]driver.Stage{driver.Started, driver.Ended}).Draw(t, "stage")
			ledger = cluster.play(t, approved, stage, func() bool { return rapid.Bool().Draw(t, "reached") })
			if retry := next.plan(t, root, ledger); fresh && retry.plan.Digest(nil) != approved.plan.Digest(nil) {
				t.Fatalf("the retry's plan differs: %q", plan.Compare(approved.plan, retry.plan, nil))
			}
		}

		last := good
		if rapid.Bool().Draw(t, "forward") {
			last = drawRevision(t, "last")
		}
		p = last.plan(t, root, ledger)
		if p.resolution.Restores != maps.Equal(last, good) {
			t.Fatalf("going from %v to %v has Restores = %t", good, last, p.resolution.Restores)
		}
		p.succeeded = true
		if ledger = cluster.play(t, p, driver.Ended, always); !maps.Equal(cluster, last) || !last.plan(t, root, ledger).plan.Empty() {
			t.Fatalf("the cluster holds %v, want %v and an empty plan", cluster, last)
		}
	})
}
