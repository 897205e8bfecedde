package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/cluster"
	"github.com/pandu-ops/pandu/internal/drift"
	"github.com/pandu-ops/pandu/internal/manifest"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/run"
)

// prepare returns what to send for a task, and the fields in which that keeps the
// cluster's value in place of Git's.
func (s *syncer) prepare(ctx context.Context, t *task) (object *unstructured.Unstructured, kept []string, err error) {
	if object = t.to.object(); manifest.Encrypted(object) {
		if object, err = manifest.Decrypt(object, s.req.Unit.Env); err != nil {
			return nil, nil, err
		}
		learnDecrypted(s.secrets, t.to.object().Object, object.Object)
		learn(s.secrets, valueOf(object))
	}
	asStored(object).SetNamespace(t.ref.Namespace)
	if t.live != nil && !t.recreate && t.Action != plan.Invoke {
		kept = s.keepLiveValues(ctx, t, object)
	}
	s.self.mark(object)
	if t.Action == plan.Invoke {
		setMetadata(object, "annotations", syncMark, t.token)
	}
	return object, kept, nil
}

func learnDecrypted(secrets *plan.Redactor, sealed, plain any) {
	switch sealed := sealed.(type) {
	case map[string]any:
		opened, _ := plain.(map[string]any)
		for key := range sealed {
			learnDecrypted(secrets, sealed[key], opened[key])
		}
	case []any:
		opened, _ := plain.([]any)
		for i := range min(len(sealed), len(opened)) {
			learnDecrypted(secrets, sealed[i], opened[i])
		}
	case string:
		if strings.HasPrefix(sealed, encryptedPrefix) {
			secrets.Add(fmt.Sprint(plain))
		}
	}
}

// keepLiveValues leaves alone the fields that are another controller's, those that
// the rules ignore, and in a heal those that it is not about.
func (s *syncer) keepLiveValues(ctx context.Context, t *task, object *unstructured.Unstructured) (kept []string) {
	var keep []difference
	for _, d := range differences(object, t.live, t.to.Written) {
		planned := func() bool {
			return slices.ContainsFunc(t.Diff(), func(field plan.FieldChange) bool { return overlap(field.Path, d.field) })
		}
		switch {
		case d.added:
		case d.field == replicasField && (autoscaled(ctx, s.reader, t.live) || d.byController() && !planned()):
			unstructured.RemoveNestedField(object.Object, "spec", "replicas")
			kept = append(kept, d.field)
		case s.req.Heal != nil && !slices.Contains(s.healed(t), d.field) && !d.settledIn(t.to.Settled),
			s.req.Heal == nil && (d.byController() || s.req.Ignored != nil && s.req.Ignored(t.Address, d.field)) && !planned():
			keep, kept = append(keep, d), append(kept, d.field)
		}
	}
	for _, d := range slices.Backward(keep) {
		put(object.Object, d.inDesired, d.live)
	}
	return kept
}

// overlap reports whether one field is the other, or lies in it.
func overlap(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	rest, found := strings.CutPrefix(a, b)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// write applies one object.
func (s *syncer) write(ctx context.Context, t *task) error {
	if t.ref.Empty() { // Its definition came late, or failed.
		if err := s.resolve(ctx, t); err != nil {
			return err
		}
	}
	if t.recreate {
		if err := s.clear(ctx, t); err != nil {
			return err
		}
	}
	object, kept, err := s.prepare(ctx, t)
	if err == nil && t.live != nil {
		err = s.makeWay(ctx, t, object)
	}
	if err != nil {
		return err
	}
	applied, err := s.writer.Apply(ctx, t.ref, object, cluster.Manager)
	if t.touched = t.touched || mayHaveWritten(err); err != nil {
		return err
	}
	t.fate, t.uid, t.health = run.ObjectApplied, applied.GetUID(), healthOf(t.Address, applied, s.req.Unit.Kube.Health)

	settled := settle(asStored(t.to.object()), applied)
	maps.DeleteFunc(settled, func(field, _ string) bool { return slices.Contains(kept, field) })
	for _, field := range kept {
		if digest, was := t.to.Settled[field]; was {
			settled[field] = digest
		}
	}
	t.to.Written, t.to.Settled = true, settled
	if t.Type == definitionType {
		return s.awaitEstablished(ctx, t)
	}
	return nil
}

// clear deletes the object that is there, and waits until it is gone.
func (s *syncer) clear(ctx context.Context, t *task) error {
	err := s.writer.Delete(ctx, t.ref, t.live.GetUID())
	if t.touched = mayHaveWritten(err); err != nil {
		return err
	}
	if err := s.await(ctx, func() (bool, error) {
		live, err := s.reader.Get(ctx, t.ref)
		return err == nil && (live == nil || live.GetUID() != t.live.GetUID()), err
	}); err != nil {
		return fmt.Errorf("wait for the old object to go: %w", err)
	}
	t.live = nil
	return nil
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
