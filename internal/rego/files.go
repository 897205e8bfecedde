package rego

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pandu-ops/pandu/internal/diag"
)

// ReadFiles gathers the policies and data in the given files and directories,
// which are named from dir. It leaves hidden directories out.
func ReadFiles(dir string, paths ...string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, given := range paths {
		if err := gather(files, dir, given, 0); err != nil {
			return nil, diag.At(given, 0, "unreadable", fmt.Sprintf("It cannot be read: %v.", err), "Check the path, and that you may read all of it.")
		}
	}
	return files, nil
}

// gather follows symlinks, by which policies are often shared.
func gather(files map[string][]byte, dir, name string, depth int) error {
	const deepest = 32
	location := name
	if !filepath.IsAbs(name) {
		location = filepath.Join(dir, name)
	}
	file, err := os.Open(location)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case depth > deepest:
		return fmt.Errorf("%s is more than %d directories deep", name, deepest)
	case !info.IsDir():
		files[filepath.ToSlash(filepath.Clean(name))], err = io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
		return err
	}
	entries, err := file.ReadDir(0)
	for _, entry := range entries {
		inner := filepath.Join(name, entry.Name())
		target, statErr := os.Stat(filepath.Join(location, entry.Name()))
		isDir := statErr == nil && target.Mode()&fs.ModeDir != 0
		if err == nil && (isDir && !strings.HasPrefix(entry.Name(), ".") || !isDir && (IsPolicy(inner) || IsData(inner))) {
			err = gather(files, dir, inner, depth+1)
		}
	}
	return err
}
