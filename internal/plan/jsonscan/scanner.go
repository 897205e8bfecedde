// Package jsonscan reads strict JSON from a stream in one pass, and holds no
// more of it than the token in hand.
//
// The first error is kept and ends the reading: every later call returns at
// once, so a caller checks Err when it is done. No error quotes the input.
package jsonscan

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// MaxDepth is how deep objects and arrays may nest.
const MaxDepth = 256

// What an Error wraps, beside the errors of the reader and of Fail.
var (
	ErrSyntax       = errors.New("invalid JSON")
	ErrCutOff       = errors.New("the JSON ends too early")
	ErrTooDeep      = fmt.Errorf("values are nested more than %d deep", MaxDepth)
	ErrDuplicateKey = errors.New("an object has the same key twice")
	ErrWrongType    = errors.New("wrong type")
)

// Error is a failure, and where it happened. Columns count bytes.
type Error struct {
	Line, Column int
	Err          error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// Scanner reads values in the order of the input. Bytes that it returns are
// valid until its next call.
type Scanner struct {
	source    io.Reader // nil once it is drained
	buf       []byte
	pos       int
	held      int // where the value that Raw collects starts in buf, or -1
	lineStart int // relative to buf, so negative on a long line
	line      int
	depth     int
	unescaped []byte
	key       []byte
	err       *Error
}

// New scans a stream.
func New(r io.Reader) *Scanner {
	return &Scanner{source: r, buf: make([]byte, 0, 64<<10), held: -1, line: 1}
}

// Reset makes the scanner read data, which it does not modify. The zero Scanner
// is ready for it.
func (s *Scanner) Reset(data []byte) {
	*s = Scanner{buf: data, held: -1, line: 1, unescaped: s.unescaped, key: s.key}
}

// Err returns the first failure, as an *Error.
func (s *Scanner) Err() error {
	if s.err == nil {
		return nil
	}
	return s.err
}

// Line is the line that the scanner has reached.
func (s *Scanner) Line() int { return s.line }

// Fail ends the reading with err, unless it has failed already.
func (s *Scanner) Fail(err error) {
	if s.err == nil {
		s.err = &Error{Line: s.line, Column: s.pos - s.lineStart + 1, Err: err}
	}
	s.source, s.buf, s.pos, s.held = nil, nil, 0, -1
}

// fill reads more input, and keeps what is at pos and after.
func (s *Scanner) fill() bool {
	if s.source == nil {
		return false
	}
	drop := s.pos
	if s.held >= 0 {
		drop, s.held = s.held, 0
	}
	if drop > 0 {
		s.buf = s.buf[:copy(s.buf, s.buf[drop:])]
		s.pos -= drop
		s.lineStart -= drop
	}
	if len(s.buf) == cap(s.buf) {
		s.buf = slices.Grow(s.buf, len(s.buf))
	}
	n, err := io.ReadAtLeast(s.source, s.buf[len(s.buf):cap(s.buf)], 1)
	s.buf = s.buf[:len(s.buf)+n]
	if errors.Is(err, io.EOF) {
		s.source = nil
	} else if err != nil {
		s.Fail(err)
	}
	return err == nil
}

// at returns the byte that is offset after pos, or 0 past the end.
func (s *Scanner) at(offset int) byte {
	for s.pos+offset >= len(s.buf) {
		if !s.fill() {
			return 0
		}
	}
	return s.buf[s.pos+offset]
}

// Peek returns the first byte of the next token, or 0 at the end.
func (s *Scanner) Peek() byte {
	if s.pos < len(s.buf) && s.buf[s.pos] > ' ' {
		return s.buf[s.pos]
	}
	return s.skipSpace()
}

func (s *Scanner) skipSpace() byte {
	for {
		for ; s.pos < len(s.buf); s.pos++ {
			switch c := s.buf[s.pos]; c {
			case ' ', '\t', '\r':
			case '\n':
				s.line++
				s.lineStart = s.pos + 1
			default:
				return c
			}
		}
		if !s.fill() {
			return 0
		}
	}
}

// End fails unless only white space is left.
func (s *Scanner) End() {
	if s.Peek(); s.pos < len(s.buf) {
		s.Fail(fmt.Errorf("%w: more follows the end of the document", ErrSyntax))
	}
}

// expected fails at the byte that is offset after pos.
func (s *Scanner) expected(what string, offset int) {
	if s.pos += offset; s.pos >= len(s.buf) {
		s.Fail(ErrCutOff)
		return
	}
	s.Fail(fmt.Errorf("%w: expected %s", ErrSyntax, what))
}

// mismatch fails on a value of another type than the caller needs.
func (s *Scanner) mismatch(what string) {
	switch c := s.Peek(); {
	case c == '{', c == '[', c == '"', c == 't', c == 'f', c == '-', isDigit(c):
		s.Fail(fmt.Errorf("%w: expected %s", ErrWrongType, what))
	default:
		s.expected(what, 0)
	}
}

// open enters a container, and reports whether it has a first element.
func (s *Scanner) open(opener, closer byte, what string) bool {
	if s.Null() {
		return false
	}
	if s.Peek() != opener {
		s.mismatch(what)
		return false
	}
	if s.depth == MaxDepth {
		s.Fail(ErrTooDeep)
		return false
	}
	if s.pos++; s.Peek() == closer {
		s.pos++
		return false
	}
	s.depth++
	return true
}

// next reports whether the container has another element, or else leaves it.
func (s *Scanner) next(closer byte) bool {
	switch s.Peek() {
	case ',':
		s.pos++
		return true
	case closer:
		s.pos++
		s.depth--
	default:
		s.expected("a comma or "+string(closer), 0)
	}
	return false
}

func (s *Scanner) atKey() bool {
	if s.Peek() != '"' {
		s.expected("a key in double quotes", 0)
	}
	return s.err == nil
}

func (s *Scanner) colon() bool {
	if s.Peek() != ':' {
		s.expected("a colon", 0)
		return false
	}
	s.pos++
	return true
}

// Object calls member with each key, and member must read the value. It takes
// null for an empty object. Finding repeated keys is left to the caller.
func (s *Scanner) Object(member func(key []byte)) {
	for more := s.open('{', '}', "an object"); more && s.atKey(); more = s.next('}') {
		// Reading on to the colon may move the buffer under the key.
		if s.key = append(s.key[:0], s.Text()...); s.colon() {
			member(s.key)
		}
	}
}

// Array calls item for each element, and item must read it. It takes null for
// an empty array.
func (s *Scanner) Array(item func()) {
	for more := s.open('[', ']', "a list"); more; more = s.next(']') {
		item()
	}
}

// Skip checks the syntax of the next value, and builds nothing.
func (s *Scanner) Skip() {
	switch s.Peek() {
	case '{':
		for more := s.open('{', '}', "an object"); more && s.atKey(); more = s.next('}') {
			if s.quoted(); s.colon() {
				s.Skip()
			}
		}
	case '[':
		s.Array(s.Skip)
	case '"':
		s.quoted()
	case 't', 'f', 'n':
		s.Bool()
	default:
		s.Number()
	}
}

// Raw skips the next value, and returns it as it was written.
func (s *Scanner) Raw() []byte {
	s.Peek()
	s.held = s.pos
	if s.Skip(); s.err != nil {
		return nil
	}
	raw := s.buf[s.held:s.pos]
	s.held = -1
	return raw
}
