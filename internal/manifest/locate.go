package manifest

import (
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/yamlfile"
)

// fieldIndex holds the lines of one file's fields. It is built on first use,
// since few fields are ever asked about.
type fieldIndex func() []fieldLines

// fieldLines maps the fields of one object to their lines.
type fieldLines map[string]int

func newFieldIndex(file string, read func() ([]byte, error)) fieldIndex {
	return sync.OnceValue(func() []fieldLines {
		// If the file has gone, callers fall back on the object's first line.
		data, _ := read()
		nodes, _ := objectNodes(file, data)
		index := make([]fieldLines, len(nodes))
		for i, node := range nodes {
			index[i] = fieldLines{}
			index[i].add("", node)
		}
		return index
	})
}

// find returns the line of a field of the nth object, or of its nearest parent, or 0.
func (f fieldIndex) find(n int, field string) (line int, exact bool) {
	if index := f(); n < len(index) {
		return index[n].find(field)
	}
	return 0, false
}

func (l fieldLines) add(path string, node *yaml.Node) {
	for _, pair := range pairsOf(node) {
		field := plan.KeyPath(path, keyOf(pair.Key))
		l[field] = pair.Key.Line
		l.add(field, pair.Value)
	}
	if node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			field := plan.IndexPath(path, i)
			l[field] = item.Line
			l.add(field, yamlfile.Resolve(item))
		}
	}
}

func (l fieldLines) find(field string) (line int, exact bool) {
	for exact = true; field != ""; exact = false {
		if line, known := l[field]; known {
			return line, exact
		}
		field = field[:max(0, strings.LastIndexAny(field, ".["))]
	}
	return 0, false
}
