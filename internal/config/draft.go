package config

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Draft is what is known of a repository that has no rules yet.
type Draft struct {
	Branch string
	// Email and Key are those of whoever starts. Either may be missing.
	Email string
	Key   ssh.PublicKey
	// Authors are the addresses of recent commits, the newest first.
	Authors []string
	Units   []UnitEntry
}

// Render writes a first pandu.yaml. It needs an Email or an author.
func (d Draft) Render() []byte {
	var people, bots []string
	for _, email := range append([]string{strings.ToLower(d.Email)}, d.Authors...) {
		switch {
		case email == "" || slices.Contains(people, email):
		case len(people) > 0 && strings.Contains(email, "[bot]"):
			bots = append(bots, quote(email))
		default:
			people = append(people, email)
		}
	}

	var b bytes.Buffer
	fmt.Fprintf(&b, "version: 1\nbranch: %s # the protected branch: only it is applied\n\n", quote(d.Branch))
	b.WriteString("# Whoever writes or approves changes. To approve, they need an SSH public key.\npeople:\n")
	names := personNames(people)
	for i, email := range people {
		key := ""
		if i == 0 && d.Key != nil {
			key = quote(strings.TrimSpace(string(ssh.MarshalAuthorizedKey(d.Key))))
		}
		fmt.Fprintf(&b, "  %s: {email: %s, keys: [%s]}\n", quote(names[i]), quote(email), key)
	}
	if len(bots) > 0 {
		fmt.Fprintf(&b, "bots: [%s]\n", strings.Join(bots, ", "))
	}
	fmt.Fprintf(&b, "\n# Teams named security and data are also asked about changes in their field.\nteams:\n  platform: [%s]\n", quote(names[0]))
	b.WriteString("rules: {owner: platform} # who approves changes to this file\n")
	if len(people) == 1 {
		b.WriteString("selfApproval: true # for a team of one: remove it when a second person joins\n")
	}
	b.WriteString("\nenvironments:\n  dev: {}\n  staging: {}\n  prod: {production: true}\n")
	b.WriteString("\n# The first match wins, and a path may be a glob, such as infra/*/prod.\n")
	if len(d.Units) == 0 {
		b.WriteString("units: []\n")
		return b.Bytes()
	}
	b.WriteString("units:\n")
	for _, unit := range d.Units {
		writeEntry(&b, unit)
	}
	return b.Bytes()
}

func writeEntry(b *bytes.Buffer, unit UnitEntry) {
	fmt.Fprintf(b, "  - {path: %s, kind: %s, environment: %s, owner: platform", quote(unit.Path), unit.Kind, guessEnvironment(unit.Path))
	if unit.Path == RulesUnit {
		b.WriteString(", name: rules-unit")
	}
	if unit.Tofu.Engine != "" {
		fmt.Fprintf(b, ", tofu: {engine: %s}", unit.Tofu.Engine)
	}
	b.WriteString("}\n")
}

var (
	notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)
	plainScalar     = regexp.MustCompile(`^[A-Za-z][\w./@+-]*$`)
	yamlKeyword     = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)
)

// guessEnvironment takes a unit for production unless its path plainly says otherwise.
func guessEnvironment(dir string) string {
	words := notAlphanumeric.Split(strings.ToLower(dir), -1)
	mentions := func(names ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(names, word) })
	}
	switch {
	case mentions("prod", "production", "prd"):
		return "prod"
	case mentions("staging", "stage", "stg", "qa", "uat"):
		return "staging"
	case mentions("dev", "development", "sandbox"):
		return "dev"
	}
	return "prod"
}

func personNames(emails []string) []string {
	names := make([]string, len(emails))
	for i, email := range emails {
		local, _, _ := strings.Cut(email, "@")
		base := strings.Trim(notAlphanumeric.ReplaceAllString(local[strings.LastIndexByte(local, '+')+1:], "-"), "-")
		if base == "" {
			base = "person"
		}
		names[i] = base
		for n := 2; slices.Contains(names[:i], names[i]); n++ {
			names[i] = base + "-" + strconv.Itoa(n)
		}
	}
	return names
}

func quote(text string) string {
	if plainScalar.MatchString(text) && !yamlKeyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}
