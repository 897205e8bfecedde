package manifest

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// loadAnywhere lets a Kustomization read files above it, as Flux does. The
// staged files are its bounds.
const loadAnywhere = types.LoadRestrictionsNone

// stagedFiles is all that Kustomize sees: the files that were checked for it.
type stagedFiles struct {
	// The embedded one is empty, and answers what a build never asks.
	filesys.FileSystem
	tree    fs.FS
	content map[string][]byte
}

func newStagedFiles(tree fs.FS) *stagedFiles {
	return &stagedFiles{FileSystem: filesys.MakeFsInMemory(), tree: tree, content: map[string][]byte{}}
}

func treePath(name string) string {
	return path.Clean("./" + strings.TrimPrefix(filepath.ToSlash(name), "/"))
}

func (s *stagedFiles) ReadFile(name string) ([]byte, error) {
	if data, staged := s.content[treePath(name)]; staged {
		return data, nil
	}
	return nil, &fs.PathError{Op: "read", Path: treePath(name), Err: fs.ErrNotExist}
}

func (s *stagedFiles) IsDir(name string) bool { return isDir(s.tree, treePath(name)) }

func (s *stagedFiles) Exists(name string) bool {
	_, staged := s.content[treePath(name)]
	return staged || s.IsDir(name)
}

func (s *stagedFiles) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	absolute := filepath.FromSlash(path.Join("/", treePath(name)))
	if s.IsDir(name) {
		return filesys.ConfirmedDir(absolute), "", nil
	}
	_, err := s.ReadFile(name)
	return filesys.ConfirmedDir(filepath.Dir(absolute)), filepath.Base(absolute), err
}
