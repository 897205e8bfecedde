package planjson

import (
	"cmp"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

var replaceReasons = map[string]string{
	"replace_because_tainted": "it is tainted",
	"replace_by_request":      "-replace asks for it",
	"replace_by_triggers":     "forced by replace_triggered_by",
}

func (d *document) resourceChange(list *[]plan.Change) {
	var (
		c    plan.Change
		mode string
	)
	d.fields(func(key string) {
		switch key {
		case "address":
			c.Address = d.text()
		case "previous_address":
			c.MovedFrom = d.text()
		case "mode":
			mode = d.text()
		case "type":
			c.Type = d.text()
		case "deposed":
			c.Deposed = d.text()
		case "action_reason":
			c.Reason = replaceReasons[d.text()]
		case "change":
			d.change(&c)
		default:
			d.skipUnless(key, "previous_address", "deposed", "change")
		}
	})
	if c.Address == "" || c.Type == "" || c.Action == "" {
		d.in.Fail(malformed("a change lacks its address, type or actions"))
	}
	if c.MovedFrom == c.Address {
		c.MovedFrom = ""
	}
	if mode != "data" && c.ImportID == "" && !c.Before.IsZero() {
		d.plan.HasPriorState = true
	}
	switch {
	case c.Action == plan.NoOp && c.ImportID != "":
		c.Action = plan.Import
	case c.Action == plan.NoOp && c.MovedFrom != "":
		c.Action = plan.Move
	// Older engines list a data source that leaves the state as a delete.
	case c.Action == plan.NoOp, mode == "data" && c.Action == plan.Delete && strings.Contains("."+configAddress(c.Address), ".data."+c.Type+"."):
		d.learn(c)
		return
	}
	*list = append(*list, c)
}

func (d *document) learn(c plan.Change) {
	d.secrets.Learn("", c.Before)
	if c.After.HoldsSecret() {
		d.secrets.Learn("", c.After)
	}
}

func (d *document) deferredChange() {
	d.deferred++
	var changes []plan.Change
	d.field("resource_change", func() { d.resourceChange(&changes) })
	for _, c := range changes {
		d.learn(c)
	}
}

// change reads the part that resources and outputs have in common.
func (d *document) change(c *plan.Change) {
	var unknown, beforeSensitive, afterSensitive plan.Value
	hasValues := false
	d.fields(func(key string) {
		switch key {
		case "actions":
			c.Action, c.Order = d.actions()
		case "before":
			c.Before, hasValues = d.value(), true
		case "after":
			c.After, hasValues = d.value(), true
		case "after_unknown":
			unknown, hasValues = d.mask(), true
		case "before_sensitive":
			beforeSensitive = d.mask()
		case "after_sensitive":
			afterSensitive = d.mask()
		case "replace_paths":
			c.ForcedBy = attributePaths(d.value())
		case "importing":
			c.ImportID = importID(d.value())
		default:
			d.skipUnless(key, "actions", "before", "after", "after_unknown", "before_sensitive", "after_sensitive", "importing")
		}
	})
	if !hasValues && (c.Action == plan.Create || c.Action == plan.Update || c.Action == plan.Replace) {
		unknown = plan.Bool(true)
	}
	c.Before = c.Before.WithSensitive(beforeSensitive)
	c.After = c.After.WithUnknown(unknown).WithSensitive(afterSensitive)
}

func (d *document) actions() (plan.Action, plan.ReplaceOrder) {
	steps := ""
	d.in.Array(func() {
		const longest = 64
		if step := d.text(); steps == "" {
			steps = step
		} else if len(steps) < longest {
			steps += "-then-" + step
		}
	})
	switch order := plan.ReplaceOrder(steps); order {
	case plan.DeleteThenCreate, plan.CreateThenDelete, plan.ForgetThenCreate, plan.CreateThenForget:
		return plan.Replace, order
	}
	switch action := plan.Action(steps); action {
	case plan.Replace, plan.Import, plan.Move, plan.Invoke:
		// These are pandu's words. From an engine, they would mean something new.
		return "engine-" + action, ""
	default:
		return action, ""
	}
}

func attributePaths(paths plan.Value) []string {
	var result []string
	for _, steps := range paths.Items() {
		path := ""
		for _, step := range steps.Items() {
			if index, whole := step.Int(); whole && step.Kind() == plan.KindNumber {
				path = plan.IndexPath(path, int(index))
			} else {
				path = plan.KeyPath(path, step.Text())
			}
		}
		result = append(result, path)
	}
	return result
}

func importID(importing plan.Value) string {
	if importing.IsZero() {
		return ""
	}
	if identity := importing.Get("identity"); !identity.IsZero() {
		return cmp.Or(importing.Get("id").Text(), identity.Describe())
	}
	return cmp.Or(importing.Get("id").Text(), plan.Unknown().Describe())
}

const outputPrefix = "output."

func (d *document) outputChange(name string) {
	c := plan.Change{Address: outputPrefix + name}
	if d.change(&c); c.Action == "" {
		d.in.Fail(malformed("an output's change lacks its actions"))
	}
	d.outputs = append(d.outputs, c)
}

// finishOutputs adds the marks that older formats give only in other sections.
func (d *document) finishOutputs() {
	for _, c := range d.outputs {
		name := strings.TrimPrefix(c.Address, outputPrefix)
		if d.sensitiveOutputs[name] {
			c.Before, c.After = c.Before.MarkSensitive(), c.After.MarkSensitive()
		}
		if c.Action == plan.NoOp {
			d.secrets.Learn(name, c.Before)
			d.secrets.Learn(name, c.After)
		} else {
			d.plan.Outputs = append(d.plan.Outputs, c)
		}
	}
}

func (d *document) invocation() {
	c := plan.Change{Action: plan.Invoke}
	var unknown, sensitive plan.Value
	d.fields(func(key string) {
		switch key {
		case "address":
			c.Address = d.text()
		case "type":
			c.Type = d.text()
		case "config_values":
			c.After = d.value()
		case "config_unknown":
			unknown = d.mask()
		case "config_sensitive":
			sensitive = d.mask()
		default:
			d.in.Skip()
		}
	})
	c.After = c.After.WithUnknown(unknown).WithSensitive(sensitive)
	d.plan.Invocations = append(d.plan.Invocations, c)
}
