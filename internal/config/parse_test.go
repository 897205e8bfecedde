package config

import (
	"crypto/ed25519"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"

	"github.com/pandu-ops/pandu/internal/diag"
)

// base is a valid file of four lines.
const base = `version: 1
people: {dev1: {email: Dev1@example.com}, lead1: {email: lead1@example.com}}
teams: {platform: [dev1, lead1]}
rules: {owner: platform}
`

var testKey = must(ssh.NewPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public()))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestDefaults(t *testing.T) {
	c := must(Parse([]byte(base + "units: [{path: ./infra\\db/}]\nbots: [bot@example.com]\napprovals: [{require: {owner: 2}}, {require: {}}]")))
	got := fmt.Sprintln(c.Branch, c.ApprovalTTL, c.Policy.Dir, c.SelfApproval, c.Units[0].Path, c.Units[0].Kind, c.Approvals[0].Effect, c.Approvals[1].Effect)
	if want := "main 336h0m0s policy false infra/db tofu approve auto\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for address, want := range map[string]bool{"DEV1@example.com": true, "bot@example.com": true, "sec1@example.com": false, "": false} {
		if c.KnowsAuthor(address) != want {
			t.Errorf("KnowsAuthor(%q) is not %t", address, want)
		}
	}
}

func TestFaultsHaveACodeAndALine(t *testing.T) {
	with := func(old, text string) string { return strings.Replace(base, old, text, 1) }
	key := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(testKey)))
	exception := base + "exceptions:\n- {class: iam, unit: db, "
	for name, tc := range map[string]struct{ text, want string }{
		"empty":              {"# nothing\n---\n", "1 empty"},
		"too large":          {strings.Repeat(" ", MaxBytes+1), "0 too-large"},
		"two documents":      {base + "---\nunits: []", "6 second-document"},
		"newer version":      {with("1", "2"), "1 bad-version"},
		"misspelt key":       {base + "unit: []", "5 unknown-key"},
		"option as branch":   {base + "branch: --all", "5 bad-value"},
		"no rules owner":     {with("{owner: platform}", "{}"), "4 missing-key"},
		"blank address":      {with("Dev1@example.com", `" "`), "2 missing-key"},
		"shared address":     {with("lead1@", "dev1@"), "2 shared-identity"},
		"shared key":         {strings.ReplaceAll(base, ".com}", ".com, keys: ["+key+"]}"), "2 shared-identity"},
		"bad key":            {with(".com}", ".com, keys: [CANARY-private]}"), "2 bad-key"},
		"nameless person":    {with("{dev1", `{"": {email: sec1@example.com}, dev1`), "2 bad-value"},
		"nameless member":    {with("[dev1", `["", dev1`), "3 missing-key"},
		"unknown member":     {with("[dev1", "[dev2"), "3 unknown-person"},
		"team named owner":   {with("{platform", "{owner: [], platform"), "3 reserved-name"},
		"blank production":   {base + "environments:\n  prod:\n    production:\n", "7 wrong-type"},
		"path outside":       {base + "units: [{path: a/../../b}]", "5 outside-checkout"},
		"bad glob":           {base + "units: [{path: 'a/['}]", "5 bad-pattern"},
		"every fault":        {base + "units:\n- path: a\n  owner: x\n  environment: y", "7 unknown-team, 8 unknown-environment"},
		"policy at the root": {base + "policy: {dir: .}", "5 bad-value"},
		"quorum too high":    {base + "approvals: [{require: {platform: 3}}]", "5 quorum-unreachable"},
		"quorum of none":     {base + "approvals: [{require: {platform: 0}}]", "5 bad-value"},
		"nameless team":      {base + `approvals: [{require: {"": 1}}]`, "5 missing-key"},
		"blank require":      {base + "approvals: [{class: iam, require: }]", "5 missing-key"},
		"unknown class":      {base + "approvals: [{class: aim, effect: auto}]", "5 unknown-class"},
		"endless exception":  {exception + "reason: x}", "6 missing-key"},
		"no reason":          {exception + "expires: 2027-01-31}", "6 missing-key"},
		"ambiguous date":     {exception + "reason: x, expires: 01/02/2027}", "6 bad-value"},
		"negative duration":  {base + "approvalTTL: -1h", "5 bad-value"},
	} {
		c, err := Parse([]byte(tc.text))
		var got []string
		for _, d := range diag.All(err) {
			got = append(got, fmt.Sprint(d.Line, " ", d.Code))
		}
		if c != nil || strings.Join(got, ", ") != tc.want || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%s: got %v; want %s", name, err, tc.want)
		}
	}
}

func TestAnExceptionEndsWithTheDayAsWritten(t *testing.T) {
	end := time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)
	for _, day := range []string{"2027-01-31", "'2027-1-31'", "2027/01/31", "2027-01-31T23:00:00-05:00", "2027-01-31T00:00:00+07:00"} {
		e := must(Parse([]byte(base + "exceptions:\n- class: iam\n  unit: db\n  reason: x\n  expires: " + day))).Exceptions[0]
		if e.Expired(end.Add(-time.Second)) || !e.Expired(end) {
			t.Errorf("%s was read as %s", day, e.Expires)
		}
	}
}

func TestAFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	text := base + "units:\n- path: café\n  prePlan: |\n    make\n    make more\n"
	want := must(Parse([]byte(text)))
	want.lines = nil
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	for name, saved := range map[string]string{
		"BOM":             "\ufeff" + text,
		"CRLF":            crlf,
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		"empty documents": "---\n---\n# rules\n" + text + "---\n...\n",
	} {
		got, err := Parse([]byte(saved))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got.lines = nil; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestADraftParses(t *testing.T) {
	draft := Draft{Branch: "1.0", Email: "Dev1@example.com", Key: testKey, Authors: []string{"ci[bot]@example.com"}}
	for _, dir := range []string{"a b/dev", "dev/prod", "devices", "no", "rules"} {
		draft.Units = append(draft.Units, UnitEntry{Path: dir, Kind: KindTofu})
	}
	c := must(Parse(draft.Render()))
	var got []string
	for _, unit := range c.Units {
		got = append(got, unit.Path+"="+unit.Environment)
	}
	holder, _ := c.PersonByKey(testKey)
	if !slices.Equal(got, []string{"a b/dev=dev", "dev/prod=prod", "devices=prod", "no=prod", "rules=prod"}) || holder != "dev1" || c.Branch != "1.0" || !c.SelfApproval {
		t.Errorf("a team of one got:\n%s", draft.Render())
	}
	draft.Authors = []string{"dev1@mail.example.com"}
	if c = must(Parse(draft.Render())); c.SelfApproval || len(c.People) != 2 {
		t.Errorf("a team of two got:\n%s", draft.Render())
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(base + "bots: [&a a@example.com, *a]\napprovalTTL: 3d\napprovals: [{class: iam, require: {owner: 1}}]"))
	f.Add([]byte(base + "units: [&u {path: 'a/*', prePlan: [make], env: {A: b}}, {<<: *u, name: '{path}-2'}]"))
	f.Add([]byte(base + "exceptions: [{class: iam, unit: a, reason: x, expires: 2027-01-31}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Parse(data)
		for _, d := range diag.All(err) {
			if d.File != FileName || d.Fix == "" {
				t.Errorf("no place or fix: %v", d)
			}
		}
		if err != nil {
			return
		}
		for team, members := range c.Teams {
			if slices.ContainsFunc(members, func(name string) bool { return len(c.People[name].Addresses()) == 0 }) {
				t.Errorf("%s has a member who cannot be told from an author", team)
			}
		}
		if _, defined := c.Teams[c.Rules.Owner]; !defined || c.ApprovalTTL.Duration <= 0 {
			t.Errorf("accepted %+v", c)
		}
	})
}
