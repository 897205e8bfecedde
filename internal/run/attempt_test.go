package run

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestAnAttemptEscalatesOnce(t *testing.T) {
	for name, tc := range map[string]struct {
		failures []Failure
		want     []int
	}{
		"a passing fault":        {[]Failure{Transient, Transient}, nil},
		"one that does not pass": {slices.Repeat([]Failure{Transient}, 6), []int{3}},
		"a lasting one":          {[]Failure{Lasting, Lasting, Transient, Final}, []int{1}},
		"a failed hook":          {[]Failure{Transient, Final, Transient}, []int{2}},
		"one of no known kind":   {[]Failure{""}, []int{1}},
	} {
		attempt := Attempt{Run: "run-1", Revision: "r1"}
		var got []int
		for i, failure := range tc.failures {
			now, objects := time.Unix(int64(i), 0), []Object{{Address: "ConfigMap/a/b", Fate: ObjectFailed, Cause: string(failure)}}
			var escalate bool
			if attempt, escalate = attempt.Fail(failure, objects, now); escalate {
				got = append(got, attempt.Failures)
			}
			if attempt.Run != "run-1" || attempt.Failure != failure || !attempt.Ended.Equal(now) || !slices.Equal(attempt.Objects, objects) {
				t.Errorf("%s: got %+v, want the first run and the last failure", name, attempt)
			}
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: escalated at failures %v, want %v", name, got, tc.want)
		}
	}
}

func TestBackoffDoublesUpToFiveMinutes(t *testing.T) {
	for failures, want := range map[int]time.Duration{
		-1: time.Second, 0: time.Second, 1: time.Second, 2: 2 * time.Second, 9: 256 * time.Second,
		10: 5 * time.Minute, 64: 5 * time.Minute, math.MaxInt: 5 * time.Minute,
	} {
		if got := Backoff(failures); got != want {
			t.Errorf("Backoff(%d) = %s, want %s", failures, got, want)
		}
	}
}
