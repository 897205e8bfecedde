// Package textfile turns text as people save it into plain UTF-8.
package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\xef\xbb\xbf"

// Decode returns data as UTF-8 with no byte order mark and LF line ends.
func Decode(data []byte) []byte {
	if decoder := utf16Decoder(data); decoder != nil {
		// The decoder replaces what it cannot read, so it does not fail.
		data, _, _ = transform.Bytes(decoder, data)
	}
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	if bytes.IndexByte(data, '\n') < 0 {
		return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	return data
}

// NewReader is Decode for a stream, but leaves line ends as they are.
func NewReader(r io.Reader) io.Reader {
	head := make([]byte, len(byteOrderMark))
	n, _ := io.ReadFull(r, head) // A lasting error comes back on the next read.
	head = head[:n]
	if decoder := utf16Decoder(head); decoder != nil {
		return transform.NewReader(io.MultiReader(bytes.NewReader(head), r), decoder)
	}
	return io.MultiReader(bytes.NewReader(bytes.TrimPrefix(head, []byte(byteOrderMark))), r)
}

// utf16Decoder recognises UTF-16 by its mark, or by the zero byte beside an
// ASCII first character. It returns nil for anything else.
func utf16Decoder(data []byte) transform.Transformer {
	if len(data) < 2 {
		return nil
	}
	switch first, second := data[0], data[1]; {
	case first == 0xff && second == 0xfe, first != 0 && second == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()
	case first == 0xfe && second == 0xff, first == 0 && second != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()
	}
	return nil
}
