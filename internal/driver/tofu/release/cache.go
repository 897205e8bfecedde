package release

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/go-version"

	"github.com/pandu-ops/pandu/internal/diag"
)

const (
	platform = runtime.GOOS + "_" + runtime.GOARCH
	// digestFile lies beside an installed program, and says what it was when verified.
	digestFile = "digest"
)

// Cache is a directory of engines, which any number of processes may share.
type Cache string

func (c Cache) folder(p Product) string { return filepath.Join(string(c), p.Program, platform) }

func (p Product) executable() string {
	if runtime.GOOS == "windows" {
		return p.Program + ".exe"
	}
	return p.Program
}

// Installed lists the versions in the cache.
func (c Cache) Installed(p Product) []*version.Version {
	entries, _ := os.ReadDir(c.folder(p)) // A new cache has none.
	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return parseAll(names)
}

// Install returns the path of a version's program. It downloads one that is
// missing or damaged, and calls starting first.
func (c Cache) Install(ctx context.Context, p Product, v *version.Version, starting func()) (string, error) {
	dir := filepath.Join(c.folder(p), v.String())
	program := filepath.Join(dir, p.executable())
	if c.intact(program) {
		return program, nil
	}
	if err := os.MkdirAll(c.folder(p), 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(c.folder(p), "lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", fmt.Errorf("wait for the engine cache: %w", err)
	}
	if c.intact(program) {
		return program, nil
	}
	starting()
	// The lock makes one name enough, and so what a killed download left is cleared.
	staging := filepath.Join(c.folder(p), "staging")
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o700)); err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	if err := p.download(ctx, v, staging); err != nil {
		return "", err
	}
	return program, errors.Join(os.RemoveAll(dir), os.Rename(staging, dir))
}

func (c Cache) intact(program string) bool {
	verified, err := os.ReadFile(filepath.Join(filepath.Dir(program), digestFile))
	if err != nil {
		return false
	}
	digest, err := c.Digest(program)
	return err == nil && digest == string(verified)
}

// Digest returns a program's SHA-256. An engine is a hundred megabytes, so the
// answer is kept for as long as the file's size and time stay the same.
func (c Cache) Digest(program string) (string, error) {
	file, err := os.Open(program)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	key := sha256.Sum256(fmt.Appendln(nil, program, info.Size(), info.ModTime().UnixNano()))
	memo := filepath.Join(string(c), "digests", hex.EncodeToString(key[:]))
	if known, _ := os.ReadFile(memo); len(known) == len("sha256:")+2*sha256.Size {
		return string(known), nil
	}
	digest, err := copyDigesting(io.Discard, file)
	if err == nil && os.MkdirAll(filepath.Dir(memo), 0o700) == nil {
		_ = os.WriteFile(memo, []byte(digest), 0o600) // Without it, the file is read again.
	}
	return digest, err
}

func copyDigesting(to io.Writer, from io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(io.MultiWriter(to, sum), from)
	return "sha256:" + hex.EncodeToString(sum.Sum(nil)), err
}

// download leaves the program and its digest in dir.
func (p Product) download(ctx context.Context, v *version.Version, dir string) error {
	name, published, err := p.archiveOf(ctx, v)
	if err != nil {
		return err
	}
	archive, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer archive.Close()
	sum := sha256.New()
	if err := p.fetch(ctx, p.fileURL(v, name), io.MultiWriter(archive, sum), maxArchiveBytes); err != nil {
		return err
	}
	if got := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(got, published) {
		return diag.New("engine-checksum", fmt.Sprintf("%s has the SHA-256 %s, but %.64s is published for it. It was discarded.", name, got, published),
			"Try again. If it persists, the mirror or something on the way to it alters files.")
	}
	if err := p.unpack(archive, dir); err != nil {
		return fmt.Errorf("unpack %s from %s: %w", p.executable(), name, err)
	}
	return errors.Join(archive.Close(), os.Remove(archive.Name()))
}

// archiveOf returns the name and checksum of this platform's archive.
func (p Product) archiveOf(ctx context.Context, v *version.Version) (name, checksum string, err error) {
	stem := p.Program + "_" + v.String() + "_"
	var sums strings.Builder
	if err := p.fetch(ctx, p.fileURL(v, stem+"SHA256SUMS"), &sums, maxListBytes); err != nil {
		return "", "", err
	}
	// A mirror of OpenTofu need only carry the first, and Terraform has only the second.
	for _, name := range []string{stem + platform + ".tar.gz", stem + platform + ".zip"} {
		for line := range strings.Lines(sums.String()) {
			if fields := strings.Fields(line); len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == name {
				return name, fields[0], nil
			}
		}
	}
	return "", "", diag.New("engine-checksum", fmt.Sprintf("%sSHA256SUMS lists no archive for %s.", stem, platform), "Choose a version that was built for this platform.")
}

func (p Product) unpack(archive *os.File, dir string) error {
	member, err := openMember(archive, p.executable())
	if err != nil {
		return err
	}
	program, err := os.OpenFile(filepath.Join(dir, p.executable()), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o700) //nolint:gosec // It is a program.
	if err != nil {
		return err
	}
	digest, err := copyDigesting(program, member)
	return errors.Join(err, program.Close(), os.WriteFile(filepath.Join(dir, digestFile), []byte(digest), 0o600))
}

func openMember(archive *os.File, name string) (io.Reader, error) {
	size, err := archive.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(archive.Name(), ".zip") {
		files, err := zip.NewReader(archive, size)
		if err != nil {
			return nil, err
		}
		return files.Open(name)
	}
	plain, err := gzip.NewReader(io.NewSectionReader(archive, 0, size))
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(plain); ; {
		if header, err := files.Next(); err != nil || path.Clean(header.Name) == name {
			return files, err
		}
	}
}
