package rego

import (
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/pandu-ops/pandu/internal/plan/jsonscan"
)

// inputReader builds OPA's values straight from JSON. A plan repeats its keys and
// most of its values, so each string is made once.
type inputReader struct {
	jsonscan.Scanner
	strings map[string]*ast.Term
	pairs   [][2]*ast.Term
}

func readInput(document []byte) (ast.Value, error) {
	r := &inputReader{strings: map[string]*ast.Term{}}
	r.Reset(document)
	term := r.term()
	r.End()
	return term.Value, r.Err()
}

func (r *inputReader) text(raw []byte) *ast.Term {
	term := r.strings[string(raw)]
	if term == nil {
		text := string(raw)
		term = ast.StringTerm(text)
		r.strings[text] = term
	}
	return term
}

func (r *inputReader) term() *ast.Term {
	switch r.Peek() {
	case '{':
		base := len(r.pairs)
		r.Object(func(raw []byte) {
			key := r.text(raw)
			value := r.term()
			r.pairs = append(r.pairs, [2]*ast.Term{key, value})
		})
		object := ast.ObjectTerm(r.pairs[base:]...)
		r.pairs = r.pairs[:base]
		return object
	case '[':
		var items []*ast.Term
		r.Array(func() { items = append(items, r.term()) })
		return ast.ArrayTerm(items...)
	case '"':
		return r.text(r.Text())
	case 'n':
		r.Null()
		return ast.InternedNullTerm
	case 't', 'f':
		return ast.InternedTerm(r.Bool())
	default:
		return ast.NewTerm(ast.Number(r.Number()))
	}
}
