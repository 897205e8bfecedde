package tofu_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/driver/tofu"
)

func TestPlanReadsModulesVariablesAndFiles(t *testing.T) {
	onBothEngines(t, `
-- app/main.tf --
variable "size" {}
variable "zone" {}

module "a" {
  source = "../modules/a"
  text   = templatefile("../greeting.tftpl", { size = var.size, zone = var.zone })
}
-- modules/a/main.tf --
variable "text" {}

resource "terraform_data" "a" {
  input = trimspace(var.text)
}
-- greeting.tftpl --
${size} in ${zone}
-- vars/two words.tfvars --
size = "large"
`, func(t *testing.T, f *fixture) {
		f.Unit.Tofu.VarFiles = []string{"../vars/two words.tfvars"}
		f.Unit.Env["TF_VAR_zone"] = "north"
		proposal := f.plan()
		wantChanges(t, proposal, "create module.a.terraform_data.a")
		change := proposal.Plan().Changes[0]
		if got := change.After.Get("input").Text(); got != "large in north" {
			t.Errorf("input is %q", got)
		}
		if change.File != "modules/a/main.tf" || change.Line != 3 {
			t.Errorf("declared at %s:%d, want modules/a/main.tf:3", change.File, change.Line)
		}
		if version := proposal.Resolution().Versions[f.Unit.Tofu.Engine]; !strings.HasPrefix(version, "1.") {
			t.Errorf("the engine's version is %q", version)
		}
		if fileExists(f.StateDir, "terraform.tfstate") {
			t.Error("planning wrote a state")
		}
		if f.plan().Plan().Digest(nil) != proposal.Plan().Digest(nil) {
			t.Error("a second private copy gave another digest")
		}
		f.apply(proposal)
	})
}

func TestPlanTakesCRLF(t *testing.T) {
	const files = "-- app/main.tf --\nvariable \"v\" {}\r\n\r\nresource \"terraform_data\" \"a\" {\r\n  input = var.v\r\n}\r\n" +
		"-- app/terraform.tfvars --\nv = \"one\"\r\n"
	onBothEngines(t, files, func(t *testing.T, f *fixture) {
		wantChanges(t, f.plan(), "create terraform_data.a")
	})
}

func TestPlanSaysWhereAndHowToFix(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ files, want, text string }{
		"format, ahead of validity": {`
-- app/main.tf --
resource "terraform_data" "a" {
  input   =   var.undeclared
}
`, "app/main.tf:2 not-formatted", " fmt app`"},
		"a byte order mark": {"-- app/main.tf --\n\ufefflocals {}\n", "app/main.tf:1 not-formatted", "byte order mark"},
		"syntax": {`
-- app/main.tf --

resource "terraform_data" "a" {
`, "app/main.tf:2 syntax", "Unclosed configuration block"},
		"validity, inside a module": {`
-- app/main.tf --
module "a" {
  source = "../modules/a"
}
-- modules/a/main.tf --
resource "terraform_data" "a" {
  inptu = "x"
}
`, "modules/a/main.tf:2 validate-failed", `"inptu"`},
		"a variable with no value": {`
-- app/main.tf --

variable "size" {}
`, "app/main.tf:2 plan-failed", "tofu.varFiles"},
		"a file that is not committed": {`
-- app/main.tf --
output "o" {
  value = file("absent.txt")
}
`, "app/main.tf:2 validate-failed", "reads:"},
		"a backend that does not exist": {`
-- app/main.tf --
terraform {
  backend "nonesuch" {}
}
`, "app/main.tf:2 init-failed", "nonesuch"},
	} {
		t.Run(name, func(t *testing.T) {
			onBothEngines(t, tc.files, func(t *testing.T, f *fixture) {
				_, err := f.tryPlan()
				wantDiagnostics(t, err, tc.want)
				wantText(t, err.Error(), tc.text)
				wantNoText(t, err.Error(), f.Root)
			})
		})
	}
}

func TestPlanRefusesAMissingVariableFile(t *testing.T) {
	f := newFixture(t, config.EngineOpenTofu, oneResource)
	f.Unit.Tofu.VarFiles = []string{"prod.tfvars"}
	_, err := f.tryPlan()
	wantDiagnostics(t, err, "pandu.yaml file-missing")
}

func TestPlanRefusesAnOutsidePathFromTheEnvironment(t *testing.T) {
	f := newFixture(t, config.EngineOpenTofu, `
-- app/main.tf --
variable "name" {}

output "o" {
  value = file(var.name)
}
`)
	t.Setenv("TF_VAR_name", filepath.Join(writeTree(t, treeOf("-- outside.txt --\nx")), "outside.txt"))
	_, err := f.tryPlan()
	wantDiagnostics(t, err, "app/main.tf:4 path-leaves-checkout")
}

func TestPlanHoldsTheEngineToItsVersion(t *testing.T) {
	onBothEngines(t, oneResource, func(t *testing.T, f *fixture) {
		f.Unit.Tofu.Version = "v" + f.plan().Resolution().Versions[f.Unit.Tofu.Engine]
		f.plan()
		f.Unit.Tofu.Version = "../0.1.0"
		_, err := f.tryPlan()
		wantDiagnostics(t, err, "pandu.yaml engine-version")
	})
}

func TestPlanNamesAMissingEngine(t *testing.T) {
	f := newFixture(t, config.EngineOpenTofu, oneResource)
	t.Setenv("PATH", t.TempDir())
	_, err := f.tryPlan()
	wantDiagnostics(t, err, "engine-missing")
	wantText(t, err.Error(), "Install tofu")
}

func TestPlanWithholdsVariablesThatWouldSteerTheEngine(t *testing.T) {
	log := filepath.Join(t.TempDir(), "engine.log")
	for name, value := range map[string]string{
		"TF_CLI_ARGS_plan": "-destroy", "TF_WORKSPACE": "other", "TF_DATA_DIR": t.TempDir(), "TF_LOG": "trace", "TF_LOG_PATH": log,
		"PANDU_STORE": "withheld", "GIT_DIR": "withheld", "TF_VAR_v": "passed",
	} {
		t.Setenv(name, value)
	}
	for engine := range programs {
		f := newFixture(t, engine, `
-- app/main.tf --
variable "v" {}

resource "terraform_data" "a" {
  input = "${var.v} ${terraform.workspace}"
}
`)
		f.Unit.PrePlan = config.Command{"sh", "-c", "env > env.txt"}
		proposal := f.plan()
		wantChanges(t, proposal, "create terraform_data.a")
		wantText(t, proposal.Plan().Changes[0].After.Get("input").Text(), "passed default")
		wantNoText(t, readFile(t, f.Root, "app", "env.txt"), "=withheld")
		if fileExists(log) {
			t.Error("the engine wrote a debug log, which holds secrets")
		}
	}
}

func TestPrePlanWritesConfiguration(t *testing.T) {
	onBothEngines(t, oneResource, func(t *testing.T, f *fixture) {
		f.Unit.Env["NAME"] = "generated"
		f.Unit.PrePlan = config.Command{"sh", "-c", `printf 'resource "terraform_data" "%s" {}\n' "$NAME" > more.tf`}
		wantChanges(t, f.plan(), "create terraform_data.a", "create terraform_data.generated")
	})
}

func TestPrePlanFailureShowsItsOutputWithoutSecrets(t *testing.T) {
	f := newFixture(t, config.EngineOpenTofu, oneResource)
	f.Unit.Env["API_TOKEN"] = "CANARY-token"
	f.Unit.PrePlan = config.Command{"sh", "-c", `echo "rejected $API_TOKEN" >&2; exit 7`}
	_, err := f.tryPlan()
	wantDiagnostics(t, err, "pandu.yaml pre-plan-failed")
	wantText(t, err.Error(), "exit status 7", "rejected")
	wantNoText(t, err.Error(), "CANARY")
	if slices.Contains(f.progress(), "initialising") {
		t.Error("init ran after prePlan failed")
	}
}

func TestShowPlanFileUsesTheEngineThatMadeIt(t *testing.T) {
	onBothEngines(t, oneResource, func(t *testing.T, f *fixture) {
		dir := filepath.Join(f.request().Root, "app")
		cmd := exec.Command(programs[f.Unit.Tofu.Engine], "plan", "-out=tfplan")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CHECKPOINT_DISABLE=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		file := filepath.Join(dir, "tfplan")
		shown, err := tofu.ShowPlanFile(t.Context(), file)
		if err != nil || len(shown.Changes) != 1 {
			t.Fatalf("got %v, %v; want one change", shown, err)
		}

		if err := os.Truncate(file, 100); err != nil {
			t.Fatal(err)
		}
		_, err = tofu.ShowPlanFile(t.Context(), file)
		wantDiagnostics(t, err, file+" plan-unreadable")
	})
}
