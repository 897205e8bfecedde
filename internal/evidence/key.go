package evidence

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"strings"

	"golang.org/x/mod/sumdb/note"
)

// PublicKey checks all that one store signs: its checkpoints and its exports.
type PublicKey ed25519.PublicKey

var errNoKey = errors.New("it is not the public key of an evidence log")

// ParseKey reads a key as PEM, or in the one-line form of a signed note's verifier.
func ParseKey(text []byte) (PublicKey, error) {
	if block, _ := pem.Decode(text); block != nil {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes) // What does not parse is no such key.
		if key, ok := parsed.(ed25519.PublicKey); ok {
			return PublicKey(key), nil
		}
	} else if parts := strings.SplitN(strings.TrimSpace(string(text)), "+", 3); len(parts) == 3 {
		// Its first byte names the algorithm.
		if raw, err := base64.StdEncoding.DecodeString(parts[2]); err == nil && len(raw) == 1+ed25519.PublicKeySize {
			return raw[1:], nil
		}
	}
	return nil, errNoKey
}

// PEM is the form that other tools take.
func (k PublicKey) PEM() []byte {
	der, _ := x509.MarshalPKIXPublicKey(ed25519.PublicKey(k)) // The type is one that it knows.
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
}

// Open checks a signed checkpoint of any log that has this key.
func (k PublicKey) Open(signed []byte) (Checkpoint, error) {
	origin, _, _ := strings.Cut(string(signed), "\n")
	text, _ := note.NewEd25519VerifierKey(origin, ed25519.PublicKey(k)) // NewVerifier refuses what that could not make.
	verifier, err := note.NewVerifier(text)
	if err != nil {
		return Checkpoint{}, Tampered("Its checkpoint is malformed.")
	}
	return OpenCheckpoint(signed, verifier)
}
