package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/textfile"
	"github.com/pandu-ops/pandu/internal/yamlfile"
)

var jsonEscape = regexp.MustCompile(`\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\.`)

// documentsOf is yamlfile.Documents, and also reads the JSON escapes that YAML lacks.
func documentsOf(file string, data []byte) ([]*yaml.Node, error) {
	documents, err := yamlfile.Documents(file, data)
	if err == nil || len(data) > yamlfile.MaxBytes {
		return documents, err
	}
	if data = textfile.Decode(data); !json.Valid(data) {
		return nil, err
	}
	return yamlfile.Documents(file, jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		var meaning string
		if json.Unmarshal([]byte(`"`+string(escape)+`"`), &meaning) != nil {
			return escape
		}
		quoted := []byte(strconv.QuoteToASCII(meaning))
		return bytes.TrimSuffix(quoted[1:], []byte(`"`))
	}))
}

// child follows keys down from a node. It returns nil where one is missing.
func child(node *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		var next *yaml.Node
		for _, pair := range pairsOf(node) {
			if pair.Key.Value == key {
				next = pair.Value
			}
		}
		node = next
	}
	return node
}

// pairsOf lists the entries of what may be a mapping.
func pairsOf(node *yaml.Node) []yamlfile.Pair {
	if node == nil || yamlfile.Resolve(node).Kind != yaml.MappingNode {
		return nil
	}
	return yamlfile.Pairs(yamlfile.Resolve(node))
}

// text returns the scalar under keys, or "".
func text(node *yaml.Node, keys ...string) string {
	if node = child(node, keys...); node == nil || node.Kind != yaml.ScalarNode || yamlfile.IsNull(node) {
		return ""
	}
	return node.Value
}

// list returns the items of the sequence under keys, or none.
func list(node *yaml.Node, keys ...string) []*yaml.Node {
	if node = child(node, keys...); node == nil || node.Kind != yaml.SequenceNode {
		return nil
	}
	entries := make([]*yaml.Node, len(node.Content))
	for i, entry := range node.Content {
		entries[i] = yamlfile.Resolve(entry)
	}
	return entries
}

// texts returns the scalars of the sequence under keys.
func texts(node *yaml.Node, keys ...string) []string {
	var values []string
	for _, entry := range list(node, keys...) {
		values = append(values, text(entry))
	}
	return values
}
