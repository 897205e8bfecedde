package bench_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pandu-ops/pandu/internal/testlab"
)

const (
	manyUnits     = 2000
	sharedModules = 40
	changedTarget = time.Second
)

// unitMain reads the state of the unit before it, but for every tenth.
const unitMain = `terraform {
  backend "s3" {
    bucket = "states"
    key    = "u%[1]d"
  }
}

data "terraform_remote_state" "upstream" {
  backend = "s3"
  config  = { bucket = "states", key = "%[2]s" }
}

module "service" {
  source = "../../../modules/m%[3]d"
  name   = var.name
}
`

const sharedModule = `variable "name" {}

module "labels" {
  source = "../labels"
}

resource "terraform_data" "m%d" {
  input = templatefile("${path.module}/config.tftpl", { name = var.name })
}
`

// BenchmarkChangedUnits times units --changed after an edit to one shared module.
func BenchmarkChangedUnits(b *testing.B) {
	pandu := testlab.Pandu(b)
	repo := shell{b, b.TempDir(), []string{"PANDU_STORE=" + b.TempDir(), "PANDU_CACHE=" + b.TempDir(), "GIT_CONFIG_GLOBAL=" + os.DevNull}}
	write := func(name, text string) {
		file := filepath.Join(repo.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)); err != nil {
			b.Fatal(err)
		}
	}
	commit := func() {
		repo.run("git", "add", ".")
		repo.run("git", "-c", "user.name=dev1", "-c", "user.email=dev1@example.com", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "-qm", "Edit")
	}
	write("pandu.yaml", "version: 1\npeople: {dev1: {email: dev1@example.com}}\nteams: {platform: [dev1]}\nrules: {owner: platform}\nunits: [{path: \"infra/**\"}]\n")
	write("modules/labels/main.tf", "output \"team\" {\n  value = \"platform\"\n}\n")
	for i := range sharedModules {
		write(fmt.Sprintf("modules/m%d/main.tf", i), fmt.Sprintf(sharedModule, i))
		write(fmt.Sprintf("modules/m%d/config.tftpl", i), "name = ${name}\n")
	}
	for i := range manyUnits {
		dir, upstream := fmt.Sprintf("infra/team%d/u%d/", i/50, i), fmt.Sprint("u", i-1)
		if i%10 == 0 {
			upstream = "elsewhere"
		}
		write(dir+"main.tf", fmt.Sprintf(unitMain, i, upstream, i%sharedModules))
		write(dir+"variables.tf", "variable \"name\" {}\n")
		write(dir+"terraform.tfvars", fmt.Sprintf("name = \"u%d\"\n", i))
	}
	repo.run("git", "init", "-q", "-b", "main")
	commit()
	repo.run("git", "gc", "-q") // A clone is packed.
	repo.run("git", "switch", "-qc", "topic")
	write("modules/m7/config.tftpl", "service = ${name}\n")
	commit()

	listed := filepath.Join(b.TempDir(), "listed")
	repo.run("sh", "-c", `"$0" units --changed > "$1"`, pandu, listed)
	if text, err := os.ReadFile(listed); strings.Count(string(text), "modules/m7/") != manyUnits/sharedModules {
		b.Fatalf("want %d units: %v\n%s", manyUnits/sharedModules, err, text)
	}
	var ours samples
	for b.Loop() {
		ours.take(repo, []string{pandu, "units", "--changed"})
	}
	ours.report(b, "pandu")
	if took := median(ours.wall); took > changedTarget {
		b.Errorf("units --changed takes %v among %d units; the target is at most %v", took, manyUnits, changedTarget)
	}
}
