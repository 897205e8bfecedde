package evidence

import (
	"bytes"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
	"pgregory.net/rapid"

	"github.com/pandu-ops/pandu/internal/diag"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line can still choose another.
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bodies numbers entries afresh, as someone who hides an alteration would.
func bodies(actors []string) (log [][]byte) {
	for i, actor := range actors {
		log = append(log, fmt.Appendf(nil, `{"v":1,"index":%d,"actor":%q}`, i, actor))
	}
	return log
}

// rootOf is the recursive definition in RFC 6962.
func rootOf(log [][]byte) tlog.Hash {
	if len(log) == 1 {
		return tlog.RecordHash(log[0])
	}
	split := 1
	for split*2 < len(log) {
		split *= 2
	}
	return tlog.NodeHash(rootOf(log[:split]), rootOf(log[split:]))
}

func verify(checkpoint Checkpoint, log [][]byte) error {
	verifier := NewVerifier(checkpoint)
	for _, body := range log {
		if _, err := verifier.Add(body); err != nil {
			return err
		}
	}
	return verifier.Finish()
}

func TestAnyEditRemovalOrReorderIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var actors []string
		for i := range rapid.IntRange(2, 40).Draw(t, "size") {
			actors = append(actors, fmt.Sprint("dev", i))
		}
		log := bodies(actors)
		checkpoint := Checkpoint{Size: int64(len(log)), Root: rootOf(log)}
		if err := verify(checkpoint, log); err != nil {
			t.Fatalf("the intact log: %v", err)
		}
		i := rapid.IntRange(0, len(log)-1).Draw(t, "entry")
		j := (i + rapid.IntRange(1, len(log)-1).Draw(t, "distance")) % len(log)
		edited, swapped, swappedActors := bodies(actors), bodies(actors), slices.Clone(actors)
		edited[i][rapid.IntRange(0, len(log[i])-1).Draw(t, "byte")] ^= rapid.ByteMin(1).Draw(t, "bits")
		swapped[i], swapped[j] = log[j], log[i]
		swappedActors[i], swappedActors[j] = actors[j], actors[i]
		for name, altered := range map[string][][]byte{
			"edited":                  edited,
			"swapped":                 swapped,
			"swapped and renumbered":  bodies(swappedActors),
			"removed":                 slices.Concat(log[:i], log[i+1:]),
			"removed and renumbered":  bodies(slices.Concat(actors[:i], actors[i+1:])),
			"inserted and renumbered": bodies(slices.Concat(actors[:i], []string{"sec1"}, actors[i:])),
			"truncated":               log[:i],
		} {
			if err := verify(checkpoint, altered); !errors.Is(err, diag.ErrRefused) {
				t.Fatalf("%s: got %v", name, err)
			}
		}
	})
}

func TestOpenCheckpoint(t *testing.T) {
	newKey := func() (note.Signer, note.Verifier) {
		private, public, err := note.GenerateKey(rand.Reader, "log")
		return must(note.NewSigner(must(private, err))), must(note.NewVerifier(public))
	}
	signer, verifier := newKey()
	stranger, _ := newKey()
	root := tlog.RecordHash([]byte("entry"))
	signed := must(Sign(7, root, signer))
	if got, err := OpenCheckpoint(signed, verifier); err != nil || got != (Checkpoint{"log", 7, root}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for name, tc := range map[string]struct {
		signed []byte
		want   string
	}{
		"absent":         {nil, "missing"},
		"another key":    {must(Sign(7, root, stranger)), "not signed"},
		"edited size":    {bytes.Replace(signed, []byte("\n7\n"), []byte("\n6\n"), 1), "not signed"},
		"negative size":  {must(Sign(-1, root, signer)), "malformed"},
		"another origin": {must(note.Sign(&note.Note{Text: fmt.Sprintf("other\n7\n%s\n", root)}, signer)), "malformed"},
		"another note":   {must(note.Sign(&note.Note{Text: "log\n"}, signer)), "malformed"},
	} {
		if _, err := OpenCheckpoint(tc.signed, verifier); !errors.Is(err, diag.ErrRefused) || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v; want %q", name, err, tc.want)
		}
	}
}
