package evidence

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/pandu-ops/pandu/internal/diag"
)

// Checkpoint commits to the first Size entries of a log.
type Checkpoint struct {
	Origin string    `json:"origin"`
	Size   int64     `json:"size"`
	Root   tlog.Hash `json:"root"`
}

// Sign writes a checkpoint as a signed note, the form that transparency logs
// and their witnesses share.
func Sign(size int64, root tlog.Hash, signer note.Signer) ([]byte, error) {
	return note.Sign(&note.Note{Text: fmt.Sprintf("%s\n%d\n%s\n", signer.Name(), size, root)}, signer)
}

// OpenCheckpoint checks a signed checkpoint and returns what it says.
func OpenCheckpoint(signed []byte, verifier note.Verifier) (Checkpoint, error) {
	if len(signed) == 0 {
		return Checkpoint{}, Tampered("Its checkpoint is missing.")
	}
	opened, err := note.Open(signed, note.VerifierList(verifier))
	if err != nil {
		return Checkpoint{}, Tampered("Its checkpoint is not signed by the log's key.")
	}
	if lines := strings.Split(opened.Text, "\n"); len(lines) > 3 && lines[0] == verifier.Name() {
		size, sizeErr := strconv.ParseInt(lines[1], 10, 64)
		root, rootErr := tlog.ParseHash(lines[2])
		if sizeErr == nil && rootErr == nil && size >= 0 {
			return Checkpoint{Origin: lines[0], Size: size, Root: root}, nil
		}
	}
	return Checkpoint{}, Tampered("Its checkpoint is malformed.")
}

// Tampered is the refusal for a log that does not verify.
func Tampered(format string, args ...any) error {
	return diag.Refusal("evidence-altered", "The evidence log does not verify. "+fmt.Sprintf(format, args...),
		"Keep a copy of the store as it is, find out who could write to it, and restore it from a backup.")
}
