package kube

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/manifest"
	"github.com/pandu-ops/pandu/internal/pattern"
	"github.com/pandu-ops/pandu/internal/plan"
)

func (e *entry) concern(rule string, class plan.Class, floor plan.Floor, field, message, fix string) plan.Concern {
	file, line := e.place(field)
	return plan.Concern{Rule: rule, Class: class, Floor: floor, Address: e.address(), Field: field, File: file, Line: line, Message: message, Fix: fix}
}

func concernOf(object manifest.Object, rule string, class plan.Class, floor plan.Floor, field, message, fix string) plan.Concern {
	e := entry{ID: object.ID(), File: object.File, Line: object.Line, locate: object.Locate}
	return e.concern(rule, class, floor, field, message, fix)
}

// renderConcerns names what makes a render less than the whole truth.
func renderConcerns(rendered manifest.Rendered, volatile []plan.Volatile) []plan.Concern {
	var concerns []plan.Concern
	for _, place := range rendered.Lookups {
		concerns = append(concerns, plan.Concern{
			Rule: "chart-lookup", Class: plan.ClassIncomplete, Floor: plan.NeedsOwner, File: place.File, Line: place.Line,
			Message: "The chart calls lookup, which finds nothing here: a plan is made without the cluster. What it would keep, such as a password, it may make anew.",
			Fix:     "Give the chart those values, or the name of an existing Secret, so that it need not look.",
		})
	}
	for _, object := range rendered.Objects {
		varies := slices.DeleteFunc(slices.Clone(object.Varies), func(field string) bool {
			return slices.ContainsFunc(volatile, func(v plan.Volatile) bool {
				return pattern.Address(v.Address, object.ID().String()) && pattern.Field(v.Field, field)
			})
		})
		if len(varies) > 0 {
			concerns = append(concerns, concernOf(object, "chart-not-deterministic", plan.ClassIncomplete, plan.NeedsOwner, varies[0],
				fmt.Sprintf("The chart renders differently each time (%s), so every sync writes a value that nobody has seen.", strings.Join(varies, ", ")),
				"Pin it in the chart's values. If it is meant to change, list the field under volatile in pandu.yaml."))
		}
		if copied := manifest.Annotation(object.Unstructured, lastApplied); isSecret(object.ID()) && !strings.HasPrefix(copied, encryptedPrefix) &&
			(strings.Contains(copied, `"data":{"`) || strings.Contains(copied, `"stringData":{"`)) {
			concerns = append(concerns, concernOf(object, "secret-in-annotation", plan.ClassPlaintextSecret, "", plan.KeyPath("metadata.annotations", lastApplied),
				"The annotation that kubectl left holds this Secret's data in the clear.", "Remove the annotation, and change the secret."))
		}
		if _, isNumber := manifest.WaveOf(object.Unstructured); !isNumber {
			concerns = append(concerns, concernOf(object, "bad-wave", plan.ClassInvalid, "", "metadata.annotations",
				"Its sync wave or hook weight is not a whole number, so it would be applied out of order.", `Write it as a number in quotes, such as "-1".`))
		}
	}
	return concerns
}

// changeConcerns are what only the change as a whole shows.
func (p *proposal) changeConcerns() []plan.Concern {
	var concerns []plan.Concern
	var deletes []*step
	for _, s := range p.steps {
		if s.Action == plan.Update && len(s.ForcedBy) > 0 {
			concerns = append(concerns, s.to.concern("immutable-field", plan.ClassInvalid, "", s.ForcedBy[0],
				fmt.Sprintf("The API server does not let %s change.", strings.Join(s.ForcedBy, " or ")), replaceAdvice))
			s.ForcedBy = nil
		}
		if s.Action == plan.Delete {
			deletes = append(deletes, s)
			if object := s.from.object(); manifest.Lists(object, argoOptions, "Prune=confirm") || p.req.Destroy && manifest.Lists(object, argoOptions, "Delete=confirm") {
				concerns = append(concerns, s.from.concern("confirm-prune", plan.ClassDestroy, plan.NeedsOwner, "", "It asks that a person confirm its deletion.", "Have the owner approve."))
			}
			concerns = append(concerns, p.dependentsOf(s.from)...)
		}
	}
	if len(deletes) > 0 && len(p.objects) == 0 && len(p.book.Objects) > 0 && !p.req.Destroy && !p.req.Unit.Kube.AllowEmpty {
		concerns = append(concerns, plan.Concern{
			Rule: "empty-render", Class: plan.ClassInvalid, Floor: plan.Refused, Address: p.req.Unit.Name, File: p.req.Unit.Path,
			Message: fmt.Sprintf("The unit renders no object at all, which would prune all that it has (%d).", len(deletes)),
			Fix:     "Look for an empty file or resources list. If it is meant, delete the unit's directory, or set kube.allowEmpty.",
		})
	}
	if unreadable := p.req.Neighbours.Unreadable; len(deletes) > 0 && len(unreadable) > 0 {
		concerns = append(concerns, plan.Concern{
			Rule: "neighbour-unreadable", Class: plan.ClassIncomplete, Floor: plan.NeedsOwner, Address: p.req.Unit.Name,
			Message: fmt.Sprintf("%s cannot be rendered, so what is deleted here may only have moved there.", strings.Join(unreadable, ", ")),
			Fix:     "Mend that unit first: `pandu plan` says what is wrong with it.",
		})
	}
	return concerns
}

const replaceAdvice = `Undo that change, or give the object a new name. To have it deleted and created again, add the annotation ` + replaceAnnotation + `: "true".`

// dependentsOf refuses to delete a namespace or a definition from under objects that stay.
func (p *proposal) dependentsOf(gone *entry) []plan.Concern {
	var within func(address string) bool
	switch gone.ID.Type() {
	case "Namespace":
		within = func(address string) bool {
			parts := strings.Split(address, "/")
			return len(parts) == 3 && parts[1] == gone.ID.Name
		}
	case definitionType:
		kind, _ := manifest.Defines(gone.object())
		within = func(address string) bool { return strings.HasPrefix(address, kind.Type()+"/") }
	default:
		return nil
	}
	var lost []string
	for _, e := range p.objects {
		lost = append(lost, e.address())
	}
	for _, s := range p.steps {
		if s.Action == plan.Forget {
			lost = append(lost, s.Address)
		}
	}
	for address := range p.req.Neighbours.Rendered {
		lost = append(lost, address)
	}
	if lost = slices.DeleteFunc(lost, func(address string) bool { return !within(address) }); len(lost) == 0 {
		return nil
	}
	return []plan.Concern{gone.concern("deletes-dependents", plan.ClassInvalid, "", "",
		fmt.Sprintf("Deleting it also deletes objects that are meant to stay (%d), such as %s.", len(lost), slices.Min(lost)),
		`Remove those too. To stop managing it and keep it, first apply the annotation `+pruneAnnotation+`: "false".`)}
}

const definitionType = "CustomResourceDefinition.apiextensions.k8s.io"
