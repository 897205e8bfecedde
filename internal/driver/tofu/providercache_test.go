package tofu_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/pandu-ops/pandu/internal/driver/tofu"
	"github.com/pandu-ops/pandu/internal/testlab"
)

const randomResource = `
-- app/main.tf --
resource "random_id" "a" {
  byte_length = 4
}
`

// cutOffMirror leaves the cache as the only source of providers.
func cutOffMirror(t *testing.T, f *fixture) {
	t.Helper()
	settings := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", t.TempDir())
	if err := os.WriteFile(f.Unit.Env["TF_CLI_CONFIG_FILE"], []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestProviderCacheSurvivesConcurrentColdStarts(t *testing.T) {
	onBothEngines(t, randomResource, func(t *testing.T, f *fixture) {
		f.Unit.Env["TF_CLI_CONFIG_FILE"] = testlab.ProviderMirror(t, "random")
		var plans sync.WaitGroup
		for index := range 6 {
			// Three sets of needs, so that some plans wait for each other and others race to publish.
			f.write("app/versions.tf", fmt.Sprintf("terraform {\n  required_providers {\n    random = \">= 3.%d\"\n  }\n}\n", index%3))
			req := f.request()
			plans.Go(func() {
				if proposal, err := tofu.New().Plan(t.Context(), req); err != nil || len(proposal.Plan().Changes) != 1 {
					t.Errorf("plan %d: %v", index, err)
				}
			})
		}
		plans.Wait()

		cutOffMirror(t, f)
		f.apply(f.plan())
	})
}

func TestProviderCacheIsMendedWhenDamaged(t *testing.T) {
	onBothEngines(t, randomResource, func(t *testing.T, f *fixture) {
		f.Unit.Env["TF_CLI_CONFIG_FILE"] = testlab.ProviderMirror(t, "random")
		cold := f.plan().Resolution().Versions
		f.write("app/.terraform.lock.hcl", readFile(t, f.Root, "app", ".terraform.lock.hcl"))

		cached, _ := filepath.Glob(filepath.Join(f.CacheDir, "providers", "*", "hashicorp", "random", "*", "*", "terraform-provider-*"))
		if len(cached) != 1 || len(cold) != 2 {
			t.Fatalf("cached %v, resolved %v; want one provider beside the engine", cached, cold)
		}
		// It is removed first, as it is a hard link to the mirror's file.
		if err := os.Remove(cached[0]); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(cached[0], []byte("cut short"), 0o700); err != nil {
			t.Fatal(err)
		}
		f.plan()

		cutOffMirror(t, f)
		if warm := f.plan().Resolution().Versions; !maps.Equal(cold, warm) {
			t.Errorf("resolved %v cold, but %v warm", cold, warm)
		}
	})
}
