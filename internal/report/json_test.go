package report

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func FuzzWriteJSON(f *testing.F) {
	f.Add(`{"a": [1, {}, [], {"b": "x\\\"y:,{"}], "c": null}`)
	f.Add(`["\u202e\u007f é \ud83d\udc69", true]`)
	f.Fuzz(func(t *testing.T, text string) {
		var document, again any
		if json.Unmarshal([]byte(text), &document) != nil {
			return
		}
		var written, indented bytes.Buffer
		if err := WriteJSON(&written, document); err != nil || json.Unmarshal(written.Bytes(), &again) != nil || !reflect.DeepEqual(document, again) {
			t.Fatalf("%v: it does not read back: %s", err, &written)
		}
		if err := json.Indent(&indented, written.Bytes(), "", "  "); err != nil || indented.String() != written.String() {
			t.Errorf("got %s, want %s", &written, &indented)
		}
		if strings.ContainsFunc(written.String(), func(r rune) bool { return r != '\n' && isUnsafe(r) }) {
			t.Errorf("it is not safe to show: %q", &written)
		}
	})
}
