package kube

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/plan"
)

// hop is one step into a value: a key, or with no key an index.
type hop struct {
	key   string
	index int
}

// difference is one place in which a live object is not as Git has it.
type difference struct {
	field             string
	inDesired, inLive []hop
	// A nil desired or live value is an absent one.
	desired, live any
	manager       string
	// added says that Git has nothing there.
	added bool
}

// comparison walks what Git declares. What else the object holds is the server's
// or another controller's, unless a person added it.
type comparison struct {
	// exact is for an object whose settled values are known, where nothing need be
	// put down to a default.
	exact bool
	// settling also finds the defaults within what pandu owns as a whole.
	settling bool

	inDesired, inLive []hop
	found             []difference
}

// differences lists, in a fixed order, where live differs from desired.
func differences(desired, live *unstructured.Unstructured, exact bool) []difference {
	return (&comparison{exact: exact}).object(desired, live)
}

func (c *comparison) object(desired, live *unstructured.Unstructured) []difference {
	all := ownersOf(live)
	for _, key := range unionOfKeys(desired.Object, live.Object) {
		switch key {
		case "apiVersion", "kind", "status":
		case "metadata":
			// Labels and annotations that others add are how controllers talk.
			wanted, _ := desired.Object[key].(map[string]any)
			has, _ := live.Object[key].(map[string]any)
			c.enter(hop{key: key}, hop{key: key})
			for _, part := range []string{"labels", "annotations"} {
				c.member(part, wanted[part], has[part], scope{owners: all.key(key), declaredOnly: true})
			}
			c.leave()
		default:
			c.member(key, desired.Object[key], live.Object[key], scope{owners: all})
		}
	}
	return c.found
}

// scope is who has the value that is being compared.
type scope struct {
	owners owners
	// inWhole says that the value is a part of one that is owned as a whole.
	inWhole      bool
	declaredOnly bool
}

func unionOfKeys(a, b map[string]any) []string {
	keys := slices.AppendSeq(slices.AppendSeq(make([]string, 0, len(a)+len(b)), maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (c *comparison) enter(inDesired, inLive hop) {
	c.inDesired, c.inLive = append(c.inDesired, inDesired), append(c.inLive, inLive)
}

func (c *comparison) leave() {
	c.inDesired, c.inLive = c.inDesired[:len(c.inDesired)-1], c.inLive[:len(c.inLive)-1]
}

func (c *comparison) report(desired, live any, manager string) {
	var field string
	for _, h := range c.inDesired {
		if h.key != "" {
			field = plan.KeyPath(field, h.key)
		} else {
			field = plan.IndexPath(field, h.index)
		}
	}
	c.found = append(c.found, difference{field, slices.Clone(c.inDesired), slices.Clone(c.inLive), desired, live, manager, desired == nil})
}

func (c *comparison) member(key string, desired, live any, at scope) {
	if !at.inWhole {
		at.owners = at.owners.key(key)
	}
	c.enter(hop{key: key}, hop{key: key})
	defer c.leave()
	c.value(desired, live, at)
}

func (c *comparison) value(desired, live any, at scope) {
	if desired == nil {
		c.undeclared(live, at)
		return
	}
	at.inWhole = at.inWhole || at.owners.whole()
	switch desired := desired.(type) {
	case map[string]any:
		has, isMap := live.(map[string]any)
		if !isMap && live != nil || live == nil && len(desired) == 0 && c.exact {
			c.report(desired, live, at.owners.manager())
			return
		}
		for _, key := range unionOfKeys(desired, has) {
			c.member(key, desired[key], has[key], at)
		}
	case []any:
		if has, isList := live.([]any); isList || live == nil {
			c.list(desired, has, at)
		} else {
			c.report(desired, live, at.owners.manager())
		}
	default:
		if !c.sameLeaf(desired, live) {
			c.report(desired, live, at.owners.manager())
		}
	}
}

// undeclared reports what a person added.
func (c *comparison) undeclared(live any, at scope) {
	switch {
	case live == nil || at.declaredOnly:
	case at.inWhole:
		// While pandu still owns the whole, nobody has touched any part of it.
		if c.exact && (!at.owners.includeUs() || c.settling) {
			c.report(nil, live, at.owners.manager())
		}
	case at.owners.adder() != "" && (at.owners.whole() || at.owners.ownItself()):
		c.report(nil, live, at.owners.adder())
	case slices.ContainsFunc(at.owners, func(owner ownedFields) bool { return owner.adds }):
		if has, isMap := live.(map[string]any); isMap {
			c.value(map[string]any{}, has, at)
		} else if has, isList := live.([]any); isList {
			c.list(nil, has, at)
		}
	}
}

func (c *comparison) list(desired, live []any, at scope) {
	var keys []string
	var isSet bool
	if !at.inWhole {
		keys, isSet = at.owners.listShape()
	}
	switch {
	case len(keys) > 0:
		c.keyedList(keys, desired, live, at)
	case isSet && !slices.ContainsFunc(desired, func(item any) bool {
		return !slices.ContainsFunc(live, func(other any) bool { return sameScalar(item, other) })
	}):
	case len(desired) != len(live):
		c.report(orNil(desired), orNil(live), at.owners.manager())
	default:
		at.inWhole = true
		for i := range desired {
			c.enter(hop{index: i}, hop{index: i})
			c.value(desired[i], live[i], at)
			c.leave()
		}
	}
}

func orNil(list []any) any {
	if list == nil {
		return nil
	}
	return list
}

// keyedList pairs items by their keys, wherever others' items have pushed them.
func (c *comparison) keyedList(keys []string, desired, live []any, at scope) {
	paired := make([]bool, len(live))
	for i, item := range desired {
		wanted, _ := item.(map[string]any)
		j := 0
		for ; j < len(live); j++ {
			if has, isMap := live[j].(map[string]any); isMap && !paired[j] && agreeOn(keys, wanted, has) {
				break
			}
		}
		c.enter(hop{index: i}, hop{index: j})
		if j == len(live) {
			c.report(item, nil, "")
		} else {
			has, _ := live[j].(map[string]any)
			paired[j] = true
			c.value(item, has, scope{owners: at.owners.item(has)})
		}
		c.leave()
	}
	extra := len(desired)
	for j, item := range live {
		if has, isMap := item.(map[string]any); isMap && !paired[j] {
			c.enter(hop{index: extra}, hop{index: j})
			c.undeclared(item, scope{owners: at.owners.item(has)})
			c.leave()
			extra++
		}
	}
}

func (c *comparison) sameLeaf(desired, live any) bool {
	if live == nil { // The server leaves most zero values out.
		return !c.exact && (desired == "" || desired == false || sameScalar(desired, int64(0)))
	}
	return sameScalar(desired, live) || slices.ContainsFunc(c.inDesired, holdsQuantities) && sameQuantity(fmt.Sprint(desired), fmt.Sprint(live))
}
