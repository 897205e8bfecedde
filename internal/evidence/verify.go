package evidence

import (
	"cmp"
	"encoding/json"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Verifier checks a log against a checkpoint, one entry at a time. It keeps only
// the tree's right edge, so its memory does not grow with the log.
type Verifier struct {
	checkpoint Checkpoint
	// earlier are checkpoints that the log must pass through, the smallest first.
	earlier []Checkpoint
	size    int64
	edge    []tlog.Hash
}

// NewVerifier starts at the first entry.
func NewVerifier(checkpoint Checkpoint, earlier ...Checkpoint) *Verifier {
	earlier = slices.DeleteFunc(slices.Clone(earlier), func(c Checkpoint) bool { return c.Size == 0 })
	slices.SortFunc(earlier, func(a, b Checkpoint) int { return cmp.Compare(a.Size, b.Size) })
	return &Verifier{checkpoint: checkpoint, earlier: earlier}
}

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
	for v.size++; len(v.earlier) > 0 && v.earlier[0].Size == v.size; v.earlier = v.earlier[1:] {
		if v.root() != v.earlier[0].Root {
			return entry, Tampered("Its first %d entries are not those of the earlier checkpoint: the log was rewritten.", v.size)
		}
	}
	return entry, nil
}

// Finish checks that the entries added are exactly those of the checkpoint.
func (v *Verifier) Finish() error {
	if v.size < v.checkpoint.Size {
		return Tampered("The checkpoint covers %d entries, and only %d are left.", v.checkpoint.Size, v.size)
	}
	if len(v.earlier) > 0 {
		return Tampered("An earlier checkpoint covers %d entries, and the log has only %d: it was cut back, or replaced by an older copy.", v.earlier[0].Size, v.size)
	}
	if v.size > 0 && v.root() != v.checkpoint.Root {
		return Tampered("The entries do not add up to the signed checkpoint: one was edited.")
	}
	return nil
}

func (v *Verifier) root() tlog.Hash {
	root := v.edge[len(v.edge)-1]
	for i := len(v.edge) - 2; i >= 0; i-- {
		root = tlog.NodeHash(v.edge[i], root)
	}
	return root
}
