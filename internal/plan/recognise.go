package plan

import (
	"slices"
	"strings"
)

// This file recognises secrets that nobody marked.

// Names are compared in lower case, without separators, by how they end.
var (
	secretNames = []string{
		"password", "passwd", "passphrase", "secret", "token", "apikey", "privatekey", "privatekeypem",
		"secretkey", "secretaccesskey", "secretstring", "connectionstring", "presharedkey",
	}
	harmlessNames = []string{"clienttoken", "creationtoken", "idempotencytoken", "requesttoken", "existingsecret", "pullsecret"}
	// settings are what an attribute such as require_password holds.
	settings = []string{"true", "false", "null", "none", "yes", "no", "on", "off", "enabled", "disabled", "required", "optional"}
	// references start a value that says where a secret is kept.
	references    = []string{"arn:", "projects/", "/run/", "/var/", "/etc/", "/subscriptions/", "${", "$(", "{{", "https://", "http://", Mask}
	tokenPrefixes = []string{"ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk_live_", "rk_live_"}
)

// IsSecretName reports whether what is kept under a name is hidden, marked or not.
func IsSecretName(name string) bool {
	const longestName = 24
	var buffer [longestName]byte
	start := len(buffer)
	for i := len(name) - 1; i >= 0 && start > 0; i-- {
		if isAlphanumeric(name[i]) {
			start--
			buffer[start] = name[i] | 0x20
		}
	}
	end := buffer[start:]
	endsWith := func(suffix string) bool {
		return len(end) >= len(suffix) && end[len(end)-1] == suffix[len(suffix)-1] && string(end[len(end)-len(suffix):]) == suffix
	}
	if endsWith("pass") || endsWith("pwd") { // Only as a word of its own, after another: DB_PASS, but not bypass.
		cut := strings.LastIndexAny(name, "_-.")
		return cut > 0 && len(name)-cut <= len("_pass") && !strings.EqualFold(name[:cut], "proxy") && !strings.EqualFold(name[:cut], "fastcgi")
	}
	return slices.ContainsFunc(secretNames, endsWith) && !slices.ContainsFunc(harmlessNames, endsWith)
}

func isNamedSecret(name, text string) bool {
	return text != "" && IsSecretName(name) && !slices.Contains(settings, strings.ToLower(text)) && !startsWithAny(text, references)
}

func startsWithAny(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// embeddedSecrets finds private keys, well-known tokens, the passwords of URLs
// and assignments such as PASSWORD=… in a longer text.
func embeddedSecrets(text string) []string {
	if len(text) < 12 {
		return nil
	}
	secrets := privateKeys(text)
	lastName := ""
	for i := range len(text) {
		switch c := text[i]; {
		case c == ':' && strings.HasPrefix(text[i:], "://"):
			if password := urlPassword(text[i+len("://"):]); password != "" {
				secrets = append(secrets, password)
			}
		case c == ':' || c == '=':
			name, value := assignmentAt(text, i)
			switch name {
			case "name":
				lastName = value
			case "value":
				name, lastName = lastName, ""
			}
			if len(value) >= shortestFragment && value[0] != '$' && isNamedSecret(name, value) {
				secrets = append(secrets, value)
			}
		case (c == 'g' || c == 'x' || c == 's' || c == 'r') && (i == 0 || !isNameByte(text[i-1])) && startsWithAny(text[i:], tokenPrefixes):
			if token := leadingName(text[i:]); len(token) >= 24 {
				secrets = append(secrets, token)
			}
		}
	}
	return secrets
}

func privateKeys(text string) []string {
	var keys []string
	for {
		_, rest, found := strings.Cut(text, "PRIVATE KEY-----")
		body, rest, closed := strings.Cut(rest, "-----END")
		if !found || !closed {
			return keys
		}
		keys = append(keys, body)
		_, text, _ = strings.Cut(rest, "-----")
	}
}

func leadingName(text string) string {
	end := 0
	for end < len(text) && isNameByte(text[end]) {
		end++
	}
	return text[:end]
}

// upTo returns the start of text, before any of stops. It looks only so far
// ahead, which keeps a scan of the whole text linear.
func upTo(text, stops string) string {
	const longestValue = 2048
	text = text[:min(len(text), longestValue)]
	if end := strings.IndexAny(text, stops); end >= 0 {
		return text[:end]
	}
	return text
}

func urlPassword(afterScheme string) string {
	authority := upTo(afterScheme, "/ \t\r\n\"'")
	at := strings.LastIndexByte(authority, '@')
	if _, password, _ := strings.Cut(authority[:max(at, 0)], ":"); !startsWithAny(password, references) {
		return password
	}
	return ""
}

// assignmentAt reads the name and value around the = or : at i, where the name
// could lead to a secret.
func assignmentAt(text string, i int) (name, value string) {
	rest := strings.TrimLeft(text[i+1:], " ")
	quoted := strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'")
	// A bare colon joins the parts of an ARN or an IAM action.
	if text[i] == ':' && !quoted && len(rest) == len(text[i+1:]) {
		return "", ""
	}
	left := strings.TrimRight(text[:i], `"' `)
	start := len(left)
	for start > 0 && (isNameByte(left[start-1]) || left[start-1] == '.') {
		start--
	}
	switch name = left[start:]; {
	case name != "name" && name != "value" && !IsSecretName(name):
		return "", ""
	case quoted:
		return name, upTo(rest[1:], rest[:1]+"\n")
	}
	return name, upTo(rest, " \t\r\n\"',;&|`")
}
