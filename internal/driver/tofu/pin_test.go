package tofu

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/go-version"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
)

func TestAVersionFileChoosesAmongReleases(t *testing.T) {
	for text, want := range map[string]string{
		"1.8.0": "1.8.0", "v2.0.0-rc1\n": "2.0.0-rc1", "~> 1.8.0": "1.8.3", "latest": "1.10.0", "latest:^1\\.7": "1.7.1",
		"latest-allowed": "1.9.0", "min-required": "1.8.0", "# Empty.": "1.9.0", "> 3": "<nil>",
	} {
		tree := fstest.MapFS{".opentofu-version": {Data: []byte(text)}}
		wanted, err := readPin(tree, config.Unit{}, ".opentofu-version", []tfconfig.Setting{{Value: ">= 1.8"}, {Value: "< 1.10"}})
		var releases []*version.Version
		for _, name := range []string{"1.7.1", "1.10.0", "1.8.0", "1.8.3", "1.9.0", "2.0.0-rc1"} {
			releases = append(releases, version.Must(version.NewVersion(name)))
		}
		if got := fmt.Sprint(wanted.choose(releases)); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}
