package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
)

const chartFile = "Chart.yaml"

var kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// Holds reports whether a directory, or one below it, has a file that could be
// rendered. It reads no file's content.
func Holds(tree fs.FS, dir string) bool {
	entries, _ := fs.ReadDir(tree, path.Clean(dir))
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.IsDir() && (manifestName(entry.Name()) || entry.Name() == "Kustomization")
	}) || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.IsDir() && !hidden(entry.Name()) && Holds(tree, path.Join(dir, entry.Name()))
	})
}

func hidden(name string) bool { return strings.HasPrefix(name, ".") }

func manifestName(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return !hidden(name) && name != "pandu.yaml" && (extension == ".yaml" || extension == ".yml" || extension == ".json")
}

func isFile(tree fs.FS, name string) bool {
	info, err := fs.Stat(tree, name)
	return err == nil && !info.IsDir()
}

func isDir(tree fs.FS, name string) bool {
	info, err := fs.Stat(tree, name)
	return err == nil && info.IsDir()
}

// kustomizationIn returns the path of a directory's Kustomization, or "".
func kustomizationIn(tree fs.FS, dir string) string {
	for _, name := range kustomizationNames {
		if file := path.Join(dir, name); isFile(tree, file) {
			return file
		}
	}
	return ""
}

// within reports whether name is dir or lies below it.
func within(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// join resolves a path that was written at a place, and keeps it in the tree.
func join(dir, name string, at Place) (string, error) {
	joined := path.Join(dir, name)
	if path.IsAbs(name) || !fs.ValidPath(joined) {
		return "", outside(name, at)
	}
	return joined, nil
}

func outside(name string, at Place) error {
	return at.fault("outside-tree", fmt.Sprintf("The path %q leads out of the repository.", name), "Move what it names into the repository, and use a relative path.")
}

func (p Place) fault(code, cause, fix string) error { return diag.At(p.File, p.Line, code, cause, fix) }

// readFile reads a file that was named at a place.
func readFile(tree fs.FS, name string, at Place) ([]byte, error) {
	data, err := fs.ReadFile(tree, name)
	if err != nil {
		return nil, unreadable(name, at, err)
	}
	return data, nil
}

func unreadable(name string, at Place, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return at.fault("missing-file", name+" does not exist.", "Correct the path, or commit the file.")
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return at.fault("unreadable-file", fmt.Sprintf("%s cannot be read: %v.", name, err), "Make it a readable file, or a relative link to one inside the repository.")
}

// plainEntries lists a plain directory's files, and the directories below it
// that are rendered as a whole.
func plainEntries(tree fs.FS, dir string) (files, built []string, err error) {
	return entriesBelow(tree, dir, 0)
}

// maxLinks bounds the links to directories on one path, which may form a loop.
const maxLinks = 4

func entriesBelow(tree fs.FS, dir string, links int) (files, built []string, err error) {
	if links > maxLinks {
		return nil, nil, diag.At(dir, 0, "link-loop", "Links to directories lead round in a loop here.", "Remove the link.")
	}
	entries, err := fs.ReadDir(tree, dir)
	if err != nil {
		return nil, nil, unreadable(dir, Place{File: dir}, err)
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		directory := entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && isDir(tree, name)
		switch {
		case hidden(entry.Name()):
		case !directory:
			if manifestName(entry.Name()) {
				files = append(files, name)
			}
		case kustomizationIn(tree, name) != "" || isFile(tree, path.Join(name, chartFile)):
			built = append(built, name)
		default:
			followed := links
			if !entry.IsDir() {
				followed++
			}
			moreFiles, moreBuilt, err := entriesBelow(tree, name, followed)
			if err != nil {
				return nil, nil, err
			}
			files, built = append(files, moreFiles...), append(built, moreBuilt...)
		}
	}
	return files, built, nil
}
