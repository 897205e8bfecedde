// Package bench_test times the built binary. A benchmark fails if it misses its
// target; docs/performance.md has the method and the figures.
package bench_test

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// shell runs commands in one directory and environment.
type shell struct {
	b   *testing.B
	dir string
	env []string
}

// run takes exit codes 2 and 3 for success, as a plan may need approval or be blocked.
func (s shell) run(argv ...string) *os.ProcessState {
	s.b.Helper()
	cmd := exec.CommandContext(s.b.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), s.env...)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 2 && exit.ExitCode() != 3) {
		s.b.Fatalf("%v: %v\n%s", argv, err, &complaints)
	}
	return cmd.ProcessState
}

// samples holds what each round cost.
type samples struct {
	wall, cpu []time.Duration
	// peakMB is the most memory that any one command had resident.
	peakMB float64
}

// take runs the commands one after another, as one round.
func (t *samples) take(s shell, commands ...[]string) {
	s.b.Helper()
	var cpu time.Duration
	start := time.Now()
	for _, argv := range commands {
		state := s.run(argv...)
		cpu, t.peakMB = cpu+state.UserTime()+state.SystemTime(), max(t.peakMB, residentMB(state))
	}
	t.wall, t.cpu = append(t.wall, time.Since(start)), append(t.cpu, cpu)
}

func (t *samples) report(b *testing.B, name string) {
	b.Helper()
	b.ReportMetric(0, "ns/op") // A round's total would mix the two sides.
	b.ReportMetric(millis(median(t.wall)), name+"-ms")
	b.ReportMetric(millis(median(t.cpu)), name+"-cpu-ms")
}

func median(durations []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(durations))[len(durations)/2]
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func copyOfRepository(b *testing.B) string {
	b.Helper()
	dir := b.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/repo")); err != nil {
		b.Fatal(err)
	}
	return dir
}
