package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
)

// Object is a commit or an annotated tag, as Git stores it.
type Object struct {
	ID  string
	Raw []byte
}

// Message is what follows its headers.
func (o Object) Message() string {
	_, message, _ := strings.Cut(string(o.Raw), "\n\n")
	return message
}

// Commits returns those up to tip, and not in base, that change something under
// paths, and the merges that brought them in. The newest is first.
func (r *Repo) Commits(ctx context.Context, base, tip string, paths []string) ([]Object, error) {
	args := []string{"rev-list", "--full-history", "--ignore-missing", tip}
	if base != "" {
		args = append(args, "^"+base)
	}
	out, err := r.run(ctx, slices.Concat(args, []string{"--"}, paths)...)
	if err != nil {
		return nil, err
	}
	return r.objects(strings.Fields(out))
}

func (r *Repo) objects(ids []string) ([]Object, error) {
	objects := make([]Object, len(ids))
	for i, id := range ids {
		raw, err := r.blobs.read(id)
		if err != nil {
			return nil, err
		}
		objects[i] = Object{id, raw}
	}
	return objects, nil
}

// TagsAt returns the annotated tags of a commit on a branch, as the branch's remote
// has them now, or the local ones where there is no remote.
func (r *Repo) TagsAt(ctx context.Context, branch, commit string) ([]Object, error) {
	remote, err := r.remote(ctx, branch)
	if err != nil {
		return nil, err
	}
	if remote == "" {
		remote = r.GitDir
	}
	out, err := r.run(ctx, "ls-remote", "--tags", "--", remote)
	idOf := map[string]string{}
	var ids []string
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		idOf[name] = id
		ref, peeled := strings.CutSuffix(name, "^{}")
		if !peeled || id != commit || err != nil {
			continue
		}
		if ids = append(ids, idOf[ref]); r.line(ctx, "cat-file", "-t", idOf[ref]) == "" {
			err = r.fetch(ctx, remote, ref)
		}
	}
	if err != nil {
		return nil, diag.New("fetch-failed", fmt.Sprintf("The tags could not be fetched: %v", err), "Check the network and your Git credentials.")
	}
	return r.objects(ids)
}

// Dropped reports whether a branch no longer holds a commit that it once did. A
// shallow clone cannot tell.
func (r *Repo) Dropped(ctx context.Context, tip, commit string) bool {
	return !r.shallow && !r.Contains(ctx, tip, commit) && ctx.Err() == nil
}
