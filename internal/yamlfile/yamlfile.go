// Package yamlfile reads users' YAML within stated limits, and says on which
// line it is wrong.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/textfile"
)

// The limits on one file.
const (
	MaxBytes = 64 << 20
	MaxDepth = 200
	// MaxAliasNodes bounds how many nodes aliases may add.
	MaxAliasNodes = 200_000
)

// Documents returns the root of each document in data that is not empty.
func Documents(file string, data []byte) ([]*yaml.Node, error) {
	if len(data) > MaxBytes {
		return nil, diag.At(file, 0, "too-large", fmt.Sprintf("The file is larger than %d MiB.", MaxBytes>>20), "Split it.")
	}
	text := textfile.Decode(data)
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	check := checker{file: file}
	var roots []*yaml.Node
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, syntaxError(file, text, err)
		}
		if len(document.Content) == 0 || IsNull(document.Content[0]) {
			continue
		}
		if err := check.walk(document.Content[0], 0, nil); err != nil {
			return nil, err
		}
		roots = append(roots, document.Content[0])
	}
}

// IsNull reports whether a node is empty, "~" or "null".
func IsNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

type checker struct {
	file       string
	aliasNodes int
}

// walk visits the tree as it would be with its aliases expanded. Inside an
// expansion, via is the outermost alias, which is the line to blame.
func (c *checker) walk(node *yaml.Node, depth int, via *yaml.Node) error {
	blame := node
	if via != nil {
		blame = via
		if c.aliasNodes++; c.aliasNodes > MaxAliasNodes {
			return diag.At(c.file, blame.Line, "alias-bomb", fmt.Sprintf("Aliases expand to more than %d values.", MaxAliasNodes),
				"Use fewer aliases inside anchors.")
		}
	}
	if depth > MaxDepth {
		return diag.At(c.file, blame.Line, "too-deep", fmt.Sprintf("Values are nested more than %d deep.", MaxDepth),
			"Flatten them, and check for an alias inside its own anchor.")
	}
	if node.Kind == yaml.AliasNode {
		return c.walk(node.Alias, depth+1, blame)
	}
	if node.Kind == yaml.MappingNode && via == nil {
		if err := c.uniqueKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := c.walk(child, depth+1, via); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) uniqueKeys(mapping *yaml.Node) error {
	seen := make(map[string]int, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		line, key := mapping.Content[i].Line, Resolve(mapping.Content[i])
		if key.Kind != yaml.ScalarNode {
			return diag.At(c.file, line, "bad-yaml", "A key here is a list or a mapping.", "Put a value that starts with { or [ in quotes.")
		}
		if first, repeated := seen[key.Value]; repeated && !isMerge(key) {
			return diag.At(c.file, line, "duplicate-key", fmt.Sprintf("The key %q is already set on line %d.", key.Value, first),
				"Keep one of the two.")
		}
		if isMerge(key) && !mergeable(Resolve(mapping.Content[i+1])) {
			return diag.At(c.file, line, "bad-yaml", "Only keys and values can be merged in with <<.", "Name an anchor with a star, as in `<<: *defaults`.")
		}
		seen[key.Value] = line
	}
	return nil
}

func mergeable(value *yaml.Node) bool {
	if value.Kind == yaml.SequenceNode {
		return !slices.ContainsFunc(value.Content, func(item *yaml.Node) bool { return Resolve(item).Kind != yaml.MappingNode })
	}
	return value.Kind == yaml.MappingNode
}

// Resolve follows an alias to its anchor.
func Resolve(node *yaml.Node) *yaml.Node {
	for node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return node
}

func isMerge(key *yaml.Node) bool { return key.ShortTag() == "!!merge" }

// Pair is one key of a mapping, and its value.
type Pair struct{ Key, Value *yaml.Node }

// Pairs lists a mapping's entries, with aliases followed and "<<" merged in.
func Pairs(mapping *yaml.Node) []Pair {
	var own, merged []Pair
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := Resolve(mapping.Content[i]), Resolve(mapping.Content[i+1])
		switch {
		case !isMerge(key):
			own = append(own, Pair{key, value})
		case value.Kind == yaml.SequenceNode:
			for _, item := range value.Content {
				merged = append(merged, Pairs(Resolve(item))...)
			}
		default:
			merged = append(merged, Pairs(value)...)
		}
	}
	if len(merged) == 0 {
		return own
	}
	seen := map[string]bool{}
	var pairs []Pair
	for _, pair := range append(own, merged...) {
		if !seen[pair.Key.Value] {
			seen[pair.Key.Value] = true
			pairs = append(pairs, pair)
		}
	}
	return pairs
}
