package plan

import "strconv"

// FieldChange is one attribute that differs. Its values hold no secret.
type FieldChange struct {
	// Path is as in `ingress[0].cidr_blocks[1]` or `tags["a.b"]`. It is empty for
	// the whole value.
	Path   string `json:"path"`
	Before Value  `json:"before,omitzero"`
	After  Value  `json:"after,omitzero"`
}

// Diff lists the attributes that differ, down to their leaves. Lists are
// compared position by position.
func (c Change) Diff() []FieldChange {
	var fields []FieldChange
	c = c.Redacted()
	walkDifferences(nil, c.Before, c.After, func(path []byte, before, after Value) {
		fields = append(fields, FieldChange{string(path), before, after})
	})
	return fields
}

func walkDifferences(path []byte, before, after Value, visit func(path []byte, before, after Value)) {
	if !divisible(before, after) {
		if !before.Equal(after) {
			visit(path, before, after)
		}
		return
	}
	pairMembers(before, after, func(key string, index int, before, after Value) {
		if index >= 0 {
			walkDifferences(appendIndex(path, index), before, after, visit)
		} else {
			walkDifferences(appendKey(path, key), before, after, visit)
		}
	})
}

// divisible reports whether comparing members finds all that differs.
func divisible(a, b Value) bool {
	if a.Len() < b.Len() {
		a, b = b, a
	}
	if a.Len() == 0 || (b.kind != a.kind && b.kind != KindNull) {
		return false
	}
	// A null at the end of the longer list would pair with nothing, unseen.
	return a.kind == KindObject || a.Len() == b.Len() || !a.Index(a.Len()-1).IsZero()
}

// KeyPath returns the path of an object's member.
func KeyPath(path, key string) string { return string(appendKey([]byte(path), key)) }

// IndexPath returns the path of a list's item.
func IndexPath(path string, index int) string { return string(appendIndex([]byte(path), index)) }

func appendIndex(path []byte, index int) []byte {
	return append(strconv.AppendInt(append(path, '['), int64(index), 10), ']')
}

func appendKey(path []byte, key string) []byte {
	plain := key != ""
	for i := range len(key) {
		plain = plain && isNameByte(key[i])
	}
	if !plain {
		return append(appendQuoted(append(path, '['), key), ']')
	}
	if len(path) > 0 {
		path = append(path, '.')
	}
	return append(path, key...)
}

func isAlphanumeric(c byte) bool {
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9')
}

func isNameByte(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '-' }
