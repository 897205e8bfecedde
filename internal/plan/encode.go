package plan

import (
	"encoding/json"
	"slices"
	"strings"
)

// In a value's JSON form a mark is an object with one of these keys. A real
// key that starts with "$" is written with one more.
const (
	keyUnknown   = "$unknown"
	keySensitive = "$sensitive"
	keyMasked    = "$masked"
)

// MarshalJSON writes the value without its secrets.
func (v Value) MarshalJSON() ([]byte, error) {
	return new(withholder).withhold(v).appendJSON(nil, true), nil
}

// String is the JSON form, so that printing a value gives no secret away.
func (v Value) String() string { return string(new(withholder).withhold(v).appendJSON(nil, true)) }

// GoString is String, for the same reason.
func (v Value) GoString() string { return v.String() }

// UnmarshalJSON reads what MarshalJSON wrote.
func (v *Value) UnmarshalJSON(data []byte) error {
	parsed, err := ParseJSON(data)
	*v = restoreMarks(parsed)
	return err
}

// MarshalJSON writes Before and After together, so that it stays known which
// secrets changed.
func (c Change) MarshalJSON() ([]byte, error) {
	type fields Change
	return json.Marshal(fields(c.Redacted()))
}

func restoreMarks(v Value) Value {
	switch {
	case v.kind == KindList:
		return v.mapMembers(func(_ int, item Member) Value { return restoreMarks(item.Value) })
	case v.kind != KindObject:
		return v
	case !v.Get(keyUnknown).IsZero():
		return Unknown()
	case v.Get(keySensitive).kind == KindNumber:
		return withheld(v.Get(keySensitive).text, v.Get(keyMasked).text)
	}
	members := slices.Clone(v.members())
	for i, member := range members {
		members[i] = Member{strings.TrimPrefix(member.Key, "$"), restoreMarks(member.Value)}
	}
	return Object(members...)
}

// appendJSON writes all that is in the value, so any secret must have been
// withheld first. Without serials, a withheld value counts by position alone.
func (v Value) appendJSON(out []byte, serials bool) []byte {
	switch v.kind {
	case KindNull:
		return append(out, "null"...)
	case KindString:
		return appendQuoted(out, v.text)
	case KindUnknown:
		return append(out, `{"`+keyUnknown+`":true}`...)
	case KindWithheld:
		serial := "0"
		if serials {
			serial = v.text
		}
		out = append(append(out, `{"`+keySensitive+`":`...), serial...)
		if text, partial := v.Masked(); partial {
			out = appendQuoted(append(out, `,"`+keyMasked+`":`...), text)
		}
		return append(out, '}')
	case KindList, KindObject:
		return v.appendMembers(out, serials)
	default:
		return append(out, v.text...)
	}
}

func (v Value) appendMembers(out []byte, serials bool) []byte {
	brackets := "[]"
	if v.kind == KindObject {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, member := range v.members() {
		if i > 0 {
			out = append(out, ',')
		}
		if key := member.Key; v.kind == KindObject {
			if strings.HasPrefix(key, "$") {
				key = "$" + key
			}
			out = append(appendQuoted(out, key), ':')
		}
		out = member.Value.appendJSON(out, serials)
	}
	return append(out, brackets[1])
}

// appendQuoted is part of the digest's scheme: its spelling must not change.
func appendQuoted(out []byte, text string) []byte {
	const hexDigits = "0123456789abcdef"
	out = append(out, '"')
	plain := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			out, plain = append(append(out, text[plain:i]...), '\\', c), i+1
		case c < ' ':
			out, plain = append(append(out, text[plain:i]...), '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf]), i+1
		}
	}
	return append(append(out, text[plain:]...), '"')
}
