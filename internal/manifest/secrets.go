package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// secrets holds values to keep out of the messages that libraries write.
type secrets []string

var (
	secretKey   = regexp.MustCompile(`(?i)pass|secret|token|key$|credential|auth|dsn`)
	urlUserInfo = regexp.MustCompile(`(://)[^/\s"']*@`)
	urlQuery    = regexp.MustCompile(`(://[^\s"'?]*)\?[^\s"']*`)
)

// redact removes the credentials, and the queries that may hold some, from URLs in a text.
func redact(text string) string {
	return urlQuery.ReplaceAllString(urlUserInfo.ReplaceAllString(text, "$1"), "$1")
}

func (s *secrets) add(value string) {
	// Shorter ones would blot out the message, and be guessed from the gaps.
	if value = strings.TrimSpace(value); len(value) >= 4 {
		*s = append(*s, value)
	}
}

func (s *secrets) addAssignments(lines []string) {
	for _, line := range lines {
		s.add(line[strings.Index(line, "=")+1:])
	}
}

func (s *secrets) addSecret(node *yaml.Node) {
	if text(node, "kind") == "Secret" {
		for _, pair := range append(pairsOf(child(node, "data")), pairsOf(child(node, "stringData"))...) {
			s.add(pair.Value.Value)
		}
	}
}

// addValues adds those of a chart's values whose keys suggest a secret.
func (s *secrets) addValues(value any, secret bool) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			s.addValues(item, secret || secretKey.MatchString(key))
		}
	case []any:
		for _, item := range value {
			s.addValues(item, secret)
		}
	case string:
		if secret {
			s.add(value)
		}
	}
}

func (s *secrets) scrub(message string) string {
	slices.SortFunc(*s, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, value := range *s {
		message = strings.ReplaceAll(message, value, "(hidden)")
	}
	return redact(message)
}
