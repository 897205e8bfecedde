package yamlfile

import (
	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/plan"
)

// Value converts a node for showing. A scalar whose meaning would hide how it is
// written, such as 1.10, a null or one with a tag of its own, stays as its text.
func Value(node *yaml.Node) plan.Value {
	node = Resolve(node)
	var value plan.Value
	switch node.Kind {
	case yaml.MappingNode:
		var members []plan.Member
		for _, pair := range Pairs(node) {
			members = append(members, plan.Member{Key: pair.Key.Value, Value: Value(pair.Value)})
		}
		value = plan.Object(members...)
	case yaml.SequenceNode:
		items := make([]plan.Value, len(node.Content))
		for i, item := range node.Content {
			items[i] = Value(item)
		}
		value = plan.List(items...)
	default:
		value = plan.String(node.Value)
		if parsed, err := plan.ParseJSON([]byte(node.Value)); node.ShortTag() != "!!str" && err == nil && parsed.Text() == node.Value {
			value = parsed
		}
	}
	if node.Style&yaml.TaggedStyle != 0 {
		return plan.Object(plan.Member{Key: node.Tag, Value: value})
	}
	return value
}
