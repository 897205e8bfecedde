package policy

import (
	"iter"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// field is a part of a Kubernetes object that knows where in the object it is.
type field struct {
	plan.Value
	path string
	// key is path with each item of a list called by its name, if it has one, so
	// that a field is still itself after its container has moved down the list.
	key string
}

func (f field) member(name string) field {
	return field{f.Get(name), plan.KeyPath(f.path, name), f.key + "." + name}
}

// at follows a dotted path.
func (f field) at(path string) field {
	for name := range strings.SplitSeq(path, ".") {
		if name != "" {
			f = f.member(name)
		}
	}
	return f
}

func (f field) members() iter.Seq2[string, field] {
	return func(yield func(string, field) bool) {
		for name := range f.Members() {
			if !yield(name, f.member(name)) {
				return
			}
		}
	}
}

// items returns the items of a list, and none of anything else.
func (f field) items() []field {
	if f.Kind() != plan.KindList {
		return nil
	}
	items := make([]field, f.Len())
	for i := range items {
		item := f.Index(i)
		items[i] = field{item, plan.IndexPath(f.path, i), f.key + "[" + item.Get("name").Text() + "]"}
	}
	return items
}

const sopsPrefix = "ENC["

// opaque reports whether only the apply will tell the value: a chart makes it
// up, or SOPS has encrypted it.
func (f field) opaque() bool { return !f.Known() || strings.HasPrefix(f.Text(), sopsPrefix) }

// unsettled also counts a value that another tool is to substitute.
func (f field) unsettled() bool { return f.opaque() || strings.Contains(f.Text(), "${") }

// mayBe reports whether the value is text, or could turn out to be.
func (f field) mayBe(text string) bool { return f.Text() == text || f.opaque() }
