package pipeline

import (
	"io/fs"
	"slices"

	"github.com/pandu-ops/pandu/internal/git"
)

// probe is a tree that notes each path that it is asked about, found or not. A
// driver would give the same answer for any tree that agrees on those.
type probe struct {
	tree  *git.Tree
	asked []string
}

func (p *probe) note(name string) string {
	if last := len(p.asked) - 1; last < 0 || p.asked[last] != name {
		p.asked = append(p.asked, name)
	}
	return name
}

func (p *probe) Open(name string) (fs.File, error)          { return p.tree.Open(p.note(name)) }
func (p *probe) Stat(name string) (fs.FileInfo, error)      { return p.tree.Stat(p.note(name)) }
func (p *probe) ReadFile(name string) ([]byte, error)       { return p.tree.ReadFile(p.note(name)) }
func (p *probe) ReadDir(name string) ([]fs.DirEntry, error) { return p.tree.ReadDir(p.note(name)) }
func (p *probe) ContentID(name string) (string, bool)       { return p.tree.ContentID(p.note(name)) }

// agreesWith takes the top directory for changed, as it has no id.
func (p *probe) agreesWith(other *git.Tree) bool {
	return !slices.ContainsFunc(p.asked, func(name string) bool {
		id, found := p.tree.ContentID(name)
		otherID, otherFound := other.ContentID(name)
		return id != otherID || found != otherFound || found && id == ""
	})
}
