package kube

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/cluster"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/plan"
)

// ownershipConcerns finds, from the commit and the ledgers alone, the objects that
// another unit claims and those that this one would take over.
func (p *proposal) ownershipConcerns() []plan.Concern {
	var concerns []plan.Concern
	for _, e := range slices.Concat(p.objects, p.hooks) {
		rival, claimed := p.req.Neighbours.Rendered[e.address()]
		if !claimed {
			rival, claimed = p.req.Neighbours.Rendered[regrouped(e.ID).String()]
		}
		if claimed {
			concerns = append(concerns, e.concern("shared-object", plan.ClassOwnership, plan.Refused, "",
				fmt.Sprintf("The unit %s renders it for the same cluster: it is in both %s and %s. Each would undo the other's work.",
					rival.Unit, diag.Location(e.File, e.Line), diag.Location(rival.File, rival.Line)),
				"Keep it in one unit. If the units are for different clusters, say so with kube.context."))
		}
	}
	for _, s := range p.steps {
		holder, held := p.req.Neighbours.Held[s.Address]
		_, stillRendered := p.req.Neighbours.Rendered[s.Address]
		switch {
		case s.to == nil:
		case s.Action == plan.Create && held && holder.HandedTo == "" && !stillRendered:
			p.resolution.WaitsFor = holder.Unit
		case asksToAdopt(s.to.object()) && (s.from == nil || !asksToAdopt(s.from.object())):
			concerns = append(concerns, s.to.concern("adopts-object", plan.ClassAdoption, plan.NeedsOwner, "",
				"It asks to take the object over, whoever has it now.", "Check that its present owner has let go of it."))
		case s.Action == plan.Create && slices.Contains(p.book.Found, s.Address):
			concerns = append(concerns, s.to.concern("object-exists", plan.ClassAdoption, plan.NeedsOwner, "",
				"It already exists in the cluster, and pandu did not make it. Applying takes it over, and drops the fields that its maker set and Git does not.",
				"Have the owner approve that. If all that is on the branch is already applied, run `pandu adopt --baseline` instead."))
		}
	}
	return concerns
}

// inspect looks for objects that the plan creates and that are there already. If
// the cluster cannot be asked now, Apply finds them, and refuses.
func (p *proposal) inspect(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	creates := slices.DeleteFunc(slices.Clone(p.steps), func(s *step) bool { return s.Action != plan.Create })
	if len(creates) == 0 {
		return
	}
	client, err := p.connect()
	if err != nil {
		return
	}
	var refs []cluster.Ref
	steps := map[cluster.Ref]*step{}
	for _, s := range creates {
		if ref, err := refOf(ctx, client.Resource, s.to, p.req.Unit.Kube); err == nil {
			refs, steps[ref] = append(refs, ref), s
		} else if !cluster.NotFound(err) {
			return
		}
	}
	var mu sync.Mutex
	var found []string
	if client.Visit(ctx, refs, func(ref cluster.Ref, live *unstructured.Unstructured) {
		mu.Lock()
		defer mu.Unlock()
		// What an unfinished sync took over stays on the list, or its plan would change.
		s, holder := steps[ref], ownerOf(live)
		if ours := p.self.is(holder); ours && slices.Contains(p.book.Found, s.Address) || !ours && p.isNew(s.Address) && (holder.nobody() || asksToAdopt(s.to.object())) {
			found = append(found, s.Address)
		}
	}) == nil {
		slices.Sort(found)
		p.book.Found, p.foundNews = found, !slices.Equal(found, p.book.Found)
	}
}

// isNew reports whether no ledger of this store has held an address.
func (p *proposal) isNew(address string) bool {
	_, held := p.req.Neighbours.Held[address]
	return !held && (p.book.Strays[address] == nil || !p.book.Strays[address].Pruned)
}

// mayWrite says why the unit may not write over an object that exists.
func (p *proposal) mayWrite(s *step, live *unstructured.Unstructured) error {
	holder, held := ownerOf(live), p.req.Neighbours.Held[s.Address]
	switch {
	case p.self.is(holder), p.req.Heal == nil && asksToAdopt(s.to.object()):
	case held.HandedTo == p.self.unit && (holder.nobody() || holder.repository == p.self.repository):
	case !holder.nobody():
		return &refusal{fmt.Sprintf("it belongs to %s", p.self.describe(holder)),
			fmt.Sprintf(`Take it out of one of the two. To take it over, add the annotation %s: "true" to its manifest.`, adoptAnnotation)}
	case s.Action == plan.Create && p.req.Heal == nil && p.isNew(s.Address) && !slices.Contains(p.book.Found, s.Address):
		return &refusal{"it already exists, and pandu did not make it", "Run `pandu apply` again, which asks the owner whether to take it over."}
	}
	return nil
}

// refusal is why pandu itself will not write an object.
type refusal struct{ cause, fix string }

func (r *refusal) Error() string { return r.cause }
