package e2e_test

import (
	"strings"
	"testing"
)

func TestInitKeepsRegionsApartAndInventsNoEnvironment(t *testing.T) {
	w := newWorld(t)
	const root = "terraform {\n  backend \"s3\" {}\n}\n"
	w.write("regions/main.tf", root)
	for _, region := range []string{"eu", "us"} {
		w.write("regions/envs/prod/"+region+".tfvars", "")
		w.write("regions/envs/prod/"+region+".tfbackend", "bucket = \"states\"\nkey = \""+region+"\"\n")
	}
	w.write("dev-portal/main.tf", "resource \"terraform_data\" \"a\" {}\n")
	w.write("dev-portal/vars/network.tfvars", "")
	w.write("CODEOWNERS", "[Web] lead1@example.com\n/dev-portal/\n")
	w.commit("Start")
	w.pandu(0, "init", "--key", w.path("dev1.pub")).says("vars/network.tfvars is not used")
	w.json(0, "units").lists("dev-portal", "regions@prod-eu", "regions@prod-us")
	if rules := w.read("repo/pandu.yaml"); strings.Contains(rules, "environment: dev") || !strings.Contains(rules, "lead1@example.com") {
		t.Errorf("want only production, and the section's owner:\n%s", rules)
	}
}

func TestTerraformIsNotRunOnFilesThatItWouldIgnore(t *testing.T) {
	w := newWorld(t)
	w.write("app/main.tofu", "resource \"terraform_data\" \"a\" {}\n")
	w.writeRules("units:\n  - {path: app, tofu: {engine: terraform}}\n  - {path: app, tofu: {workspace: other}}\n")
	w.commit("Start")
	w.pandu(0, "units").says("an earlier one has its path")
	w.pandu(1, "plan", "app").says("app/main.tofu", "would pass over this file")
}
