package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
)

// Reversal undoes, on top of Onto, what changed in Files between From and To.
type Reversal struct {
	From, To, Onto  string
	Files           []string
	Branch, Message string
}

// Revert makes a new branch with one commit, and returns that. It works in an index
// of its own, and moves no branch that exists.
func (r *Repo) Revert(ctx context.Context, rv Reversal) (string, error) {
	ref := "refs/heads/" + rv.Branch
	if _, err := r.run(ctx, "check-ref-format", ref); err != nil {
		return "", diag.New("usage", fmt.Sprintf("%q cannot be the name of a branch.", rv.Branch), "Name another with --branch.")
	}
	if _, err := r.Commit(ctx, ref); err == nil {
		return "", diag.New("branch-exists", fmt.Sprintf("There is a branch %s already.", rv.Branch), "Plan or delete that one, or name another with --branch.")
	}
	dir, err := os.MkdirTemp("", "pandu-revert-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	apart := &Repo{Root: r.Root, index: filepath.Join(dir, "index")}
	patch, err := r.run(ctx, slices.Concat([]string{"diff-tree", "-r", "-p", "--binary", "--full-index", rv.To, rv.From, "--"}, rv.Files)...)
	if err != nil {
		return "", err
	}
	if _, err := apart.run(ctx, "read-tree", rv.Onto); err != nil {
		return "", err
	}
	if _, err := apart.feed(ctx, []byte(patch), "apply", "--cached", "--3way", "--whitespace=nowarn"); err != nil {
		return "", diag.New("revert-conflict", fmt.Sprintf("Later commits changed the same lines, so nothing was made. %v", err),
			"Revert the later ones first, or use `git revert` and settle the conflicts by hand.")
	}
	tree, err := apart.feed(ctx, nil, "write-tree")
	if err != nil {
		return "", err
	}
	if tree == r.line(ctx, "rev-parse", rv.Onto+"^{tree}") {
		return "", diag.New("nothing-to-revert", "The protected branch has already undone it.", "Run `pandu status` to see whether that was applied.")
	}
	args := []string{"commit-tree", tree, "-p", rv.Onto}
	if r.line(ctx, "config", "--type=bool", "commit.gpgSign") == "true" {
		args = append(args, "-S")
	}
	commit, err := r.feed(ctx, []byte(rv.Message), args...)
	if err == nil {
		_, err = r.run(ctx, "update-ref", ref, commit, "")
	}
	return commit, err
}

// Subject is the first line of a commit's message.
func (r *Repo) Subject(commit string) string {
	raw, _ := r.blobs.read(commit) // It only helps a person to recognise the commit.
	subject, _, _ := strings.Cut(Object{Raw: raw}.Message(), "\n")
	return subject
}
