// Package planjson reads what `tofu show -json` and `terraform show -json`
// print for a plan, in formats 0.1 to 1.x.
//
// It streams, and builds only the changes and the secrets. What it returns,
// plan or error, shows no secret. Running an engine belongs to package tofu.
package planjson

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/plan/jsonscan"
	"github.com/pandu-ops/pandu/internal/textfile"
)

// The limits on one plan.
const (
	MaxBytes = 1 << 30
	MaxDepth = jsonscan.MaxDepth
)

// Options is what a caller knows beside the JSON. Every field may be left out.
type Options struct {
	// KeepJSON gives the plan its Documents, at the cost of holding all the text.
	KeepJSON bool
	// Secrets are masked like those that the plan marks.
	Secrets []string
	// Locate says where the resource at an instance's address is declared.
	Locate func(address string) (file string, line int)
	// DestroyProvisioners says whether destroying the instance at an address runs
	// a provisioner. The JSON does not tell, so without it any provisioner counts.
	DestroyProvisioners func(address string) bool
}

// Read reads one plan. Name is what its errors, which are diagnostics, call it.
func Read(r io.Reader, name string) (*plan.Plan, error) { return ReadWith(r, name, Options{}) }

// ReadWith is Read, with what the caller knows of the plan's source.
func ReadWith(r io.Reader, name string, opts Options) (*plan.Plan, error) {
	if knownSize(r) > MaxBytes {
		return nil, tooLarge(name)
	}
	text, kept := textfile.NewReader(&limitedReader{r, MaxBytes}), new(bytes.Buffer)
	if opts.KeepJSON {
		kept.Grow(int(max(knownSize(r), 0)))
		text = io.TeeReader(text, kept)
	}
	input := bufio.NewReader(text)
	head, _ := input.Peek(input.Size()) // A lasting error comes back on the next read.
	if err := cmp.Or(refuseOtherText(name, head), refuseCutOff(r, name)); err != nil {
		return nil, err
	}
	d := &document{
		in: jsonscan.New(input), values: plan.NewDecoder(), secrets: plan.NewRedactor(opts.Secrets...),
		plan: &plan.Plan{}, sections: map[string]int{}, declared: map[string]declaration{}, sensitiveOutputs: map[string]bool{},
	}
	d.fields(d.section)
	if err := d.check(name); err != nil {
		return nil, err
	}
	if opts.KeepJSON {
		d.plan.Documents = func() []plan.Document { return []plan.Document{{JSON: kept.Bytes()}} }
	}
	return d.finish(opts), nil
}

// document gathers the sections of a plan, which may come in any order.
type document struct {
	in      *jsonscan.Scanner
	values  *plan.Decoder
	secrets *plan.Redactor
	plan    *plan.Plan

	// sections maps each top-level key to its line; current is the last one.
	sections map[string]int
	current  string

	formatVersion       string
	errored, incomplete bool
	deferred            int
	variables           plan.Value
	sensitiveVariables  []string
	sensitiveOutputs    map[string]bool
	outputs             []plan.Change
	declared            map[string]declaration
	// stateValues holds a prior resource's attributes until its marks are read.
	stateValues []byte
}

func (d *document) section(key string) {
	d.sections[key], d.current = d.in.Line(), key
	switch key {
	case "format_version":
		d.formatVersion = d.value().Text()
	case "errored":
		d.errored = d.in.Bool()
	case "complete":
		d.incomplete = !d.in.Null() && !d.in.Bool()
	case "variables":
		d.variables = d.value()
	case "resource_changes":
		d.in.Array(func() { d.resourceChange(&d.plan.Changes) })
	case "resource_drift":
		d.in.Array(func() { d.resourceChange(&d.plan.Drift) })
	case "deferred_changes":
		d.in.Array(d.deferredChange)
	case "deferred_action_invocations":
		d.in.Array(func() { d.deferred++; d.in.Skip() })
	case "output_changes":
		d.fields(d.outputChange)
	case "action_invocations":
		d.in.Array(d.invocation)
	case "prior_state":
		d.field("values", d.stateRoot)
	case "configuration":
		d.field("root_module", func() { d.sensitiveVariables = d.configModule("") })
	default:
		d.skipUnless(key, "resource_changes", "output_changes", "action_invocations", "configuration", "errored", "complete")
	}
}

func (d *document) finish(opts Options) *plan.Plan {
	for name, variable := range d.variables.Members() {
		value := variable.Get("value")
		if slices.Contains(d.sensitiveVariables, name) {
			value = value.MarkSensitive()
		}
		d.secrets.Learn(name, value)
	}
	d.finishOutputs()
	d.plan.Sort()
	variables := d.variableTexts()
	for i := range d.plan.Changes {
		c := &d.plan.Changes[i]
		if opts.Locate != nil {
			c.File, c.Line = opts.Locate(c.Address)
		}
		declared, found := d.declared[configAddress(c.Address)]
		c.Pending, c.Literal = pending(c, declared, found), literal(c, declared)
		c.Constant, c.FromVariable = declared.constant, variables.storedBy(c)
		d.noteExecution(c, declared, opts)
	}
	d.noteInvocations(opts)
	d.noteIncompleteness()
	d.plan.Conceal(d.secrets)
	return d.plan
}

func (d *document) value() plan.Value { return d.values.Value(d.in) }
func (d *document) mask() plan.Value  { return d.values.Mask(d.in) }
func (d *document) text() string      { return d.values.Intern(d.in.Text()) }

// fields reads an object, and refuses a repeated key: of two, one would go unseen.
func (d *document) fields(read func(key string)) {
	var (
		few  [12]string
		seen = few[:0]
		many map[string]bool
	)
	d.in.Object(func(raw []byte) {
		key := d.values.Intern(raw)
		switch {
		case many[key] || slices.Contains(seen, key):
			d.in.Fail(jsonscan.ErrDuplicateKey)
		case len(seen) < len(few):
			seen = append(seen, key)
		case many == nil:
			many = map[string]bool{key: true}
		default:
			many[key] = true
		}
		read(key)
	})
}

// field reads one member of an object, and skips the rest.
func (d *document) field(name string, read func()) {
	d.fields(func(key string) {
		if key == name {
			read()
		} else {
			d.in.Skip()
		}
	})
}

// skipUnless skips the value of a key that is not known, as the format asks of
// its readers, unless the key is a respelling of one that carries the change.
func (d *document) skipUnless(key string, vital ...string) {
	for _, name := range vital {
		if sameLetters(key, name) {
			d.in.Fail(malformed("the key " + name + " is spelled another way"))
		}
	}
	d.in.Skip()
}

func sameLetters(a, b string) bool {
	const separators = "_- "
	for {
		a, b = strings.TrimLeft(a, separators), strings.TrimLeft(b, separators)
		if a == "" || b == "" || a[0]|0x20 != b[0]|0x20 {
			return a == b
		}
		a, b = a[1:], b[1:]
	}
}
