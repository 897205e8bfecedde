package signature

import (
	"bytes"
	"testing"
	"time"
)

func FuzzNoObjectIsGoodWithoutAKey(f *testing.F) {
	f.Add([]byte("tree a\ncommitter A <a@example.com> 1 +0000\ngpgsig " + sshArmor + "\n x\n\nmessage\ngpgsig quoted\n"))
	f.Add([]byte("object a\ntag v1\ntagger A <a@example.com> 1 +0000\n\nmessage\n" + pgpArmor + "\n"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		tag, _ := Tag("a", raw, nil, time.Time{})
		if Commit("a", raw, nil, time.Time{}).Status == Good || tag.Status == Good {
			t.Error("it passed with no key listed")
		}
		if _, message, ok := bytes.Cut(raw, []byte("\n\n")); ok && !bytes.HasSuffix(splitCommit("a", raw).payload, message) {
			t.Error("part of the message is left out of what is signed")
		}
	})
}
