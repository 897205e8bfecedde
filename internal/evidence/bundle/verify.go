package bundle

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/evidence"
	"github.com/pandu-ops/pandu/internal/textfile"
)

// MaxLineBytes bounds one entry or attachment.
const MaxLineBytes = 1 << 30

// Summary is what a bundle that verifies holds.
type Summary struct {
	Header     Header
	Checkpoint evidence.Checkpoint
	Entries    int
}

type verifier struct {
	Summary
	key    evidence.PublicKey
	digest hash.Hash
	// last is the index of the entry before, and owed the attachments still to come.
	last     int64
	owed     []string
	attached map[string]bool
	sealed   bool
}

// Verify reads a whole bundle. Name is what its errors call it. A copy that has
// gained a byte order mark or other line ends still verifies.
func Verify(name string, in io.Reader, key evidence.PublicKey) (Summary, error) {
	v := &verifier{key: key, digest: sha256.New(), last: -1, attached: map[string]bool{}}
	lines := bufio.NewScanner(textfile.NewReader(in))
	lines.Buffer(nil, MaxLineBytes)
	number := 0
	refuse := func(why error) (Summary, error) {
		d := diag.Refusal("bundle-altered", fmt.Sprintf("The bundle does not verify: %v.", why), "Check that the key is this store's, and ask for a fresh export.")
		d.File, d.Line = name, number
		return Summary{}, d
	}
	for lines.Scan() {
		take := v.line
		if number++; number == 1 {
			take = v.header
		}
		if err := take(lines.Bytes()); errors.Is(err, errNewer) {
			return Summary{}, diag.At(name, 1, "newer-bundle", "The bundle was written by a newer pandu.", "Upgrade pandu.")
		} else if err != nil {
			return refuse(err)
		}
		v.digest.Write(append(slices.Clip(lines.Bytes()), '\n'))
	}
	if err := lines.Err(); err != nil {
		return Summary{}, diag.At(name, number+1, "unreadable", fmt.Sprintf("It cannot be read: %v.", err), "Check that it is a file, and that you may read it.")
	}
	if !v.sealed {
		return refuse(errors.New("it ends before its seal"))
	}
	return v.Summary, nil
}

var errNewer = errors.New("newer")

func (v *verifier) header(text []byte) (err error) {
	if json.Unmarshal(text, &v.Header) != nil || v.Header.Format != format {
		return errors.New("it does not start as `pandu audit export` writes one")
	}
	if v.Checkpoint, err = v.key.Open([]byte(v.Header.Checkpoint)); err != nil {
		return errors.New("its checkpoint is not signed by this key")
	}
	if v.Header.Version > Version {
		return errNewer
	}
	return nil
}

func (v *verifier) line(text []byte) error {
	var l line
	err := json.Unmarshal(text, &l)
	// Nothing signs the seal's own line, so a line may be spelt in one way only.
	switch again, _ := json.Marshal(l); {
	case v.sealed:
		return errors.New("something follows its seal")
	case err != nil || !bytes.Equal(text, again):
		return errors.New("this line was edited")
	case len(v.owed) > 0:
		if l.Attachment != v.owed[0] || evidence.DigestOf(l.Data) != v.owed[0] {
			return fmt.Errorf("an attachment of entry %d was edited or removed", v.last)
		}
		v.owed = v.owed[1:]
		return nil
	case l.Envelope != nil:
		return v.entry(l)
	case l.Seal == nil || len(l.Proof)+len(l.Attachment)+len(l.Data) > 0:
		return errors.New("this line belongs to no entry")
	}
	seal, signed := l.Seal.open(v.key, sealPredicate)
	if v.sealed = signed && seal.Subject[0].Digest["sha256"] == hex.EncodeToString(v.digest.Sum(nil)); !v.sealed {
		return errors.New("its seal is not for what it now holds, so a line was edited, added or removed")
	}
	return nil
}

func (v *verifier) entry(l line) error {
	var entry evidence.Entry
	s, signed := l.Envelope.open(v.key, EntryPredicate)
	switch {
	case !signed || json.Unmarshal(s.Predicate, &entry) != nil:
		return errors.New("this entry is not signed by the key")
	case entry.Index <= v.last:
		return fmt.Errorf("entry %d is out of order", entry.Index)
	case tlog.CheckRecord(l.Proof, v.Checkpoint.Size, v.Checkpoint.Root, entry.Index, tlog.RecordHash(s.Predicate)) != nil:
		return fmt.Errorf("entry %d is not in the log of the checkpoint", entry.Index)
	}
	v.Entries, v.last = v.Entries+1, entry.Index
	for _, named := range entry.Attachments {
		if !v.attached[named.Digest] {
			v.attached[named.Digest], v.owed = true, append(v.owed, named.Digest)
		}
	}
	return nil
}
