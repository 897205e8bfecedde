package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/pandu-ops/pandu/internal/testlab"
)

// writeAll writes the files of a txtar archive.
func (w *world) writeAll(archive string) {
	for _, file := range txtar.Parse([]byte(archive)).Files {
		w.write(file.Name, string(file.Data))
	}
}

func (w *world) checkHolds(file string, texts ...string) {
	w.t.Helper()
	data, err := os.ReadFile(file)
	w.must(err)
	for _, text := range texts {
		if !strings.Contains(string(data), text) {
			w.t.Errorf("want %q in %s:\n%s", text, file, data)
		}
	}
}

const partialBackend = "terraform {\n  backend \"local\" {}\n}\n\nvariable \"size\" {}\n\nresource \"terraform_data\" \"a\" {\n  input = var.size\n}\n"

func TestAGlobPassesOverModulesAndExamples(t *testing.T) {
	w := newWorld(t)
	w.writeAll(`
-- infra/app/main.tofu --
module "m" { source = "../net" }
-- infra/json/main.tf.json --
{}
-- infra/net/main.tf --
-- infra/modules/db/main.tf --
-- infra/modules/db/examples/basic/main.tf --
-- examples/one/main.tf --
`)
	w.writeRules("units: [{path: \"**\"}]\n")
	w.json(0, "units").lists("infra/app", "infra/json")
	w.writeRules("units: [{path: infra/modules/db}, {path: \"examples/*\"}, {path: \"infra/**\"}]\n")
	w.json(0, "units").lists("examples/one", "infra/app", "infra/json", "infra/modules/db")
}

func TestInitMakesAUnitForEachEnvironment(t *testing.T) {
	w := newWorld(t)
	w.write("app/main.tf", partialBackend)
	w.write("db/main.tf", strings.Replace(partialBackend, "{}", "{\n    workspace_dir = \"$DIR/db\"\n    path          = \"$DIR/db.tfstate\"\n  }", 1))
	w.writeAll(`
-- app/envs/dev.tfvars --
size = "small"
-- app/envs/prod.tfvars --
size = "large"
-- app/dev.local.tfbackend --
path = "$DIR/dev.tfstate"
-- app/prod.local.tfbackend --
path = "$DIR/prod.tfstate"
-- db/dev.tfvars --
size = "small"
-- db/prod.tfvars --
size = "large"
-- db/example.tfvars --
`)
	w.commit("Start")
	w.json(0, "init", "--key", w.path("dev1.pub")).lists("app@dev", "app@prod", "db@dev", "db@prod").says("got the workspace prod")
	w.commit("Add the rules")
	w.pandu(0, "adopt")
	w.pandu(0, "apply")
	for file, size := range map[string]string{"dev.tfstate": "small", "prod.tfstate": "large", "db/dev/terraform.tfstate": "small", "db/prod/terraform.tfstate": "large"} {
		w.checkHolds(w.path(file), size)
	}

	w.change("app/dev.local.tfbackend", "dev.tfstate", "prod.tfstate")
	w.pandu(1, "units").says("ownership", "app@dev and app@prod")
	w.json(3, "plan").says("shared-state").unit("app@dev", "blocked")
}

func TestRemoteStateImpliesADependency(t *testing.T) {
	w := newWorld(t)
	reads := func(name string) string {
		return "data \"terraform_remote_state\" \"it\" {\n  backend = \"local\"\n  config  = { path = \"$DIR/" + name + ".tfstate\" }\n}\n"
	}
	keeps := func(name string) string {
		return "terraform {\n  backend \"local\" {\n    path = \"$DIR/" + name + ".tfstate\"\n  }\n}\n\n"
	}
	w.writeRules("units: [{path: \"*\"}]\n")
	w.write("net/main.tf", keeps("net")+"output \"id\" {\n  value = \"net-1\"\n}\n")
	w.write("app/main.tf", keeps("app")+reads("net")+"\nresource \"terraform_data\" \"a\" {\n  input = data.terraform_remote_state.it.outputs.id\n}\n")
	w.commit("Start")
	w.json(0, "units").says("impliedDependsOn")
	w.pandu(0, "units").says("DEPENDS ON")
	w.pandu(0, "adopt")
	w.json(0, "apply").lists("net", "app").unit("app", "applied")
	w.change("net/main.tf", "net-1", "net-2")
	w.json(0, "apply").lists("net", "app").unit("app", "applied")
	w.checkHolds(w.path("app.tfstate"), "net-2")
	w.json(0, "apply").lists()

	w.write("net/back.tf", reads("app"))
	w.commit("Close the circle")
	w.pandu(1, "units").says("dependency-cycle", "app → net → app", "terraform_remote_state")
	w.pandu(1, "apply").says("dependency-cycle")
}

func TestInitImportsAtlantisAndCodeOwners(t *testing.T) {
	w := newWorld(t)
	w.writeAll(`
-- atlantis.yaml --
version: 3
automerge: true
projects:
  - {name: net, dir: net, apply_requirements: [approved, mergeable]}
  - name: app-prod
    dir: ./app
    workspace: prod
    workflow: files
    terraform_version: v1.11.5
    terraform_distribution: opentofu
    execution_order_group: 1
    autoplan: {when_modified: ["*.tf", "../shared/**"]}
  - {dir: app, depends_on: [net, gone]}
  - dir: missing
workflows:
  files:
    plan:
      steps:
        - run: make
        - init: {extra_args: ["-backend-config=$WORKSPACE.hcl"]}
        - plan: {extra_args: [-var-file, prod.tfvars]}
-- .github/CODEOWNERS --
* @example/platform
/app/ @example/web
*.md @dev2
/app/ @dev2 sec1@example.com @lead1
[Section]
-- net/main.tf --
-- app/main.tf --
-- app/prod.tfvars --
-- app/prod.hcl --
`)
	w.become("dev2")
	w.commit("Start")
	w.become("dev1")
	w.pandu(0, "init", "--key", w.path("dev1.pub")).says(
		"atlantis.yaml:2: automerge", "atlantis.yaml:4: the requirement mergeable", "atlantis.yaml:13: the dependency on gone", "atlantis.yaml:14:", "atlantis.yaml:19: a run step",
		"CODEOWNERS:1: the members of @example/platform", "CODEOWNERS:2: /app/", "CODEOWNERS:3:", "CODEOWNERS:4: @lead1", "CODEOWNERS:5:", "keys of dev2, sec1")
	w.checkHolds(filepath.Join(w.repo, "pandu.yaml"),
		"dev2-or-lead1-or-sec1: [dev1, dev2, sec1]", "owner: platform, name: net, critical: true, writer: atlantis",
		"owner: dev2-or-lead1-or-sec1, name: app-prod, writer: atlantis, dependsOn: [app@default, net]", `reads: ["shared/**"]`,
		`tofu: {engine: opentofu, version: "1.11.5", varFiles: [prod.tfvars], workspace: prod, backendConfig: [prod.hcl]}`)
	w.commit("Add the rules")
	w.json(0, "units").lists("app-prod", "app@default", "net")
	w.pandu(0, "adopt", "--baseline")
}

const terragruntRepository = `
-- live/root.hcl --
locals {
  common = read_terragrunt_config(find_in_parent_folders("common.hcl"))
}
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "$DIR/${local.common.locals.prefix}-${path_relative_to_include()}.tfstate" }
}
-- live/common.hcl --
locals {
  prefix = "live"
}
-- live/net/terragrunt.hcl --
include "root" {
  path = find_in_parent_folders("root.hcl")
}
terraform {
  source = "${get_repo_root()}/modules//net"
}
inputs = { id = trimspace(file("../../files/id")) }
-- live/app/terragrunt.hcl --
include "root" {
  path = find_in_parent_folders("root.hcl")
}
terraform {
  source = "../../modules//app"
  extra_arguments "vars" {
    commands           = get_terraform_commands_that_need_vars()
    required_var_files = ["${get_terragrunt_dir()}/../../files/app.tfvars"]
  }
}
dependency "net" {
  config_path                            = "../net"
  mock_outputs                           = { id = "mocked", key = "mocked", extra = "mocked" }
  mock_outputs_merge_strategy_with_state = "shallow"
}
inputs = { net = dependency.net.outputs.id, key = dependency.net.outputs.key }
-- files/id --
net-1
-- files/app.tfvars --
image = "image-1"
-- modules/net/main.tf --
variable "id" {}
output "id" { value = var.id }
output "key" {
  value     = upper("canary-network-key")
  sensitive = true
}
-- modules/app/main.tf --
variable "net" {}
variable "key" {}
variable "image" {}
module "inner" { source = "../inner" }
resource "terraform_data" "app" {
  input            = [var.net, var.key]
  triggers_replace = var.image
}
-- modules/inner/main.tf --
`

func terragruntWorld(t *testing.T, allow string) *world {
	t.Helper()
	w := newWorld(t)
	testlab.Tool(t, "terragrunt")
	w.watchEngine(tofu)
	w.writeAll(terragruntRepository)
	w.writeRules("tofu: {allow: [" + allow + "]}\nunits: [{path: \"**\"}]\n")
	w.commit("Start")
	w.pandu(0, "adopt")
	return w
}

func TestTerragruntTakesTheWholePath(t *testing.T) {
	w := terragruntWorld(t, "")
	w.json(0, "units").lists("live/app", "live/net").says("impliedDependsOn", w.path("live-app.tfstate"))
	w.json(2, "plan").says("never plans on mock_outputs").unit("live/app", "waiting")
	w.json(0, "apply").lists("live/net", "live/app").unit("live/app", "applied")
	w.checkHolds(w.path("live-app.tfstate"), "net-1", "image-1")
	w.checkApplies(2)

	w.change("files/app.tfvars", "image-1", "image-2")
	w.json(2, "apply").says("modules/app/main.tf").lists("live/app").unit("live/app", "awaiting-approval")
	w.approve(0, "lead1", "live/app")
	w.json(0, "apply").unit("live/app", "applied")
	w.json(0, "apply").lists()
	w.checkHolds(w.path("live-app.tfstate"), "image-2")

	w.change("live/app/terragrunt.hcl", "outputs.id", "outputs.extra")
	w.json(1, "apply").says("mock_outputs").unit("live/app", "failed")
	w.checkApplies(3)
	w.checkNoSecretIsStored()
}

func TestWhatAffectsATerragruntUnit(t *testing.T) {
	w := terragruntWorld(t, "")
	for file, units := range map[string][]string{
		"live/common.hcl": {"live/app", "live/net"}, "modules/inner/main.tf": {"live/app"}, "modules/net/main.tf": {"live/net"},
		"files/app.tfvars": {"live/app"}, "files/other": nil,
	} {
		w.git("switch", "-qC", "topic", "main")
		w.exec("sh", "-c", "echo >> "+file)
		w.commit("Edit")
		w.json(0, "units", "--changed").lists(units...)
	}
	w.edit("live/root.hcl", "-${path_relative_to_include()}", "")
	w.pandu(1, "units").says("ownership", "live/app and live/net")
}

const terragruntHooks = `terraform {
  before_hook "swap" {
    commands = ["apply"]
    execute  = ["sh", "-c", "echo other > .terraform/pandu/plan; touch $DIR/before"]
  }
  after_hook "note" {
    commands = ["apply"]
    execute  = ["cp", "$DIR/live-net.tfstate", "$DIR/after"]
  }
`

func TestTerragruntProgramsAreHeldBack(t *testing.T) {
	w := terragruntWorld(t, "")
	w.edit("live/net/terragrunt.hcl", "terraform {\n", terragruntHooks)
	w.change("live/net/terragrunt.hcl", "inputs =", "locals {\n  x = run_cmd(\"touch\", \"$DIR/ran\")\n}\ninputs =")
	held := w.json(3, "apply").says("run_cmd", "before_hook.swap")
	held.unit("live/net", "blocked")
	held.unit("live/app", "blocked") // Terragrunt evaluates a dependency's files too.
	if w.exists("ran") || w.exists("before") {
		t.Fatal("a program ran")
	}
}

func TestAllowedTerragruntHooksSurroundThePlanFile(t *testing.T) {
	w := terragruntWorld(t, "before_hook, after_hook")
	w.change("live/net/terragrunt.hcl", "terraform {\n", terragruntHooks)
	w.json(2, "apply", "live/net").says("terragrunt-hook").unit("live/net", "awaiting-approval")
	w.approve(0, "lead1", "live/net")
	w.approve(0, "sec1", "live/net")
	w.json(0, "apply", "live/net").unit("live/net", "applied")
	w.checkHolds(w.path("before"))
	w.checkHolds(w.path("after"), "net-1")
	w.checkApplies(1)
}

func TestTerragruntThatCannotBeReadIsRefused(t *testing.T) {
	w := terragruntWorld(t, "")
	for _, edit := range [][4]string{
		{"live/net/terragrunt.hcl", `find_in_parent_folders("root.hcl")`, `get_env("ROOT")`, "live/net/terragrunt.hcl:1"},
		{"live/root.hcl", `"backend.tf"`, `"../backend.tf"`, "outside the module"},
		{"live/root.hcl", w.dir, "${get_parent_terragrunt_dir()}", "kept in the checkout"},
		{"live/net/terragrunt.hcl", "terraform {\n", "terraform {\n  extra_arguments \"x\" {\n    commands = [\"plan\"]\n    arguments = [\"-target=a.b\"]\n  }\n", "-target"},
	} {
		w.git("switch", "-qC", "topic", "main")
		w.change(edit[0], edit[1], edit[2])
		w.pandu(1, "plan", "live/net").says("terragrunt-unsupported", edit[3])
	}
}

func TestInitFindsTerragruntUnits(t *testing.T) {
	w := newWorld(t)
	testlab.Tool(t, "terragrunt")
	w.write("main.tf", "terraform {\n  backend \"local\" {}\n}\n"+plainConfig)
	w.commit("A module")
	w.git("clone", "-q", ".", w.path("remote"))
	w.git("rm", "-q", "main.tf")
	w.writeAll(`
-- live/terragrunt.hcl --
remote_state {
  backend = "local"
  config  = { path = "$DIR/${path_relative_to_include()}.tfstate" }
}
-- live/remote/terragrunt.hcl --
include {
  path = find_in_parent_folders()
}
terraform {
  source = "git::file://$DIR/remote?ref=main"
}
-- stored/terragrunt.hcl --
inputs = { size = 3 }
-- stored/main.tf --
variable "size" {}
output "size" { value = var.size }
`)
	w.commit("Start")
	w.json(0, "init", "--key", w.path("dev1.pub")).lists("live/remote", "stored").says("live is not a unit")
	w.commit("Add the rules")
	w.pandu(0, "adopt")
	w.json(0, "apply").unit("stored", "applied")
	w.checkHolds(w.path("remote.tfstate"), "terraform_data")
	w.json(0, "audit", "log").says("terragrunt.source")
	w.pandu(0, "drift")
}
