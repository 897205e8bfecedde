package tfconfig_test

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
)

// FuzzRoot asks every question of a file that is at once a root module, the
// module beside it and its variable file.
func FuzzRoot(f *testing.F) {
	f.Add(`
terraform {
  backend "s3" { key = "${terraform.workspace}/${var.v}" }
  required_providers { a = { source = "acme/a", version = "1" } }
  encryption {
    key_provider "external" "k" {}
  }
}
variable "v" {
  default   = { a = ["../lib", 1, null] }
  sensitive = true
}
locals {
  a = local.b
  b = var.x ? file(format("%s/../x", path.module)) : fileset(dirname(local.a), "*")
}
module "m" {
  source = "../lib"
  v      = [for x in var.v : join("/", x)]
}
data "external" "x" { provider = a.b[0] }
removed {
  from = module.m.a.b
  provisioner "local-exec" { when = destroy }
}
`, false)
	f.Add("v = { a = \"../x\" }\nkey = null\n", false)
	f.Add(`{"module":{"m":{"source":"../lib"}},"variable":{"v":{"sensitive":true,"default":null}},"v":["../x"],
"terraform":[{"cloud":{"workspaces":{"name":"${var.v}"}}}],"locals":{"a":"${file(\"../x\")}"}}`, true)
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		suffix, file := "", &fstest.MapFile{Data: []byte(text)}
		if isJSON {
			suffix = ".json"
		}
		tree := fstest.MapFS{"app/main.tf" + suffix: file, "lib/main.tf" + suffix: file, "app/terraform.tfvars" + suffix: file}
		inputs := tfconfig.Inputs{Workspace: "default", BackendConfig: []string{"terraform.tfvars" + suffix}, Env: map[string]string{"TF_VAR_v": text}}
		root := new(tfconfig.Parser).Loader(tree, tfconfig.OpenTofu).Root("app", inputs)

		paths, _ := root.Reads()
		for _, name := range paths {
			if _, inside := tfconfig.Resolve(".", "./"+name); !inside || name == "" {
				t.Errorf("reads %q, which is not in the tree", name)
			}
		}
		for _, resource := range root.Resources() {
			if !fs.ValidPath(resource.File) || resource.Line < 1 {
				t.Errorf("%s is at %v", resource.Address, resource.Pos)
			}
		}
		_ = root.Err()
		root.Backend(true)
		root.Backend(false)
		root.Providers()
		root.Removed()
		root.Encryption()
		root.EphemeralVariables()
		root.SensitiveValues()
	})
}
