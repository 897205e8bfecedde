package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// WriteJSON writes one indented document. It is as safe on a terminal as text
// is: what Clean would spell out is escaped.
func WriteJSON[T any](w io.Writer, document T) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_, err := w.Write(escapeUnsafe(encoded.Bytes()))
	return err
}

// escapeUnsafe covers what package json leaves raw, which is only ever in a string.
func escapeUnsafe(data []byte) []byte {
	var out []byte
	for {
		i := bytes.IndexFunc(data, func(r rune) bool { return r != '\n' && isUnsafe(r) })
		if i < 0 && out == nil {
			return data
		}
		if i < 0 {
			return append(out, data...)
		}
		r, size := utf8.DecodeRune(data[i:])
		out, data = append(out, data[:i]...), data[i+size:]
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
}
