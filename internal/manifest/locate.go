package manifest

import (
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/plan"
)

// fieldIndex holds the lines of one file's fields. It is built on first use,
// since few fields are ever asked about.
type fieldIndex func() []fieldLines

// fieldLines maps the fields of one object to their lines.
type fieldLines map[string]int

// newFieldIndex indexes a file. With byName, a list's item goes by its name, if it has one.
func newFieldIndex(file string, read func() ([]byte, error), byName bool) fieldIndex {
	return sync.OnceValue(func() []fieldLines {
		// If the file has gone, callers fall back on the object's first line.
		data, _ := read()
		nodes, _ := objectNodes(file, data)
		index := make([]fieldLines, len(nodes))
		for i, node := range nodes {
			index[i] = fieldLines{}
			if node.Kind == yaml.SequenceNode {
				index[i].addOperations(node)
			} else {
				index[i].add("", node, byName)
			}
		}
		return index
	})
}

// of returns a way to get the lines of the file's nth object.
func (f fieldIndex) of(n int) func() fieldLines {
	return func() fieldLines {
		if index := f(); n < len(index) {
			return index[n]
		}
		return nil
	}
}

func (l fieldLines) add(path string, node *yaml.Node, byName bool) {
	for _, pair := range pairsOf(node) {
		field := plan.KeyPath(path, keyOf(pair.Key))
		l[field] = pair.Key.Line
		l.add(field, pair.Value, byName)
	}
	for i, item := range list(node) {
		field := plan.IndexPath(path, i)
		if byName {
			field = itemPath(path, i, text(item, "name"))
		}
		l[field] = item.Line
		l.add(field, item, byName)
	}
}

func itemPath(path string, index int, name string) string {
	if name == "" {
		return plan.IndexPath(path, index)
	}
	return path + "[=" + name + "]"
}

// addOperations adds the fields that a JSON patch sets.
func (l fieldLines) addOperations(patch *yaml.Node) {
	for _, operation := range list(patch) {
		field := pointerField(text(operation, "path"))
		l[field] = operation.Line
		l.add(field, child(operation, "value"), false)
	}
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// pointerField spells a JSON pointer as a field.
func pointerField(pointer string) string {
	field := ""
	for step := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		if index, err := strconv.Atoi(step); err == nil {
			field = plan.IndexPath(field, index)
		} else {
			field = plan.KeyPath(field, pointerEscapes.Replace(step))
		}
	}
	return field
}

// find returns the line of a field, or else of its nearest parent, or 0.
func (l fieldLines) find(field string) (line int, exact bool) {
	for exact = true; field != ""; exact = false {
		if line, known := l[field]; known {
			return line, exact
		}
		field = field[:max(0, strings.LastIndexAny(field, ".["))]
	}
	return 0, false
}
