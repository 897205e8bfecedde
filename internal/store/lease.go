package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrLeaseLost says that a newer lease on the unit has been given out.
var ErrLeaseLost = errors.New("the lease on the unit was lost to another writer")

// HeldError says that another process has a unit's lease.
type HeldError struct{ Holder string }

func (e *HeldError) Error() string { return "another writer holds the lease: " + e.Holder }

// Lease is the right to write one unit. It is a lock on a file, which the
// system frees the moment its holder dies, and a token that fences the store.
type Lease struct {
	Unit  string
	Token int64
	lock  *flock.Flock
}

// Acquire takes a unit's lease, or returns a *HeldError at once.
func (s *Store) Acquire(ctx context.Context, unit, holder string) (*Lease, error) {
	dir := filepath.Join(s.Dir, "leases")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lease := &Lease{Unit: unit, lock: flock.New(filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(unit)))))}
	locked, err := lease.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		held := &HeldError{Holder: "a process that has just started"}
		if err := s.View(ctx, func(tx *Tx) error {
			return tx.scanOne("SELECT holder FROM leases WHERE unit = $1", []any{unit}, &held.Holder)
		}); err != nil {
			return nil, err
		}
		return nil, held
	}
	err = s.Update(ctx, func(tx *Tx) error {
		return tx.scanOne(`INSERT INTO leases (unit, token, holder) VALUES ($1, 1, $2)
			ON CONFLICT (unit) DO UPDATE SET token = leases.token + 1, holder = excluded.holder RETURNING token`,
			[]any{unit, holder}, &lease.Token)
	})
	if err != nil {
		lease.Release()
		return nil, err
	}
	return lease, nil
}

// Release gives the lease up.
func (l *Lease) Release() { _ = l.lock.Close() }

// Fence returns ErrLeaseLost unless the lease is still the unit's newest.
func (tx *Tx) Fence(lease *Lease) error {
	var token int64
	if err := tx.scanOne("SELECT token FROM leases WHERE unit = $1", []any{lease.Unit}, &token); err != nil {
		return err
	}
	if token != lease.Token {
		return ErrLeaseLost
	}
	return nil
}
