package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pandu-ops/pandu/internal/cluster"
	"github.com/pandu-ops/pandu/internal/drift"
	"github.com/pandu-ops/pandu/internal/run"
)

func (s *syncer) timeout() time.Duration {
	return cmp.Or(s.req.Unit.Kube.Timeout.Duration, 5*time.Minute)
}

// errTimeout says that something did not get there within the unit's timeout.
var errTimeout = errors.New("timed out")

// await asks until done says so, within the unit's timeout. It outlasts a restart of the server.
func (s *syncer) await(ctx context.Context, done func() (bool, error)) error {
	deadline := time.Now().Add(s.timeout())
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		finished, err := done()
		switch {
		case finished || err != nil && !cluster.Transient(err):
			return err
		case time.Now().After(deadline):
			return cmp.Or(err, fmt.Errorf("%w after %s", errTimeout, s.timeout()))
		case !cluster.Sleep(ctx, pause):
			return ctx.Err()
		}
	}
}

func (s *syncer) awaitEstablished(ctx context.Context, t *task) error {
	return s.await(ctx, func() (bool, error) {
		if t.health.Condition == drift.Healthy {
			return true, nil
		}
		if err := s.refreshHealth(ctx, t); err != nil || t.health.Condition != drift.Degraded {
			return t.health.Condition == drift.Healthy, err
		}
		return true, fmt.Errorf("the definition was not accepted: %s", t.health.Reason)
	})
}

func (s *syncer) refreshHealth(ctx context.Context, t *task) error {
	live, err := s.reader.Get(ctx, t.ref)
	if err == nil {
		t.health = healthOf(t.Address, live, s.req.Unit.Kube.Health)
	}
	return err
}

// awaitHealth holds what comes next back until the objects are healthy. They stay
// applied if they are not.
func (s *syncer) awaitHealth(ctx context.Context, objects []*task, next string) {
	ailing := func() []*task {
		return where(objects, func(t *task) bool { return t.fate == run.ObjectApplied && t.health.Condition != drift.Healthy })
	}
	if len(ailing()) == 0 {
		return
	}
	s.req.Progress(fmt.Sprintf("waiting for %s to be healthy", ailing()[0].Address))
	err := s.await(ctx, func() (bool, error) {
		for _, t := range ailing() {
			if err := s.refreshHealth(ctx, t); err != nil {
				return false, err
			}
			if t.health.Condition == drift.Degraded {
				return true, nil
			}
		}
		return len(ailing()) == 0, nil
	})
	if left := ailing(); len(left) > 0 && ctx.Err() == nil {
		s.stalled = &stall{left[0].health, next, err}
	}
}

// stall is an object that was applied, and that holds the rest of a sync back.
type stall struct {
	drift.Ailment
	next string
	err  error
}

func (s *stall) Error() string {
	text := fmt.Sprintf("%s is applied but %s (%s), and %s waits for it", s.Address, s.Condition, s.Reason, s.next)
	if s.err != nil {
		text += ": " + s.err.Error()
	}
	return text
}

func (s *stall) Unwrap() error { return s.err }
