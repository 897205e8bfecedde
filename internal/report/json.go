package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// WriteJSON writes one indented document. It is as safe on a terminal as text
// is: what Clean would spell out is escaped.
func WriteJSON[T any](w io.Writer, document T) error {
	out := indenter{bufio.NewWriterSize(w, 64<<10)}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return out.Flush()
}

// indenter takes one whole compact document. Package json would indent it into two
// more copies, and for a large plan those are most of the memory that a review takes.
// Its errors come back from Flush.
type indenter struct{ *bufio.Writer }

//nolint:errcheck // A bufio.Writer keeps its first error.
func (out indenter) Write(compact []byte) (int, error) {
	depth := 0
	newLine := func() {
		out.WriteByte('\n')
		for range depth {
			out.WriteString("  ")
		}
	}
	for i := 0; i < len(compact); i++ {
		switch c := compact[i]; c {
		case '"':
			i += out.quoted(compact[i:]) - 1
		case '{', '[':
			if out.WriteByte(c); compact[i+1] == '}' || compact[i+1] == ']' {
				i++
				out.WriteByte(compact[i])
			} else {
				depth++
				newLine()
			}
		case '}', ']':
			depth--
			newLine()
			out.WriteByte(c)
		case ',':
			out.WriteByte(c)
			newLine()
		case ':':
			out.WriteString(": ")
		default:
			out.WriteByte(c)
		}
	}
	return len(compact), nil
}

// quoted writes the string that text starts with, and returns its length. It escapes
// what package json leaves raw.
//
//nolint:errcheck // A bufio.Writer keeps its first error.
func (out indenter) quoted(text []byte) int {
	written, i := 0, 1
	for text[i] != '"' {
		switch {
		case text[i] == '\\':
			i += 2
		case text[i] < 0x7f:
			i++
		default:
			r, size := utf8.DecodeRune(text[i:])
			if isUnsafe(r) {
				out.Writer.Write(text[written:i])
				for _, unit := range utf16.AppendRune(nil, r) {
					fmt.Fprintf(out.Writer, `\u%04x`, unit)
				}
				written = i + size
			}
			i += size
		}
	}
	out.Writer.Write(text[written : i+1])
	return i + 1
}
