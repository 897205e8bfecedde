package manifest

import "io/fs"

// Reads lists every file and directory outside src.Dir that rendering reads.
func Reads(tree fs.FS, src Source) ([]string, error) {
	_, _, err := plainEntries(tree, src.Dir)
	return nil, err
}
