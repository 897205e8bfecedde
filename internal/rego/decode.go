package rego

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/open-policy-agent/opa/v1/util"
	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/textfile"
	"github.com/pandu-ops/pandu/internal/yamlfile"
)

// decodeDocuments reads YAML or JSON within pandu's limits, into the types that OPA takes.
func decodeDocuments(name string, text []byte) ([]any, error) {
	if path.Ext(name) == ".json" {
		return decodeJSON(name, textfile.Decode(text))
	}
	nodes, err := yamlfile.Documents(name, text)
	documents := make([]any, len(nodes))
	for i, node := range nodes {
		documents[i] = plain(node)
	}
	if err == nil {
		var encoded []byte
		if encoded, err = json.Marshal(documents); err == nil {
			err = util.UnmarshalJSON(encoded, &documents)
		}
	}
	return documents, err
}

func decodeJSON(name string, text []byte) ([]any, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil
	}
	lineAt := func(offset int) int { return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n")) }
	if offset, found := tooDeepAt(text); found {
		return nil, diag.At(name, lineAt(offset), "too-deep", fmt.Sprintf("Values are nested more than %d deep.", yamlfile.MaxDepth), "Flatten them.")
	}
	if fault, malformed := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); malformed {
		return nil, diag.At(name, lineAt(max(int(fault.Offset)-1, 0)), "bad-policy-data", "This is not valid JSON: "+fault.Error()+".",
			"Check the quotes, commas and brackets on this line.")
	}
	var document any
	err := util.UnmarshalJSON(text, &document)
	return []any{document}, err
}

func tooDeepAt(text []byte) (offset int, found bool) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			if depth++; depth > yamlfile.MaxDepth {
				return i, true
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return 0, false
}

// plain gives a node's value, with every key as text.
func plain(node *yaml.Node) any {
	switch node = yamlfile.Resolve(node); node.Kind {
	case yaml.MappingNode:
		members := map[string]any{}
		for _, pair := range yamlfile.Pairs(node) {
			key := pair.Key.Value
			if value := scalar(pair.Key); value != nil {
				key = fmt.Sprint(value)
			}
			members[key] = plain(pair.Value)
		}
		return members
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			items[i] = plain(item)
		}
		return items
	default:
		return scalar(node)
	}
}

// scalar reads YAML 1.1, as conftest does, and keeps a date as it was written.
func scalar(node *yaml.Node) any {
	if node.Style == 0 || node.ShortTag() == "!!bool" {
		switch node.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return true
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return false
		}
	}
	var value any
	if node.ShortTag() == "!!timestamp" || node.Decode(&value) != nil {
		return node.Value
	}
	return value
}
