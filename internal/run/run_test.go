package run

import (
	"flag"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pandu-ops/pandu/internal/plan"
)

var allStates = append(OpenStates(), Applying, Applied, Failed, Interrupted, Unchanged, Rejected, Stale, Superseded, "unheard-of")

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still choose another.
	m.Run()
}

func TestMoveAllowsExactlyTheseSteps(t *testing.T) {
	undecided := []State{Blocked, AwaitingApproval, Waiting, Frozen, Ready, Rejected, Stale, Superseded}
	allowed := map[State][]State{
		Planned: slices.Concat(undecided, []State{Failed}),
		Blocked: undecided, AwaitingApproval: undecided, Waiting: undecided, Frozen: undecided,
		Ready:    slices.Concat(undecided, []State{Applying, Unchanged}),
		Applying: {Applied, Failed, Interrupted},
	}
	now := time.Unix(100, 0)
	for _, from := range allStates {
		for _, to := range allStates {
			before := Run{ID: "r1", State: from, Reason: "old"}
			want, legal := before, slices.Contains(allowed[from], to)
			if legal {
				want.State, want.Reason, want.Updated = to, "new", now
			}
			if got, err := before.Move(to, "new", now); (err == nil) != legal || !reflect.DeepEqual(got, want) {
				t.Errorf("%s to %s: got %+v, %v; want %+v", from, to, got, err, want)
			}
		}
	}
}

func TestARunAppliesAtMostOnceAndOnlyFromReady(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, applies := Run{State: rapid.SampledFrom(OpenStates()).Draw(t, "start")}, 0
		steps := rapid.SampledFrom(append([]State{Ready, Applying, Ready, Applying}, allStates...))
		for _, to := range rapid.SliceOfN(steps, 10, 40).Draw(t, "steps") {
			next, err := r.Move(to, "", time.Time{})
			if err != nil {
				continue
			}
			if to == Applying {
				applies++
			}
			if applies > 1 || to == Applying && r.State != Ready || to == Applied && applies == 0 || to.Open() && !r.State.Open() {
				t.Fatalf("moved from %s to %s after %d applies", r.State, to, applies)
			}
			r = next
		}
	})
}

func TestOnlyAppliedAndUnchangedAreDone(t *testing.T) {
	done := slices.DeleteFunc(slices.Clone(allStates), func(s State) bool { return !s.Done() })
	if !slices.Equal(done, []State{Applied, Unchanged}) {
		t.Errorf("done: %v", done)
	}
}

func TestSamePlan(t *testing.T) {
	reviewed := Run{ID: "r1", Unit: "db", Commit: "c1", Digests: plan.Digests{Source: "s", Plan: "p", Verdict: "v"}, SecretMAC: "m"}
	for name, tc := range map[string]struct {
		edit func(*Run)
		want bool
	}{
		"another commit":  {func(r *Run) { r.ID, r.Commit = "r2", "c2" }, true},
		"another unit":    {func(r *Run) { r.Unit = "web" }, false},
		"another source":  {func(r *Run) { r.Digests.Source = "x" }, false},
		"another plan":    {func(r *Run) { r.Digests.Plan = "x" }, false},
		"another verdict": {func(r *Run) { r.Digests.Verdict = "x" }, false},
		"another secret":  {func(r *Run) { r.SecretMAC = "x" }, false},
	} {
		other := reviewed
		tc.edit(&other)
		if got := reviewed.SamePlan(other); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
