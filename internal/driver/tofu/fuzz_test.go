package tofu

import (
	"encoding/json"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzParseLock(f *testing.F) {
	f.Add("provider \"example.com/acme/a\" {\n  version = \"1.0.0\"\n  hashes = [\"h1:x\"]\n}\n")
	f.Add("provider \"example.com/acme/a\" {\n  version = \"../../../../x\"\n}\n")
	f.Add("provider {\n  version = [\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, provider := range parseLock([]byte(text)) {
			if !filepath.IsLocal(provider.packageDir()) {
				t.Errorf("%q leaves the cache", provider.packageDir())
			}
		}
	})
}

func FuzzEngineErrors(f *testing.F) {
	f.Add("\nError: Bad\n\n  on main.tf line 3, in x:\n   3: a = b\n\nA long\nsentence.\n\nWarning: Other\n")
	f.Add("A warning.\n" + `{"diagnostics":[{"severity":"error","summary":"Bad"},{"severity":"warning"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if got, want := len(textErrors(text)), strings.Count("\n"+text, "\nError: "); got != want {
			t.Errorf("found %d errors in text that has %d", got, want)
		}
		for _, reported := range jsonErrors([]byte(text)) {
			if reported.Severity != "error" {
				t.Errorf("took a %q for an error", reported.Severity)
			}
		}
	})
}

func FuzzStateSecrets(f *testing.F) {
	f.Add("secret", `{"nested":[1,{"type":"string","value":"x"}]}`)
	f.Fuzz(func(t *testing.T, secret, neighbour string) {
		if !utf8.ValidString(secret) || !json.Valid([]byte(neighbour)) {
			t.Skip()
		}
		quoted, _ := json.Marshal(secret)
		state := `{"resources":[{"instances":[{"attributes":{"a":[` + neighbour + `,` + string(quoted) + `]},` +
			`"sensitive_attributes":[[{"type":"get_attr","value":"a"}]]}]}]}`
		if json.Valid([]byte(state)) && !slices.Contains(stateSecrets([]byte(state)), secret) {
			t.Errorf("missed %q in %s", secret, state)
		}
	})
}

func FuzzURLsLoseTheirCredentials(f *testing.F) {
	f.Add("me", "p@ss:/word")
	f.Add("", "")
	f.Fuzz(func(t *testing.T, user, password string) {
		for _, scheme := range []string{"https", "postgres"} {
			address := url.URL{
				Scheme: scheme, Host: "example.com", Path: "/x", User: url.UserPassword(user, password+"CANARY"),
				RawQuery: url.Values{"access_token": {password + "CANARY"}}.Encode(),
			}
			if got := withoutCredentials(address.String()); got != scheme+"://example.com/x" {
				t.Errorf("the target is %q", got)
			}
			if got := maskURLCredentials("from " + address.String() + " it failed"); strings.Contains(got, "CANARY") && !strings.Contains(user, "CANARY") {
				t.Errorf("the message is %q", got)
			}
		}
	})
}
