package drift

import (
	"cmp"
	"slices"
)

// Condition says how well something that was applied is running.
type Condition string

// The conditions. Unknown is for a target that could not be looked at.
const (
	Healthy     Condition = "healthy"
	Progressing Condition = "progressing"
	Missing     Condition = "missing"
	Degraded    Condition = "degraded"
	Unknown     Condition = "unknown"
)

// Conditions lists them from the best to the worst.
func Conditions() []Condition { return []Condition{Healthy, Progressing, Missing, Degraded, Unknown} }

// Ailment is one address that is not healthy.
type Ailment struct {
	Address   string    `json:"address"`
	Condition Condition `json:"health"`
	Reason    string    `json:"reason,omitempty"`
}

// Health is that of a whole unit. Its zero value is for a kind that has none.
type Health struct {
	Condition Condition `json:"health,omitempty"`
	Ailments  []Ailment `json:"unhealthy,omitempty"`
}

// HealthOf puts the worst ailment first, and takes its condition for the unit's.
func HealthOf(ailments []Ailment) Health {
	if len(ailments) == 0 {
		return Health{Condition: Healthy}
	}
	order := Conditions()
	ailments = slices.SortedFunc(slices.Values(ailments), func(a, b Ailment) int {
		return cmp.Or(slices.Index(order, b.Condition)-slices.Index(order, a.Condition), cmp.Compare(a.Address, b.Address))
	})
	return Health{ailments[0].Condition, ailments}
}
