// Package pattern matches the two kinds of pattern that the rules use.
package pattern

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Path matches a unit name or path: * stays within one element, ** crosses
// them. An empty pattern matches everything.
func Path(pattern, name string) bool {
	if pattern == "" || pattern == name {
		return true
	}
	matched, err := doublestar.Match(pattern, name)
	return err == nil && matched
}

// Text matches an address or field: * is any run of characters, and all else,
// brackets and quotes too, stands for itself. An empty pattern matches
// everything.
func Text(pattern, text string) bool {
	first, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return pattern == "" || pattern == text
	}
	text, ok := strings.CutPrefix(text, first)
	if !ok {
		return false
	}
	for {
		var part string
		if part, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(text, part)
		}
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
	}
}

// Address is Text, but the pattern may leave out a Kubernetes address's group.
func Address(pattern, address string) bool {
	if Text(pattern, address) {
		return true
	}
	kindGroup, rest, namespaced := strings.Cut(address, "/")
	kind, _, grouped := strings.Cut(kindGroup, ".")
	isKind := kind != "" && kind[0] >= 'A' && kind[0] <= 'Z'
	return namespaced && grouped && isKind && Text(pattern, kind+"/"+rest)
}

// Field matches a field, or anything below it.
func Field(pattern, field string) bool {
	return Text(pattern, field) || Text(pattern+".*", field) || Text(pattern+"[*", field)
}
