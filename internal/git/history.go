package git

import (
	"context"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
)

// Contributors are the e-mail addresses behind some commits, in lower case.
type Contributors struct {
	Authors    []string
	Committers []string
	// CoAuthors are named in Co-authored-by trailers.
	CoAuthors []string
}

// Contributors returns who made the commits up to tip, and not in base, that
// change a file for which touches is true. Those files lie under paths. With no
// base, or one that this clone lacks, all of history counts.
func (r *Repo) Contributors(ctx context.Context, base, tip string, paths []string, touches func(file string) bool) (Contributors, error) {
	revisions := []string{tip}
	if base != "" {
		if _, err := r.Commit(ctx, base); err == nil {
			revisions = append(revisions, "^"+base)
		}
	}
	if err := r.checkDepth(ctx, revisions); err != nil || len(paths) == 0 {
		return Contributors{}, err
	}
	// With -c a merge lists only the files in which it differs from all parents.
	found, err := r.contributors(ctx, "-c", revisions, paths, touches)
	if err != nil || len(found.Authors) > 0 || len(revisions) == 1 || base == tip {
		return found, err
	}
	// A merge that keeps its older side undoes a change, and no commit shows it.
	changed, err := r.run(ctx, slices.Concat([]string{"diff-tree", "-r", "-z", "--name-only", base, tip, "--"}, paths)...)
	if err != nil || !slices.ContainsFunc(splitNul(changed), touches) || !r.Contains(ctx, tip, base) {
		return found, err
	}
	return r.contributors(ctx, "--diff-merges=separate", revisions, paths, touches)
}

func (r *Repo) contributors(ctx context.Context, mergeDiff string, revisions, paths []string, touches func(string) bool) (Contributors, error) {
	// Without --full-history, Git skips a merged branch whose change the other side made too.
	out, err := r.run(ctx, slices.Concat([]string{
		"-c", "log.showRoot=true", "log", "-z", "--full-history", mergeDiff, "--name-only", "--no-renames",
		"--no-follow", "--no-show-signature", "--no-notes", "--no-color",
		"--format=%x00%x00%x00/%ae%x00%ce%x00%(trailers:key=Co-authored-by,valueonly,unfold)",
	}, revisions, []string{"--"}, paths)...)
	return parseContributors(out, touches), err
}

func parseContributors(out string, touches func(string) bool) Contributors {
	var found Contributors
	listed := func(field string) bool {
		file := strings.TrimPrefix(field, "\n")
		return file != "" && touches(file)
	}
	// No file name or address holds a NUL, and no path starts with a slash.
	for _, commit := range strings.Split(out, "\x00\x00\x00/")[1:] {
		fields := strings.Split(commit, "\x00")
		if len(fields) < 4 || !slices.ContainsFunc(fields[3:], listed) {
			continue
		}
		found.Authors = append(found.Authors, strings.ToLower(fields[0]))
		found.Committers = append(found.Committers, strings.ToLower(fields[1]))
		for trailer := range strings.Lines(fields[2]) {
			if _, address, ok := strings.Cut(trailer, "<"); ok {
				if parsed, err := mail.ParseAddress("<" + strings.TrimSpace(address)); err == nil {
					found.CoAuthors = append(found.CoAuthors, strings.ToLower(parsed.Address))
				}
			}
		}
	}
	return found
}

// checkDepth refuses a range that a shallow clone cuts short, since the authors
// of the missing commits could then approve their own work.
func (r *Repo) checkDepth(ctx context.Context, revisions []string) error {
	if !r.shallow {
		return nil
	}
	edges, err := os.ReadFile(filepath.Join(r.GitDir, "shallow"))
	if err != nil {
		return err
	}
	commits, err := r.run(ctx, append([]string{"rev-list"}, revisions...)...)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(strings.Fields(string(edges)), func(edge string) bool { return strings.Contains(commits, edge) }) {
		return diag.New("shallow-clone", "This clone lacks the history that tells who wrote the change.",
			"Run `git fetch --unshallow`. In CI, check out with full depth.")
	}
	return nil
}

// Renames maps each file that moved between two commits to its new path.
func (r *Repo) Renames(ctx context.Context, from, to string) (map[string]string, error) {
	out, err := r.run(ctx, "diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status", from, to)
	renames := map[string]string{}
	for item := range slices.Chunk(splitNul(out), 3) {
		if len(item) == 3 {
			renames[item[1]] = item[2]
		}
	}
	return renames, err
}

// Differing lists the files in which two commits differ.
func (r *Repo) Differing(ctx context.Context, from, to string) ([]string, error) {
	out, err := r.run(ctx, "diff-tree", "-r", "-z", "--no-renames", "--name-only", from, to)
	return splitNul(out), err
}

// RecentAuthors lists who wrote the latest commits, the newest first.
func (r *Repo) RecentAuthors(ctx context.Context) []string {
	var authors []string
	for address := range strings.FieldsSeq(strings.ToLower(r.line(ctx, "log", "--no-show-signature", "--max-count=500", "--format=%ae"))) {
		if !slices.Contains(authors, address) {
			authors = append(authors, address)
		}
	}
	return authors
}
