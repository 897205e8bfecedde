package plan

import (
	"cmp"
	"slices"
)

// Summary counts changes by action. An import or a move that also changes the
// resource counts under both.
type Summary struct {
	Create  int `json:"create"`
	Update  int `json:"update"`
	Delete  int `json:"delete"`
	Replace int `json:"replace"`
	Forget  int `json:"forget"`
	Read    int `json:"read"`
	Import  int `json:"import"`
	Move    int `json:"move"`
	// Other counts the actions that pandu does not know.
	Other int `json:"other,omitempty"`
}

// Summary counts the plan's changes.
func (p *Plan) Summary() Summary {
	var s Summary
	for i := range p.Changes {
		c := &p.Changes[i]
		switch c.Action {
		case Create:
			s.Create++
		case Update:
			s.Update++
		case Delete:
			s.Delete++
		case Replace:
			s.Replace++
		case Forget:
			s.Forget++
		case Read:
			s.Read++
		case Import, Move, NoOp:
		default:
			s.Other++
		}
		if c.Action == Import || c.ImportID != "" {
			s.Import++
		}
		if c.Action == Move || c.MovedFrom != "" {
			s.Move++
		}
	}
	return s
}

// Empty reports whether applying the plan would do nothing.
func (p *Plan) Empty() bool { return len(p.Changes)+len(p.Outputs)+len(p.Invocations) == 0 }

// Sort puts each list of changes in address order.
func (p *Plan) Sort() {
	for _, changes := range p.lists() {
		sorted := make([]Change, len(changes))
		for i, c := range inOrder(changes) {
			sorted[i] = *c
		}
		copy(changes, sorted)
	}
}

func (p *Plan) lists() [][]Change { return [][]Change{p.Changes, p.Outputs, p.Invocations, p.Drift} }

func inOrder(changes []Change) []*Change {
	ordered := make([]*Change, len(changes))
	for i := range changes {
		ordered[i] = &changes[i]
	}
	slices.SortStableFunc(ordered, func(a, b *Change) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Deposed, b.Deposed))
	})
	return ordered
}

// effective lists, in a fixed order, the changes that an apply would carry out.
func (p *Plan) effective() []*Change {
	all := slices.Concat(inOrder(p.Changes), inOrder(p.Outputs), inOrder(p.Invocations))
	return slices.DeleteFunc(all, func(c *Change) bool { return c.Action == NoOp && c.MovedFrom == "" && c.ImportID == "" })
}

// Name is the address, with the key of a deposed object.
func (c Change) Name() string {
	if c.Deposed != "" {
		return c.Address + " (deposed " + c.Deposed + ")"
	}
	return c.Address
}
