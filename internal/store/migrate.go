package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/evidence"
	"github.com/pandu-ops/pandu/internal/keys"
)

// FormatVersion is the number of the last migration. A database says which one
// it has in SQLite's user_version.
const FormatVersion = 1

//go:embed migrations/*.sql
var migrations embed.FS

// prepare brings the database to FormatVersion and loads the keys.
func (s *Store) prepare(ctx context.Context) error {
	version, err := s.version(ctx)
	if err != nil {
		return err
	}
	keyDir := filepath.Join(s.Dir, "keys")
	if version < FormatVersion {
		if err := s.migrate(ctx, keyDir); err != nil {
			return err
		}
	}
	if s.Keys, err = keys.Load(keyDir); err != nil {
		return diag.At(keyDir, 0, "bad-store", fmt.Sprintf("The store's keys cannot be read: %v.", err), "Restore the keys folder from a backup.")
	}
	return nil
}

func (s *Store) version(ctx context.Context) (int, error) {
	var version, migrated int
	err := s.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version)
	if err == nil && version > 0 && version <= FormatVersion {
		// A newer pandu that was stopped in mid-upgrade has left only this trace.
		err = s.db.QueryRowContext(ctx, "SELECT max(version_id) FROM goose_db_version").Scan(&migrated)
	}
	if err != nil {
		return 0, diag.At(filepath.Join(s.Dir, databaseFile), 0, "bad-store", fmt.Sprintf("The store cannot be read: %v.", err),
			"Check its permissions, or restore it from a backup.")
	}
	if newest := max(version, migrated); newest > FormatVersion {
		return 0, diag.At(s.Dir, 0, "newer-store",
			fmt.Sprintf("The store has format %d, which is newer than this pandu's format %d.", newest, FormatVersion),
			"Upgrade pandu. The store was not changed.")
	}
	return version, nil
}

func (s *Store) migrate(ctx context.Context, keyDir string) error {
	lock := flock.New(filepath.Join(s.Dir, "migrate.lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	version, err := s.version(ctx)
	if err != nil || version == FormatVersion {
		return err
	}
	if _, err := os.Stat(keyDir); errors.Is(err, fs.ErrNotExist) && version == 0 {
		if err := keys.Create(keyDir); err != nil {
			return err
		}
	}
	if _, err := s.db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, files)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("upgrade the store: %w", err)
	}
	if version == 0 {
		if err := s.startLog(ctx, keyDir); err != nil {
			return err
		}
	}
	_, err = s.db.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", FormatVersion))
	return err
}

// startLog signs the empty log, so that a log with no checkpoint is always wrong.
func (s *Store) startLog(ctx context.Context, keyDir string) error {
	keyring, err := keys.Load(keyDir)
	if err != nil {
		return err
	}
	signed, err := evidence.Sign(0, emptyRoot, keyring.Signer)
	if err != nil {
		return err
	}
	_, err = s.db.ExecContext(ctx, "INSERT INTO log_checkpoint (id, note) VALUES (1, $1) ON CONFLICT DO NOTHING", string(signed))
	return err
}
