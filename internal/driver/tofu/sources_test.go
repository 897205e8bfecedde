package tofu_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver/tofu"
)

func TestSourcesPaths(t *testing.T) {
	for name, tc := range map[string]struct {
		files string
		tofu  config.Tofu
		want  []string
	}{
		"inside its own directory, where another unit may be": {files: `
-- app/main.tf --
module "inner" { source = "./inner" }
module "remote" { source = "acme/vpc/aws" }
output "o" { value = file("${path.module}/own.txt") }
`, want: []string{"app/inner", "app/own.txt"}},
		"modules at any depth, and a cycle": {files: `
-- app/main.tf --
module "a" { source = "../modules/a" }
-- modules/a/main.tf --
module "b" { source = "../b" }
-- modules/b/main.tf.json --
{"module": {"c": {"source": "../../lib/c"}}}
-- lib/c/main.tf --
module "a" { source = "../../modules/a" }
-- modules/unused/main.tf --
`, want: []string{"lib/c", "modules/a", "modules/b"}},
		"a module that does not exist yet": {files: `
-- app/main.tf --
module "a" { source = "../gone" }
`, want: []string{"gone"}},
		"an override moves a module": {files: `
-- app/main.tf --
module "a" { source = "../old" }
-- app/a_override.tf --
module "a" { source = "../new" }
`, want: []string{"new"}},
		"a .tofu file hides its twin from OpenTofu": {files: twins, want: []string{"for-tofu"}},
		"Terraform reads no .tofu file":             {files: twins, tofu: config.Tofu{Engine: config.EngineTerraform}, want: []string{"for-terraform"}},
		"variable and backend files": {
			files: oneResource,
			tofu:  config.Tofu{VarFiles: []string{"own.tfvars", "../vars/prod.tfvars"}, BackendConfig: []string{"key=../x", "../backend.hcl"}},
			want:  []string{"app/own.tfvars", "backend.hcl", "vars/prod.tfvars"},
		},
		"file functions": {files: `
-- app/main.tf --
locals {
  dir = "${path.module}/../data"
  a   = file("${local.dir}/a.json")
  b   = templatefile("../templates/b.tftpl", {})
  c   = filesha256(format("%s/../c.zip", path.root))
  d   = fileset("../policies", "iam/*.json")
  e   = fileexists("../optional.yaml")
}
`, want: []string{"c.zip", "data/a.json", "optional.yaml", "policies/iam", "templates/b.tftpl"}},
		"a path that a module is given": {files: `
-- app/main.tf --
module "a" {
  source = "../modules/a"
  name   = "prod"
}
-- modules/a/main.tf --
variable "name" {}
output "o" { value = file("${path.module}/../../settings/${var.name}.yaml") }
`, want: []string{"modules/a", "settings/prod.yaml"}},
		"a path from a variable file": {files: `
-- app/main.tf --
variable "policy" {}
output "o" { value = file(var.policy) }
-- app/terraform.tfvars --
policy = "../policy.json"
`, want: []string{"policy.json"}},
		"a name known only later takes its directory": {files: `
-- app/main.tf --
resource "terraform_data" "a" { input = file("../keys/${each.key}.pub") }
`, want: []string{"keys"}},
		"both arms of a condition": {files: `
-- app/main.tf --
variable "big" {}
output "o" { value = file(var.big ? "../big.txt" : "../small.txt") }
`, want: []string{"big.txt", "small.txt"}},
		"a path that a provider reads": {files: `
-- app/main.tf --
data "archive_file" "a" { source_dir = "${path.module}/../src" }
variable "v" { description = "See ../README.md" }
-- src/handler.py --
-- README.md --
`, want: []string{"src"}},
		"a file that does not parse": {files: `
-- app/main.tf --
module "a" { source = "../modules/a" }
resource {{{
`, want: []string{"modules/a"}},
		"a byte order mark and CRLF": {
			files: "-- app/main.tf --\n\ufeffmodule \"a\" {\r\n  source = \"../modules/a\"\r\n}\r\n",
			want:  []string{"modules/a"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			unit := appUnit()
			unit.Tofu = tc.tofu
			got, err := tofu.New().Sources(treeOf(tc.files), unit)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tc.want, got.Paths); diff != "" {
				t.Errorf("paths (-want +got):\n%s", diff)
			}
		})
	}
}

const twins = `
-- app/main.tf --
module "a" { source = "../for-terraform" }
-- app/main.tofu --
module "a" { source = "../for-tofu" }
`

func TestSourcesRefusesPathsOutsideTheCheckout(t *testing.T) {
	for _, line := range []string{
		`module "a" { source = "../../elsewhere" }`,
		`module "a" { source = "/opt/modules/a" }`,
		`module "a" { source = "..\\..\\elsewhere" }`,
		`output "o" { value = file("../../outside.txt") }`,
		`output "o" { value = file("/srv/outside.txt") }`,
		`output "o" { value = file("C:\\outside.txt") }`,
		`output "o" { value = file(pathexpand("~/outside.txt")) }`,
		`output "o" { value = templatefile("${path.module}/../../${each.key}", {}) }`,
		`output "o" { value = fileset(path.module, "../../*") }`,
	} {
		t.Run(line, func(t *testing.T) {
			_, err := tofu.New().Sources(treeOf("-- app/main.tf --\n\n"+line), appUnit())
			wantDiagnostics(t, err, "app/main.tf:2 path-leaves-checkout")
		})
	}
	t.Run("a variable file", func(t *testing.T) {
		unit := appUnit()
		unit.Tofu.VarFiles = []string{"../../outside.tfvars"}
		_, err := tofu.New().Sources(treeOf(oneResource), unit)
		wantDiagnostics(t, err, "pandu.yaml path-leaves-checkout")
	})
}

func TestSourcesTarget(t *testing.T) {
	const store = "in the store"
	for name, tc := range map[string]struct {
		block string
		tofu  config.Tofu
		want  string
	}{
		"no backend":          {want: store},
		"relative local path": {block: `backend "local" { path = "../x.tfstate" }`, want: store},
		"absolute local path": {block: `backend "local" { path = "/srv//x.tfstate" }`, want: "local path=/srv/x.tfstate"},
		"s3, without what does not name the state": {
			block: `backend "s3" { bucket = "b"; key = "k"; region = "eu-west-1"; secret_key = "CANARY-key" }`,
			want:  "s3 bucket=b key=k",
		},
		"an s3 workspace is a key": {
			block: `backend "s3" { bucket = "b"; key = "k" }`, tofu: config.Tofu{Workspace: "prod"},
			want: "s3 bucket=b key=env:/prod/k",
		},
		"partial configuration": {
			block: `backend "s3" { key = "overridden" }`, tofu: config.Tofu{BackendConfig: []string{"backend.hcl", "key=k"}},
			want: "s3 bucket=from-file key=k",
		},
		"a setting is missing":             {block: `backend "s3" { key = "k" }`},
		"a default that may be overridden": {block: `backend "s3" { bucket = "b"; key = var.key }`},
		"gcs workspace": {
			block: `backend "gcs" { bucket = "b"; prefix = "/p/" }`, tofu: config.Tofu{Workspace: "prod"},
			want: "gcs bucket=b prefix=p workspace=prod",
		},
		"cloud":  {block: `cloud { organization = "o"; workspaces { name = "w" }; }`, want: "cloud organization=o workspaces.name=w"},
		"remote": {block: `backend "remote" { organization = "o"; workspaces { name = "w" }; }`, want: "cloud organization=o workspaces.name=w"},
		"a password in a URL": {
			block: `backend "pg" { conn_str = "postgres://me:CANARY-pw@db.example/states?password=CANARY-pw" }`,
			want:  "pg conn_str=postgres://db.example/states",
		},
		"a password in pairs": {
			block: `backend "pg" { conn_str = "host=db.example user=me password='CANARY pw' dbname=states" }`,
			want:  "pg conn_str=host=db.example dbname=states",
		},
		"a backend newer than pandu": {block: `backend "new" { place = "p"; token = "CANARY-token" }`, want: "new place=p"},
	} {
		t.Run(name, func(t *testing.T) {
			block := strings.NewReplacer("; ", "\n", "{ ", "{\n", " }", "\n}").Replace(tc.block)
			unit := appUnit()
			unit.Tofu = tc.tofu
			sources, err := tofu.New().Sources(treeOf(`
-- app/backend.hcl --
bucket = "from-file"
-- app/main.tf --
variable "key" { default = "k" }
terraform {
`+block+"\n}"), unit)
			got := sources.Target
			if sources.StoreState {
				got += store
			}
			if err != nil || got != tc.want {
				t.Errorf("got %q, %v; want %q", got, err, tc.want)
			}
		})
	}
}
