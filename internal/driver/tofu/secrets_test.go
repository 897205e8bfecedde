package tofu_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/testlab"
)

func TestPlanErrorsHoldNoSecrets(t *testing.T) {
	onBothEngines(t, `
-- app/main.tf --
variable "password" {
  sensitive = true
}

resource "terraform_data" "a" {
  lifecycle {
    precondition {
      condition     = var.password == ""
      error_message = "Rejected ${nonsensitive(var.password)} and ${base64encode(nonsensitive(var.password))}."
    }
  }
}
-- app/terraform.tfvars --
password = "CANARY-password"
`, func(t *testing.T, f *fixture) {
		_, err := f.tryPlan()
		wantDiagnostics(t, err, "app/main.tf:8 plan-failed")
		wantText(t, err.Error(), "Rejected")
		wantNoText(t, err.Error(), "CANARY", "Q0FOQVJZ")
	})
}

func TestFailedApplyHoldsNoSecrets(t *testing.T) {
	onBothEngines(t, `
-- app/main.tf --
variable "password" {
  sensitive = true
}

resource "random_password" "made" {
  length  = 24
  special = false
}

resource "terraform_data" "a" {
  input = nonsensitive(var.password)

  provisioner "local-exec" {
    command = "echo given ${self.input} made ${nonsensitive(random_password.made.result)} from $API_TOKEN; exit 1"
  }
}
`, func(t *testing.T, f *fixture) {
		f.Unit.Env["TF_CLI_CONFIG_FILE"] = testlab.ProviderMirror(t, "random")
		f.Unit.Env["TF_VAR_password"], f.Unit.Env["API_TOKEN"] = "CANARY-password", "CANARY-token"
		proposal := f.plan()
		result, err := proposal.Apply(t.Context())
		wantDiagnostics(t, err, "app/main.tf:13 apply-failed")
		wantText(t, string(result.Log), "given", "random_password.made: Creation complete")
		wantText(t, strings.Join(f.progress(), "\n"), "terraform_data.a: Creating...")

		_, made, _ := strings.Cut(readFile(t, f.StateDir, "terraform.tfstate"), `"result":`)
		made = strings.Split(made, `"`)[1]
		shown, jsonErr := json.Marshal(proposal.Plan())
		if jsonErr != nil {
			t.Fatal(jsonErr)
		}
		for _, text := range append(f.progress(), string(result.Log), err.Error(), string(shown)) {
			wantNoText(t, text, "CANARY", made, f.Root)
		}
	})
}

func TestEphemeralVariableReachesApply(t *testing.T) {
	onBothEngines(t, oneResource+`
-- app/variables.tf --
variable "token" {
  ephemeral = true
}
-- app/prod.tfvars --
token = "CANARY-token"
`, func(t *testing.T, f *fixture) {
		f.Unit.Tofu.VarFiles = []string{"prod.tfvars"}
		wantText(t, string(f.apply(f.plan()).Log), "1 added")
	})
}
