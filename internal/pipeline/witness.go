package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/evidence"
	"github.com/pandu-ops/pandu/internal/git"
	"github.com/pandu-ops/pandu/internal/store"
)

// This file puts checkpoints where the store's own administrator cannot change them.

// Checkpoint returns the log's signed checkpoint, once the log has verified and is
// seen to extend each of the earlier ones.
func (a *Auditor) Checkpoint(ctx context.Context, earlier ...[]byte) (checkpoint evidence.Checkpoint, signed []byte, err error) {
	opened := make([]evidence.Checkpoint, len(earlier))
	for i, text := range earlier {
		if opened[i], err = evidence.OpenCheckpoint(text, a.store.Keys.Verifier); err != nil {
			return checkpoint, nil, evidence.Tampered("The earlier checkpoint is not signed by this store's key: it is another log's, or the key was replaced.")
		}
	}
	err = a.store.View(ctx, func(tx *store.Tx) error {
		if checkpoint, err = tx.VerifyLogSince(opened...); err == nil {
			signed, err = tx.SignedCheckpoint()
		}
		return err
	})
	return checkpoint, signed, err
}

const checkpointSuffix = ".checkpoint"

// PublishToDirectory adds a file for the checkpoint, and changes none that is there.
func (a *Auditor) PublishToDirectory(ctx context.Context, dir string) (evidence.Checkpoint, string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(dir, 0o750)
	}
	if err != nil {
		return evidence.Checkpoint{}, "", err
	}
	var earlier [][]byte
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), checkpointSuffix) {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if earlier = append(earlier, text); err != nil {
				return evidence.Checkpoint{}, "", err
			}
		}
	}
	checkpoint, signed, err := a.Checkpoint(ctx, earlier...)
	name := filepath.Join(dir, fmt.Sprintf("%012d%s", checkpoint.Size, checkpointSuffix))
	if err != nil || slices.ContainsFunc(earlier, func(text []byte) bool { return bytes.Equal(text, signed) }) {
		return checkpoint, name, err
	}
	return checkpoint, name, os.WriteFile(name, signed, 0o444) //nolint:gosec // It is meant for others to read.
}

// PublishToRef commits the checkpoint on top of those that a remote's ref holds.
func (a *Auditor) PublishToRef(ctx context.Context, checkout, remote, ref string) (evidence.Checkpoint, error) {
	repo, err := git.Open(ctx, checkout)
	if err != nil {
		return evidence.Checkpoint{}, err
	}
	defer repo.Close()
	last, err := repo.ReadPublished(ctx, git.Published{Remote: remote, Ref: ref, File: "checkpoint"})
	if err != nil {
		return evidence.Checkpoint{}, err
	}
	var earlier [][]byte
	if last.Commit != "" {
		earlier = append(earlier, last.Content)
	}
	checkpoint, signed, err := a.Checkpoint(ctx, earlier...)
	if err != nil || bytes.Equal(signed, last.Content) {
		return checkpoint, err
	}
	return checkpoint, repo.Publish(ctx, last, signed, fmt.Sprintf("Checkpoint of %d entries", checkpoint.Size))
}
