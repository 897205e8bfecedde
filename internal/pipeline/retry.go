package pipeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pandu-ops/pandu/internal/evidence"
	"github.com/pandu-ops/pandu/internal/executor"
	"github.com/pandu-ops/pandu/internal/run"
	"github.com/pandu-ops/pandu/internal/store"
)

// firstTry names the run whose approvals still cover r, if r is its retry.
func firstTry(tx *store.Tx, r run.Run) (string, error) {
	record, err := tx.Unit(r.Unit)
	if r.Intent == run.Heal || record.Attempt.Revision != r.Revision {
		return "", err
	}
	return record.Attempt.Run, err
}

// reconciles reports whether the write is of a kind that can be repeated.
func (w *write) reconciles() bool { return w.drivers.reconciler(w.ev.unit.Kind) != nil }

// recordFailure notes how far an attempt got, and raises one incident for it.
func (w *write) recordFailure(tx *store.Tx, result executor.Outcome) error {
	record, err := tx.Unit(w.ev.name())
	if err != nil || record.Attempt.Revision != w.ev.revision || w.ev.intent == run.Heal {
		return err
	}
	if result.State == run.Interrupted {
		record.Attempt = record.Attempt.Reach(result.Objects)
		return tx.PutUnit(record)
	}
	if record.Attempt, w.escalated = record.Attempt.Fail(result.Failure, result.Objects, w.now()); w.escalated {
		entry := evidence.ForRun(evidence.Incident, w.ev.run)
		entry.Failed, entry.Reason = failedObjects(result.Objects), "the sync failed, and needs a person: "+entry.Reason
		if result.Failure == run.Transient {
			entry.Reason = fmt.Sprintf("the sync has failed %d times: %s", record.Attempt.Failures, w.ev.run.Reason)
		}
		_, err = w.log(tx, entry)
	}
	return cmp.Or(err, tx.PutUnit(record))
}

// mostInAnEntry bounds a list in the evidence log. The run's log has the rest.
const mostInAnEntry = 50

func failedObjects(objects []run.Object) []run.Object {
	failed := slices.DeleteFunc(slices.Clone(objects), func(object run.Object) bool { return object.Fate != run.ObjectFailed })
	return failed[:min(len(failed), mostInAnEntry)]
}
