package tofu_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/testlab"
)

func TestPlanningCreatesNoWorkspaceInASharedBackend(t *testing.T) {
	onBothEngines(t, oneResource+`
-- app/backend.tf --
terraform {
  backend "s3" {
    bucket         = "states"
    key            = "app"
    use_path_style = true
  }
}
`, func(t *testing.T, f *fixture) {
		moto := testlab.StartMoto(t)
		moto.S3(t, http.MethodPut, "states")
		for _, entry := range moto.Env() {
			name, value, _ := strings.Cut(entry, "=")
			f.Unit.Env[name] = value
		}
		f.Unit.Tofu.Workspace = "prod"
		_, err := f.tryPlan()
		wantDiagnostics(t, err, "app/backend.tf:2 workspace-missing")
		wantNoText(t, moto.S3(t, http.MethodGet, "states"), "<Key>")

		create := exec.Command(programs[f.Unit.Tofu.Engine], "workspace", "new", "prod")
		create.Dir, create.Env = filepath.Join(f.Root, "app"), append(os.Environ(), moto.Env()...)
		if out, err := create.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		proposal := f.plan()
		if got := proposal.Resolution().Target; got != "s3 bucket=states key=env:/prod/app" {
			t.Errorf("the target is %q", got)
		}
		f.apply(proposal)
		wantText(t, moto.S3(t, http.MethodGet, "states/env:/prod/app"), `"terraform_data"`)
	})
}
