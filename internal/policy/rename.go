package policy

import (
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// identifiers are the attributes by which two resources are plainly different things.
var identifiers = []string{"name", "bucket", "identifier", "cluster_identifier", "function_name", "alarm_name", "family", "key", "account_id", "dataset_id", "table_id", "secret_id"}

// mostCandidates bounds the comparisons for one resource, which keeps the search linear.
const mostCandidates = 16

// renames maps each deleted address to the created one that looks like the same thing.
func renames(changes []plan.Change) map[string]string {
	deleted, created := map[string][]*plan.Change{}, map[string][]*plan.Change{}
	for i := range changes {
		if c := &changes[i]; c.Action == plan.Create {
			created[c.Type] = append(created[c.Type], c)
		} else if c.Action == plan.Delete && c.Deposed == "" {
			deleted[c.Type] = append(deleted[c.Type], c)
		}
	}
	moves := map[string]string{}
	for typeName, old := range deleted {
		if fresh := created[typeName]; len(fresh) > 0 {
			backwards := bestTwins(fresh, old)
			for from, to := range bestTwins(old, fresh) {
				if backwards[to] == from {
					moves[from.Address] = to.Address
				}
			}
		}
	}
	return moves
}

// bestTwins gives each change the one among others that is most like it. A tie
// gives none, since a wrong moved block would swap two resources' data.
func bestTwins(changes, others []*plan.Change) map[*plan.Change]*plan.Change {
	holders := map[named][]*plan.Change{}
	for _, other := range others {
		for _, trait := range traits(other) {
			holders[trait] = append(holders[trait], other)
		}
	}
	twins := map[*plan.Change]*plan.Change{}
	for _, c := range changes {
		shared := map[*plan.Change]int{}
		for _, trait := range traits(c) {
			if len(holders[trait]) <= mostCandidates {
				for _, other := range holders[trait] {
					shared[other]++
				}
			}
		}
		best := 0
		for other, score := range shared {
			switch {
			case score < best || !alike(c, other):
			case score == best:
				delete(twins, c)
			default:
				best, twins[c] = score, other
			}
		}
	}
	return twins
}

func valuesOf(c *plan.Change) plan.Value {
	if c.Action == plan.Delete {
		return c.Before
	}
	return c.After
}

// traits are what a rename may leave as it was: the type, the values, and the
// address within its module.
func traits(c *plan.Change) []named {
	local := c.Address[max(strings.LastIndex(c.Address, c.Type+"."), 0):]
	found := []named{{"", c.Type}, {"", local}}
	if _, key, indexed := strings.Cut(local, "["); indexed {
		found = append(found, named{"", strings.Trim(key, `"]`)})
	}
	for name, value := range valuesOf(c).Members() {
		if !value.IsEmpty() && !value.HoldsUnknown() && !value.HoldsSecret() {
			found = append(found, named{name, value.String()})
		}
	}
	return found
}

// alike wants no identifier to differ, and three in four of the values that
// both sides have to agree.
func alike(a, b *plan.Change) bool {
	compared, equal := 0, 0
	for name, value := range valuesOf(a).Members() {
		other := valuesOf(b).Get(name)
		switch {
		case value.IsEmpty() || other.IsEmpty() || value.HoldsUnknown() || other.HoldsUnknown() || slices.Contains(cosmetic, name):
			continue
		case value.Equal(other):
			equal++
		case slices.Contains(identifiers, name):
			return false
		}
		compared++
	}
	return 4*equal >= 3*compared
}
