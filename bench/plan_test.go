package bench_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pandu-ops/pandu/internal/testlab"
)

// pandu plan may add the larger of these to the engine's own time.
const (
	planOverhead        = 150 * time.Millisecond
	planOverheadPercent = 5
)

// BenchmarkPlan times pandu plan beside the five engine commands that it runs.
// The bare side keeps its initialised directory from round to round, while pandu
// starts from a new private copy each time.
func BenchmarkPlan(b *testing.B) {
	if err := testlab.PutToolsOnPath(); err != nil {
		b.Fatal(err)
	}
	b.Run("builtin", func(b *testing.B) { comparePlans(b, "builtin", testlab.ProviderMirror(b)) })
	b.Run("random", func(b *testing.B) { comparePlans(b, "random", testlab.ProviderMirror(b, "random")) })
	b.Run("aws", func(b *testing.B) {
		comparePlans(b, "aws", testlab.ProviderMirror(b, "aws"), testlab.StartMoto(b).Env()...)
	})
}

func comparePlans(b *testing.B, unit, mirror string, env ...string) {
	b.Helper()
	tofu, pandu := testlab.Tool(b, "tofu"), testlab.Pandu(b)
	env = append(env, "TF_CLI_CONFIG_FILE="+mirror, "PANDU_STORE="+b.TempDir(), "PANDU_CACHE="+b.TempDir(),
		"GIT_CONFIG_GLOBAL="+os.DevNull)
	repo := shell{b, copyOfRepository(b), env}
	repo.run("git", "init", "-q", "-b", "main")
	repo.run("git", "config", "user.name", "dev1")
	repo.run("git", "config", "user.email", "dev1@example.com")
	repo.run("git", "add", ".")
	repo.run("git", "commit", "-qm", "Start")
	repo.run(pandu, "adopt")
	directory := shell{b, filepath.Join(copyOfRepository(b), "units", unit), env}

	var bare, ours samples
	sides := []func(){
		func() { ours.take(repo, []string{pandu, "plan", "units/" + unit}) },
		func() {
			bare.take(directory,
				[]string{tofu, "fmt", "-check"}, []string{tofu, "init", "-input=false"}, []string{tofu, "validate"},
				[]string{tofu, "plan", "-input=false", "-out=tfplan"}, []string{tofu, "show", "-json", "tfplan"})
		},
	}
	round := func() {
		sides[0]()
		sides[1]()
		sides[0], sides[1] = sides[1], sides[0] // Neither side always goes first.
	}
	round()
	bare, ours = samples{}, samples{} // That round filled the caches.
	for b.Loop() {
		round()
	}
	bare.report(b, "bare")
	ours.report(b, "pandu")

	// The two sides of a round meet the same load, so rounds are compared in pairs.
	extras := make([]time.Duration, len(ours.wall))
	for i := range extras {
		extras[i] = ours.wall[i] - bare.wall[i]
	}
	extra, engine := median(extras), median(bare.wall)
	b.ReportMetric(millis(extra), "extra-ms")
	if allowed := max(planOverhead, engine*planOverheadPercent/100); extra > allowed {
		b.Errorf("pandu plan adds %v to the engine's %v; the target is at most %v", extra, engine, allowed)
	}
}
