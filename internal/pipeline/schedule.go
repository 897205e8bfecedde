package pipeline

import (
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pandu-ops/pandu/internal/run"
)

// needs reports whether other must be applied before s may be. What is destroyed
// goes in the reverse of the order in which it was made.
func (s *subject) needs(other *subject) bool {
	if s.intent == run.Converge {
		return other.intent == run.Converge && s.unit.DependsOnUnit(other.name())
	}
	return s.intent == run.Destroy && other.intent == run.Destroy && other.unit.DependsOnUnit(s.name())
}

// follows also puts removals last, after the units that may stop using them.
func (s *subject) follows(other *subject) bool {
	return s.needs(other) || s.intent != run.Converge && other.intent == run.Converge
}

// inOrder sorts subjects so that each comes after those that it follows. It ends
// even on a cycle, whose members have an error of their own.
func inOrder(subjects []*subject) []*subject {
	var ordered []*subject
	seen := map[*subject]bool{}
	var visit func(*subject)
	visit = func(s *subject) {
		if seen[s] {
			return
		}
		seen[s] = true
		for _, other := range subjects {
			if s.follows(other) {
				visit(other)
			}
		}
		ordered = append(ordered, s)
	}
	for _, s := range subjects {
		visit(s)
	}
	return ordered
}

// each works on subjects in parallel, and returns the outcomes in their order.
// A subject starts once the earlier ones that it is after have ended. Work that
// returns no unit has nothing to report.
func (p *Pipeline) each(subjects []*subject, after func(s, other *subject) bool, work func(*subject) Outcome) []Outcome {
	outcomes := make([]Outcome, len(subjects))
	done := make([]chan struct{}, len(subjects))
	slots := make(chan struct{}, p.parallel)
	var group sync.WaitGroup
	for i, s := range subjects {
		done[i] = make(chan struct{})
		group.Go(func() {
			defer close(done[i])
			for j, earlier := range subjects[:i] {
				if after(s, earlier) {
					<-done[j]
				}
			}
			slots <- struct{}{}
			defer func() { <-slots }()
			outcomes[i] = work(s)
		})
	}
	group.Wait()
	return slices.DeleteFunc(outcomes, func(o Outcome) bool { return o.Run.Unit == "" })
}

// inParallel maps items in order, a few at a time.
func inParallel[T, R any](limit int, items []T, work func(T) R) []R {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			results[i] = work(item)
			return nil
		})
	}
	_ = group.Wait() // No work returns an error.
	return results
}
