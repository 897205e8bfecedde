package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/diag"
)

func TestMain(m *testing.M) {
	// Run from a hook, these would point every test at the real repository.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func codeOf(err error) string {
	if err == nil {
		return ""
	}
	return diag.All(err)[0].Code
}

// lab is a real repository in a temporary directory.
type lab struct {
	*Repo
	t *testing.T
}

func newLab(t *testing.T) lab {
	t.Parallel()
	return makeLab(t, "init", "--initial-branch=main")
}

func makeLab(t *testing.T, args ...string) lab {
	l := lab{&Repo{Root: t.TempDir()}, t}
	l.git("dev1", append(args, ".")...)
	l.Repo = must(Open(t.Context(), l.Root))
	t.Cleanup(l.Close)
	return l
}

func (l lab) git(person string, args ...string) {
	l.t.Helper()
	cmd := exec.Command("git", append([]string{"-C", l.Root, "-c", "user.name=" + person, "-c", "user.email=" + person + "@example.com"}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		l.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

// commit takes files as "name=content", and symlinks as "name->target".
func (l lab) commit(person string, files ...string) string {
	l.t.Helper()
	for _, file := range files {
		name, content, regular := strings.Cut(file, "=")
		if !regular {
			name, content, _ = strings.Cut(file, "->")
		}
		name = filepath.Join(l.Root, name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if err == nil && regular {
			err = os.WriteFile(name, []byte(content), 0o644)
		} else if err == nil {
			err = os.Symlink(content, name)
		}
		if err != nil {
			l.t.Fatal(err)
		}
	}
	l.git(person, "add", "--all")
	l.git(person, "commit", "--message=Change")
	return l.head()
}

func (l lab) head() string { return must(l.Commit(l.t.Context(), "HEAD")) }

func TestErrorsSayWhatIsMissing(t *testing.T) {
	l, ctx := newLab(t), t.Context()
	_, noRepository := Open(ctx, filepath.Join(l.Root, "absent"))
	_, noBranch := l.FetchBranch(ctx, "main")
	_, noCommit := l.Commit(ctx, "--all")
	for want, err := range map[string]error{"no-repository": noRepository, "no-branch": noBranch, "no-commit": noCommit} {
		if codeOf(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestErrorsHoldNoCredentials(t *testing.T) {
	// Git repeats the unknown name, as it does a remote's URL.
	_, err := newLab(t).Tree(t.Context(), "https://dev1:CANARY-token@example.com/repo")
	if err == nil || !strings.Contains(err.Error(), "https://example.com/repo") {
		t.Errorf("got %v", err)
	}
}

func TestTheProtectedBranchIsTheRemotes(t *testing.T) {
	origin, ctx := newLab(t), t.Context()
	cloned := origin.commit("dev1", "a=1")
	clone := makeLab(t, "clone", origin.Root)
	pushed, local := origin.commit("lead1", "a=2"), clone.commit("dev1", "a=3")
	if got := must(clone.FetchBranch(ctx, "main")); got != pushed || clone.head() != local {
		t.Errorf("got %s, want %s", got, pushed)
	}
	if got := must(clone.MergeBase(ctx, pushed, local)); got != cloned || clone.Contains(ctx, pushed, local) || !clone.Contains(ctx, pushed, cloned) {
		t.Errorf("the branches part at %s, want %s", got, cloned)
	}
	if _, err := clone.FetchBranch(ctx, "other"); codeOf(err) != "no-branch" {
		t.Errorf("another branch: got %v", err)
	}
	clone.git("dev1", "remote", "set-url", "origin", filepath.Join(origin.Root, "absent"))
	if _, err := clone.FetchBranch(ctx, "main"); codeOf(err) != "fetch-failed" {
		t.Errorf("with the remote gone: got %v", err)
	}
	if got := must(clone.KnownBranch(ctx, "main")); got != cloned {
		t.Errorf("known: got %s, want %s", got, cloned)
	}
}

func TestRenamesAndUncommittedKeepOddNames(t *testing.T) {
	l := newLab(t)
	before := l.commit("dev1", "old é/main.tf=content")
	l.git("dev1", "mv", "old é", "new é")
	if got := l.Uncommitted(t.Context()); !slices.Equal(got, []string{"new é/main.tf", "old é/main.tf"}) {
		t.Errorf("uncommitted: %q", got)
	}
	if got := must(l.Renames(t.Context(), before, l.commit("dev1"))); len(got) != 1 || got["old é/main.tf"] != "new é/main.tf" {
		t.Errorf("renames: %q", got)
	}
}
