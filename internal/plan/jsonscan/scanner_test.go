package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func skipAll(r io.Reader) error {
	s := New(r)
	s.Skip()
	s.End()
	return s.Err()
}

func TestErrorsSayWhereAndQuoteNothing(t *testing.T) {
	for name, tc := range map[string]struct {
		in   string
		want error
		line int
	}{
		"cut off":        {"{\n\"a\": [\"CANARY", ErrCutOff, 2},
		"bare word":      {"{\r\n\r\n\"a\": CANARY}", ErrSyntax, 3},
		"trailing comma": {`{"CANARY": 1,}`, ErrSyntax, 1},
		"second value":   {"{}\n{}", ErrSyntax, 2},
		"too deep":       {strings.Repeat("[", MaxDepth+1), ErrTooDeep, 1},
	} {
		err := skipAll(strings.NewReader(tc.in))
		if failure, ok := errors.AsType[*Error](err); !ok || !errors.Is(err, tc.want) || failure.Line != tc.line || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%s: got %v, want %v on line %d", name, err, tc.want, tc.line)
		}
	}
}

func TestAValueMayBeLongerThanTheBuffer(t *testing.T) {
	long := strings.Repeat("é\n", 100_000)
	encoded, _ := json.Marshal(long)
	if got := New(bytes.NewReader(encoded)).Text(); string(got) != long {
		t.Errorf("Text gave %d bytes, want %d", len(got), len(long))
	}
	if got := New(bytes.NewReader(encoded)).Raw(); !bytes.Equal(got, encoded) {
		t.Errorf("Raw gave %d bytes, want %d", len(got), len(encoded))
	}
}

// Reading a byte at a time puts the buffer's edge inside every token.
func FuzzScannerAgreesWithPackageJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-0.5e+3,true,false,null,{}]}`, `"\ud83d\ude00\u00e9\n\/"`, `"\ud83d"`, `01`, `[1,]`, `"\x"`, "\"\t\"", `1e`, `nul`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		err := skipAll(iotest.OneByteReader(bytes.NewReader(data)))
		if !utf8.Valid(data) || errors.Is(err, ErrTooDeep) {
			return
		}
		if valid := json.Valid(data); valid != (err == nil) {
			t.Fatalf("package json says valid is %t, and the scanner says %v", valid, err)
		}
		var want string
		if bytes.HasPrefix(data, []byte(`"`)) && json.Unmarshal(data, &want) == nil {
			if got := New(iotest.OneByteReader(bytes.NewReader(data))).Text(); string(got) != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
