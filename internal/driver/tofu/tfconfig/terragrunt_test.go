package tfconfig_test

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
)

const gruntRoot = `
locals {
  env    = yamldecode(file(find_in_parent_folders("env.yaml")))
  region = try(read_terragrunt_config(find_in_parent_folders("region.hcl")).locals.name, "none")
}
generate "backend" {
  path     = "backend.tf"
  contents = <<-END
    terraform {
      backend "s3" {
        key = "${local.env.name}/${local.region}/${path_relative_to_include()}"
      }
    }
  END
}
`

const gruntUnit = `
include "root" {
  path   = find_in_parent_folders("root.hcl")
  expose = true
}
terraform {
  source = "../..//modules/${include.root.locals.env.name}"
}
`

func readGrunt(root, unit string) *tfconfig.Terragrunt {
	tree := fstest.MapFS{"root.hcl": {Data: []byte(root)}, "live/env.yaml": {Data: []byte("name: prod\n")}, "live/app/terragrunt.hcl": {Data: []byte(unit)}}
	return new(tfconfig.Parser).Loader(tree, tfconfig.OpenTofu).Terragrunt("live/app", tfconfig.Inputs{})
}

func TestTerragruntFollowsLocalsIntoAGeneratedBackend(t *testing.T) {
	got := readGrunt(gruntRoot, gruntUnit)
	if got.Err != nil || got.ModuleDir != "modules/prod" || got.Backend.Settings["key"] != "prod/none/live/app" || !slices.Equal(got.Reads, []string{"live/app/terragrunt.hcl", "live/env.yaml", "root.hcl"}) {
		t.Errorf("got %+v", got)
	}
}

func FuzzTerragrunt(f *testing.F) {
	f.Add(gruntRoot, gruntUnit)
	f.Add("locals {\n a = read_terragrunt_config(\"terragrunt.hcl\")\n b = local.b\n}\ninputs = local", gruntUnit)
	f.Add("remote_state = null\ngenerate = {a = 1}\ndependency {\n mock_outputs = {\n", "include {\n path = \"../../root.hcl\"\n}\ndependencies {\n paths = {a = null}\n}")
	f.Add("remote_state {}\ngenerate \"a\" {}\nterraform {\n source = []\n extra_arguments {}\n}", gruntUnit+"inputs = {a = [null, {}], b = run_cmd()}")
	f.Fuzz(func(t *testing.T, root, unit string) {
		for _, name := range readGrunt(root, unit).Reads {
			if _, inside := tfconfig.Resolve(".", "./"+name); !inside {
				t.Errorf("%q is outside the tree", name)
			}
		}
		if blanked := tfconfig.WithoutMocks([]byte(unit)); len(blanked) != len(unit) {
			t.Errorf("%q became %q", unit, blanked)
		}
	})
}
