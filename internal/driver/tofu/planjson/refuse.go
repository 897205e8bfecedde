package planjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/plan/jsonscan"
)

// The codes of the diagnostics for input that is something other than a plan's
// JSON. Any other code is for a plan that is broken, or in the wrong form.
const (
	CodeNotAPlan = "not-a-plan"
	CodeBinary   = "binary-plan"
)

// codeWrongForm is for what came from a plan, and so must not be passed over.
const codeWrongForm = "wrong-form"

const makePlan = "Run `tofu plan -out=tfplan && tofu show -json tfplan > plan.json` (or the same with terraform), and review plan.json."

// malformed says how valid JSON departs from the plan format.
type malformed string

func (m malformed) Error() string { return string(m) }

// IsBinary reports whether head starts a plan file as -out writes it, plain or
// encrypted, which only its engine can read.
func IsBinary(head []byte) bool {
	if bytes.HasPrefix(head, []byte("PK\x03\x04")) {
		return true
	}
	var in jsonscan.Scanner
	in.Reset(head)
	encrypted, state := false, false
	in.Object(func(key []byte) {
		encrypted = encrypted || string(key) == "encrypted_data"
		state = state || string(key) == "lineage"
		in.Skip()
	})
	return encrypted && !state
}

// refuseOtherText recognises, by its first bytes, input that is no JSON object.
func refuseOtherText(name string, head []byte) error {
	text := bytes.TrimLeft(head, " \t\r\n")
	line := 1 + bytes.Count(head[:len(head)-len(text)], []byte("\n"))
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return bytes.Contains(text, []byte(phrase)) })
	}
	var cause string
	code, fix := codeWrongForm, makePlan
	switch {
	case IsBinary(head):
		return diag.At(name, 0, CodeBinary, "This is a binary plan, which only its engine can read.",
			"Give pandu its path in the directory where it was made, or run `tofu show -json tfplan > plan.json` there.")
	case len(text) == 0 || text[0] == '{':
		return nil
	case bytes.HasPrefix(text, []byte("[command]")):
		cause = "The wrapper of a CI set-up action wrote its own lines around the JSON."
		fix = "Set `terraform_wrapper: false` or `tofu_wrapper: false` on that action, and run `tofu show -json tfplan` again."
	case bytes.HasPrefix(text, []byte("\x1f\x8b")):
		cause, fix = "This file is compressed.", "Run `gzip -dc FILE | pandu review -`."
	case text[0] == '[' && has(`"format_version"`) && bytes.HasPrefix(bytes.TrimLeft(text[1:], " \t\r\n"), []byte("{")):
		cause, fix = "This is a JSON list, where one plan should be.", "Put each plan in a file of its own, and name them all."
	case has(`"format_version"`):
		cause, fix = "Other text comes before the plan's JSON.", "Keep only the standard output of `tofu show -json tfplan`."
	case has("will perform the following actions", "Refreshing state", "No changes.", "execution plan", " to add, ", " will be created", "Changes to Outputs"):
		cause = "This is a plan as text for people, which leaves out what a verdict needs."
	case has(`resource "`, `module "`, "terraform {"):
		code, cause = CodeNotAPlan, "This is configuration, not a plan."
	default:
		code, cause = CodeNotAPlan, "This is not the JSON of a plan."
	}
	return diag.At(name, line, code, cause, fix)
}

func (d *document) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return d.sections[key] > 0 })
}

// check says why the document that was read cannot be judged, if it cannot.
func (d *document) check(name string) error {
	empty := len(d.sections) == 0 && errors.Is(d.in.Err(), jsonscan.ErrCutOff)
	if d.in.Err() == nil {
		d.current = ""
	}
	d.in.End()
	isPlan := d.has("planned_values", "resource_changes", "output_changes", "resource_drift", "errored")
	notAPlan := func(cause string) error { return diag.At(name, 1, CodeNotAPlan, cause, makePlan) }
	major, _, _ := strings.Cut(d.formatVersion, ".")
	switch {
	case empty:
		return diag.At(name, 1, "empty", "The input is empty. The command that should have written it may have failed.", makePlan)
	case !isPlan && d.has("@level", "@message"):
		return diag.At(name, 1, codeWrongForm, "This is the log that `plan -json` streams, which has no attribute values.", makePlan)
	case !isPlan && d.has("lineage", "serial"):
		return notAPlan("This is a state file, not a plan.")
	case d.in.Err() != nil:
		return d.readError(name)
	case !isPlan && d.has("format_version") && (d.has("values") || len(d.sections) == 1):
		return notAPlan("This is a state, not a plan: `show -json` was run without a plan file.")
	case !isPlan:
		return notAPlan("This JSON is not a plan: it has neither planned_values nor resource_changes.")
	case d.formatVersion == "":
		return diag.At(name, 1, "bad-plan", "The plan has no format_version.", makePlan)
	case major != "0" && major != "1":
		return diag.At(name, d.sections["format_version"], "unsupported-format", "The plan's format_version is not one of 0.1 to 1.x, which pandu reads.",
			"Upgrade pandu, or make the plan with an older engine.")
	case d.errored:
		return diag.At(name, d.sections["errored"], "errored-plan", "Planning failed part of the way, so this plan is partial and cannot be applied.",
			"Fix the error that `tofu plan` reported, and plan again.")
	}
	return nil
}

func (d *document) readError(name string) error {
	var failure *jsonscan.Error
	if !errors.As(d.in.Err(), &failure) {
		return d.in.Err()
	}
	code, fix := "bad-json", "Make the file again with `tofu show -json tfplan > plan.json`, and do not edit it."
	place := fmt.Sprintf("At column %d", failure.Column)
	var shape malformed
	switch err := failure.Err; {
	case errors.Is(err, errTooLarge):
		return tooLarge(name)
	case errors.Is(err, jsonscan.ErrCutOff):
		code = "cut-off"
	case errors.Is(err, jsonscan.ErrTooDeep):
		code, fix = "too-deep", "Flatten the value, or pass it as an encoded string."
	case errors.Is(err, jsonscan.ErrDuplicateKey):
		code = "duplicate-key"
	case errors.Is(err, jsonscan.ErrWrongType), errors.As(err, &shape):
		// Only a section that pandu knows has a shape, so this quotes no user's key.
		code, place = "bad-plan", fmt.Sprintf("In %s, at column %d", d.current, failure.Column)
	case !errors.Is(err, jsonscan.ErrSyntax):
		return diag.At(name, 0, "unreadable", fmt.Sprintf("It cannot be read: %v.", err), "Check that it is a file, and that you may read it.")
	}
	return diag.At(name, failure.Line, code, fmt.Sprintf("%s: %v.", place, failure.Err), fix)
}

var errTooLarge = errors.New("too large")

func tooLarge(name string) error {
	return diag.At(name, 0, "too-large", fmt.Sprintf("The plan is larger than %d GiB.", MaxBytes>>30), "Split the configuration into smaller units.")
}

// knownSize lets a file that is too large be refused unread.
func knownSize(r io.Reader) int64 {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil {
			return info.Size()
		}
	}
	return 0
}

// refuseCutOff looks at the end of a file that would take long to read up to there.
func refuseCutOff(r io.Reader, name string) error {
	const slowToRead = 32 << 20
	file, seeks := r.(io.ReaderAt)
	size, tail := knownSize(r), make([]byte, 4096)
	if !seeks || size < slowToRead {
		return nil
	}
	if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
		return nil //nolint:nilerr // Reading it whole will tell.
	}
	if tail = bytes.TrimRight(tail, " \t\r\n\x00"); len(tail) == 0 || tail[len(tail)-1] == '}' {
		return nil
	}
	return diag.At(name, 0, "cut-off", "The file does not end as a plan's JSON does: it is cut off, or other text follows.", makePlan)
}

// limitedReader fails where io.LimitedReader would pretend to end.
type limitedReader struct {
	source io.Reader
	left   int
}

func (l *limitedReader) Read(p []byte) (int, error) {
	if l.left < 0 {
		return 0, errTooLarge
	}
	n, err := l.source.Read(p)
	l.left -= n
	return n, err
}
