// Package report shows results as text, Markdown, JSON and SARIF.
//
// What came from a plan or a repository stays text: it cannot move a cursor,
// open a link or close a fence. Deciding anything belongs elsewhere.
package report

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Style colours text. The zero value leaves it plain.
type Style struct{ Color bool }

// Bold marks a heading or a name.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim marks what can be skipped.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Good marks what may go ahead.
func (s Style) Good(text string) string { return s.paint("32", text) }

// Warn marks what needs attention.
func (s Style) Warn(text string) string { return s.paint("33", text) }

// Bad marks what is refused, lost or failed.
func (s Style) Bad(text string) string { return s.paint("1;31", text) }

func (s Style) paint(code, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Clean makes someone else's text safe to show on one line. Control characters,
// and those that hide or reorder text, are spelled out as escapes.
func Clean(text string) string {
	if !strings.ContainsFunc(text, isUnsafe) && utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\r':
			out.WriteString(`\r`)
		case r == '\t':
			out.WriteString(`\t`)
		case !isUnsafe(r):
			out.WriteRune(r)
		case r > 0xffff:
			fmt.Fprintf(&out, `\U%08x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

func isUnsafe(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	// Persian, Indic scripts and emoji are spelled with the two joiners.
	const nonJoiner, joiner = 0x200c, 0x200d
	return r != nonJoiner && r != joiner && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}
