package plan

import (
	"bytes"
	"slices"
	"strconv"
)

// Redacted returns the change with no secret left in its values. Diffs and
// digests are made from this form, and it is the one that is stored, so a
// stored plan and its original agree on them.
func (c Change) Redacted() Change { return new(withholder).change(c) }

// withholder replaces the secrets of one change by serial numbers.
type withholder struct {
	serials map[string]string // by content
	content map[string]string // by serial
	keys    aliases
}

func (w *withholder) change(c Change) Change {
	c.Before = w.withhold(c.Before)
	c.After = w.withhold(c.After)
	return c
}

func withheld(serial, maskedText string) Value {
	v := Value{kind: KindWithheld, text: serial}
	if maskedText != "" {
		v.node = &node{masked: &masked{text: maskedText}}
	}
	return v
}

func (w *withholder) withhold(v Value) Value {
	if !v.HoldsSecret() {
		return v
	}
	if text, partial := v.Masked(); partial || v.IsSensitive() {
		return withheld(w.serial(v), text)
	}
	members := slices.Clone(v.members())
	for i, member := range members {
		members[i].Value = w.withhold(member.Value)
		if v.node.masked == nil {
			continue
		}
		if shown, secret := v.node.masked.keys[member.Key]; secret {
			members[i].Key = w.keys.of(member.Key, shown)
		}
	}
	if v.kind == KindObject {
		return Object(members...)
	}
	return container(KindList, members)
}

func (w *withholder) serial(v Value) string {
	if w.serials == nil {
		w.serials, w.content = map[string]string{}, map[string]string{}
	}
	content := string(v.appendJSON(nil, true))
	serial, seen := w.serials[content]
	if !seen || v.HoldsUnknown() {
		serial = strconv.Itoa(len(w.content) + 1)
		w.serials[content], w.content[serial] = serial, content
	}
	return serial
}

// aliases keeps apart the names that masking would make the same.
type aliases struct {
	byOriginal map[string]string
	uses       map[string]int
	originals  []string
}

func (a *aliases) of(original, maskedName string) string {
	if alias, seen := a.byOriginal[original]; seen {
		return alias
	}
	if a.uses == nil {
		a.byOriginal, a.uses = map[string]string{}, map[string]int{}
	}
	alias := maskedName
	if a.uses[maskedName]++; a.uses[maskedName] > 1 {
		alias += "#" + strconv.Itoa(a.uses[maskedName])
	}
	a.byOriginal[original], a.originals = alias, append(a.originals, original)
	return alias
}

// secretsIn returns what was withheld from v.
func (w *withholder) secretsIn(v Value) []string {
	if v.kind == KindWithheld {
		return []string{w.content[v.text]}
	}
	var secrets []string
	for _, member := range v.members() {
		secrets = append(secrets, w.secretsIn(member.Value)...)
	}
	return secrets
}

// keysIn returns the originals of the masked keys that a difference mentions.
func (w *withholder) keysIn(path []byte, before, after Value) []string {
	if len(w.keys.originals) == 0 {
		return nil
	}
	text := after.appendJSON(before.appendJSON(slices.Clone(path), false), false)
	return slices.DeleteFunc(slices.Clone(w.keys.originals), func(key string) bool {
		return !bytes.Contains(text, appendQuoted(nil, w.keys.byOriginal[key]))
	})
}
