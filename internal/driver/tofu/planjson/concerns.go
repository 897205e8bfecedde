package planjson

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// programSources are the data sources that run a program when they are read.
var programSources = []string{"external", "shell_script", "toolbox_external", "local_command", "aws_lambda_invocation"}

const unseenEffects = " It has the apply's credentials, and no plan can show what it does."

func (d *document) noteExecution(c *plan.Change, declared declaration, opts Options) {
	const readIt = "Read the command before you approve, or replace it with a resource that can be planned."
	creates := c.Action == plan.Create || c.Action == plan.Replace
	destroys := c.Action == plan.Delete || c.Action == plan.Replace
	switch provisioners := slices.Compact(slices.Sorted(slices.Values(declared.provisioners))); {
	case c.Action == plan.Read && slices.Contains(programSources, c.Type):
		d.noteProgram(c, "program-data-source", "This data source runs a program during the apply.", "Read the program before you approve.")
	case creates && len(provisioners) > 0:
		d.noteProgram(c, "provisioner", fmt.Sprintf("A provisioner (%s) runs during the apply.", strings.Join(provisioners, ", ")), readIt)
	case destroys && opts.DestroyProvisioners != nil:
		if opts.DestroyProvisioners(c.Address) {
			d.noteProgram(c, "provisioner", "A provisioner runs when this is destroyed.", readIt)
		}
	case destroys && len(provisioners) > 0:
		d.noteProgram(c, "provisioner", "A provisioner may run when this is destroyed.", readIt)
	}
}

func (d *document) noteInvocations(opts Options) {
	for i := range d.plan.Invocations {
		c := &d.plan.Invocations[i]
		if opts.Locate != nil {
			c.File, c.Line = opts.Locate(c.Address)
		}
		d.noteProgram(c, "action", "A provider's action runs during the apply.", "Check the action and its arguments before you approve.")
	}
}

func (d *document) noteProgram(c *plan.Change, rule, message, fix string) {
	d.plan.Concerns = append(d.plan.Concerns, plan.Concern{
		Rule: rule, Class: plan.ClassExec, Address: c.Address, File: c.File, Line: c.Line, Message: message + unseenEffects, Fix: fix,
	})
}

func (d *document) noteIncompleteness() {
	concern := plan.Concern{Rule: "incomplete-plan", Class: plan.ClassIncomplete, Floor: plan.NeedsOwner}
	switch {
	case d.deferred > 0:
		concern.Message = fmt.Sprintf("The plan defers %d of its changes, so it does not show all that the configuration would do.", d.deferred)
		concern.Fix = "Apply what they depend on, then plan again and review the rest."
	case d.incomplete:
		concern.Message = "The plan says that it is incomplete, so it does not show all that the configuration would do."
		concern.Fix = "Plan again without -target or -exclude."
	default:
		return
	}
	d.plan.Concerns = append(d.plan.Concerns, concern)
}
