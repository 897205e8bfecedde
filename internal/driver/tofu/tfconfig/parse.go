// Package tfconfig reads OpenTofu and Terraform configuration without running
// anything.
//
// It works on any fs.FS, and names files from that tree's root. A file is parsed
// only when a question needs it, and a value that only planning can tell stays
// unknown. Whether a configuration is valid is the engine's business.
package tfconfig

import (
	"bytes"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/pandu-ops/pandu/internal/textfile"
)

// Pos is a line of a file, which is named from the tree's root.
type Pos struct {
	File string
	Line int
}

// maxCachedBytes bounds the text whose syntax trees a long-lived Parser keeps.
const maxCachedBytes = 16 << 20

// Parser parses each distinct file content once. The zero value is ready, and
// safe for concurrent use.
type Parser struct {
	mu     sync.Mutex
	parsed map[content]*syntax
	bytes  int

	contents     map[string][]byte
	contentBytes int
}

// content returns what read gave for an id before, or else calls it.
func (p *Parser) content(id string, read func() ([]byte, error)) ([]byte, error) {
	p.mu.Lock()
	data, known := p.contents[id]
	p.mu.Unlock()
	if known {
		return data, nil
	}
	data, err := read()
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.contents == nil || p.contentBytes > maxCachedBytes {
		p.contents, p.contentBytes = map[string][]byte{}, 0
	}
	p.contents[id] = data
	p.contentBytes += len(data)
	return data, nil
}

type content struct {
	text   string
	isJSON bool
}

// syntax is a parsed file. It is shared, so it knows no file name and never changes.
type syntax struct {
	body   *hclsyntax.Body
	errors hcl.Diagnostics
}

func (p *Parser) parse(name string, text []byte) *syntax {
	key := content{string(text), strings.HasSuffix(name, ".json")}
	p.mu.Lock()
	parsed := p.parsed[key]
	p.mu.Unlock()
	if parsed != nil {
		return parsed
	}

	parsed = &syntax{}
	if key.isJSON {
		parsed.body, parsed.errors = parseJSON(text, configLayout)
	} else {
		parsed.body, parsed.errors = parseNative(text)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.parsed == nil || p.bytes > maxCachedBytes {
		p.parsed, p.bytes = map[content]*syntax{}, 0
	}
	p.parsed[key] = parsed
	p.bytes += len(text)
	return parsed
}

// parseNative returns as much of the body as parses.
func parseNative(text []byte) (*hclsyntax.Body, hcl.Diagnostics) {
	parsed, errs := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	return parsed.Body.(*hclsyntax.Body), errs
}

// file is a configuration file that has been read, and perhaps not parsed.
type file struct {
	name   string
	text   []byte
	parser *Parser
	parsed *syntax
}

func newFile(parser *Parser, name string, data []byte) *file {
	return &file{name: name, text: textfile.Decode(data), parser: parser}
}

func (f *file) syntax() *syntax {
	if f.parsed == nil {
		f.parsed = f.parser.parse(f.name, f.text)
	}
	return f.parsed
}

// mayHold is false only if the file has none of the words, which spares parsing it.
func (f *file) mayHold(words ...string) bool {
	if strings.HasSuffix(f.name, ".json") && bytes.IndexByte(f.text, '\\') >= 0 {
		return true // An escape can spell any word.
	}
	for _, word := range words {
		if bytes.Contains(f.text, []byte(word)) {
			return true
		}
	}
	return false
}

func (f *file) pos(at hcl.Range) Pos { return Pos{f.name, at.Start.Line} }
