package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/pandu-ops/pandu/internal/evidence"
)

// Writer writes one bundle.
type Writer struct {
	lines    *json.Encoder
	digest   hash.Hash
	signer   note.Signer
	attached map[string]bool
	entries  int
}

// NewWriter starts a bundle with its header, whose Format and Version it fills in.
func NewWriter(out io.Writer, header Header, signer note.Signer) (*Writer, error) {
	w := &Writer{digest: sha256.New(), signer: signer, attached: map[string]bool{}}
	w.lines = json.NewEncoder(io.MultiWriter(out, w.digest))
	header.Format, header.Version = format, Version
	return w, w.lines.Encode(header)
}

// Add writes the next entry, and those of its attachments that are new.
func (w *Writer) Add(body []byte, proof tlog.RecordProof, attachment func(digest string) ([]byte, error)) error {
	var entry evidence.Entry
	if err := json.Unmarshal(body, &entry); err != nil {
		return err
	}
	subjects := []subject{sha256Subject(fmt.Sprintf("entry %d", entry.Index), evidence.DigestOf(body))}
	if entry.Commit != "" {
		subjects = append(subjects, subject{entry.Unit, map[string]string{"gitCommit": entry.Commit}})
	}
	for _, named := range entry.Attachments {
		subjects = append(subjects, sha256Subject(named.Name, named.Digest))
	}
	signed, err := w.sign(statement{statementType, subjects, EntryPredicate, body})
	if err != nil {
		return err
	}
	w.entries++
	err = w.lines.Encode(line{Envelope: signed, Proof: proof})
	for _, named := range entry.Attachments {
		var data []byte
		if err == nil && !w.attached[named.Digest] {
			if data, err = attachment(named.Digest); err == nil {
				w.attached[named.Digest], err = true, w.lines.Encode(line{Attachment: named.Digest, Data: data})
			}
		}
	}
	return err
}

// Seal ends the bundle, and returns how many entries it holds.
func (w *Writer) Seal() (int, error) {
	whole := sha256Subject(format, hex.EncodeToString(w.digest.Sum(nil)))
	signed, err := w.sign(statement{statementType, []subject{whole}, sealPredicate, fmt.Appendf(nil, `{"entries":%d}`, w.entries)})
	if err != nil {
		return 0, err
	}
	return w.entries, w.lines.Encode(line{Seal: signed})
}

func sha256Subject(name, digest string) subject {
	return subject{name, map[string]string{"sha256": strings.TrimPrefix(digest, "sha256:")}}
}

func (w *Writer) sign(s statement) (*envelope, error) {
	payload, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	e := &envelope{PayloadType: payloadType, Payload: payload}
	sig, err := w.signer.Sign(e.signed())
	e.Signatures = []signature{{sig}}
	return e, err
}
