package git

import (
	"context"
	"os"
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
)

// Mirror opens a repository in dir that fetches from url, and checks nothing out.
// Making it needs no network, so it can be opened while the remote is down.
func Mirror(ctx context.Context, url, dir string) (*Repo, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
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

// WithoutCredentials is a URL as it may be shown.
func WithoutCredentials(url string) string { return urlCredentials.ReplaceAllString(url, "://") }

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
