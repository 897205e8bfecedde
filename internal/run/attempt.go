package run

import (
	"slices"
	"time"
)

// Fate is what an apply did with one object.
type Fate string

// The fates. An object is NotReached if the apply stopped before it.
const (
	ObjectApplied    Fate = "applied"
	ObjectPruned     Fate = "pruned"
	ObjectFailed     Fate = "failed"
	ObjectNotReached Fate = "not-reached"
)

// Object is one object's part in an apply.
type Object struct {
	Address string `json:"address"`
	Fate    Fate   `json:"state"`
	Cause   string `json:"cause,omitempty"`
}

// Failure says whether trying again may help.
type Failure string

// The kinds of failure.
const (
	// Transient may well pass by itself.
	Transient Failure = "transient"
	// Lasting passes once someone mends the target, such as by raising a quota.
	Lasting Failure = "lasting"
	// Final is not tried again unless a person asks: a hook ran, and failed.
	Final Failure = "final"
)

// Attempt is a revision that was cleared to apply, and has not yet applied
// whole. Its approvals cover its retries, for a kind that can be retried.
type Attempt struct {
	// Run is the first of its runs, which used the approvals up.
	Run      string `json:"run"`
	Revision string `json:"revision"`
	// Failures counts its runs that failed. The rest is of the last of them.
	Failures  int       `json:"failures,omitempty"`
	Failure   Failure   `json:"failure,omitempty"`
	Ended     time.Time `json:"ended,omitzero"`
	Objects   []Object  `json:"objects,omitempty"`
	Escalated bool      `json:"escalated,omitempty"`
}

// transientFailures is how many it takes before a person is told.
const transientFailures = 3

// Fail counts a failed run, and reports whether this is the one to escalate.
func (a Attempt) Fail(failure Failure, objects []Object, now time.Time) (next Attempt, escalate bool) {
	a.Failures++
	a = a.Reach(objects)
	a.Failure, a.Ended = failure, now
	escalate = !a.Escalated && (failure != Transient || a.Failures >= transientFailures)
	a.Escalated = a.Escalated || escalate
	return a, escalate
}

// Reach takes in what a run did. An object that it did not reach is still as an
// earlier run left it.
func (a Attempt) Reach(objects []Object) Attempt {
	done := map[string]Object{}
	for _, earlier := range a.Objects {
		if earlier.Fate == ObjectApplied || earlier.Fate == ObjectPruned {
			done[earlier.Address] = earlier
		}
	}
	a.Objects = slices.Clone(objects)
	for i, object := range objects {
		if earlier, was := done[object.Address]; was && object.Fate == ObjectNotReached {
			a.Objects[i] = earlier
		}
	}
	return a
}

// Backoff is how long to wait after a number of failures in a row.
func Backoff(failures int) time.Duration {
	return min(time.Second<<min(max(failures-1, 0), 16), 5*time.Minute)
}
