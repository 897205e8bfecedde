package tofu

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
)

// Locator says where the configuration in a directory declares an address, for a
// plan that came with no unit. File names are absolute, and empty if it does not.
func Locator(dir string) func(address string) (file string, line int) {
	dir, _ = filepath.Abs(dir) // What cannot be found declares nothing.
	// Modules may lie anywhere above the directory.
	top := filepath.VolumeName(dir) + string(filepath.Separator)
	root, disk := cmp.Or(filepath.ToSlash(strings.TrimPrefix(dir, top)), "."), os.DirFS(top)
	loader := new(tfconfig.Parser).Loader(disk, tfconfig.OpenTofu)
	tree := &moduleTree{
		modules: map[string]*tfconfig.Module{"": loader.Module(root)}, downloads: path.Join(root, dataDir, "modules"),
		declared: map[*tfconfig.Module]map[string]declaration{},
	}
	var installed struct{ Modules []struct{ Key, Dir string } }
	if data, err := fs.ReadFile(disk, path.Join(tree.downloads, "modules.json")); err == nil && json.Unmarshal(data, &installed) == nil {
		for _, module := range installed.Modules {
			tree.modules[module.Key] = loader.Module(path.Join(root, module.Dir))
		}
	}
	return func(address string) (string, int) {
		if file, line := tree.locate(address); file != "" {
			return filepath.Join(top, filepath.FromSlash(file)), line
		}
		return "", 0
	}
}
