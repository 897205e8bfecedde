package tfconfig

import (
	"errors"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/pandu-ops/pandu/internal/diag"
)

// Dialect says whose rules decide which files of a directory count.
type Dialect int

// The dialects.
const (
	// OpenTofu reads .tofu files too, each in place of a .tf file of its name.
	OpenTofu Dialect = iota
	Terraform
)

// Loader reads the modules of one tree, each once. It is for one goroutine.
type Loader struct {
	tree    fs.FS
	parser  *Parser
	dialect Dialect
	modules map[string]*Module
}

// Loader returns a loader for tree.
func (p *Parser) Loader(tree fs.FS, dialect Dialect) *Loader {
	return &Loader{tree: tree, parser: p, dialect: dialect, modules: map[string]*Module{}}
}

// Module is the configuration files of one directory.
type Module struct {
	Dir string
	// files has the override files last, in the order in which they apply.
	files []*file
	// autoVarFiles are those that an engine loads unasked, in that order.
	autoVarFiles []string
	unreadable   []error
}

// IsConfigFile reports whether an engine would read a file of this name.
func IsConfigFile(name string) bool {
	extension := path.Ext(strings.TrimSuffix(name, ".json"))
	return (extension == ".tf" || extension == ".tofu") && !strings.HasPrefix(name, ".")
}

// Module returns the module in dir, which is empty if there is no such directory.
func (l *Loader) Module(dir string) *Module {
	if module, ok := l.modules[dir]; ok {
		return module
	}
	module := &Module{Dir: dir}
	l.modules[dir] = module
	entries, _ := fs.ReadDir(l.tree, dir) // The engine reports a missing module better.
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	var overrides []*file
	for _, name := range names {
		if !l.reads(name, names) {
			continue
		}
		full := path.Join(dir, name)
		data, err := l.read(full)
		switch {
		case err != nil:
			module.unreadable = append(module.unreadable,
				diag.At(full, 0, "unreadable-file", "The file cannot be read.", "If it is a symlink, point it at a file in the repository."))
		case isOverride(name):
			overrides = append(overrides, newFile(l.parser, full, data))
		default:
			module.files = append(module.files, newFile(l.parser, full, data))
		}
	}
	module.files = append(module.files, overrides...)
	module.autoVarFiles = autoVarFiles(names)
	return module
}

// read spares a tree that names its contents, as Git does, from giving one twice.
func (l *Loader) read(name string) ([]byte, error) {
	tree, names := l.tree.(interface {
		ContentID(name string) (string, bool)
	})
	if !names {
		return fs.ReadFile(l.tree, name)
	}
	id, _ := tree.ContentID(name) // The read reports a missing file.
	return l.parser.content(id, func() ([]byte, error) { return fs.ReadFile(l.tree, name) })
}

func (l *Loader) reads(name string, siblings []string) bool {
	if !IsConfigFile(name) {
		return false
	}
	base := strings.TrimSuffix(name, ".json")
	stem, isTF := strings.CutSuffix(base, ".tf")
	if l.dialect == Terraform {
		return isTF
	}
	return !isTF || !slices.Contains(siblings, stem+".tofu"+name[len(base):])
}

func isOverride(name string) bool {
	base := strings.TrimSuffix(name, ".json")
	stem := strings.TrimSuffix(base, path.Ext(base))
	return stem == "override" || strings.HasSuffix(stem, "_override")
}

func autoVarFiles(names []string) []string {
	var first, rest []string
	for _, name := range names {
		switch base := strings.TrimSuffix(name, ".json"); {
		case base == "terraform.tfvars":
			first = append(first, name)
		case strings.HasSuffix(base, ".auto.tfvars"):
			rest = append(rest, name)
		}
	}
	return append(first, rest...)
}

// Err reports the first syntax error of each file. Without one, the answers of
// the other methods are complete.
func (m *Module) Err() error {
	errs := slices.Clone(m.unreadable)
	for _, f := range m.files {
		if found := f.syntax().errors; found.HasErrors() {
			line := 0
			if found[0].Subject != nil {
				line = found[0].Subject.Start.Line
			}
			errs = append(errs, diag.At(f.name, line, "syntax", found[0].Summary+": "+found[0].Detail, "Correct the file, and commit it."))
		}
	}
	return errors.Join(errs...)
}

// blocks yields the top-level blocks of one type.
func (m *Module) blocks(blockType string) iter.Seq2[*file, *hclsyntax.Block] {
	return m.blocksIn(blockType, blockType)
}

// blocksIn is blocks, for only the files that have one of the words.
func (m *Module) blocksIn(blockType string, words ...string) iter.Seq2[*file, *hclsyntax.Block] {
	return func(yield func(*file, *hclsyntax.Block) bool) {
		for _, f := range m.files {
			if !f.mayHold(words...) {
				continue
			}
			for _, block := range nested(f.syntax().body, blockType) {
				if !yield(f, block) {
					return
				}
			}
		}
	}
}

// nested returns the blocks of one type that are directly in body.
func nested(body *hclsyntax.Body, blockType string) []*hclsyntax.Block {
	var found []*hclsyntax.Block
	for _, block := range body.Blocks {
		if block.Type == blockType && block.Body != nil {
			found = append(found, block)
		}
	}
	return found
}

// label tolerates a block with too few labels, which the engine will report.
func label(block *hclsyntax.Block, index int) string {
	if index >= len(block.Labels) {
		return ""
	}
	return block.Labels[index]
}

// definition is a named block with its overrides merged in.
type definition struct {
	name       string
	pos        Pos
	attributes map[string]attribute
}

type attribute struct {
	expr hclsyntax.Expression
	pos  Pos
}

// definitions merges the blocks of a type that has one label.
func (m *Module) definitions(blockType string) []definition {
	var merged []definition
	index := map[string]int{}
	for f, block := range m.blocks(blockType) {
		name := label(block, 0)
		if _, seen := index[name]; !seen {
			index[name] = len(merged)
			merged = append(merged, definition{name, f.pos(block.TypeRange), map[string]attribute{}})
		}
		for key, value := range block.Body.Attributes {
			merged[index[name]].attributes[key] = attribute{value.Expr, f.pos(value.SrcRange)}
		}
	}
	return merged
}
