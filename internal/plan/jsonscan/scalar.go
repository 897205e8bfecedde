package jsonscan

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Null reads a null if one is next, and reports whether it did.
func (s *Scanner) Null() bool { return s.Peek() == 'n' && s.literal("null") }

// Bool reads true or false. It takes null for false.
func (s *Scanner) Bool() bool {
	switch s.Peek() {
	case 't':
		return s.literal("true")
	case 'f':
		s.literal("false")
	case 'n':
		s.literal("null")
	default:
		s.mismatch("true or false")
	}
	return false
}

func (s *Scanner) literal(word string) bool {
	if end := s.pos + len(word); end > len(s.buf) || string(s.buf[s.pos:end]) != word {
		for i := range len(word) {
			if s.at(i) != word[i] {
				s.expected("a value", i)
				return false
			}
		}
	}
	s.pos += len(word)
	return true
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// Number reads a number, as it was written.
func (s *Scanner) Number() []byte {
	n := 0
	if s.Peek() == '-' {
		n++
	}
	if s.at(n) == '0' {
		n++
	} else {
		n = s.digits(n)
	}
	if s.at(n) == '.' {
		n = s.digits(n + 1)
	}
	if c := s.at(n); c == 'e' || c == 'E' {
		if n++; s.at(n) == '+' || s.at(n) == '-' {
			n++
		}
		n = s.digits(n)
	}
	if s.err != nil {
		return nil
	}
	s.pos += n
	return s.buf[s.pos-n : s.pos]
}

func (s *Scanner) digits(n int) int {
	if !isDigit(s.at(n)) {
		s.expected("a value", n)
	}
	for isDigit(s.at(n)) {
		n++
	}
	return n
}

// Text reads a string. It takes null for an empty one.
func (s *Scanner) Text() []byte {
	if s.Peek() != '"' {
		if !s.Null() {
			s.mismatch("a string")
		}
		return nil
	}
	text, escaped := s.quoted()
	if !utf8.Valid(text) {
		s.Fail(fmt.Errorf("%w: a string is not UTF-8", ErrSyntax))
		return nil
	}
	if escaped {
		s.unescaped = unescape(s.unescaped[:0], text)
		return s.unescaped
	}
	return text
}

var endsPlainText = func() (table [256]bool) {
	for c := range table {
		table[c] = c < ' ' || c == '"' || c == '\\'
	}
	return table
}()

const (
	escapeLetters = `"\/bfnrt`
	escapedBytes  = "\"\\/\b\f\n\r\t"
)

// quoted reads the string at pos, and returns what is between its quotes.
func (s *Scanner) quoted() (text []byte, escaped bool) {
	for n := 1; s.err == nil; {
		rest := s.buf[s.pos:]
		for n < len(rest) && !endsPlainText[rest[n]] {
			n++
		}
		switch {
		case n == len(rest):
			if !s.fill() {
				s.Fail(ErrCutOff)
			}
		case rest[n] == '"':
			s.pos += n + 1
			return rest[1:n], escaped
		case rest[n] == '\\':
			escaped, n = true, s.escape(n+1)
		default:
			s.expected("the end of a string, not a line break or control character", n)
		}
	}
	return nil, false
}

// escape checks what follows a backslash, and returns the offset after it.
func (s *Scanner) escape(n int) int {
	if c := s.at(n); c != 'u' {
		if strings.IndexByte(escapeLetters, c) < 0 {
			s.expected("an escape sequence", n)
		}
		return n + 1
	}
	for i := n + 1; i <= n+4; i++ {
		if strings.IndexByte("0123456789abcdefABCDEF", s.at(i)) < 0 {
			s.expected("four hexadecimal digits", i)
		}
	}
	return n + 5
}

// unescape appends text, whose escape sequences have been checked.
func unescape(out, text []byte) []byte {
	for {
		plain, rest, found := bytes.Cut(text, []byte{'\\'})
		if out = append(out, plain...); !found {
			return out
		}
		if rest[0] != 'u' {
			out, text = append(out, escapedBytes[strings.IndexByte(escapeLetters, rest[0])]), rest[1:]
			continue
		}
		r := hexRune(rest[1:5])
		if text = rest[5:]; utf16.IsSurrogate(r) && bytes.HasPrefix(text, []byte(`\u`)) {
			if pair := utf16.DecodeRune(r, hexRune(text[2:6])); pair != utf8.RuneError {
				r, text = pair, text[6:]
			}
		}
		out = utf8.AppendRune(out, r)
	}
}

func hexRune(digits []byte) rune {
	code, _ := strconv.ParseInt(string(digits), 16, 32)
	return rune(code)
}
