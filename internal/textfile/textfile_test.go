package textfile

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryEncodingReadsAsUTF8(t *testing.T) {
	for _, saved := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		for _, want := range []string{"", "a", "name: café 🚢\n"} {
			data, err := saved.NewEncoder().String(want)
			if err != nil {
				t.Fatal(err)
			}
			streamed, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(data))))
			if whole := Decode([]byte(data)); string(whole) != want || string(streamed) != want || err != nil {
				t.Errorf("%v: got %q, and streamed %q, %v; want %q", saved, whole, streamed, err, want)
			}
		}
	}
}

func TestLineEnds(t *testing.T) {
	for text, want := range map[string]string{"a\r\nb\r\n": "a\nb\n", "a\rb\r": "a\nb\n", "a\r\nb\n": "a\nb\n", "a\rb\n": "a\rb\n"} {
		if got := Decode([]byte(text)); string(got) != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
