package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Compare says, a line each, what makes the digests of two plans differ. Either
// may be redacted. A secret that differs is for SecretMAC to find.
func Compare(reviewed, fresh *Plan, volatile []Volatile) []string {
	was, now := byName(reviewed), byName(fresh)
	var lines []string
	for _, name := range keysOfBoth(was, now) {
		switch a, b := was[name], now[name]; {
		case a == nil:
			lines = append(lines, fmt.Sprintf("%s: %s is planned now, and was not reviewed", name, b.intent()))
		case b == nil:
			lines = append(lines, fmt.Sprintf("%s: %s was reviewed, and is no longer planned", name, a.intent()))
		case a.intent() != b.intent():
			lines = append(lines, fmt.Sprintf("%s: reviewed as %s, now %s", name, a.intent(), b.intent()))
		default:
			lines = append(lines, compareFields(name, a.transitions(volatile), b.transitions(volatile))...)
		}
	}
	return lines
}

func byName(p *Plan) map[string]*Change {
	changes, uses := map[string]*Change{}, map[string]int{}
	for _, c := range p.effective() {
		name := c.Name()
		if uses[name]++; uses[name] > 1 {
			name = fmt.Sprintf("%s (%d)", name, uses[name])
		}
		changes[name] = c
	}
	return changes
}

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (c Change) intent() string {
	intent := string(c.Action)
	if c.Order != "" {
		intent += " (" + string(c.Order) + ")"
	}
	if c.MovedFrom != "" {
		intent += " from " + c.MovedFrom
	}
	if c.ImportID != "" {
		intent += " of " + c.ImportID
	}
	return intent
}

func (c Change) transitions(volatile []Volatile) map[string]string {
	transitions := map[string]string{}
	c.Redacted().boundFields(nil, volatile, func(path []byte, before, after Value) {
		transitions[string(path)] = before.Describe() + " → " + after.Describe()
	})
	return transitions
}

func compareFields(name string, was, now map[string]string) []string {
	var lines []string
	for _, path := range keysOfBoth(was, now) {
		if was[path] != now[path] {
			lines = append(lines, fmt.Sprintf("%s: %s: reviewed as %s, now %s",
				name, cmp.Or(path, "value"), cmp.Or(was[path], "unchanged"), cmp.Or(now[path], "unchanged")))
		}
	}
	return lines
}

// Describe writes the value on one line for people, without its secrets.
func (v Value) Describe() string {
	v = new(withholder).withhold(v)
	if text, partial := v.Masked(); partial {
		return string(appendQuoted(nil, text))
	}
	switch v.kind {
	case KindUnknown:
		return "(known after apply)"
	case KindWithheld:
		return Mask
	case KindList, KindObject:
		parts := make([]string, v.Len())
		for i, member := range v.members() {
			if parts[i] = member.Value.Describe(); v.kind == KindObject {
				parts[i] = KeyPath("", member.Key) + ": " + parts[i]
			}
		}
		if v.kind == KindList {
			return "[" + strings.Join(parts, ", ") + "]"
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return string(v.appendJSON(nil, false))
	}
}
