package git

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
)

// Closure is a set of files, with all that their symlinks lead to.
type Closure struct {
	tree   *Tree
	files  map[string]File
	walked map[*node]bool
}

// NewClosure starts an empty set of the tree's files.
func (t *Tree) NewClosure() *Closure {
	return &Closure{tree: t, files: map[string]File{}, walked: map[*node]bool{}}
}

// Add takes in a file or a whole directory. One that does not exist is no
// error; one that leaves the checkout is.
func (c *Closure) Add(name string) error { return c.AddExcept(name, nil) }

// AddExcept is Add, but leaves out the paths below name for which skip is true.
func (c *Closure) AddExcept(name string, skip func(path string) bool) error {
	n, via, err := c.tree.resolve(name)
	if err != nil {
		what := "The path"
		if len(via) > 0 {
			what, name = "This symlink", via[len(via)-1].Path
		}
		return diag.At(name, 0, "outside-checkout", fmt.Sprintf("%s %v, so what it reads could change without review.", what, err),
			"Point it, by a relative path, at a file in the repository.")
	}
	for _, link := range via {
		c.files[link.Path] = link.File
	}
	if n == nil {
		return nil
	}
	return c.walk(n, skip)
}

func (c *Closure) walk(n *node, skip func(string) bool) error {
	if c.walked[n] {
		return nil
	}
	// A directory walked with parts left out may still be asked for whole.
	c.walked[n] = skip == nil || n.Mode != modeDirectory
	switch n.Mode {
	case modeSymlink:
		return c.Add(n.Path)
	case modeDirectory:
		for _, child := range n.children {
			if skip != nil && skip(child.Path) {
				continue
			}
			if err := c.walk(child, skip); err != nil {
				return err
			}
		}
	default:
		c.files[n.Path] = n.File
	}
	return nil
}

// Files lists the set in path order. A submodule is one file: its commit.
func (c *Closure) Files() []File {
	files := make([]File, 0, len(c.files))
	for _, file := range c.files {
		files = append(files, file)
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

// AllFiles lists the whole tree, but for symlinks that lead out of it, and
// submodules.
func (t *Tree) AllFiles() []File {
	var files []File
	for name, n := range t.nodes {
		if _, _, err := t.resolve(name); err == nil && n.Mode != modeDirectory && n.Mode != modeSubmodule {
			files = append(files, n.File)
		}
	}
	return files
}

// Export writes files below dir exactly as Git holds them: no filter, attribute
// or hook has a say.
func (t *Tree) Export(files []File, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		if err := root.MkdirAll(path.Dir(file.Path), 0o755); err != nil {
			return err
		}
		if err := t.nodes[file.Path].export(root); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) export(root *os.Root) error {
	if n.Mode == modeSubmodule {
		return diag.At(n.Path, 0, "submodule", "The unit reads a Git submodule, whose files are not part of this commit.",
			"Name it as a remote module or chart, pinned to a commit, or copy it into the repository.")
	}
	data, err := n.content()
	if err != nil {
		return err
	}
	if n.Mode == modeSymlink {
		return root.Symlink(string(data), n.Path)
	}
	if strings.HasPrefix(string(data[:min(len(data), 64)]), "version https://git-lfs.github.com/spec/") {
		return diag.At(n.Path, 0, "git-lfs", "The unit reads a file kept in Git LFS, and would see only its pointer.",
			"Commit the file itself, or move it out of the unit's directory.")
	}
	return root.WriteFile(n.Path, data, info{node: n}.Mode())
}
