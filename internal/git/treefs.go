package git

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

func (t *Tree) lookup(op, name string) (*node, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	n, _, err := t.resolve(name)
	if err == nil && (n == nil || n.Mode == modeSubmodule) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return n, nil
}

// Stat implements fs.StatFS.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	n, err := t.lookup("stat", name)
	if err != nil {
		return nil, err
	}
	return info{n, path.Base(name)}, nil
}

// ReadFile implements fs.ReadFileFS.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	n, err := t.lookup("read", name)
	if err != nil {
		return nil, err
	}
	if n.Mode == modeDirectory {
		return nil, &fs.PathError{Op: "read", Path: name, Err: errors.New("is a directory")}
	}
	return n.content()
}

// ContentID returns a name for a file's content that costs no read.
func (t *Tree) ContentID(name string) (string, bool) {
	n, err := t.lookup("stat", name)
	if err != nil {
		return "", false
	}
	return n.ID, true
}

// ReadDir implements fs.ReadDirFS.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	n, err := t.lookup("readdir", name)
	if err != nil {
		return nil, err
	}
	if n.Mode != modeDirectory {
		return nil, &fs.PathError{Op: "readdir", Path: name, Err: errors.New("not a directory")}
	}
	entries := make([]fs.DirEntry, len(n.children))
	for i, child := range n.children {
		entries[i] = fs.FileInfoToDirEntry(info{child, path.Base(child.Path)})
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// Open implements fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	n, err := t.lookup("open", name)
	if err != nil {
		return nil, err
	}
	file := &openFile{info: info{n, path.Base(name)}}
	if n.Mode == modeDirectory {
		file.entries, err = t.ReadDir(name)
		return file, err
	}
	data, err := n.content()
	file.Reset(data)
	return file, err
}

type openFile struct {
	bytes.Reader
	info    info
	entries []fs.DirEntry
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *openFile) Close() error               { return nil }

func (f *openFile) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(f.entries) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(f.entries) {
		count = len(f.entries)
	}
	batch := f.entries[:count]
	f.entries = f.entries[count:]
	return batch, nil
}

type info struct {
	node *node
	name string
}

func (i info) Name() string       { return i.name }
func (i info) IsDir() bool        { return i.node.Mode == modeDirectory }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) Sys() any           { return nil }

func (i info) Size() int64 {
	if i.IsDir() || i.node.Mode == modeSubmodule {
		return 0
	}
	data, _ := i.node.content() // A failure shows when the file is read.
	return int64(len(data))
}

func (i info) Mode() fs.FileMode {
	switch i.node.Mode {
	case modeDirectory:
		return fs.ModeDir | 0o755
	case modeSymlink:
		return fs.ModeSymlink | 0o777
	case modeSubmodule:
		return fs.ModeIrregular
	case modeExecutable:
		return 0o755
	default:
		return 0o644
	}
}
