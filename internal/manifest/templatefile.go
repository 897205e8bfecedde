package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/yaml"

	"github.com/pandu-ops/pandu/internal/diag"
)

// templateFile is a template or CRD file of a chart.
type templateFile struct {
	path, text string
	// packaged says that it came in an archive, so the user cannot mend it.
	packaged bool
}

// documentStart is as lenient as Helm, whose templates often trim the line end after it.
var documentStart = regexp.MustCompile(`(?m)^---[ \t]*`)

// appendObjects parses what the template rendered.
func (t templateFile) appendObjects(objects []Object, output string) ([]Object, error) {
	lines := strings.Split(t.text, "\n")
	starts, seen := objectStarts(lines), map[string]int{}
	for _, document := range documentStart.Split(strings.TrimLeft(output, " \t\r\n"), -1) {
		nodes, err := t.parse(document + "\n")
		if err != nil {
			return nil, t.blame(err, document, lines)
		}
		for _, node := range nodes {
			content, err := objectOf(t.path, node)
			if err != nil {
				return nil, t.blame(err, document, lines)
			}
			// A loop renders many objects from the last place that has their kind.
			start, kind := 1, content.GetKind()
			if places := starts[kind]; len(places) > 0 {
				start = places[min(seen[kind], len(places)-1)]
			}
			seen[kind]++
			file, text := t.path, t.text
			objects = append(objects, Object{Unstructured: content, File: file, Line: start, Locate: func(field string) (string, int) {
				return file, lineInTemplate(strings.Split(text, "\n"), start, field)
			}})
		}
	}
	return objects, nil
}

func (t templateFile) parse(document string) ([]*yaml.Node, error) {
	nodes, err := objectNodes(t.path, []byte(document))
	// Published charts repeat keys, and Helm lets the last one win.
	if fault, ok := errors.AsType[*diag.Diagnostic](err); ok && t.packaged && fault.Code == "duplicate-key" {
		if data, err := kyaml.YAMLToJSON([]byte(document)); err == nil {
			return objectNodes(t.path, data)
		}
	}
	return nodes, err
}

// blame moves a fault from a line of the output to the template's line with the same key.
func (t templateFile) blame(err error, document string, lines []string) error {
	fault := diag.All(err)[0]
	output, line := strings.Split(document, "\n"), 0
	if fault.Line > 0 && fault.Line <= len(output) {
		key, _, _ := strings.Cut(output[fault.Line-1], ":")
		same := func(text string) bool { return text == key || strings.HasPrefix(text, key+":") }
		earlier := len(slices.DeleteFunc(slices.Clone(output[:fault.Line-1]), func(text string) bool { return !same(text) }))
		for i, text := range lines {
			if same(text) && earlier >= 0 {
				line, earlier = i+1, earlier-1
			}
		}
	}
	return diag.At(t.path, line, fault.Code, fmt.Sprintf("On line %d of a document that this renders: %s", fault.Line, fault.Cause), fault.Fix)
}

// objectStarts lists, by kind, the lines where a template's objects start.
func objectStarts(lines []string) map[string][]int {
	starts := map[string][]int{}
	for i, line := range lines {
		if kind, ok := strings.CutPrefix(line, "kind:"); ok {
			start := i + 1
			if i > 0 && strings.HasPrefix(lines[i-1], "apiVersion:") {
				start = i
			}
			kind = strings.Trim(kind, ` "'`)
			starts[kind] = append(starts[kind], start)
		}
	}
	return starts
}

var fieldKeys = regexp.MustCompile(`\["([^"]*)"\]|\[\d+\]|([^.\[]+)`)

// lineInTemplate looks for a field's keys one below the other, as far as they are written out.
func lineInTemplate(lines []string, start int, field string) int {
	found, depth := start, -1
	for _, match := range fieldKeys.FindAllStringSubmatch(field, -1) {
		key := match[1] + match[2]
		if key == "" {
			continue
		}
		line, indent := keyBelow(lines, found, depth, key)
		if line == 0 {
			break
		}
		found, depth = line, indent
	}
	return found
}

// keyBelow finds a child of the key that is on a line at a depth, or of the document at depth -1.
func keyBelow(lines []string, from, depth int, key string) (line, indent int) {
	children := 0
	if depth < 0 {
		from--
	} else {
		children = -1
	}
	for i := from; i < len(lines) && (i == from || !strings.HasPrefix(lines[i], "---")); i++ {
		text := strings.TrimLeft(lines[i], " -")
		if indent = len(lines[i]) - len(text); text == "" || text[0] == '{' || text[0] == '#' {
			continue
		}
		if indent <= depth {
			break
		}
		if children < 0 {
			children = indent
		}
		if name, _, _ := strings.Cut(text, ":"); indent == children && strings.Trim(name, `"'`) == key {
			return i + 1, indent
		}
	}
	return 0, 0
}

var templatePlace = regexp.MustCompile(`([^\s("]+/templates/[^\s:)"]+):(\d+)(:\d+)?`)

// templateError blames the innermost template that Helm's message names.
func templateError(message string, sources map[string]templateFile, at Place) error {
	for _, match := range templatePlace.FindAllStringSubmatch(message, -1) {
		if source, known := sources[match[1]]; known {
			at.File = source.path
			at.Line, _ = strconv.Atoi(match[2])
		}
	}
	return at.fault("chart-template", "The template failed: "+strings.TrimSuffix(strings.Join(strings.Fields(message), " "), ".")+".", "Give the chart the values that it needs, or correct the template.")
}
