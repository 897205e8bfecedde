package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/pandu-ops/pandu/internal/testlab"
)

func TestRegoAgreesWithConftest(t *testing.T) {
	w := newWorld(t)
	archive, err := txtar.ParseFile("testdata/policies.txtar")
	w.must(err)
	for _, file := range archive.Files {
		w.write(file.Name, string(file.Data))
	}
	plans, err := filepath.Glob(filepath.Join(testlab.Shared(t, "plans"), "*.json"))
	w.must(err)
	inputs := append(slices.DeleteFunc(plans, func(name string) bool { return strings.Contains(name, "errored") }), "objects.yaml")

	for _, syntax := range []string{"v0", "v1"} {
		out, _ := w.command(testlab.Tool(t, "conftest"), slices.Concat(
			[]string{"test", "--all-namespaces", "--rego-version", syntax, "--policy", syntax, "--data", syntax, "--output", "json"}, inputs)...).Output()
		var theirs []struct {
			Filename           string
			Failures, Warnings []struct{ Msg string }
		}
		w.must(json.Unmarshal(out, &theirs))
		want := map[string][]string{}
		for _, result := range theirs {
			for effect, messages := range map[string][]struct{ Msg string }{"block": result.Failures, "warn": result.Warnings} {
				for _, message := range messages {
					want[result.Filename] = append(want[result.Filename], effect+" "+message.Msg)
				}
			}
		}
		if len(want) < len(inputs) {
			t.Fatalf("conftest found something in only %d of %d inputs", len(want), len(inputs))
		}

		ours := decode[struct {
			Plans []struct {
				Path     string
				Findings []struct{ Class, Effect, Message string }
			}
		}](w.json(3, slices.Concat([]string{"review", "--policy", syntax}, inputs)...))
		got := map[string][]string{}
		for _, reviewed := range ours.Plans {
			for _, f := range reviewed.Findings {
				if f.Class == "policy" {
					got[reviewed.Path] = append(got[reviewed.Path], f.Effect+" "+f.Message)
				}
			}
			slices.Sort(got[reviewed.Path])
			slices.Sort(want[reviewed.Path])
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-conftest +pandu):\n%s", syntax, diff)
		}
	}
}

const limitPolicy = `package main

replicas := input.resource_changes[_].change.after.input

deny contains "terraform_data.servers may have 9 replicas at most" if replicas > 9

approve contains {"msg": "more than 4 replicas cost money", "team": "security"} if replicas > 4
`

func TestRegoOnThePath(t *testing.T) {
	w := tofuWorld(t, tofu, "")
	w.change("vars/web.tfvars", "2", "5")
	w.json(0, "apply").unit(web, "applied")

	w.write("policy/limit.rego", limitPolicy)
	w.pandu(0, "policy", "simulate").says("Of 2 recorded plans, 1 would", "auto → approve (1 from security)", "cost money")
	w.change("vars/web.tfvars", "5", "6")
	w.pandu(2, "plan", "rules").says("verdict-would-change", "would be approve", "where it is now auto")
	w.json(0, "apply", web).unit(web, "applied") // The policy is not in force yet.
	w.applyRules()

	w.change("vars/web.tfvars", "6", "7")
	w.json(2, "apply").says("main.approve")
	w.approve(3, "lead1", web)
	w.approve(0, "sec1", web)
	w.json(0, "apply").unit(web, "applied")
	w.change("vars/web.tfvars", "7", "10")
	if f := w.json(3, "apply").unit(web, "blocked").Findings[0]; f.Rule != "main.deny" || f.File != web+"/main.tf" || f.Line == 0 {
		t.Errorf("the finding is %+v", f)
	}

	w.change("policy/limit.rego", "replicas > 9", "replicas >")
	w.json(1, "plan", "rules").says("policy/limit.rego", "does not compile")
	w.write("policy/limit.rego", strings.Replace(limitPolicy, "replicas > 9", "replicas / 0", 1))
	w.commit("Divide by zero")
	w.applyRules()
	w.json(1, "apply").says("policy/limit.rego", "divide by zero").unit(web, "failed")
	w.checkApplies(3)
}

func TestPolicyTest(t *testing.T) {
	w := newWorld(t)
	w.write("policy/limit.rego", limitPolicy)
	w.pandu(1, "policy", "test").says("no-tests")
	w.write("policy/plan.yaml", "resource_changes: [{change: {after: {input: 10}}}]\n")
	w.write("policy/limit_test.rego", `package main

test_ten if count(deny) == 1 with input as parse_config_file("plan.yaml")

test_two if count(deny) == 0 with input as parse_config("json", "{}")
`)
	w.pandu(0, "policy", "test").says("2 passed")
	w.exec("conftest", "verify")
	w.edit("policy/limit.rego", "> 9", "> 10")
	w.pandu(1, "policy", "test", "policy").says("failed main.test_ten", "policy/limit_test.rego:3", "1 passed, 1 failed")
}

func TestReviewFindsTheSourceOfAPlan(t *testing.T) {
	w := newWorld(t)
	w.write("modules/job/main.tf", "\nresource \"terraform_data\" \"run\" {\n  provisioner \"local-exec\" {\n    command = \"true\"\n  }\n}\n")
	w.write("prod/main.tf", "module \"job\" {\n  source = \"../modules/job\"\n}\n")
	w.exec("tofu", "-chdir=prod", "init")
	w.exec("tofu", "-chdir=prod", "plan", "-out=tfplan")
	w.must(os.WriteFile(filepath.Join(w.repo, "prod", "plan.json"), []byte(w.exec("tofu", "-chdir=prod", "show", "-json", "tfplan")), 0o600))
	for _, input := range []string{"prod/tfplan", "prod/plan.json"} {
		w.pandu(2, "review", input, "--format", "sarif").says(`"uri": "modules/job/main.tf"`, `"startLine": 2`)
	}
}
