package manifest

import "io/fs"

// Discover finds what could be units in a tree.
func Discover(tree fs.FS) (Discovery, error) {
	if Holds(tree, ".") {
		return Discovery{Found: []Found{{Source: Source{Dir: "."}}}}, nil
	}
	return Discovery{}, nil
}
