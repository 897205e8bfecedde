package e2e_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/testlab"
)

func TestTheAWSProviderWithAnS3Backend(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "TF_CLI_CONFIG_FILE="+testlab.ProviderMirror(t, "aws"))
	moto := testlab.StartMoto(t)
	w.env = append(w.env, moto.Env()...)
	moto.S3(t, http.MethodPut, "states")
	w.writeRules("units:\n  - {path: data, kind: tofu, environment: prod, owner: platform, tofu: {engine: opentofu}}\n")
	w.write("data/main.tf", `terraform {
  backend "s3" {
    bucket         = "states"
    key            = "data.tfstate"
    region         = "us-east-1"
    use_path_style = true
    use_lockfile   = true
  }
}

resource "aws_dynamodb_table" "reports" {
  name         = "reports"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
}
`)
	w.commit("Start")
	w.pandu(0, "adopt")
	w.json(2, "plan").says(`"database"`)
	w.approve(0, "lead1", "data")
	w.json(0, "apply").unit("data", "applied")

	w.write("data/role.tf", `resource "aws_iam_role" "reader" {
  name = "reader"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}
`)
	w.commit("Add a role")
	w.json(2, "plan").says(`"iam"`).unit("data", "awaiting-approval")
	w.approve(0, "lead1", "data")
	w.approve(0, "sec1", "data")
	w.json(0, "apply").unit("data", "applied")

	w.change("data/main.tf", `= "reports"`, `= "renamed"`)
	w.json(3, "apply").says("stateful-delete").unit("data", "blocked")
	if state := moto.S3(t, http.MethodGet, "states/data.tfstate"); !strings.Contains(state, "role/reader") || !strings.Contains(state, "table/reports") {
		t.Errorf("the state lacks the role or the table:\n%s", state)
	}
	w.pandu(0, "audit", "verify")
}
