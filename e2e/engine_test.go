package e2e_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/testlab"
)

// engine is OpenTofu or Terraform.
type engine struct{ name, program string }

var (
	tofu    = engine{"opentofu", "tofu"}
	engines = []engine{tofu, {"terraform", "terraform"}}
)

func forEachEngine(t *testing.T, test func(*testing.T, engine)) {
	t.Helper()
	t.Parallel()
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) { test(t, e) })
	}
}

const web = "infra/web"

// webConfig changes harmlessly with replicas, and is replaced with image.
const webConfig = `terraform {
  backend "local" {
    path = "$DIR/web.tfstate"
  }
}

variable "replicas" {}

resource "terraform_data" "servers" {
  input            = var.replicas
  triggers_replace = "image-1"
}
`

// tofuWorld has the production unit infra/web, applied. Settings are added to
// the unit's tofu block.
func tofuWorld(t *testing.T, e engine, settings string) *world {
	t.Helper()
	w := newWorld(t)
	w.watchEngine(e)
	w.writeRules(fmt.Sprintf(`units:
  - path: infra/web
    kind: tofu
    environment: prod
    owner: platform
    tofu: {engine: %s, varFiles: [../../vars/web.tfvars]%s}
  - {path: "infra/*", kind: tofu, environment: prod, owner: platform, tofu: {engine: %[1]s}}
`, e.name, settings))
	w.write("infra/web/main.tf", webConfig)
	w.write("vars/web.tfvars", "replicas = 2\n")
	w.commit("Start")
	w.pandu(0, "adopt")
	w.json(0, "apply").unit(web, "applied")
	w.must(os.Remove(w.path("applies")))
	return w
}

// watchEngine puts a script before the real engine. It counts applies, and runs
// the hooks that onEngine sets.
func (w *world) watchEngine(e engine) {
	script := fmt.Sprintf(`#!/bin/sh
for step; do case $step in -*) ;; *) break ;; esac; done
[ ! -f %[1]q/before-$step ] || . %[1]q/before-$step
[ $step != apply ] || echo >> %[1]q/applies
[ -f %[1]q/after-$step ] || exec %[2]q "$@"
%[2]q "$@"
status=$?
. %[1]q/after-$step
exit $status
`, w.dir, testlab.Tool(w.t, e.program))
	w.must(os.MkdirAll(w.path("bin"), 0o700))
	// A child of this process writes it, so that no other child holds it open.
	cmd := w.command("sh", "-c", `cat > "$0" && chmod +x "$0"`, w.path("bin/"+e.program))
	cmd.Stdin = strings.NewReader(script)
	w.must(cmd.Run())
}

// onEngine runs shell code once, at a hook such as "before-plan" or "after-apply".
func (w *world) onEngine(hook, code string) {
	w.must(os.WriteFile(w.path(hook), fmt.Appendf(nil, "rm %q\n%s\n", w.path(hook), code), 0o600))
}

func (w *world) applies() int {
	data, err := os.ReadFile(w.path("applies"))
	if !errors.Is(err, fs.ErrNotExist) {
		w.must(err)
	}
	return len(data)
}

func (w *world) checkApplies(want int) {
	w.t.Helper()
	if got := w.applies(); got != want {
		w.t.Fatalf("the engine applied %d times, want %d", got, want)
	}
}

func (w *world) exists(name string) bool {
	_, err := os.Stat(w.path(name))
	return err == nil
}

// approvedBranch has dev1 replace the servers on a branch, and lead1 approve
// that. It leaves main checked out, and returns the reviewed commit.
func (w *world) approvedBranch() string {
	w.t.Helper()
	w.git("switch", "-qc", "topic")
	reviewed := w.change("infra/web/main.tf", "image-1", "image-2")
	w.json(2, "plan").lists(web).unit(web, "awaiting-approval")
	w.approve(0, "lead1", web)
	w.git("switch", "-q", "main")
	return reviewed
}

// applyRules has lead1 approve the rules at HEAD, and applies them alone.
func (w *world) applyRules() {
	w.t.Helper()
	w.json(2, "plan", "rules").unit("rules", "awaiting-approval")
	w.approve(0, "lead1", "rules")
	w.json(0, "apply", "rules").unit("rules", "applied")
}

// byHand runs the engine on a copy of the unit, going round pandu.
func (w *world) byHand(e engine, config string, args ...string) {
	w.t.Helper()
	dir := w.t.TempDir()
	w.must(os.WriteFile(dir+"/main.tf", []byte(strings.ReplaceAll(config, "$DIR", w.dir)), 0o600))
	w.exec(e.program, "-chdir="+dir, "init")
	w.exec(e.program, append([]string{"-chdir=" + dir, "apply", "-auto-approve"}, args...)...)
}
