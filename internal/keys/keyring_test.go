package keys

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, name string, data []byte) {
	t.Helper()
	if err := os.WriteFile(name, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func newKeyring(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "keys")
	if err := Create(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestOnlyTheSameKeyringUnseals(t *testing.T) {
	dir, secret := newKeyring(t), []byte("CANARY-secret")
	sealed := must(must(Load(dir)).Seal(secret))
	if got := must(must(Load(dir)).Unseal(sealed)); !bytes.Equal(got, secret) || bytes.Contains(sealed, secret) {
		t.Errorf("sealed as %q, opened as %q", sealed, got)
	}
	if got, err := must(Load(newKeyring(t))).Unseal(sealed); err == nil {
		t.Errorf("another keyring read %q", got)
	}
	sealed[len(sealed)-1] ^= 1
	if got, err := must(Load(dir)).Unseal(sealed); err == nil {
		t.Errorf("an edited file read as %q", got)
	}
}

func TestKeysArePrivateAndNeverReplaced(t *testing.T) {
	dir := newKeyring(t)
	before := must(Load(dir)).PublicKey
	if err := Create(dir); err == nil || must(Load(dir)).PublicKey != before {
		t.Errorf("a second Create: %v", err)
	}
	for _, file := range must(os.ReadDir(dir)) {
		if mode := must(file.Info()).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", file.Name(), mode)
		}
	}
}

func TestADamagedKeyIsNamedAndNotShown(t *testing.T) {
	dir := newKeyring(t)
	for _, file := range []string{logKeyFile, logPublicFile, sealKeyFile, macKeyFile} {
		name := filepath.Join(dir, file)
		whole := must(os.ReadFile(name))
		for _, size := range []int{0, 20} {
			write(t, name, whole[:size])
			if _, err := Load(dir); err == nil || err.Error() != name+" is damaged" {
				t.Errorf("%s cut to %d bytes: got %v", file, size, err)
			}
		}
		write(t, name, whole)
	}
}
