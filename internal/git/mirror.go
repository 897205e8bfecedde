package git

import (
	"context"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/pandu-ops/pandu/internal/diag"
)

// Mirror opens a repository in dir that fetches from url, and checks nothing out.
// Making it needs no network, so it can be opened while the remote is down.
func Mirror(ctx context.Context, url, dir string) (*Repo, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// Two agents may start on one cache, and git does not wait for its own locks.
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	defer lock.Close()
	unopened := &Repo{Root: dir}
	for _, args := range [][]string{{"init", "--quiet"}, {"config", "--", "remote.origin.url", url}} {
		if _, err := unopened.run(ctx, args...); err != nil {
			return nil, err
		}
	}
	r, err := Open(ctx, dir)
	if err == nil {
		r.mirror = true
	}
	return r, err
}

// IsMirror reports whether the repository has no HEAD of its own.
func (r *Repo) IsMirror() bool { return r.mirror }

// unescapedLogin finds a password with a bare slash. Git cannot use it, and quotes it in saying so.
var unescapedLogin = regexp.MustCompile(`://[^/\s:@]*:\S*@`)

// WithoutCredentials is a URL, or a text with URLs in it, as it may be shown.
func WithoutCredentials(url string) string {
	return urlCredentials.ReplaceAllString(unescapedLogin.ReplaceAllString(url, "://"), "://")
}

// FirstCommit returns the commit from which a history starts. Unlike a URL, it is
// the same in every clone.
func (r *Repo) FirstCommit(ctx context.Context, tip string) (string, error) {
	if r.shallow {
		return "", diag.New("shallow-clone", "This clone lacks the first commit, by which pandu tells its objects from another repository's.",
			"Run `git fetch --unshallow`. The store then remembers it.")
	}
	out, err := r.run(ctx, "rev-list", "--first-parent", "--max-parents=0", tip)
	return strings.TrimSpace(out), err
}
