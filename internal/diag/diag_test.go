package diag

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

func TestTextAndOutcome(t *testing.T) {
	for _, tc := range []struct {
		err     *Diagnostic
		text    string
		outcome error
	}{
		{At("f.yaml", 3, "code", "Cause.", "Fix."), "f.yaml:3: code: Cause.\n  fix: Fix.", nil},
		{At("f.yaml", 0, "code", "Cause.", ""), "f.yaml: code: Cause.", nil},
		{Refusal("code", "Cause.", ""), "code: Cause.", ErrRefused},
		{NotYet("code", "Cause.", ""), "code: Cause.", ErrNotYet},
	} {
		if tc.err.Error() != tc.text || !errors.Is(tc.err.Unwrap(), tc.outcome) {
			t.Errorf("got %q, %v; want %q, %v", tc.err, tc.err.Unwrap(), tc.text, tc.outcome)
		}
	}
}

func TestAllLosesNoError(t *testing.T) {
	a, b, plain := New("a", "A", ""), Refusal("b", "B", ""), errors.New("plain")
	for _, tc := range []struct {
		err  error
		want []string
	}{
		{nil, nil},
		{fmt.Errorf("read: %w", plain), []string{"error: read: plain"}},
		{fmt.Errorf("read: %w", errors.Join(a, errors.Join(plain, b))), []string{"a: A", "error: plain", "b: B"}},
	} {
		var got []string
		for _, d := range All(tc.err) {
			got = append(got, d.Error())
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}

func TestNearest(t *testing.T) {
	for word, want := range map[string]string{"depends_on": "dependsOn", "OWNER": "owner", "enviroment": "environment"} { //nolint:misspell // It is the input.
		if got := Nearest(word, []string{"env", "environment", "dependsOn", "owner"}); got != want {
			t.Errorf("%s: got %s, want %s", word, got, want)
		}
	}
}
