package bench_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/pandu-ops/pandu/internal/evidence"
	"github.com/pandu-ops/pandu/internal/store"
	"github.com/pandu-ops/pandu/internal/testlab"
)

// pad appends entries that are as small as a state change, four to a run.
func pad(b *testing.B, log *store.Store, count int) {
	b.Helper()
	if err := log.Update(b.Context(), func(tx *store.Tx) (err error) {
		for i := 0; i < count && err == nil; i++ {
			_, err = tx.Append(evidence.Entry{
				Time: time.Now().UTC(), Kind: evidence.State, Actor: "dev1@example.com", Unit: fmt.Sprint("units/u", i%500), Run: fmt.Sprintf("run-%012d", i/4),
			})
		}
		return err
	}); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkAudit sets a log of a million entries against one of a thousand.
func BenchmarkAudit(b *testing.B) {
	if err := testlab.PutToolsOnPath(); err != nil {
		b.Fatal(err)
	}
	pandu, location := testlab.Pandu(b), b.TempDir()
	repo := shell{b, copyOfRepository(b), []string{"PANDU_STORE=" + location, "PANDU_CACHE=" + b.TempDir(), "GIT_CONFIG_GLOBAL=" + os.DevNull}}
	repo.run("git", "init", "-q", "-b", "main")
	repo.run("git", "add", ".")
	repo.run("git", "-c", "user.name=dev1", "-c", "user.email=dev1@example.com", "commit", "-qm", "OPS-1: start")
	repo.run(pandu, "adopt")
	repo.run(pandu, "apply", "units/builtin")
	log, err := store.Open(b.Context(), location)
	if err != nil {
		b.Fatal(err)
	}
	defer log.Close()

	var trails, appends, verifies [2]samples
	for b.Loop() {
		for i, more := range []int{1000, 999_000} {
			pad(b, log, more)
			for range 51 {
				start := time.Now()
				pad(b, log, 1)
				appends[i].wall = append(appends[i].wall, time.Since(start))
			}
			for range 5 {
				trails[i].take(repo, []string{pandu, "audit", "trail", "OPS-1"})
			}
			verifies[i].take(repo, []string{pandu, "audit", "verify"})
		}
	}
	for i, size := range []string{"1k", "1M"} {
		trails[i].report(b, size+"-trail")
		verifies[i].report(b, size+"-verify")
		b.ReportMetric(millis(median(appends[i].wall)), size+"-append-ms")
		b.ReportMetric(verifies[i].peakMB, size+"-verify-MB")
	}
	// An append reads one hash for each level of the tree, so twice is the bound.
	if median(trails[1].wall) >= time.Second || median(appends[1].wall) > 2*median(appends[0].wall) || verifies[1].peakMB > 1.5*verifies[0].peakMB {
		b.Errorf("a target is missed: a trail in %s, an append in %s beside %s, a verify in %.0f MB beside %.0f",
			median(trails[1].wall), median(appends[1].wall), median(appends[0].wall), verifies[1].peakMB, verifies[0].peakMB)
	}
}
