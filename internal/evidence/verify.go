package evidence

import (
	"encoding/json"

	"golang.org/x/mod/sumdb/tlog"
)

// Verifier checks a log against a checkpoint, one entry at a time. It keeps only
// the tree's right edge, so its memory does not grow with the log.
type Verifier struct {
	checkpoint Checkpoint
	size       int64
	edge       []tlog.Hash
}

// NewVerifier starts at the first entry.
func NewVerifier(checkpoint Checkpoint) *Verifier { return &Verifier{checkpoint: checkpoint} }

// Add takes the next entry's bytes, and returns it decoded.
func (v *Verifier) Add(body []byte) (Entry, error) {
	var entry Entry
	if err := json.Unmarshal(body, &entry); err != nil {
		return entry, Tampered("Entry %d cannot be read.", v.size)
	}
	if entry.Index != v.size {
		return entry, Tampered("Entry %d stands where entry %d should: entries were removed or reordered.", entry.Index, v.size)
	}
	if v.size >= v.checkpoint.Size {
		return entry, Tampered("Entry %d was added after the last checkpoint.", v.size)
	}
	hash := tlog.RecordHash(body)
	for n := v.size; n&1 == 1; n >>= 1 {
		last := len(v.edge) - 1
		hash, v.edge = tlog.NodeHash(v.edge[last], hash), v.edge[:last]
	}
	v.edge = append(v.edge, hash)
	v.size++
	return entry, nil
}

// Finish checks that the entries added are exactly those of the checkpoint.
func (v *Verifier) Finish() error {
	if v.size < v.checkpoint.Size {
		return Tampered("The checkpoint covers %d entries, and only %d are left.", v.checkpoint.Size, v.size)
	}
	if v.size == 0 {
		return nil
	}
	root := v.edge[len(v.edge)-1]
	for i := len(v.edge) - 2; i >= 0; i-- {
		root = tlog.NodeHash(v.edge[i], root)
	}
	if root != v.checkpoint.Root {
		return Tampered("The entries do not add up to the signed checkpoint: one was edited.")
	}
	return nil
}
