package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/cluster"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/drift"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/manifest"
	"github.com/pandu-ops/pandu/internal/run"
)

// result says what became of each object. The server may quote what it was sent,
// so all its words are masked.
func (s *syncer) result(ctx context.Context, err error) (driver.Result, error) {
	var result driver.Result
	var log strings.Builder
	for _, t := range s.all() {
		if slices.Equal(t.hook.Phases, []manifest.Phase{manifest.SyncFail}) && pending(t) {
			continue
		}
		object := run.Object{Address: t.Address, Fate: t.fate, Cause: t.note}
		if t.err != nil {
			object.Cause = s.causeOf(t)
		}
		result.Objects = append(result.Objects, object)
		fmt.Fprintln(&log, strings.TrimSpace(fmt.Sprintf("%-11s %s  %s", object.Fate, object.Address, object.Cause)))
	}
	result.Log = []byte(log.String())
	if err == nil {
		result.Health = s.healthAfter(ctx)
		return result, nil
	}
	result.Failure = s.failure(err)
	return result, s.explain(err, result.Objects)
}

func (s *syncer) causeOf(t *task) string {
	cause := t.err.Error()
	if d, ok := errors.AsType[*diag.Diagnostic](t.err); ok {
		cause = d.Cause
	}
	// Some refusals print the whole object.
	const longest = 600
	if cause = s.secrets.String(cause); len(cause) > longest {
		cause = strings.ToValidUTF8(cause[:longest/2]+" … "+cause[len(cause)-longest/2:], "")
	}
	return cause
}

func (s *syncer) failure(err error) run.Failure {
	causes := []error{err}
	if errors.Is(err, errTasks) {
		causes = nil
		for _, t := range where(s.all(), failed) {
			causes = append(causes, t.err)
		}
	}
	switch {
	case errors.As(errors.Join(causes...), new(*hookError)):
		return run.Final
	case slices.ContainsFunc(causes, func(cause error) bool {
		return !cluster.Transient(cause) && !errors.Is(cause, errTimeout) && !errors.Is(cause, errTerminating) && !errors.Is(cause, context.Canceled)
	}):
		return run.Lasting
	}
	return run.Transient
}

// explain leads with how far the sync got, and then gives each object's cause.
func (s *syncer) explain(err error, objects []run.Object) error {
	failures, touched := where(s.all(), failed), slices.ContainsFunc(s.all(), func(t *task) bool { return t.touched })
	done := len(slices.DeleteFunc(slices.Clone(objects), func(o run.Object) bool { return o.Fate != run.ObjectApplied && o.Fate != run.ObjectPruned }))
	lead := diag.New("partly-applied", fmt.Sprintf("%d of %s applied.", done, objectCount(len(objects))),
		"Mend the cause and run `pandu apply` again, which the same approval covers. Reverting the commit goes back to the last good state.")
	if !touched {
		lead = diag.New("nothing-applied", "Nothing was changed.", "Mend the cause, and run `pandu apply` again.")
	}
	switch d, isDiagnostic := errors.AsType[*diag.Diagnostic](err); {
	case isDiagnostic:
		lead.Code, lead.Cause, lead.Fix = d.Code, d.Cause+" "+lead.Cause, d.Fix
	case !errors.Is(err, errTasks):
		lead.Cause += " " + s.secrets.String(err.Error())
	case touched:
		lead.Cause += fmt.Sprintf(" %d failed.", len(failures))
	default:
		lead.Code, lead.Cause = "dry-run-rejected", fmt.Sprintf("The dry run rejected %s, so nothing was changed.", objectCount(len(failures)))
	}
	errs := []error{lead}
	const most = 20
	for _, t := range failures[:min(len(failures), most)] {
		d := diag.At(t.File, t.Line, "object-failed", t.Address+": "+s.causeOf(t), "")
		if refused, ok := errors.AsType[*refusal](t.err); ok {
			d.Fix = refused.fix
		} else if inner, ok := errors.AsType[*diag.Diagnostic](t.err); ok {
			d.Fix = inner.Fix
		} else if errors.Is(t.err, cluster.ErrUnknownKind) {
			d.Fix = "Check its apiVersion, or add its CustomResourceDefinition to this unit or to one that it depends on."
		} else if cluster.NotFound(t.err) && strings.Contains(t.err.Error(), "namespaces") {
			d.Fix = fmt.Sprintf("Add the Namespace %s to this unit, or to one that it depends on.", cmp.Or(t.ref.Namespace, "it needs"))
		}
		errs = append(errs, d)
	}
	return errors.Join(errs...)
}

// healthAfter adds to what a sync saw of its own objects a look at the others.
func (s *syncer) healthAfter(ctx context.Context) drift.Health {
	var mu sync.Mutex
	var ailments []drift.Ailment
	note := func(ailment drift.Ailment) {
		mu.Lock()
		defer mu.Unlock()
		if ailment.Reason = s.secrets.String(ailment.Reason); ailment.Condition != drift.Healthy {
			ailments = append(ailments, ailment)
		}
	}
	written := map[*entry]bool{}
	for _, t := range s.writes {
		written[t.to] = true
		note(t.health)
	}
	// A heal follows a look at everything, and what has no status is healthy if it is there.
	others := slices.DeleteFunc(slices.Clone(s.objects), func(e *entry) bool {
		return written[e] || tierOf(e.ID) == tierConfiguration && e.ID.Kind != "PersistentVolumeClaim"
	})
	if s.req.Heal != nil || s.reader == nil {
		return drift.Health{}
	}
	if err := newObserver(s.req, s.reader, ledger{}).readAll(ctx, others, func(e *entry, _ cluster.Ref, live *unstructured.Unstructured) {
		if live != nil || !runsToAnEnd(e.ID) {
			note(healthOf(e.address(), live, s.req.Unit.Kube.Health))
		}
	}); err != nil {
		return drift.Health{Condition: drift.Unknown}
	}
	return drift.HealthOf(ailments)
}
