package plan

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func parse(t testing.TB, text string) Value {
	t.Helper()
	v, err := ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func updating(before, after Value) *Plan {
	p := &Plan{Changes: []Change{{Address: "a.b", Type: "a", Action: Update, Before: before, After: after}}}
	p.Conceal(nil)
	return p
}

// Approvals outlive releases, so the digest may change only with its scheme.
func TestDigestIsPinned(t *testing.T) {
	p := updating(parse(t, `{"n":1.50,"same":1,"password":"old-secret"}`), parse(t, `{"n":["é\n"],"same":1,"password":"new-secret"}`).WithUnknown(parse(t, `{"id":true}`)))
	if got, want := p.Digest(nil), "v1:92066e152e9650fb7c28b172f5825941de16a625ffffc546d0b718245c161798"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatTheDigestBinds(t *testing.T) {
	volatile := []Volatile{{Address: "a.*", Field: "tags.built"}}
	for name, tc := range map[string]struct {
		edit  func(*Change)
		bound bool
	}{
		"address":         {func(c *Change) { c.Address = "a.c" }, true},
		"action":          {func(c *Change) { c.Action = Replace }, true},
		"order":           {func(c *Change) { c.Order = CreateThenDelete }, true},
		"deposed key":     {func(c *Change) { c.Deposed = "k" }, true},
		"move":            {func(c *Change) { c.MovedFrom = "a.old" }, true},
		"import":          {func(c *Change) { c.ImportID = "i" }, true},
		"old value":       {func(c *Change) { c.Before = parse(t, `{"n":0}`) }, true},
		"a string":        {func(c *Change) { c.After = parse(t, `{"n":"2"}`) }, true},
		"an unknown":      {func(c *Change) { c.After = c.After.WithUnknown(parse(t, `{"n":true}`)) }, true},
		"spelling":        {func(c *Change) { c.After = parse(t, `{"n":20e-1,"unset":null}`) }, false},
		"untouched value": {func(c *Change) { c.Before, c.After = parse(t, `{"n":1,"x":1}`), parse(t, `{"n":2,"x":1}`) }, false},
		"volatile value":  {func(c *Change) { c.After = parse(t, `{"n":2,"tags":{"built":"now"}}`) }, false},
		"line":            {func(c *Change) { c.File, c.Line = "main.tf", 3 }, false},
	} {
		reviewed, fresh := updating(parse(t, `{"n":1}`), parse(t, `{"n":2}`)), updating(parse(t, `{"n":1}`), parse(t, `{"n":2}`))
		tc.edit(&fresh.Changes[0])
		if differs, lines := reviewed.Digest(volatile) != fresh.Digest(volatile), Compare(reviewed, fresh, volatile); differs != tc.bound || differs != (len(lines) > 0) {
			t.Errorf("%s: the digest differs: %t, want %t; Compare says %q", name, differs, tc.bound, lines)
		}
	}
}

func TestAChangedSecretChangesOnlyTheMAC(t *testing.T) {
	for _, form := range []string{`{"password":"%s"}`, `{"url":"postgres://app:%s@db/x"}`} {
		with := func(secret string) *Plan { return updating(parse(t, `{}`), parse(t, fmt.Sprintf(form, secret))) }
		first, again, second, key := with("first-secret"), with("first-secret"), with("second-secret"), []byte("key")
		if first.Digest(nil) != second.Digest(nil) {
			t.Errorf("%s: the digest depends on the secret", form)
		}
		if mac := first.SecretMAC(key, nil); mac != again.SecretMAC(key, nil) || mac == second.SecretMAC(key, nil) || mac == first.SecretMAC([]byte("other"), nil) {
			t.Errorf("%s: the MAC must depend on the secret and the key, and on nothing else", form)
		}
	}
}

func TestUnmarkedSecretsAreRecognised(t *testing.T) {
	for text, secret := range map[string]bool{
		`{"env":{"DB_PASSWORD":"CANARY-value"}}`:                                       true,
		`{"env":[{"name":"API_KEY","value":"CANARY-value"}]}`:                          true,
		`{"tasks":"[{\"name\":\"API_TOKEN\",\"value\":\"CANARY-value\"}]"}`:            true,
		`{"script":"#!/bin/sh\nexport DB_PASSWORD=CANARY-value\n"}`:                    true,
		`{"url":"https://user:CANARY-value@example.com/"}`:                             true,
		`{"pem":"-----BEGIN PRIVATE KEY-----\nCANARY-value\n-----END PRIVATE KEY---"}`: true,
		`{"secret":"arn:aws:secretsmanager:::secret:CANARY-value"}`:                    false,
		`{"env":{"DB_PASS":"CANARY-value"}}`:                                           true,
		`{"file":"api.key=CANARY-value\n"}`:                                            true,
		`{"bypass":"CANARY-value"}`:                                                    false,
		`{"client_token":"CANARY-value"}`:                                              false,
	} {
		p := updating(Value{}, parse(t, text))
		stored, _ := json.Marshal(p)
		if shown := fmt.Sprintf("%s %v %#v %v", stored, p, p, p.Changes[0].Diff()); strings.Contains(shown, "CANARY") == secret {
			t.Errorf("%s: want hidden to be %t, got %s", text, secret, stored)
		}
	}
}

func TestRedactor(t *testing.T) {
	const secret = `p@ss "word"<1>`
	r := NewRedactor(secret, "abcd", "no", "true")
	quoted, _ := json.Marshal(secret)
	for text, want := range map[string]string{
		"a " + secret + secret:  "a " + Mask + Mask,
		string(quoted):          `"` + Mask + `"`,
		url.QueryEscape(secret): Mask,
		base64.StdEncoding.EncodeToString([]byte(secret)): Mask,
		"abcd, abcde, no, true":                           Mask + ", abcde, no, true",
	} {
		if got := r.String(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
	for _, prefix := range []string{"x", "xy", "xyz"} {
		if got := r.String(base64.StdEncoding.EncodeToString([]byte(prefix + secret + "tail"))); !strings.Contains(got, Mask) {
			t.Errorf("base64 after %q: got %q", prefix, got)
		}
	}
}

func TestDiffNamesLeaves(t *testing.T) {
	c := Change{Before: parse(t, `{"l":[{"a":1},2],"tags":{"a.b":"x"},"same":1}`), After: parse(t, `{"l":[{"a":2}],"tags":{"a.b":"y"},"same":1}`)}
	var got []string
	for _, field := range c.Diff() {
		got = append(got, fmt.Sprintf("%s %v %v", field.Path, field.Before, field.After))
	}
	if want := []string{"l[0].a 1 2", "l[1] 2 null", `tags["a.b"] "x" "y"`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzValueSurvivesItsJSONForm(f *testing.F) {
	for _, seed := range []string{`{"$unknown":true,"$$a":{"$sensitive":1}}`, `[1e400,1e401,-0.0,12345678901234567890.10,null]`, `"\u0000"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := ParseJSON(data)
		if err != nil {
			return
		}
		var back Value
		if err := back.UnmarshalJSON([]byte(v.String())); err != nil || !back.Equal(v) {
			t.Fatalf("%v came back as %v, %v", v, back, err)
		}
	})
}
