package tofu_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/driver/tofu"
)

func TestHolds(t *testing.T) {
	tree := treeOf(`
-- tf/main.tf --
-- json/main.tf.json --
-- tofu/main.tofu --
-- vars/prod.tfvars --
-- hidden/.main.tf --
-- parent/child.tf/main.tf --
`)
	for dir, want := range map[string]bool{"tf": true, "json": true, "tofu": true, "vars": false, "hidden": false, "parent": false, "absent": false} {
		if got := tofu.New().Holds(tree, dir); got != want {
			t.Errorf("Holds(%q) = %v, want %v", dir, got, want)
		}
	}
}

func TestDiscoverTellsRootsFromModules(t *testing.T) {
	got, err := tofu.New().Discover(treeOf(`
-- envs/prod/main.tf --
module "net" { source = "../../net" }
-- envs/prod/.terraform/modules/x/main.tf --
-- envs/test/main.tf --
-- envs/test/.terraform.lock.hcl --
# This file is maintained automatically by "terraform init".
-- net/main.tf --
-- modules/unused/main.tf --
-- modules/unused/examples/basic/main.tf --
-- modules/bootstrap/main.tf --
terraform {
  backend "s3" {}
}
-- test/integration/main.tf --
`))
	if err != nil {
		t.Fatal(err)
	}
	want := driver.Discovery{
		Units: []config.UnitEntry{
			{Path: "envs/prod", Kind: config.KindTofu},
			{Path: "envs/test", Kind: config.KindTofu, Tofu: config.Tofu{Engine: config.EngineTerraform}},
			{Path: "modules/bootstrap", Kind: config.KindTofu},
		},
		Notes: []string{
			"modules/bootstrap has a partial backend: complete it with tofu.backendConfig or env",
			"modules/unused is not a unit: it is filed as a module, and has no backend",
			"modules/unused/examples/basic is not a unit: it is an example or a test",
			"net is not a unit: it is a module that envs/prod calls",
			"test/integration is not a unit: it is a test, with no backend",
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
