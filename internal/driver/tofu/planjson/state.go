package planjson

import (
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/plan/jsonscan"
)

// The prior state is read for its secrets, and to learn whether it is empty.

func (d *document) stateRoot() {
	d.fields(func(key string) {
		switch key {
		case "outputs":
			for name, output := range d.value().Members() {
				if isSensitive(output) {
					d.sensitiveOutputs[name] = true
					d.secrets.Learn(name, output.Get("value").MarkSensitive())
				}
			}
		case "root_module":
			d.stateModule()
		default:
			d.in.Skip()
		}
	})
}

func isSensitive(declaration plan.Value) bool { return declaration.Get("sensitive").Text() == "true" }

func (d *document) stateModule() {
	d.fields(func(key string) {
		switch key {
		case "resources":
			d.in.Array(d.stateResource)
		case "child_modules":
			d.in.Array(d.stateModule)
		default:
			d.in.Skip()
		}
	})
}

func (d *document) stateResource() {
	var sensitive plan.Value
	d.stateValues = d.stateValues[:0]
	d.fields(func(key string) {
		switch key {
		case "mode":
			if d.text() == "managed" {
				d.plan.HasPriorState = true
			}
		case "values":
			d.stateValues = append(d.stateValues, d.in.Raw()...)
		case "sensitive_values":
			sensitive = d.mask()
		default:
			d.in.Skip()
		}
	})
	if sensitive.IsZero() || len(d.stateValues) == 0 {
		return
	}
	var held jsonscan.Scanner
	held.Reset(d.stateValues)
	d.secrets.Learn("", d.values.Value(&held).WithSensitive(sensitive))
	if held.Err() != nil {
		d.in.Fail(malformed("a resource's values have a repeated key, or are not UTF-8"))
	}
}
