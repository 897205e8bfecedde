package tofu

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// providerCache shares providers between units and processes.
//
// No engine ever writes to it, since an engine overwrites a cached provider in
// place, even while another runs it. Instead a package is downloaded into the
// private copy, and then published whole with a rename. Later inits take the
// cache for their only source, and check it against the lock file as usual.
type providerCache struct{ dir string }

// unpinnedLifetime is how long a unit with no lock file of its own goes without
// asking for newer providers.
const unpinnedLifetime = 24 * time.Hour

func (c providerCache) packages() string { return filepath.Join(c.dir, "providers") }

// selection is the file that remembers the lock file which init made from needs.
func (c providerCache) selection(needs []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", needs))
	return filepath.Join(c.dir, "provider-selections", hex.EncodeToString(sum[:]))
}

// lockFor returns a lock file whose providers are all in the cache, or nil.
func (c providerCache) lockFor(selection string, committed []byte) []byte {
	lock := committed
	if info, err := os.Stat(selection); err == nil && (len(committed) > 0 || time.Since(info.ModTime()) < unpinnedLifetime) {
		if lock, err = os.ReadFile(selection); err != nil {
			return nil
		}
	}
	for _, provider := range parseLock(lock) {
		if _, err := os.Stat(filepath.Join(c.packages(), provider.packageDir())); err != nil {
			return nil
		}
	}
	return lock
}

// link spares the engine installing the providers of lock into dir.
func (c providerCache) link(lock []byte, dir string) {
	for _, provider := range parseLock(lock) {
		to := filepath.Join(dir, provider.packageDir())
		if os.MkdirAll(filepath.Dir(to), 0o700) == nil {
			_ = os.Symlink(filepath.Join(c.packages(), provider.packageDir()), to) // Failing that, the engine copies it.
		}
	}
}

// publish adds the providers that an init installed in dir, and its selection.
func (c providerCache) publish(ctx context.Context, selection string, lock []byte, dir string) error {
	unlock, err := lockPath(ctx, c.packages())
	if err != nil {
		return err
	}
	defer unlock()
	// Only the holder of the lock uses this, so what is in it was abandoned.
	staging := filepath.Join(c.dir, "provider-staging")
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	for index, provider := range parseLock(lock) {
		to := filepath.Join(c.packages(), provider.packageDir())
		if digest, err := digestDir(to); err == nil && slices.Contains(provider.Hashes, digest) {
			continue
		}
		staged := filepath.Join(staging, fmt.Sprint(index))
		if err := errors.Join(clonePackage(filepath.Join(dir, provider.packageDir()), staged), os.MkdirAll(filepath.Dir(to), 0o700)); err != nil {
			return err
		}
		_ = os.Rename(to, staged+"-damaged") // Mostly there is nothing to displace.
		if err := os.Rename(staged, to); err != nil {
			return err
		}
	}
	staged := filepath.Join(staging, "selection")
	if err := os.WriteFile(staged, lock, 0o600); err != nil {
		return err
	}
	return os.Rename(staged, selection)
}

// clonePackage uses hard links where it can, as a provider may be a gigabyte.
func clonePackage(from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	err = fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(filepath.Join(to, name), 0o700)
		}
		file, err := filepath.EvalSymlinks(filepath.Join(from, name))
		if err != nil {
			return err
		}
		return os.Link(file, filepath.Join(to, name))
	})
	if err == nil {
		return nil
	}
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	return os.CopyFS(to, os.DirFS(from))
}

// lockPath waits until no other goroutine or process holds the lock for name.
func lockPath(ctx context.Context, name string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(name + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}
