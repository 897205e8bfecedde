package drift

import (
	"encoding/json"
	"flag"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/plan"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still choose another.
	m.Run()
}

var (
	epoch   = time.Unix(1_800_000_000, 0)
	healAll = []config.DriftRule{{Action: "heal"}}
)

func edit(address, live string) []Difference {
	return []Difference{{Address: address, Field: "data.key", Remedy: plan.Update, Desired: plan.String("git"), Live: plan.String(live)}}
}

func TestWhenHealingBecomesAFight(t *testing.T) {
	same := func(int) string { return "theirs" }
	const rounds = 30
	for name, tc := range map[string]struct {
		value            func(round int) string
		every            time.Duration
		heals, incidents int
	}{
		"back to one value":   {same, time.Second, 3, 1},
		"ever new values":     {strconv.Itoa, time.Second, 10, 1},
		"it outlasts a lapse": {same, time.Minute, 3, 1},
		"now and then":        {same, 4 * time.Minute, rounds, 0},
	} {
		var record Record
		var heals, incidents int
		now := epoch
		for round := range rounds {
			var news News
			now = now.Add(tc.every)
			record, news = record.See("u", "r1", edit("a", tc.value(round)), healAll, now)
			heals, incidents = heals+len(record.With(Heal)), incidents+len(news.Incidents)
			record = record.Healed(record.With(Heal), now)
		}
		if heals != tc.heals || incidents != tc.incidents {
			t.Errorf("%s: %d heals and %d incidents, want %d and %d", name, heals, incidents, tc.heals, tc.incidents)
		}
		if next, _ := record.See("u", "r1", edit("b", "theirs"), healAll, now); len(next.With(Heal)) != 1 {
			t.Errorf("%s: another address is not healed", name)
		}
		if next, _ := record.See("u", "r2", edit("a", "theirs"), healAll, now); len(next.With(Heal)) != 1 {
			t.Errorf("%s: a new revision is not healed", name)
		}
	}
}

func TestNewsIsToldOnce(t *testing.T) {
	rules := []config.DriftRule{{Address: "quiet", Action: "ignore"}, {Address: "grave", Action: "incident"}, {Address: "healed", Action: "heal"}}
	rapid.Check(t, func(t *rapid.T) {
		var record Record
		for range 12 {
			var seen []Difference
			var reported int
			for _, address := range []string{"grave", "healed", "plain", "quiet"} {
				if live := rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, address); live != "" {
					if seen = append(seen, edit(address, live)...); address != "quiet" {
						reported++
					}
				}
			}
			before, _ := json.Marshal(record)
			next, news := record.See("u", "r1", seen, rules, epoch)
			healed := next.Healed(next.With(Heal), epoch)
			if after, _ := json.Marshal(record); string(before) != string(after) {
				t.Fatalf("the earlier record changed from %s to %s", before, after)
			}
			if len(next.Differences) != reported || news.Cleared != (reported == 0 && len(record.Differences) > 0) || len(healed.With(Heal)) > 0 {
				t.Fatalf("seeing %+v gave %+v and %+v", seen, next, news)
			}
			if _, again := next.See("u", "r1", seen, rules, epoch); len(again.Drift)+len(again.Incidents) > 0 || again.Cleared {
				t.Fatalf("the same sight was news again: %+v", again)
			}
			record = healed
		}
	})
}
