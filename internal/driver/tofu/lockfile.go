package tofu

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/pandu-ops/pandu/internal/textfile"
)

const lockFile = ".terraform.lock.hcl"

// lockedProvider is one entry of a dependency lock file.
type lockedProvider struct {
	Source  string   `hcl:"source,label"`
	Version string   `hcl:"version"`
	Hashes  []string `hcl:"hashes,optional"`
	Rest    hcl.Body `hcl:",remain"`
}

// packageDir is where the provider is, in any directory of unpacked providers.
func (p lockedProvider) packageDir() string {
	return filepath.Join(filepath.FromSlash(p.Source), p.Version, runtime.GOOS+"_"+runtime.GOARCH)
}

// parseLock returns the entries that it can read; the engine reports the rest.
func parseLock(text []byte) []lockedProvider {
	file, _ := hclsyntax.ParseConfig(textfile.Decode(text), lockFile, hcl.InitialPos)
	var lock struct {
		Providers []lockedProvider `hcl:"provider,block"`
		Rest      hcl.Body         `hcl:",remain"`
	}
	_ = gohcl.DecodeBody(file.Body, nil, &lock)
	var usable []lockedProvider
	for _, provider := range lock.Providers {
		if provider.Version != "" && filepath.IsLocal(provider.packageDir()) {
			usable = append(usable, provider)
		}
	}
	return usable
}

// readLock returns nothing where there is no lock file.
func readLock(dir string) []byte {
	text, _ := os.ReadFile(filepath.Join(dir, lockFile))
	return text
}

// writtenByTerraform goes by the comment with which each engine starts the file.
func writtenByTerraform(lock []byte) bool { return bytes.Contains(lock, []byte(`"terraform init"`)) }
