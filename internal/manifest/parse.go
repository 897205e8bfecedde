package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/yamlfile"
)

// Parse reads the objects in one YAML or JSON file, as they are written. A file
// that is plainly no manifest has none.
func Parse(file string, data []byte) ([]Object, error) {
	data = bytes.Clone(data)
	return parse(file, data, func() ([]byte, error) { return data, nil })
}

// parse is Parse with a way to get the text again, when a field is to be located.
func parse(file string, data []byte, reread func() ([]byte, error)) ([]Object, error) {
	nodes, err := objectNodes(file, data)
	if err != nil || plainlyOther(nodes) {
		return nil, err
	}
	index := newFieldIndex(file, reread, false)
	objects := make([]Object, len(nodes))
	for i, node := range nodes {
		content, err := objectOf(file, node)
		if err != nil {
			return nil, err
		}
		line := node.Line
		objects[i] = Object{Unstructured: content, File: file, Line: line, Locate: func(field string) (string, int) {
			found, _ := index.of(i)().find(field)
			return file, cmp.Or(found, line)
		}}
	}
	return objects, nil
}

// objectNodes returns a file's documents, with each List replaced by its items.
func objectNodes(file string, data []byte) ([]*yaml.Node, error) {
	documents, err := documentsOf(file, data)
	if err != nil {
		return nil, err
	}
	var nodes []*yaml.Node
	for _, document := range documents {
		nodes = appendItems(nodes, document)
	}
	return nodes, nil
}

func appendItems(nodes []*yaml.Node, node *yaml.Node) []*yaml.Node {
	node = yamlfile.Resolve(node)
	kind, items := text(node, "kind"), child(node, "items")
	switch {
	case kind == "List" && (items == nil || yamlfile.IsNull(items)):
		return nodes
	case !strings.HasSuffix(kind, "List") || items == nil || items.Kind != yaml.SequenceNode:
		return append(nodes, node)
	}
	for _, item := range items.Content {
		// The API server leaves the type off the items of, say, a PodList.
		if item.Kind == yaml.MappingNode && kind != "List" && child(item, "kind") == nil && child(item, "apiVersion") == nil {
			for _, word := range []string{"apiVersion", text(node, "apiVersion"), "kind", strings.TrimSuffix(kind, "List")} {
				item.Content = append(item.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: word, Line: item.Line})
			}
		}
		nodes = appendItems(nodes, item)
	}
	return nodes
}

// plainlyOther reports whether no document has anything of a manifest about it.
// To pass over a damaged manifest would be to prune its objects.
func plainlyOther(nodes []*yaml.Node) bool {
	for _, node := range nodes {
		switch node.Kind {
		case yaml.MappingNode:
			for _, pair := range yamlfile.Pairs(node) {
				switch strings.ToLower(strings.TrimSpace(pair.Key.Value)) {
				case "apiversion", "kind", "metadata", "spec", "stringdata":
					return false
				}
			}
		case yaml.SequenceNode:
			if len(node.Content) > 0 && child(node.Content[0], "apiVersion") != nil {
				return false
			}
		default:
			// Bare text is a manifest gone wrong, or a pointer to one in Git LFS.
			return false
		}
	}
	return true
}

func objectOf(file string, node *yaml.Node) (*unstructured.Unstructured, error) {
	if node.Kind != yaml.MappingNode {
		return nil, diag.At(file, node.Line, "bad-manifest", "This document is not a mapping, so it is no Kubernetes object.",
			"Write each object as keys and values, with --- between objects.")
	}
	content, err := mappingOf(file, node)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{Object: content}
	if cause, fix := identify(object); cause != "" {
		return nil, diag.At(file, node.Line, "bad-manifest", cause, fix)
	}
	return object, nil
}

// identify checks what an ID is made of, and names a hook after its generateName.
func identify(object *unstructured.Unstructured) (cause, fix string) {
	const add = "Add it, or move the document out of the unit if it is no Kubernetes object."
	switch version := object.GetAPIVersion(); {
	case version == "":
		return "This document has no apiVersion.", add
	case object.GetKind() == "":
		return "This document has no kind.", add
	case strings.Count(version, "/") > 1:
		return "The apiVersion has more than one slash.", "Write it as GROUP/VERSION, such as apps/v1."
	}
	metadata, _ := object.Object["metadata"].(map[string]any)
	for _, key := range []string{"name", "namespace"} {
		if _, isText := metadata[key].(string); !isText && metadata[key] != nil {
			return fmt.Sprintf("The metadata.%s of this %s is not text.", key, object.GetKind()), "Put it in quotes."
		}
	}
	if object.GetName() != "" {
		return "", ""
	}
	prefix := strings.TrimRight(object.GetGenerateName(), "-")
	if _, isHook := HookOf(object, true); !isHook || prefix == "" {
		return fmt.Sprintf("This %s has no metadata.name.", object.GetKind()), "Give it one. Only a hook may have a generateName instead."
	}
	object.SetName(prefix)
	return "", ""
}
