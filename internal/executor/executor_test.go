package executor

import (
	"context"
	"errors"
	"testing"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/gate"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/policy"
	"github.com/pandu-ops/pandu/internal/run"
)

// proposal counts its applies. Any other method of the interface would panic.
type proposal struct {
	driver.Proposal
	action  plan.Action
	err     error
	applies int
}

func (p *proposal) Plan() *plan.Plan {
	return &plan.Plan{Changes: []plan.Change{{Address: "terraform_data.a", Action: p.action}}}
}

func (p *proposal) Apply(context.Context) (driver.Result, error) {
	p.applies++
	return driver.Result{Log: []byte("log")}, p.err
}

func permitFor(action plan.Action) *gate.Permit {
	r := run.Run{Decision: policy.Auto, Digests: plan.Digests{Plan: (&proposal{action: action}).Plan().Digest(nil)}}
	return gate.Decide(gate.Request{Run: r, Rules: &config.Config{}}).Permit
}

func TestOnlyThePermittedPlanRuns(t *testing.T) {
	for name, permit := range map[string]*gate.Permit{"none": nil, "not from the gate": {}, "for another plan": permitFor(plan.Create)} {
		p := &proposal{action: plan.Delete}
		if got := Execute(t.Context(), permit, p); got.State != run.Failed || !errors.Is(got.Err, ErrNotPermitted) || p.applies > 0 {
			t.Errorf("%s: got %+v after %d applies", name, got, p.applies)
		}
	}
}

func TestOutcomes(t *testing.T) {
	failure := errors.New("the engine failed")
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for name, tc := range map[string]struct {
		ctx  context.Context
		err  error
		want run.State
	}{
		"done":                {t.Context(), nil, run.Applied},
		"failed":              {t.Context(), failure, run.Failed},
		"stopped":             {stopped, failure, run.Interrupted},
		"done despite a stop": {stopped, nil, run.Applied},
	} {
		p := &proposal{action: plan.Create, err: tc.err}
		if got := Execute(tc.ctx, permitFor(plan.Create), p); got.State != tc.want || !errors.Is(got.Err, tc.err) || string(got.Log) != "log" || p.applies != 1 {
			t.Errorf("%s: got %+v after %d applies", name, got, p.applies)
		}
	}
}
