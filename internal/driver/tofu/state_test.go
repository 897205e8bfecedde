package tofu_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/driver/tofu"
)

// stateServer is an http backend.
type stateServer struct {
	url string

	mu             sync.Mutex
	state          []byte
	locks, unlocks int
	refuseWrites   bool
}

func useStateServer(t *testing.T, f *fixture) *stateServer {
	t.Helper()
	s := &stateServer{}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL + "/state"
	f.write("app/backend.tf", "terraform {\n  backend \"http\" {}\n}\n")
	f.Unit.Tofu.BackendConfig = []string{"address=" + s.url, "lock_address=" + s.url, "unlock_address=" + s.url, "retry_max=0"}
	return s
}

func (s *stateServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.Method == "LOCK":
		s.locks++
	case r.Method == "UNLOCK":
		s.unlocks++
	case r.Method == http.MethodGet:
		_, _ = w.Write(s.state)
	case s.refuseWrites:
		w.WriteHeader(http.StatusForbidden)
	default:
		s.state, _ = io.ReadAll(r.Body)
	}
}

func (s *stateServer) wantLocks(t *testing.T, want int) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.locks != want || s.unlocks != want {
		t.Errorf("locked %d times and unlocked %d; want %d of each", s.locks, s.unlocks, want)
	}
}

func TestStateWithoutABackendLivesInTheStore(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ backend, workspace, want string }{
		"no backend":    {want: "terraform.tfstate"},
		"relative path": {backend: "terraform {\n  backend \"local\" {\n    path = \"../x.tfstate\"\n  }\n}\n", want: "terraform.tfstate"},
		"workspace":     {workspace: "prod", want: "terraform.tfstate.d/prod/terraform.tfstate"},
	} {
		t.Run(name, func(t *testing.T) {
			onBothEngines(t, oneResource, func(t *testing.T, f *fixture) {
				f.write("app/backend.tf", tc.backend)
				f.Unit.Tofu.Workspace = tc.workspace
				f.StateDir = filepath.Join(f.StateDir, "odd ${name}")
				first := f.plan()
				if got := first.Resolution(); got.Target != "" || got.Existing {
					t.Errorf("resolved %+v, want no target and nothing existing", got)
				}
				f.apply(first)
				wantText(t, readFile(t, f.StateDir, tc.want), `"terraform_data"`)

				second := f.plan()
				wantChanges(t, second)
				if !second.Resolution().Existing {
					t.Error("the state is not seen to hold anything")
				}
			})
		})
	}
}

func TestStateInTheCheckoutIsRefusedWithAdviceThatWorks(t *testing.T) {
	onBothEngines(t, oneResource, func(t *testing.T, f *fixture) {
		f.apply(f.plan())
		state := readFile(t, f.StateDir, "terraform.tfstate")
		f.StateDir = filepath.Join(t.TempDir(), "new store")
		f.WorkTree = writeTree(t, treeOf("-- app/terraform.tfstate --\n"+state))

		_, err := f.tryPlan()
		wantDiagnostics(t, err, "app/terraform.tfstate state-in-checkout")
		_, commands, _ := strings.Cut(diag.All(err)[0].Fix, "\n")
		if out, err := exec.Command("sh", "-ec", commands).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", commands, err, out)
		}
		wantChanges(t, f.plan())
	})
}

func TestCommittedStateIsRefused(t *testing.T) {
	for _, name := range []string{"app/terraform.tfstate", "app/terraform.tfstate.d/prod/terraform.tfstate"} {
		f := newFixture(t, config.EngineOpenTofu, oneResource)
		f.write(name, "{}")
		_, err := f.tryPlan()
		wantDiagnostics(t, err, name+" state-in-checkout")
		wantText(t, err.Error(), "rm -q --cached")
	}
}

func TestTargetIsTheSameBeforeAndAfterInit(t *testing.T) {
	onBothEngines(t, oneResource, func(t *testing.T, f *fixture) {
		check := func(want string) {
			t.Helper()
			sources, err := tofu.New().Sources(f.files, f.Unit)
			if resolved := f.plan().Resolution().Target; err != nil || sources.Target != want || resolved != want {
				t.Errorf("Sources says %q (%v) and Plan %q; want %q", sources.Target, err, resolved, want)
			}
		}
		dir := t.TempDir()
		f.write("app/backend.tf", fmt.Sprintf("terraform {\n  backend \"local\" {\n    workspace_dir = %q\n  }\n}\n", dir))
		f.Unit.Tofu.Workspace = "prod"
		check("local path=" + dir + "/prod/terraform.tfstate")

		f.Unit.Tofu.Workspace = ""
		server := useStateServer(t, f)
		check("http address=" + server.url)
		server.wantLocks(t, 0)
	})
}

func TestTargetFromAVariableIsResolvedByPlanning(t *testing.T) {
	f := newFixture(t, config.EngineOpenTofu, oneResource)
	server := useStateServer(t, f)
	f.Unit.Tofu.BackendConfig = nil
	f.write("app/backend.tf", "variable \"url\" {}\n\nterraform {\n  backend \"http\" {\n    address = var.url\n  }\n}\n")
	f.write("app/prod.tfvars", fmt.Sprintf("url = %q\n", server.url))
	f.Unit.Tofu.VarFiles = []string{"prod.tfvars"}
	proposal := f.plan()
	if got := proposal.Resolution().Target; got != "http address="+server.url {
		t.Errorf("the target is %q", got)
	}
	f.apply(proposal)
	wantChanges(t, f.plan())
}

func TestStateThatTheBackendRefusesIsSalvaged(t *testing.T) {
	onBothEngines(t, oneResource+"-- app/errored.tfstate --\ncommitted long ago\n", func(t *testing.T, f *fixture) {
		server := useStateServer(t, f)
		server.refuseWrites = true
		proposal := f.plan()
		if salvaged, err := tofu.New().Salvage(f.Root, f.Unit); err != nil || len(salvaged) > 0 {
			t.Fatalf("before the apply, salvaged %q, %v", salvaged, err)
		}
		if _, err := proposal.Apply(t.Context()); err == nil || diag.All(err)[0].Code != "apply-failed" {
			t.Fatalf("got %v, want apply-failed", err)
		}
		salvaged, err := tofu.New().Salvage(f.Root, f.Unit)
		if err != nil {
			t.Fatal(err)
		}
		wantText(t, string(salvaged["errored.tfstate"]), `"terraform_data"`)
	})
}

func TestDestroyRemovesEverything(t *testing.T) {
	onBothEngines(t, oneResource, func(t *testing.T, f *fixture) {
		f.apply(f.plan())
		f.Destroy = true
		proposal := f.plan()
		wantChanges(t, proposal, "delete terraform_data.a")
		f.apply(proposal)
		wantNoText(t, readFile(t, f.StateDir, "terraform.tfstate"), "terraform_data")
	})
}

func TestSavedPlanAppliesOnceFromAnotherCopy(t *testing.T) {
	const files = `
-- app/main.tf --
variable "v" {}

resource "terraform_data" "a" {
  input = var.v
}
`
	onBothEngines(t, files, func(t *testing.T, f *fixture) {
		// The first round starts from no state, and the second from one.
		for _, value := range []string{"reviewed-first", "reviewed-second"} {
			f.Unit.Env["TF_VAR_v"] = value
			saved, err := f.plan().Save()
			if err = errors.Join(err, os.RemoveAll(f.Root)); err != nil {
				t.Fatal(err)
			}
			f.Unit.Env["TF_VAR_v"] = "unreviewed"
			fresh := f.plan()
			if err := fresh.Restore([]byte("not a plan")); err == nil || errors.Is(err, driver.ErrStale) {
				t.Errorf("restoring rubbish gave %v", err)
			}
			if err := fresh.Restore(saved); err != nil {
				t.Fatal(err)
			}
			f.apply(fresh)
			wantText(t, readFile(t, f.StateDir, "terraform.tfstate"), value)

			if _, err := fresh.Apply(t.Context()); err == nil {
				t.Error("one proposal was applied twice")
			}
			if err := f.plan().Restore(saved); !errors.Is(err, driver.ErrStale) {
				t.Errorf("restoring a used plan gave %v, want ErrStale", err)
			}
		}
	})
}

func TestApplyIsStaleIfTheStateMovedAfterPlanning(t *testing.T) {
	onBothEngines(t, oneResource, func(t *testing.T, f *fixture) {
		early := f.plan()
		f.apply(f.plan())
		before := readFile(t, f.StateDir, "terraform.tfstate")
		if _, err := early.Apply(t.Context()); !errors.Is(err, driver.ErrStale) {
			t.Errorf("got %v, want ErrStale", err)
		}
		if readFile(t, f.StateDir, "terraform.tfstate") != before {
			t.Error("the stale plan changed the state")
		}
	})
}

func TestEncryptedStateAndPlan(t *testing.T) {
	f := newFixture(t, config.EngineOpenTofu, oneResource+`
-- app/prod.tfvars --
passphrase = "CANARY-a-long-passphrase"
-- app/encryption.tf --
variable "passphrase" {
  sensitive = true
}

terraform {
  encryption {
    key_provider "pbkdf2" "k" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "m" {
      keys = key_provider.pbkdf2.k
    }
    state {
      method = method.aes_gcm.m
    }
    plan {
      method = method.aes_gcm.m
    }
  }
}
`)
	f.Unit.Tofu.VarFiles = []string{"prod.tfvars"}
	saved, err := f.plan().Save()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []error{nil, driver.ErrStale} {
		proposal := f.plan()
		if err := proposal.Restore(saved); err != nil {
			t.Fatal(err)
		}
		if _, err := proposal.Apply(t.Context()); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	wantNoText(t, readFile(t, f.StateDir, "terraform.tfstate"), "terraform_data")
}
