package report

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/yamlfile"
)

// asDocuments parses two strings that hold JSON, or YAML. The format is "" if they do not.
func asDocuments(before, after plan.Value) (was, now plan.Value, format string) {
	was, wasJSON := asJSON(before)
	now, nowJSON := asJSON(after)
	if wasJSON && nowJSON {
		return was, now, "JSON"
	}
	// A new text reads best as it is, and a changed first line may be a #! or a #cloud-config.
	if before.IsZero() || after.IsZero() || heading(before.Text()) != heading(after.Text()) {
		return was, now, ""
	}
	was, wasYAML := asYAML(before.Text())
	now, nowYAML := asYAML(after.Text())
	if wasYAML && nowYAML {
		return was, now, "YAML"
	}
	return was, now, ""
}

func asJSON(v plan.Value) (plan.Value, bool) {
	text := strings.TrimSpace(v.Text())
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return plan.Value{}, v.IsZero()
	}
	document, err := plan.ParseJSON([]byte(text))
	return document, err == nil && document.Len() > 0
}

func heading(text string) string {
	if line, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(line, "#") {
		return line
	}
	return ""
}

// asYAML takes only mappings and lists on several lines: most any text is a YAML string.
func asYAML(text string) (plan.Value, bool) {
	const largest = 1 << 20
	if len(text) > largest || !strings.Contains(text, "\n") || strings.HasPrefix(text, "#!") {
		return plan.Value{}, false
	}
	nodes, err := yamlfile.Documents("", []byte(text))
	documents := make([]plan.Value, len(nodes))
	for i, node := range nodes {
		if node.Kind == yaml.ScalarNode {
			return plan.Value{}, false
		}
		documents[i] = yamlfile.Value(node)
	}
	if len(documents) == 1 {
		return documents[0], true
	}
	return plan.List(documents...), err == nil && len(documents) > 0
}
