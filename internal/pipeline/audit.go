package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/evidence"
	"github.com/pandu-ops/pandu/internal/git"
	"github.com/pandu-ops/pandu/internal/run"
	"github.com/pandu-ops/pandu/internal/store"
)

// Auditor reads a store's evidence, and never adds to it.
type Auditor struct{ store *store.Store }

// OpenAuditor needs a repository only to find the default store.
func OpenAuditor(ctx context.Context, options Options) (*Auditor, error) {
	location := options.Store
	if location == "" {
		repo, err := git.Open(ctx, options.Dir)
		if err != nil {
			return nil, err
		}
		location = defaultStore(repo)
	}
	opened, err := store.Open(ctx, location)
	if errors.Is(err, store.ErrAbsent) {
		return nil, diag.At(location, 0, "not-adopted", "There is no store here.", "Check --store, or start one with `pandu adopt`.")
	}
	return &Auditor{opened}, err
}

// Close closes the store.
func (a *Auditor) Close() { _ = a.store.Close() }

// Log returns the entries of a unit or a run, or all, oldest first. Last keeps
// only that many of the newest.
func (a *Auditor) Log(ctx context.Context, unit, runID string, last int64) ([]evidence.Entry, error) {
	if unit != "" {
		unit = cleanName(unit)
	}
	return store.Get(ctx, a.store, func(tx *store.Tx) ([]evidence.Entry, error) {
		return tx.Entries(store.Filter{Unit: unit, Run: runID, Last: last})
	})
}

// Dossier is the evidence of one run, or one entry that belongs to none.
type Dossier struct {
	Run       run.Run
	Entries   []evidence.Entry
	Review    evidence.Review
	EngineLog string
}

// Show returns the dossier of a run, of a unit's newest run, or of an entry's index.
func (a *Auditor) Show(ctx context.Context, name string) (Dossier, error) {
	return store.Get(ctx, a.store, func(tx *store.Tx) (d Dossier, err error) {
		if index, notNumber := strconv.ParseInt(name, 10, 64); notNumber == nil {
			entry, err := tx.Entry(index)
			if err != nil || entry.Kind != "" && entry.Run == "" {
				return Dossier{Entries: []evidence.Entry{entry}}, err
			}
			if entry.Run != "" {
				name = entry.Run
			}
		}
		if d.Run, err = tx.Run(name); err == nil && d.Run.ID == "" {
			d.Run, err = currentRun(tx, cleanName(name))
		}
		if err == nil && d.Run.ID == "" {
			err = diag.New("unknown-run", fmt.Sprintf("%q is no run, no entry, and no unit that has a run.", name), "`pandu audit log` lists them.")
		}
		if err != nil {
			return d, err
		}
		return d, d.fill(tx)
	})
}

func (d *Dossier) fill(tx *store.Tx) (err error) {
	if d.Entries, err = tx.Entries(store.Filter{Run: d.Run.ID}); err != nil {
		return err
	}
	if d.Run.Review != "" {
		if d.Review, err = reviewOf(tx, d.Run); err != nil {
			return err
		}
	}
	for _, entry := range d.Entries {
		for _, attachment := range entry.Attachments {
			if attachment.Name != evidence.LogAttachment {
				continue
			}
			text, err := tx.Attachment(attachment.Digest)
			if err != nil {
				return err
			}
			d.EngineLog += string(text)
		}
	}
	return nil
}

// Verification is a log that verifies.
type Verification struct {
	Verified bool `json:"verified"`
	evidence.Checkpoint
	Key string `json:"key"`
}

// Verify checks every entry and attachment against the signed checkpoint.
func (a *Auditor) Verify(ctx context.Context) (Verification, error) {
	checkpoint, err := store.Get(ctx, a.store, (*store.Tx).VerifyLog)
	return Verification{Verified: err == nil, Checkpoint: checkpoint, Key: a.store.Keys.PublicKey}, err
}
