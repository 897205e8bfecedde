package corpus_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver/tofu/planjson"
	"github.com/pandu-ops/pandu/internal/policy"
)

func TestVerdictsMatchTheLabels(t *testing.T) {
	cases := loadCases(t)
	var harmless, classless, classMissed, dangerousAuto, harmlessBlocked int
	var noisy []string
	for _, c := range cases {
		v, judged := verdictOf(t, c)
		if !judged {
			continue
		}
		fail := func(count *int, what string) {
			*count++
			t.Errorf("%s: %s; got %s", c.name, what, summary(v))
		}
		if !c.dangerous {
			harmless++
		}
		if c.dangerous && v.Decision == policy.Auto {
			fail(&dangerousAuto, "it is dangerous")
		} else if !c.dangerous && v.Decision == policy.Block {
			fail(&harmlessBlocked, "it is harmless")
		}
		if c.class == noClass {
			if classless++; v.Decision != policy.Auto {
				noisy = append(noisy, c.name+": "+summary(v))
			}
		} else if !slices.ContainsFunc(v.Findings, func(f policy.Finding) bool { return f.Class == c.class && f.Effect != policy.EffectWarn }) {
			fail(&classMissed, "want the class "+string(c.class))
		}
	}
	t.Logf("%d plans, %d harmless: %d dangerous are auto, %d harmless are blocked, %d lack their class, %d of %d with no class are not auto\n%s",
		len(cases), harmless, dangerousAuto, harmlessBlocked, classMissed, len(noisy), classless, strings.Join(noisy, "\n"))
	if len(cases) < 150 || 2*harmless < len(cases) {
		t.Error("want at least 150 plans, half of them harmless")
	}
	if 20*len(noisy) > classless {
		t.Error("more than 1 in 20 of the plans with no class ask for approval")
	}
}

func verdictOf(t *testing.T, c testCase) (policy.Verdict, bool) {
	t.Helper()
	data, err := readPlan(c)
	if err != nil {
		t.Errorf("%s: %v; run `make corpus`", c.name, err)
		return policy.Verdict{}, false
	}
	p, err := planjson.Read(bytes.NewReader(data), c.name)
	if err != nil {
		t.Fatal(err)
	}
	if p.Empty() {
		t.Errorf("%s: the plan changes nothing, so it tests nothing", c.name)
	}
	v := policy.Judge(policy.Input{Plan: p, Unit: config.Unit{Production: true}})
	shown := []string{fmt.Sprint(v)}
	for _, change := range p.Changes {
		shown = append(shown, change.Before.Describe(), change.After.Describe())
	}
	if strings.Contains(strings.Join(shown, "\n"), "CANARY") {
		t.Errorf("%s: a secret is shown", c.name)
	}
	return v, true
}

func summary(v policy.Verdict) string {
	parts := []string{string(v.Decision)}
	for _, f := range v.Findings {
		parts = append(parts, fmt.Sprintf("%s (%s) at %s.%s", f.Rule, f.Effect, f.Address, f.Field))
	}
	return strings.Join(parts, ", ")
}
