package tfconfig

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// layout says which keys of a JSON object are blocks, as JSON itself cannot.
type layout map[string]blockLayout

type blockLayout struct {
	labels int
	inner  layout
}

var (
	withProvisioners = layout{"provisioner": {labels: 1}}
	withWorkspaces   = layout{"workspaces": {}}
	configLayout     = layout{
		"resource":  {2, withProvisioners},
		"removed":   {0, withProvisioners},
		"data":      {labels: 2},
		"ephemeral": {labels: 2},
		"action":    {labels: 2},
		"check":     {1, layout{"data": {labels: 2}}},
		"module":    {labels: 1},
		"variable":  {labels: 1},
		"output":    {labels: 1},
		"provider":  {labels: 1},
		"locals":    {},
		"terraform": {0, layout{
			"backend":            {1, withWorkspaces},
			"cloud":              {0, withWorkspaces},
			"required_providers": {},
			"encryption":         {0, layout{"key_provider": {labels: 2}, "method": {labels: 2}}},
		}},
	}
)

// parseJSON translates a JSON file into native syntax, so that the rest of the
// package reads one form.
func parseJSON(text []byte, blocks layout) (*hclsyntax.Body, hcl.Diagnostics) {
	parsed, errs := hcljson.Parse(text, "")
	body, more := nativeBody(parsed.Body, blocks)
	return body, errs.Extend(more)
}

func nativeBody(from hcl.Body, blocks layout) (*hclsyntax.Body, hcl.Diagnostics) {
	var schema hcl.BodySchema
	for _, name := range slices.Sorted(maps.Keys(blocks)) {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: name, LabelNames: make([]string, blocks[name].labels)})
	}
	found, rest, errs := from.PartialContent(&schema)
	body := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}}
	for _, block := range found.Blocks {
		inner, more := nativeBody(block.Body, blocks[block.Type].inner)
		errs = errs.Extend(more)
		body.Blocks = append(body.Blocks, &hclsyntax.Block{Type: block.Type, Labels: block.Labels, Body: inner, TypeRange: block.DefRange})
	}
	// A repeated key is an error here, but is how JSON repeats a nested block.
	attributes, _ := rest.JustAttributes()
	for name, attribute := range attributes {
		body.Attributes[name] = &hclsyntax.Attribute{Name: name, Expr: nativeExpr(attribute.Expr), SrcRange: attribute.Range}
	}
	return body, errs
}

func nativeExpr(from hcl.Expression) hclsyntax.Expression {
	if items, errs := hcl.ExprList(from); !errs.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: from.Range()}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, nativeExpr(item))
		}
		return tuple
	}
	if pairs, errs := hcl.ExprMap(from); !errs.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: from.Range()}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: nativeExpr(pair.Key), ValueExpr: nativeExpr(pair.Value)})
		}
		return object
	}
	value, _ := from.Value(nil) // Without a context, a JSON scalar is taken literally.
	if text, ok := knownString(value); ok {
		if template, errs := hclsyntax.ParseTemplate([]byte(text), "", from.Range().Start); !errs.HasErrors() {
			return template
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: from.Range()}
}

func knownString(value cty.Value) (string, bool) {
	if value == cty.NilVal || value.Type() != cty.String || !value.IsKnown() || value.IsNull() {
		return "", false
	}
	return value.AsString(), true
}
