package kube

import (
	"context"
	"fmt"
	"slices"

	"github.com/pandu-ops/pandu/internal/drift"
	"github.com/pandu-ops/pandu/internal/manifest"
	"github.com/pandu-ops/pandu/internal/run"
)

// runsToAnEnd reports whether a hook does work, and is not just there for one that does.
func runsToAnEnd(id manifest.ID) bool {
	return slices.Contains([]string{"Job.batch", "Pod", "Workflow.argoproj.io"}, id.Type())
}

// holdsData is true of a hook that is never cleared away, whatever its policy says.
func holdsData(id manifest.ID) bool {
	return slices.Contains([]string{"Namespace", "PersistentVolumeClaim", "PersistentVolume", "StatefulSet.apps", definitionType}, id.Type())
}

// runsAsHook is true of an object that has become a hook. The plan counts it as
// deleted, but its hook policy says when it goes.
func (p *proposal) runsAsHook(address string) bool {
	return slices.ContainsFunc(p.runs, func(s *step) bool { return s.Address == address })
}

func (s *syncer) hooksOf(phase manifest.Phase) []*task {
	return where(s.hookTasks, func(t *task) bool { return slices.Contains(t.hook.Phases, phase) })
}

func (s *syncer) preSync(ctx context.Context) {
	s.runHooks(ctx, manifest.PreSync, s.hooksOf(manifest.PreSync))
}

func (s *syncer) postSync(ctx context.Context) {
	hooks := s.hooksOf(manifest.PostSync)
	if slices.ContainsFunc(hooks, func(t *task) bool { return t.hook.AfterHealthy }) {
		s.awaitHealth(ctx, s.writes, "the post-sync hook")
	}
	if s.check(ctx) == nil {
		s.runHooks(ctx, manifest.PostSync, hooks)
	}
}

func (s *syncer) afterFailure(ctx context.Context) {
	if ctx.Err() == nil {
		s.runHooks(ctx, manifest.SyncFail, s.hooksOf(manifest.SyncFail))
	}
}

// runHooks runs hooks one at a time, by wave, and stops at the first that fails.
// A retry passes over the work that has succeeded.
func (s *syncer) runHooks(ctx context.Context, phase manifest.Phase, hooks []*task) {
	var ran []*task
	succeeded := true
	for _, wave := range groupedBy(hooks, byWave) {
		for _, t := range slices.Concat(groupedBy(wave, byTier)...) {
			done := string(phase) + " " + t.Address
			if runsToAnEnd(t.to.ID) && slices.Contains(s.book.Sync.HooksDone, done) {
				t.fate, t.note = run.ObjectApplied, "it succeeded in an earlier try"
			} else if succeeded {
				s.req.Progress(fmt.Sprintf("running the %s hook %s", phase, t.Address))
				err := s.runHook(ctx, t, phase)
				if ran, succeeded = append(ran, t), err == nil; succeeded && runsToAnEnd(t.to.ID) {
					s.book.Sync.HooksDone = append(s.book.Sync.HooksDone, done)
				} else if t.fail(err); ctx.Err() != nil {
					return
				}
			}
		}
	}
	for _, t := range ran {
		if t.uid != "" && !holdsData(t.to.ID) && (succeeded && t.hook.DeleteOnSuccess || failed(t) && t.hook.DeleteOnFailure) {
			if err := s.writer.Delete(ctx, t.ref, t.uid); err != nil {
				t.note = "it could not be cleared away: " + err.Error()
			}
		}
	}
}

// runHook waits for a run that this sync has already started, as after a crash,
// rather than start it twice.
func (s *syncer) runHook(ctx context.Context, t *task, phase manifest.Phase) (err error) {
	if t.ref.Empty() {
		if err := s.resolve(ctx, t); err != nil {
			return err
		}
	}
	if t.live, err = s.reader.Get(ctx, t.ref); err != nil {
		return err
	}
	t.token = s.book.Sync.Token + "-" + string(phase)
	t.health = healthOf(t.Address, t.live, nil)
	if t.live != nil && manifest.Annotation(t.live, syncMark) == t.token && t.health.Condition != drift.Degraded && t.live.GetDeletionTimestamp() == nil {
		t.fate, t.uid = run.ObjectApplied, t.live.GetUID()
	} else {
		t.recreate = t.live != nil && runsToAnEnd(t.to.ID)
		if err := s.write(ctx, t); err != nil {
			return err
		}
	}
	if !runsToAnEnd(t.to.ID) {
		return nil
	}
	var end ending
	if err := s.await(ctx, func() (bool, error) {
		live, err := s.reader.Get(ctx, t.ref)
		if err == nil {
			end = endingOf(live)
		}
		return end.ended, err
	}); err != nil {
		return fmt.Errorf("the %s hook did not end: %w", phase, err)
	}
	if end.failure != "" {
		return &hookError{phase, end.failure}
	}
	return nil
}

// hookError says that a hook ran, and failed.
type hookError struct {
	phase  manifest.Phase
	reason string
}

func (e *hookError) Error() string { return fmt.Sprintf("the %s hook failed: %s", e.phase, e.reason) }
