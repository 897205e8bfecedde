package plan

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindBool
	KindNumber
	KindString
	KindList
	KindObject
	// KindUnknown is a value that only the apply will tell.
	KindUnknown
	// KindWithheld is what is left of a sensitive value in a redacted plan.
	KindWithheld
)

type marks uint8

const (
	// markSensitive says that all of the value is secret.
	markSensitive marks = 1 << iota
	// markHoldsSecret and markHoldsUnknown pass up to every container.
	markHoldsSecret
	markHoldsUnknown
)

// Value is an immutable JSON-like tree, whose zero value is null. An object has
// no null members: null and absent are the same.
//
// The accessors give a sensitive value's content, so that rules can judge it.
// String and the JSON form never do.
type Value struct {
	kind  Kind
	marks marks
	// text is a scalar's content. Of a withheld value it is a serial number, which
	// equal secrets within one change share.
	text string
	node *node
}

type node struct {
	// members are an object's, in key order, or a list's, without keys.
	members []Member
	masked  *masked
}

// masked is how to show a value of which only a part is secret.
type masked struct {
	text string
	keys map[string]string
}

// Member is one key of an object, and its value.
type Member struct {
	Key   string
	Value Value
}

// Unknown returns a value that only the apply will tell.
func Unknown() Value { return Value{kind: KindUnknown, marks: markHoldsUnknown} }

// Bool returns true or false.
func Bool(b bool) Value { return Value{kind: KindBool, text: strconv.FormatBool(b)} }

// String returns a string.
func String(s string) Value { return Value{kind: KindString, text: strings.ToValidUTF8(s, "\uFFFD")} }

// List returns a list.
func List(items ...Value) Value {
	members := make([]Member, len(items))
	for i, item := range items {
		members[i].Value = item
	}
	return container(KindList, members)
}

// Object returns an object. Of members with one key, the first counts.
func Object(members ...Member) Value {
	members = slices.Clone(members)
	slices.SortStableFunc(members, byKey)
	members = slices.CompactFunc(members, func(a, b Member) bool { return a.Key == b.Key })
	return container(KindObject, slices.DeleteFunc(members, isNullMember))
}

func byKey(a, b Member) int      { return strings.Compare(a.Key, b.Key) }
func isNullMember(m Member) bool { return m.Value.IsZero() }

// container takes over members, which are in their final order.
func container(kind Kind, members []Member) Value {
	v := Value{kind: kind}
	if len(members) > 0 {
		v.node = &node{members: members}
	}
	for i := range members {
		v.marks |= members[i].Value.marks &^ markSensitive
	}
	return v
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// IsZero reports whether the value is null.
func (v Value) IsZero() bool { return v.kind == KindNull }

// IsEmpty reports whether the value is null, "", [] or {}.
func (v Value) IsEmpty() bool { return v.Known() && v.text == "" && v.Len() == 0 }

// Known reports whether the value can be read. Its members may still not be.
func (v Value) Known() bool { return v.kind != KindUnknown && v.kind != KindWithheld }

// HoldsUnknown reports whether any part of the value is unknown.
func (v Value) HoldsUnknown() bool { return v.marks&markHoldsUnknown != 0 }

// IsSensitive reports whether all of the value is secret.
func (v Value) IsSensitive() bool {
	return v.marks&markSensitive != 0 || (v.kind == KindWithheld && v.node == nil)
}

// HoldsSecret reports whether the accessors can reach a secret in the value.
// Nothing read from such a value may be quoted.
func (v Value) HoldsSecret() bool { return v.marks&markHoldsSecret != 0 }

// MarkSensitive returns the value as a secret. Null and unknown hide nothing,
// and stay as they are.
func (v Value) MarkSensitive() Value {
	if v.kind == KindWithheld {
		v.node = nil
	} else if v.kind != KindNull && v.kind != KindUnknown {
		v.marks |= markSensitive | markHoldsSecret
	}
	return v
}

// Masked returns a partly secret string, with Mask in place of each secret.
func (v Value) Masked() (string, bool) {
	if v.IsSensitive() || v.node == nil || v.node.masked == nil || v.kind == KindObject {
		return "", false
	}
	return v.node.masked.text, true
}

// Text returns a string, or a number or boolean as JSON writes it. Of any other
// kind it is empty.
func (v Value) Text() string {
	if v.kind == KindWithheld {
		return ""
	}
	return v.text
}

// Int returns a whole number, also one that is written as a string.
func (v Value) Int() (int64, bool) {
	n, err := strconv.ParseInt(v.Text(), 10, 64)
	return n, err == nil
}

func (v Value) members() []Member {
	if v.node == nil {
		return nil
	}
	return v.node.members
}

// Len returns the number of a list's items or an object's members.
func (v Value) Len() int { return len(v.members()) }

// child gives a member the sensitivity of its container.
func (v Value) child(member Value) Value {
	if v.marks&markSensitive != 0 {
		return member.MarkSensitive()
	}
	return member
}

// Get returns an object's member, or null. Any member of a value that is not
// known is not known either.
func (v Value) Get(key string) Value {
	if !v.Known() {
		return v
	}
	members := v.members()
	i, found := slices.BinarySearchFunc(members, Member{Key: key}, byKey)
	if !found || v.kind != KindObject {
		return Value{}
	}
	return v.child(members[i].Value)
}

// Index returns a list's item, or null.
func (v Value) Index(i int) Value {
	if v.kind != KindList || i < 0 || i >= v.Len() {
		return Value{}
	}
	return v.child(v.node.members[i].Value)
}

// Items returns a list's items. Any other value but null is a list of itself.
func (v Value) Items() []Value {
	if v.kind != KindList && v.kind != KindNull {
		return []Value{v}
	}
	items := make([]Value, v.Len())
	for i := range items {
		items[i] = v.Index(i)
	}
	return items
}

// Members yields an object's members in key order.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.kind != KindObject {
			return
		}
		for _, member := range v.members() {
			if !yield(member.Key, v.child(member.Value)) {
				return
			}
		}
	}
}

// Equal compares content, whatever is marked sensitive. A value that holds an
// unknown equals nothing, not even itself.
func (v Value) Equal(other Value) bool {
	return !v.HoldsUnknown() && v.kind == other.kind && v.text == other.text &&
		slices.EqualFunc(v.members(), other.members(), func(a, b Member) bool { return a.Key == b.Key && a.Value.Equal(b.Value) })
}

// mapMembers returns the container with f applied to each member. It shares
// the members if f changes none.
func (v Value) mapMembers(f func(i int, member Member) Value) Value {
	var changed []Member
	for i, member := range v.members() {
		if mapped := f(i, member); mapped != member.Value {
			if changed == nil {
				changed = slices.Clone(v.node.members)
			}
			changed[i].Value = mapped
		}
	}
	if changed == nil {
		return v
	}
	result := container(v.kind, changed)
	result.marks |= v.marks
	result.node.masked = v.node.masked
	return result
}
