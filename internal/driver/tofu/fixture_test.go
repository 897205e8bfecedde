package tofu_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/driver/tofu"
	"github.com/pandu-ops/pandu/internal/testlab"
)

func TestMain(m *testing.M) {
	if err := testlab.PutToolsOnPath(); err != nil {
		panic(err)
	}
	m.Run()
}

var programs = map[string]string{config.EngineOpenTofu: "tofu", config.EngineTerraform: "terraform"}

// treeOf reads files from a txtar archive.
func treeOf(archive string) fstest.MapFS {
	tree := fstest.MapFS{}
	for _, file := range txtar.Parse([]byte(archive)).Files {
		tree[file.Name] = &fstest.MapFile{Data: file.Data, Mode: 0o644}
	}
	return tree
}

func appUnit() config.Unit {
	return config.Unit{UnitEntry: config.UnitEntry{Path: "app", Name: "app", Kind: config.KindTofu, Env: map[string]string{}}}
}

// fixture is the unit "app" of a repository, with a store and a real engine.
type fixture struct {
	driver.Request
	t     *testing.T
	files fstest.MapFS

	mu    sync.Mutex
	steps []string
}

func newFixture(t *testing.T, engine, archive string) *fixture {
	t.Helper()
	testlab.Slow(t)
	testlab.Tool(t, programs[engine])
	f := &fixture{t: t, files: treeOf(archive)}
	f.Request = driver.Request{Unit: appUnit(), StateDir: filepath.Join(t.TempDir(), "state"), CacheDir: t.TempDir(), Progress: f.record}
	f.Unit.Tofu.Engine = engine
	f.Unit.Env["TF_CLI_CONFIG_FILE"] = testlab.ProviderMirror(t)
	return f
}

// onBothEngines runs a test, in parallel with others, on a fixture for each engine.
func onBothEngines(t *testing.T, archive string, test func(*testing.T, *fixture)) {
	t.Helper()
	t.Parallel()
	for engine := range programs {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			test(t, newFixture(t, engine, archive))
		})
	}
}

func (f *fixture) record(step string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.steps = append(f.steps, step)
}

func (f *fixture) progress() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.steps)
}

func (f *fixture) write(name, text string) {
	f.files[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
}

// request makes a new private copy, as the pipeline does for each plan.
func (f *fixture) request() driver.Request {
	f.t.Helper()
	f.Root = f.t.TempDir()
	if err := os.CopyFS(f.Root, f.files); err != nil {
		f.t.Fatal(err)
	}
	return f.Request
}

func (f *fixture) tryPlan() (driver.Proposal, error) {
	f.t.Helper()
	return tofu.New().Plan(f.t.Context(), f.request())
}

func (f *fixture) plan() driver.Proposal {
	f.t.Helper()
	proposal, err := f.tryPlan()
	if err != nil {
		f.t.Fatalf("plan: %v", err)
	}
	return proposal
}

func (f *fixture) apply(proposal driver.Proposal) driver.Result {
	f.t.Helper()
	result, err := proposal.Apply(f.t.Context())
	if err != nil {
		f.t.Fatalf("apply: %v\n%s", err, result.Log)
	}
	return result
}

// startApply returns a way to interrupt the apply, and a way to wait for its error.
func (f *fixture) startApply(proposal driver.Proposal) (interrupt func(), wait func() error) {
	ctx, interrupt := context.WithCancel(f.t.Context())
	done := make(chan error, 1)
	go func() {
		_, err := proposal.Apply(ctx)
		done <- err
	}()
	wait = sync.OnceValue(func() error { return <-done })
	f.t.Cleanup(func() { _ = wait() })
	return interrupt, wait
}

func wantChanges(t *testing.T, proposal driver.Proposal, want ...string) {
	t.Helper()
	var got []string
	for _, change := range proposal.Plan().Changes {
		got = append(got, fmt.Sprintf("%s %s", change.Action, change.Address))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("changes (-want +got):\n%s", diff)
	}
}

// wantDiagnostics compares each diagnostic as "FILE:LINE CODE".
func wantDiagnostics(t *testing.T, err error, want ...string) {
	t.Helper()
	var got []string
	for _, found := range diag.All(err) {
		got = append(got, strings.TrimSpace(diag.Location(found.File, found.Line)+" "+found.Code))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("diagnostics (-want +got):\n%s\nerror: %v", diff, err)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func wantNoText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q shows in:\n%s", part, text)
		}
	}
}

func readFile(t *testing.T, elements ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elements...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func writeTree(t *testing.T, tree fs.FS) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func fileExists(elements ...string) bool {
	_, err := os.Stat(filepath.Join(elements...))
	return err == nil
}

const oneResource = `
-- app/main.tf --
resource "terraform_data" "a" {
  input = "one"
}
`
