// Package signature checks who signed a Git commit or tag, against the keys in
// the rules and no keyring of the machine's. It reads no clock.
package signature

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/pandu-ops/pandu/internal/config"
)

// Status is what a signature is worth.
type Status string

// The statuses. Only Good proves anything.
const (
	Good     Status = "good"
	Unsigned Status = "unsigned"
	// Bad does not match what it claims to sign.
	Bad     Status = "bad"
	Unknown Status = "unknown-key"
	Expired Status = "expired"
	Revoked Status = "revoked"
	// Borrowed is valid, but by someone other than the committer or tagger.
	Borrowed Status = "wrong-signer"
)

// Result is the check of one object, by the rules of that moment.
type Result struct {
	Object string `json:"object"`
	// Tag is set if the object is a tag.
	Tag    string `json:"tag,omitempty"`
	Status Status `json:"status"`
	// Signer names a person, a bot or a merge key.
	Signer   string `json:"signer,omitempty"`
	MergeKey bool   `json:"mergeKey,omitempty"`
	// Key is its fingerprint.
	Key string `json:"key,omitempty"`
}

// Name is how people know the object.
func (r Result) Name() string {
	if r.Tag != "" {
		return "tag " + r.Tag
	}
	return "commit " + r.Object[:min(len(r.Object), 10)]
}

func (r Result) String() string {
	signer := r.Signer
	if r.MergeKey {
		signer = "the merge key " + signer
	}
	return r.Name() + " " + map[Status]string{
		Good:     "is signed by " + signer + " (" + r.Key + ")",
		Unsigned: "is not signed",
		Bad:      "has a signature that does not verify",
		Unknown:  strings.TrimSpace("is signed with a key that the rules do not list " + r.Key),
		Expired:  "has an expired signature or key of " + signer,
		Revoked:  "is signed with a revoked key of " + signer,
		Borrowed: "is signed by " + signer + ", but names someone else as its maker",
	}[r.Status]
}

// Commit checks a commit, as `git cat-file` prints it.
func Commit(id string, raw []byte, signers []config.Signer, now time.Time) Result {
	return check(Result{Object: id}, splitCommit(id, raw), signers, now)
}

// Tag checks an annotated tag, and reports the commit that it names.
func Tag(id string, raw []byte, signers []config.Signer, now time.Time) (Result, string) {
	return check(Result{Object: id, Tag: header(raw, "tag")}, splitTag(raw), signers, now), header(raw, "object")
}

func check(r Result, s signed, signers []config.Signer, now time.Time) Result {
	var holder config.Signer
	switch {
	case len(s.signature) == 0:
		r.Status = Unsigned
	case bytes.HasPrefix(s.signature, []byte(sshArmor)):
		holder, r.Key, r.Status = checkSSH(s, signers)
	case bytes.HasPrefix(s.signature, []byte(pgpArmor)):
		holder, r.Key, r.Status = checkPGP(s, signers, now)
	default:
		r.Status = Unknown // Such as X.509.
	}
	r.Signer, r.MergeKey = holder.Name, holder.MergeKey
	if r.Status == Good && !holder.MergeKey && !slices.Contains(holder.Addresses(), s.maker) {
		r.Status = Borrowed
	}
	return r
}

func checkSSH(s signed, signers []config.Signer) (config.Signer, string, Status) {
	sig, err := sshsig.Unarmor(s.signature)
	if err != nil || sshsig.Verify(bytes.NewReader(s.payload), sig, sig.PublicKey, sig.HashAlgorithm, "git") != nil {
		return config.Signer{}, "", Bad
	}
	fingerprint := ssh.FingerprintSHA256(sig.PublicKey)
	for _, signer := range signers {
		if slices.ContainsFunc(signer.PublicKeys(), func(key ssh.PublicKey) bool { return bytes.Equal(key.Marshal(), sig.PublicKey.Marshal()) }) {
			return signer, fingerprint, Good
		}
	}
	return config.Signer{}, fingerprint, Unknown
}

func checkPGP(s signed, signers []config.Signer, now time.Time) (config.Signer, string, Status) {
	// The clock of whoever signed may run a little ahead.
	settings := &packet.Config{Time: func() time.Time { return now.Add(5 * time.Minute) }}
	for _, signer := range signers {
		for _, key := range signer.PGPKeys() {
			_, err := openpgp.CheckArmoredDetachedSignature(openpgp.EntityList{key}, bytes.NewReader(s.payload), bytes.NewReader(s.signature), settings)
			fingerprint := fmt.Sprintf("%X", key.PrimaryKey.Fingerprint)
			switch {
			case errors.Is(err, pgperrors.ErrUnknownIssuer):
			case err == nil:
				return signer, fingerprint, Good
			case errors.Is(err, pgperrors.ErrKeyRevoked):
				return signer, fingerprint, Revoked
			case errors.Is(err, pgperrors.ErrKeyExpired), errors.Is(err, pgperrors.ErrSignatureExpired):
				return signer, fingerprint, Expired
			default:
				return config.Signer{}, "", Bad
			}
		}
	}
	return config.Signer{}, "", Unknown
}
