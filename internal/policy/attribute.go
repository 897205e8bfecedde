package policy

import (
	"fmt"
	"math"
	"slices"

	"github.com/pandu-ops/pandu/internal/plan"
)

// These tests compare an attribute with given values, or with what it was.

func isOneOf(k *check, values []plan.Value) ([]fault, bool) {
	var faults []fault
	count := map[string]float64{}
	for _, v := range values {
		if matches(v, k.Values) {
			// A second block with the old fault is a new fault.
			count[v.Text()]++
			faults = append(faults, fault{name: v.Text(), reach: count[v.Text()], detail: k.Field + " is " + v.Text()})
		}
	}
	return faults, true
}

func becomes(k *check, before, after []plan.Value) (bool, string) {
	return !anyMatches(before, k.Values) && anyMatches(after, k.Values), k.transition(before, after)
}

func leaves(k *check, before, after []plan.Value) (bool, string) {
	return anyMatches(before, k.Values) && !anyMatches(after, k.Values), k.transition(before, after)
}

func cleared(k *check, before, after []plan.Value) (bool, string) {
	anything := []string{"*"}
	return anyMatches(before, anything) && !anyMatches(after, anything), k.Field + " is no longer set"
}

func changes(k *check, before, after []plan.Value) (bool, string) {
	anything := []string{"*"}
	return anyMatches(before, anything) || anyMatches(after, anything), k.Field
}

func shrinks(k *check, before, after []plan.Value) (bool, string) {
	lost := slices.DeleteFunc(slices.Clone(before), func(v plan.Value) bool { return v.IsEmpty() || slices.ContainsFunc(after, v.Equal) })
	return len(lost) > 0, k.Field + " loses " + described(lost)
}

func grows(k *check, before, after []plan.Value) (bool, string) {
	gained := slices.DeleteFunc(slices.Clone(after), func(v plan.Value) bool { return v.IsEmpty() || slices.ContainsFunc(before, v.Equal) })
	return len(gained) > 0, k.Field + " gains " + described(gained)
}

// lowered compares the least number on each side. If the check has values, they
// mean "for ever", and so does leaving the field out.
func lowered(k *check, before, after []plan.Value) (bool, string) {
	least := func(values []plan.Value) int64 {
		lowest := int64(math.MaxInt64)
		if len(k.Values) == 0 && len(values) == 0 {
			return 0
		}
		for _, v := range values {
			if n, whole := v.Int(); len(k.Values) == 0 || (whole && !matches(v, k.Values)) {
				lowest = min(lowest, n)
			}
		}
		return lowest
	}
	return least(after) < least(before), k.transition(before, after)
}

func (k *check) transition(before, after []plan.Value) string {
	return fmt.Sprintf("%s goes from %s to %s", k.Field, described(before), described(after))
}

func described(values []plan.Value) string {
	var texts []string
	for _, v := range values {
		if !v.IsEmpty() {
			texts = append(texts, v.Describe())
		}
	}
	if len(texts) == 0 {
		return "unset"
	}
	return listed(texts)
}
