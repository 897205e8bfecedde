// Package keys holds private keys: a store's own, and a person's SSH key.
package keys

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"
	"golang.org/x/mod/sumdb/note"
)

// The files of a keyring.
const (
	logKeyFile    = "log.key"
	logPublicFile = "log.pub"
	sealKeyFile   = "seal.key"
	macKeyFile    = "mac.key"
)

const macKeySize = 32

// Keyring is a store's keys.
type Keyring struct {
	// Signer signs the log's checkpoints, and Verifier checks them.
	Signer   note.Signer
	Verifier note.Verifier
	// PublicKey is the verifier in text.
	PublicKey string
	// MAC keys the fingerprints of secrets.
	MAC []byte

	identity *age.X25519Identity
}

// Create makes a new keyring at dir, whole or not at all.
func Create(dir string) error {
	signer, verifier, err := note.GenerateKey(rand.Reader, "pandu-"+strings.ToLower(rand.Text()[:12]))
	if err != nil {
		return err
	}
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	mac := make([]byte, macKeySize)
	rand.Read(mac)

	draft, err := os.MkdirTemp(filepath.Dir(dir), "keys-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	for name, text := range map[string]string{
		logKeyFile: signer, logPublicFile: verifier, sealKeyFile: identity.String(), macKeyFile: hex.EncodeToString(mac),
	} {
		if err := writeDurably(filepath.Join(draft, name), text+"\n"); err != nil {
			return err
		}
	}
	syncDir(draft)
	if err := os.Rename(draft, dir); err != nil {
		return err
	}
	syncDir(filepath.Dir(dir))
	return nil
}

// syncDir makes a directory's names outlast a power cut, on systems that can.
func syncDir(name string) {
	if dir, err := os.Open(name); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

func writeDurably(name, text string) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}

// Load reads the keyring at dir.
func Load(dir string) (*Keyring, error) {
	k := &Keyring{}
	for name, parse := range map[string]func(string) error{
		logKeyFile:    func(text string) (err error) { k.Signer, err = note.NewSigner(text); return },
		logPublicFile: func(text string) (err error) { k.PublicKey = text; k.Verifier, err = note.NewVerifier(text); return },
		sealKeyFile:   func(text string) (err error) { k.identity, err = age.ParseX25519Identity(text); return },
		macKeyFile:    func(text string) (err error) { k.MAC, err = hex.DecodeString(text); return },
	} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		if parse(strings.TrimSpace(string(text))) != nil || name == macKeyFile && len(k.MAC) != macKeySize {
			return nil, fmt.Errorf("%s is damaged", filepath.Join(dir, name))
		}
	}
	return k, nil
}

// Seal encrypts data so that only this keyring opens it.
func (k *Keyring) Seal(data []byte) ([]byte, error) {
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, k.identity.Recipient())
	if err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return sealed.Bytes(), err
}

// Unseal is the reverse of Seal.
func (k *Keyring) Unseal(sealed []byte) ([]byte, error) {
	r, err := age.Decrypt(bytes.NewReader(sealed), k.identity)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
