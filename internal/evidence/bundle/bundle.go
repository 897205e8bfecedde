// Package bundle is evidence in one file, which an outsider can verify offline.
//
// It is JSON Lines, so that neither side holds it whole: a header with a signed
// checkpoint; each entry as an in-toto statement in a DSSE envelope, with its proof
// of inclusion, and then the attachments that it is the first to name; and last a
// seal over every byte before it.
package bundle

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/pandu-ops/pandu/internal/evidence"
)

// Version is that of the bundles which this build writes.
const Version = 1

const (
	format        = "pandu-bundle"
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"

	// EntryPredicate is the type of a statement whose predicate is a log entry's exact bytes.
	EntryPredicate = "https://github.com/pandu-ops/pandu/evidence/entry/v1"
	sealPredicate  = "https://github.com/pandu-ops/pandu/evidence/seal/v1"
)

// Selection says which entries were asked for. Its zero value is all of them.
type Selection struct {
	Unit   string    `json:"unit,omitempty"`
	Ticket string    `json:"ticket,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	Until  time.Time `json:"until,omitzero"`
}

// Header is the first line.
type Header struct {
	Format     string    `json:"format"`
	Version    int       `json:"version"`
	Created    time.Time `json:"created"`
	Selection  Selection `json:"selection"`
	Checkpoint string    `json:"checkpoint"`
}

// line is any later one: an entry, an attachment or the seal.
type line struct {
	Envelope   *envelope        `json:"envelope,omitempty"`
	Proof      tlog.RecordProof `json:"proof,omitempty"`
	Attachment string           `json:"attachment,omitempty"`
	Data       []byte           `json:"data,omitempty"`
	Seal       *envelope        `json:"seal,omitempty"`
}

type envelope struct {
	PayloadType string      `json:"payloadType"`
	Payload     []byte      `json:"payload"`
	Signatures  []signature `json:"signatures"`
}

type signature struct {
	Sig []byte `json:"sig"`
}

type statement struct {
	Type          string          `json:"_type"`
	Subject       []subject       `json:"subject"`
	PredicateType string          `json:"predicateType"`
	Predicate     json.RawMessage `json:"predicate"`
}

type subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// signed is what DSSE has a key sign. No checkpoint starts like it.
func (e *envelope) signed() []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(e.PayloadType), e.PayloadType, len(e.Payload), e.Payload)
}

// open reports whether the envelope holds a statement of a type, signed by key.
func (e *envelope) open(key evidence.PublicKey, predicateType string) (s statement, ok bool) {
	ok = e.PayloadType == payloadType && len(e.Signatures) == 1 && ed25519.Verify(ed25519.PublicKey(key), e.signed(), e.Signatures[0].Sig) &&
		json.Unmarshal(e.Payload, &s) == nil && s.PredicateType == predicateType && len(s.Subject) > 0
	return s, ok
}
