// Package policy judges a plan.
//
// A verdict is a pure function of the plan, the rules and the time. What cannot
// be understood is never auto. Callers load the inputs and store the result.
package policy

import (
	"time"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/plan"
)

// Decision is what may happen to a plan.
type Decision string

// The decisions.
const (
	Auto    Decision = "auto"
	Approve Decision = "approve"
	Block   Decision = "block"
)

// Effect is what one finding costs.
type Effect string

// The effects. A warning costs nothing.
const (
	EffectWarn    Effect = "warn"
	EffectApprove Effect = "approve"
	EffectBlock   Effect = "block"
)

// Finding says what is risky, where, why it matters and what to do.
type Finding struct {
	Rule    string     `json:"rule"`
	Class   plan.Class `json:"class"`
	Effect  Effect     `json:"effect"`
	Address string     `json:"address"`
	Field   string     `json:"field"`
	File    string     `json:"file"`
	Line    int        `json:"line"`
	Message string     `json:"message"`
	Fix     string     `json:"fix"`
	// Exception describes the exception that lifted a block, if one did.
	Exception string `json:"exception,omitempty"`
}

// Requirement is a number of approvals from one team.
type Requirement struct {
	Team  string `json:"team"`
	Count int    `json:"count"`
}

// Verdict is the judgement of one plan. Findings come most dangerous first,
// and Requires names each team once.
type Verdict struct {
	Decision Decision      `json:"decision"`
	Findings []Finding     `json:"findings"`
	Requires []Requirement `json:"requires"`
	// Checklists are no part of the digest.
	Checklists []Checklist `json:"checklists,omitempty"`
}

// Purpose is why a plan would be applied.
type Purpose int

// The purposes. Under Heal and Restore nobody can edit Git to lift a block, so
// losing state waits for approval instead, and never goes ahead without it.
const (
	// Change brings in a new revision.
	Change Purpose = iota
	// Heal undoes drift.
	Heal
	// Restore puts back a revision that was approved and applied before. Only
	// the loss of state, and the plan's own concerns, are judged again.
	Restore
)

// Input is all that a verdict depends on.
type Input struct {
	Plan    *plan.Plan
	Purpose Purpose
	// Unit gives the name, kind, environment, owner and criticality.
	Unit config.Unit
	// Rules are those in force. Without them, teams keep their built-in names:
	// "owner", "security" and "data".
	Rules   *config.Config
	Now     time.Time
	Signals Signals
	// Custom are the results of the team's own policies.
	Custom []Custom
	// Unsized says that the plan lists all that is declared, not what would
	// change, so that its size is no blast radius.
	Unsized bool
}
