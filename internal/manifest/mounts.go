package manifest

import (
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

// mountDir is where remote bases appear in the tree.
const mountDir = ".pandu-remote"

// mounted is the tree, with what has been fetched added under mountDir.
type mounted struct {
	root  *os.Root
	roots map[string]*os.Root
}

// mountOf returns the mount that a path lies in, or "".
func mountOf(name string) string {
	rest, inside := strings.CutPrefix(name, mountDir+"/")
	if !inside {
		return ""
	}
	number, _, _ := strings.Cut(rest, "/")
	return mountDir + "/" + number
}

func (m *mounted) route(name string) (fs.FS, string) {
	if mount := mountOf(name); m.roots[mount] != nil {
		return m.roots[mount].FS(), path.Clean("./" + name[len(mount):])
	}
	return m.root.FS(), name
}

func (m *mounted) Open(name string) (fs.File, error) {
	tree, name := m.route(name)
	return tree.Open(name)
}

func (m *mounted) Stat(name string) (fs.FileInfo, error) { return fs.Stat(m.route(name)) }

// mount adds an empty temporary directory, and returns its paths in the tree and on disk.
func (m *mounted) mount() (name, dir string, err error) {
	if dir, err = os.MkdirTemp("", "pandu-remote-"); err != nil {
		return "", "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		_ = os.Remove(dir)
		return "", "", err
	}
	name = path.Join(mountDir, strconv.Itoa(len(m.roots)))
	m.roots[name] = root
	return name, dir, nil
}

// join also keeps a remote base from reading the tree that uses it.
func (m *mounted) join(dir, name string, at Place) (string, error) {
	joined, err := join(dir, name, at)
	if err == nil && mountOf(joined) != mountOf(dir) {
		return "", outside(name, at)
	}
	return joined, err
}

func (m *mounted) close() {
	_ = m.root.Close()
	for _, root := range m.roots {
		_ = root.Close()
		_ = os.RemoveAll(root.Name())
	}
}
