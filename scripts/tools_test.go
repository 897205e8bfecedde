//go:build unix

package scripts_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pandu-ops/pandu/internal/testlab"
)

// machine is a clone on a machine that has basic programs, but no micromamba.
type machine struct{ clone, path, releases string }

func newMachine(t *testing.T, checksumOf func(archive []byte) [sha256.Size]byte) machine {
	t.Helper()
	m := machine{clone: t.TempDir(), path: t.TempDir()}
	if err := os.CopyFS(filepath.Join(m.clone, "scripts"), os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq("awk curl cut dirname gzip ln mkdir rm sed sha256sum tar tr uname") {
		if err := os.Symlink(testlab.Tool(t, name), filepath.Join(m.path, name)); err != nil {
			t.Fatal(err)
		}
	}

	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	files := tar.NewWriter(compressed)
	if err := errors.Join(files.AddFS(fstest.MapFS{"tofu": {Data: []byte("#!/bin/sh\n"), Mode: 0o755}}), files.Close(), compressed.Close()); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if release, ok := strings.CutSuffix(path.Base(r.URL.Path), "SHA256SUMS"); ok {
			fmt.Fprintf(w, "%x  %s%s_%s.tar.gz\n", checksumOf(archive.Bytes()), release, runtime.GOOS, runtime.GOARCH)
			return
		}
		_, _ = w.Write(archive.Bytes())
	}))
	t.Cleanup(server.Close)
	m.releases = server.URL
	return m
}

func (m machine) provide(t *testing.T, name string) (output string, installed bool, err error) {
	t.Helper()
	cmd := exec.Command(testlab.Tool(t, "bash"), filepath.Join(m.clone, "scripts", "tools.sh"), name)
	cmd.Env = []string{"PATH=" + m.path, "TOFU_RELEASES=" + m.releases}
	out, err := cmd.CombinedOutput()
	_, absent := exec.LookPath(filepath.Join(m.clone, ".tools", "bin", name))
	return string(out), absent == nil, err
}

func TestReleaseIsInstalledOnce(t *testing.T) {
	m := newMachine(t, sha256.Sum256)
	if out, installed, err := m.provide(t, "tofu"); err != nil || !installed {
		t.Fatalf("installed: %v, %v\n%s", installed, err, out)
	}
	if out, _, err := m.provide(t, "tofu"); err != nil || out != "" {
		t.Errorf("the second run did something: %v\n%s", err, out)
	}
}

func TestDeletedProgramIsInstalledAgain(t *testing.T) {
	m := newMachine(t, sha256.Sum256)
	_, _, err := m.provide(t, "tofu")
	if err := errors.Join(err, os.RemoveAll(filepath.Join(m.clone, ".tools", "env"))); err != nil {
		t.Fatal(err)
	}
	if out, installed, err := m.provide(t, "tofu"); err != nil || !installed {
		t.Errorf("installed: %v, %v\n%s", installed, err, out)
	}
}

func TestReleaseWithTheWrongChecksumIsRefused(t *testing.T) {
	m := newMachine(t, func([]byte) [sha256.Size]byte { return sha256.Sum256(nil) })
	if out, installed, err := m.provide(t, "tofu"); err == nil || installed || !strings.Contains(out, "does not match its published checksum") {
		t.Errorf("installed: %v, %v\n%s", installed, err, out)
	}
}

func TestProgramOnPathIsUsedAsItIs(t *testing.T) {
	m := newMachine(t, sha256.Sum256)
	if err := os.WriteFile(filepath.Join(m.path, "tofu"), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if out, installed, err := m.provide(t, "tofu"); err != nil || installed {
		t.Errorf("installed: %v, %v\n%s", installed, err, out)
	}
}

func TestProgramThatCannotBeHadIsNamed(t *testing.T) {
	out, _, err := newMachine(t, sha256.Sum256).provide(t, "terraform")
	if err == nil || !strings.Contains(out, "terraform is not on PATH and could not be installed. To get it: https://") {
		t.Errorf("%v\n%s", err, out)
	}
}
