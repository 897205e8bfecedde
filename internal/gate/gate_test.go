package gate

import (
	"crypto/ed25519"
	"crypto/sha256"
	"flag"
	"slices"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"pgregory.net/rapid"

	"github.com/pandu-ops/pandu/internal/approval"
	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/policy"
	"github.com/pandu-ops/pandu/internal/run"
)

var (
	now    = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	people = []string{"dev1", "lead1", "lead2", "sec1"}
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still choose another.
	m.Run()
}

// team is rules, with a signed answer from everyone about dev1's run.
type team struct {
	rules   *config.Config
	run     run.Run
	answers map[approval.Answer]map[string]approval.Record
}

func newTeam(t *testing.T) team {
	t.Helper()
	tm := team{
		rules: &config.Config{
			People:      map[string]config.Person{},
			Teams:       map[string][]string{"platform": {"dev1", "lead1", "lead2"}, "security": {"sec1"}},
			ApprovalTTL: config.Duration{Duration: time.Hour},
		},
		run: run.Run{
			ID: "r1", Unit: "db", Owner: "platform", Digests: plan.Digests{Plan: "p"}, Authors: []run.Author{{Email: "dev1@example.com"}},
			Decision: policy.Approve, Requires: []policy.Requirement{{Team: "platform", Count: 1}},
		},
		answers: map[approval.Answer]map[string]approval.Record{approval.Approve: {}, approval.Reject: {}},
	}
	for _, person := range people {
		seed := sha256.Sum256([]byte(person))
		signer, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(seed[:]))
		if err != nil {
			t.Fatal(err)
		}
		tm.rules.People[person] = config.Person{Email: person + "@example.com", Keys: []string{string(ssh.MarshalAuthorizedKey(signer.PublicKey()))}}
		for answer, records := range tm.answers {
			signed, err := approval.Sign(approval.Statement{Answer: answer, Person: person, Unit: "db", Run: "r1", Digests: tm.run.Digests, Time: now}, signer)
			if err != nil {
				t.Fatal(err)
			}
			records[person] = approval.Record{Signed: signed, Run: tm.run}
		}
	}
	return tm
}

func (tm team) say(answer approval.Answer, people ...string) (records []approval.Record) {
	for _, person := range people {
		records = append(records, tm.answers[answer][person])
	}
	return records
}

func TestDecide(t *testing.T) {
	tm := newTeam(t)
	const needed, blocked = "needs approval: 1 from platform (lead1, lead2)", "blocked by policy"
	for name, tc := range map[string]struct {
		edit   func(*Request)
		state  run.State
		reason string
	}{
		"approved":              {func(*Request) {}, run.Ready, ""},
		"auto":                  {func(q *Request) { q.Run.Decision, q.Run.Requires, q.Records = policy.Auto, nil, nil }, run.Ready, ""},
		"not approved":          {func(q *Request) { q.Records = nil }, run.AwaitingApproval, needed},
		"expired":               {func(q *Request) { q.Now = now.Add(time.Hour) }, run.AwaitingApproval, needed},
		"held":                  {func(q *Request) { q.Hold = "paused" }, run.Waiting, "paused"},
		"preview":               {func(q *Request) { q.Run.Preview = true }, run.Waiting, ""},
		"block":                 {func(q *Request) { q.Run.Decision = policy.Block }, run.Blocked, blocked},
		"no verdict":            {func(q *Request) { q.Run.Decision = "" }, run.Blocked, blocked},
		"approve, by no team":   {func(q *Request) { q.Run.Requires = nil }, run.Blocked, blocked},
		"approve, by no member": {func(q *Request) { q.Run.Requires = []policy.Requirement{{Team: "platform"}} }, run.Blocked, blocked},
		"approved and rejected": {func(q *Request) { q.Records = append(q.Records, tm.say(approval.Reject, "lead2")...) }, run.Rejected, "rejected by lead2"},
	} {
		request := Request{Run: tm.run, Rules: tm.rules, Now: now, Records: tm.say(approval.Approve, "lead1")}
		tc.edit(&request)
		if d := Decide(request); d.State != tc.state || d.Reason != tc.reason || (d.Permit != nil) != (tc.state == run.Ready) {
			t.Errorf("%s: got %+v; want %s, %q", name, d, tc.state, tc.reason)
		}
	}
}

func TestNoPermitForABlockOrAnUnmetQuorum(t *testing.T) {
	tm := newTeam(t)
	rapid.Check(t, func(t *rapid.T) {
		r, quorum := tm.run, rapid.IntRange(1, 3).Draw(t, "quorum")
		r.Decision = rapid.SampledFrom([]policy.Decision{policy.Approve, policy.Approve, policy.Block, "unheard-of"}).Draw(t, "decision")
		r.Requires = []policy.Requirement{{Team: "platform", Count: quorum}}
		approvers := rapid.SliceOfN(rapid.SampledFrom(people), 0, 6).Draw(t, "approvers")
		hold := rapid.SampledFrom([]string{"", "", "paused"}).Draw(t, "hold")
		for _, lead := range []string{"lead1", "lead2"} {
			if slices.Contains(approvers, lead) {
				quorum--
			}
		}
		d := Decide(Request{Run: r, Records: tm.say(approval.Approve, approvers...), Rules: tm.rules, Hold: hold, Now: now})
		want := r.Decision == policy.Approve && quorum <= 0 && hold == ""
		if (d.Permit != nil) != want || (d.State == run.Ready) != want || want && !d.Permit.Run().SamePlan(r) {
			t.Fatalf("got %+v; want a permit: %t", d, want)
		}
	})
}
