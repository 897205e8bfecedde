package plan

// WithUnknown returns the value with an unknown wherever mask, a tree of the
// same shape, is true. The value need not have those places yet.
func (v Value) WithUnknown(mask Value) Value {
	switch {
	case mask.kind == KindBool && mask.text == "true":
		return Unknown()
	case mask.Len() == 0:
		return v
	case v.kind != KindNull && v.kind != mask.kind:
		return Unknown()
	}
	members := make([]Member, 0, v.Len()+mask.Len())
	pairMembers(v, mask, func(key string, _ int, member, memberMask Value) {
		if member = member.WithUnknown(memberMask); mask.kind == KindList || !member.IsZero() {
			members = append(members, Member{key, member})
		}
	})
	return container(mask.kind, members)
}

// WithSensitive returns the value marked wherever mask, a tree of the same
// shape, is true. Where the shapes disagree, all that is there is marked.
func (v Value) WithSensitive(mask Value) Value {
	switch {
	case mask.kind == KindBool && mask.text == "true":
		return v.MarkSensitive()
	case mask.Len() == 0:
		return v
	case v.kind != mask.kind:
		return v.MarkSensitive()
	}
	return v.mapMembers(func(i int, member Member) Value {
		if v.kind == KindList {
			return member.Value.WithSensitive(mask.Index(i))
		}
		return member.Value.WithSensitive(mask.Get(member.Key))
	})
}

// pairMembers visits two objects key by key, with an index of -1, or two lists
// position by position. Either may be null.
func pairMembers(a, b Value, visit func(key string, index int, a, b Value)) {
	if a.kind == KindList || b.kind == KindList {
		for i := range max(a.Len(), b.Len()) {
			visit("", i, a.Index(i), b.Index(i))
		}
		return
	}
	left, right := a.members(), b.members()
	for len(left) > 0 || len(right) > 0 {
		switch {
		case len(left) > 0 && len(right) > 0 && left[0].Key == right[0].Key:
			visit(left[0].Key, -1, left[0].Value, right[0].Value)
			left, right = left[1:], right[1:]
		case len(right) == 0 || (len(left) > 0 && left[0].Key < right[0].Key):
			visit(left[0].Key, -1, left[0].Value, Value{})
			left = left[1:]
		default:
			visit(right[0].Key, -1, Value{}, right[0].Value)
			right = right[1:]
		}
	}
}
