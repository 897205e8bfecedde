package manifest

import (
	"encoding/base64"
	"math"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/yamlfile"
)

// valueOf gives a node the meaning that kubectl does: YAML 1.1, by way of JSON.
func valueOf(file string, node *yaml.Node) (any, error) {
	switch node = yamlfile.Resolve(node); node.Kind {
	case yaml.MappingNode:
		return mappingOf(file, node)
	case yaml.SequenceNode:
		list := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if list[i], err = valueOf(file, item); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	value, ok := scalarOf(node)
	if !ok {
		return nil, diag.At(file, node.Line, "bad-value", "Kubernetes cannot hold this value: it is infinite, not a number, or does not fit its tag.",
			"Put it in quotes, with no tag.")
	}
	return value, nil
}

func mappingOf(file string, node *yaml.Node) (map[string]any, error) {
	pairs := appliedPairs(node)
	mapping := make(map[string]any, len(pairs))
	for _, pair := range pairs {
		key := keyOf(pair.Key)
		if _, repeated := mapping[key]; repeated {
			return nil, diag.At(file, pair.Key.Line, "duplicate-key", "Kubernetes reads this key and an earlier one both as "+strconv.Quote(key)+".",
				"Put the keys in quotes.")
		}
		var err error
		if mapping[key], err = valueOf(file, pair.Value); err != nil {
			return nil, err
		}
	}
	return mapping, nil
}

// appliedPairs lists a mapping's entries. Unlike the specification, kubectl lets
// a merge override the keys that stand above it.
func appliedPairs(node *yaml.Node) []yamlfile.Pair {
	for i := len(node.Content) - 2; i > 0; i -= 2 {
		if node.Content[i].ShortTag() != "!!merge" {
			continue
		}
		above := &yaml.Node{Kind: yaml.MappingNode}
		for _, pair := range appliedPairs(&yaml.Node{Kind: yaml.MappingNode, Content: node.Content[:i]}) {
			above.Content = append(above.Content, pair.Key, pair.Value)
		}
		return yamlfile.Pairs(&yaml.Node{Kind: yaml.MappingNode, Content: append(node.Content[i:len(node.Content):len(node.Content)], node.Content[i], above)})
	}
	return yamlfile.Pairs(node)
}

func keyOf(node *yaml.Node) string {
	value, _ := scalarOf(node)
	switch value := value.(type) {
	case string:
		return value
	case bool:
		return strconv.FormatBool(value)
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		return strconv.FormatFloat(value, 'g', -1, 32)
	}
	return node.Value
}

func scalarOf(node *yaml.Node) (value any, ok bool) {
	tag := node.ShortTag()
	if node.Style == 0 || tag == "!!bool" {
		switch node.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
			return true, true
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
			return false, true
		}
	}
	switch tag {
	case "!!null":
		return nil, true
	case "!!bool":
		return nil, false
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(node.Value)
		return string([]rune(string(data))), err == nil
	case "!!int", "!!float":
		return numberOf(node)
	}
	return node.Value, true
}

func numberOf(node *yaml.Node) (value any, ok bool) {
	if whole, err := strconv.ParseInt(node.Value, 0, 64); err == nil {
		return whole, true
	}
	var number float64
	if node.Decode(&number) != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return nil, false
	}
	// JSON writes 1.0 as 1.
	if number == math.Trunc(number) && math.Abs(number) < 1<<63 {
		return int64(number), true
	}
	return number, true
}
