package tofu_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/plan"
	"github.com/pandu-ops/pandu/internal/testlab"
)

// wantHeld compares each reason as "FILE:LINE RULE ADDRESS".
func wantHeld(t *testing.T, proposal driver.Proposal, want ...string) {
	t.Helper()
	var got []string
	for _, concern := range proposal.Plan().Concerns {
		if concern.Floor == plan.Refused {
			got = append(got, fmt.Sprintf("%s %s %s", diag.Location(concern.File, concern.Line), concern.Rule, concern.Address))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("held back (-want +got):\n%s", diff)
	}
	if _, err := proposal.Apply(t.Context()); err == nil {
		t.Error("a unit that was held back could be applied")
	}
}

func TestAllowHoldsBackBeforeInit(t *testing.T) {
	for name, tc := range map[string]struct {
		files string
		allow []string
		want  string
	}{
		"a data source": {files: `
-- app/main.tf --
data "external" "x" {}
`, want: "app/main.tf:1 program-not-allowed data.external.x"},
		"in a check of a module": {files: `
-- app/main.tf --
module "a" { source = "../a" }
-- a/main.tf --
check "c" {
  data "external" "x" {}
}
`, want: "a/main.tf:2 program-not-allowed data.external.x"},
		"in JSON, spelt with an escape": {files: `
-- app/main.tf.json --
{"d\u0061ta": {"external": {"x": {}}}}
`, want: "app/main.tf.json:1 program-not-allowed data.external.x"},
		"a key provider": {files: `
-- app/main.tf --
terraform {
  encryption {
    key_provider "external" "x" {}
  }
}
`, want: "app/main.tf:3 program-not-allowed key_provider.external.x"},
		"an implied provider that is not listed": {files: `
-- app/main.tf --
resource "random_id" "x" {}
resource "aws_vpc" "x" {}
resource "terraform_data" "x" {}
`, allow: []string{"hashicorp/aws"}, want: "app/main.tf:1 provider-not-allowed provider.hashicorp/random"},
		"another provider under a listed name": {files: `
-- app/main.tf --
terraform {
  required_providers {
    aws = { source = "someone/aws" }
  }
}
`, allow: []string{"hashicorp/*"}, want: "app/main.tf:3 provider-not-allowed provider.someone/aws"},
		"a provider in the commit": {
			files: oneResource + "-- app/terraform.d/plugins/x --\n", allow: []string{"hashicorp/aws"},
			want: "app/terraform.d/plugins provider-in-checkout app/terraform.d/plugins",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, config.EngineOpenTofu, tc.files)
			f.Unit.Tofu.Allow = tc.allow
			wantHeld(t, f.plan(), tc.want)
			if steps := f.progress(); len(steps) > 0 {
				t.Errorf("went on to %v", steps)
			}
		})
	}
}

func TestAllowCoversWhatPrePlanWrites(t *testing.T) {
	f := newFixture(t, config.EngineOpenTofu, oneResource)
	f.Unit.PrePlan = config.Command{"sh", "-c", `echo 'data "external" "x" {}' > more.tf`}
	wantHeld(t, f.plan(), "app/more.tf:1 program-not-allowed data.external.x")
	if slices.Contains(f.progress(), "initialising") {
		t.Error("init ran")
	}
}

func TestAllowLetsAListedDataSourceThrough(t *testing.T) {
	f := newFixture(t, config.EngineOpenTofu, "-- app/main.tf --\n"+`data "external" "x" {}`)
	f.Unit.Tofu.Allow = []string{"external"}
	_, err := f.tryPlan()
	wantDiagnostics(t, err, "app init-failed") // The mirror lacks the provider, which init alone can tell.
}

func TestAllowCoversAProviderThatOnlyTheStateNeeds(t *testing.T) {
	onBothEngines(t, randomResource, func(t *testing.T, f *fixture) {
		f.Unit.Env["TF_CLI_CONFIG_FILE"] = testlab.ProviderMirror(t, "random")
		f.Unit.Tofu.Allow = []string{"hashicorp/random"}
		f.apply(f.plan())

		f.files, f.Unit.Tofu.Allow = treeOf(oneResource), []string{"hashicorp/aws"}
		wantHeld(t, f.plan(), "app provider-not-allowed provider.hashicorp/random")
	})
}
