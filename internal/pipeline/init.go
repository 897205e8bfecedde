package pipeline

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/crypto/ssh"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
)

// Start is what Init wrote.
type Start struct {
	File  string    `json:"file"`
	Units []Listing `json:"units"`
	// Notes say which directories were passed over, and why.
	Notes        []string `json:"notes"`
	Branch       string   `json:"branch"`
	Person       string   `json:"person"`
	HasKey       bool     `json:"hasKey"`
	SelfApproval bool     `json:"selfApproval"`
}

// Init finds the units of the working tree and writes a first pandu.yaml. Key is
// the user's own, and may be nil.
func (p *Pipeline) Init(ctx context.Context, key ssh.PublicKey, overwrite bool) (Start, error) {
	start := Start{File: filepath.Join(p.repo.Root, config.FileName), Notes: []string{}}
	if _, err := os.Lstat(start.File); !errors.Is(err, fs.ErrNotExist) && !overwrite {
		return start, diag.At(config.FileName, 0, "already-initialised", "The file exists, and was left as it is.", "Edit it, or start again with `pandu init --force`.")
	}
	authors := p.repo.RecentAuthors(ctx)
	draft := config.Draft{Branch: p.repo.DefaultBranch(ctx), Email: p.repo.Config(ctx, "user.email"), Key: key, Authors: authors}
	if draft.Email == "" && len(authors) == 0 {
		return start, diag.New("no-identity", "Git does not know your e-mail address, which the rules need to tell whose change is whose.",
			"Run `git config user.email ADDRESS`.")
	}
	tree := os.DirFS(p.repo.Root)
	for _, kind := range []config.Kind{config.KindTofu, config.KindKube} {
		found, err := p.drivers[kind].Discover(tree)
		if err != nil {
			return start, err
		}
		draft.Units, draft.Drift = append(draft.Units, found.Units...), append(draft.Drift, found.Ignore...)
		start.Notes = append(start.Notes, found.Notes...)
	}
	text := draft.Render()
	rules, err := config.Parse(text)
	if err != nil {
		return start, err
	}
	start.Branch, start.Person, start.HasKey, start.SelfApproval = rules.Branch, rules.Teams[rules.Rules.Owner][0], key != nil, rules.SelfApproval
	if err := os.WriteFile(start.File, text, 0o644); err != nil { //nolint:gosec // It is committed, and holds no secret.
		return start, err
	}
	start.Units, _, err = Units(ctx, p.repo.Root)
	return start, err
}
