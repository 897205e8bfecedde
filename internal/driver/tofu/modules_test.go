package tofu_test

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pandu-ops/pandu/internal/testlab"
)

const gitPassword = "CANARY-git-password"

// privateModule is a Git repository behind a password.
type privateModule struct {
	t        *testing.T
	dir, url string
}

func servePrivateModule(t *testing.T, text string) privateModule {
	t.Helper()
	root := t.TempDir()
	backend := &cgi.Handler{Path: testlab.Tool(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != gitPassword {
			w.Header().Set("WWW-Authenticate", `Basic realm="modules"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	module := privateModule{t: t, dir: filepath.Join(root, "module"), url: server.URL + "/module"}
	if err := os.Mkdir(module.dir, 0o700); err != nil {
		t.Fatal(err)
	}
	module.commit(text)
	return module
}

func (m privateModule) commit(text string) {
	m.t.Helper()
	if err := os.WriteFile(filepath.Join(m.dir, "main.tf"), []byte(text), 0o600); err != nil {
		m.t.Fatal(err)
	}
	for _, args := range [][]string{{"init", "-q"}, {"add", "."}, {"-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "Change"}} {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env = m.dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			m.t.Fatalf("git %v: %v\n%s", args, err, out)
		}
	}
}

// call has the unit use the module, with no credentials yet.
func (m privateModule) call(f *fixture) {
	f.write("app/main.tf", fmt.Sprintf("\nmodule \"m\" {\n  source = \"git::%s\"\n}\n", m.url))
	f.Unit.Env["GIT_CONFIG_NOSYSTEM"], f.Unit.Env["GIT_CONFIG_GLOBAL"] = "1", os.DevNull
}

// logIn gives the user a credential helper in their Git configuration.
func (m privateModule) logIn(f *fixture) {
	dir := writeTree(m.t, treeOf("-- gitconfig --\n[credential]\nhelper = \"!f() { echo username=me; echo password="+gitPassword+"; }; f\""))
	f.Unit.Env["GIT_CONFIG_GLOBAL"] = filepath.Join(dir, "gitconfig")
}

func TestPrivateModuleUsesTheUsersCredentials(t *testing.T) {
	onBothEngines(t, "", func(t *testing.T, f *fixture) {
		module := servePrivateModule(t, `resource "terraform_data" "a" {}`)
		module.call(f)
		_, err := f.tryPlan()
		wantDiagnostics(t, err, "app/main.tf:2 init-failed")

		module.logIn(f)
		first := f.plan()
		wantChanges(t, first, "create module.m.terraform_data.a")
		if change := first.Plan().Changes[0]; change.File != "app/main.tf" || change.Line != 2 {
			t.Errorf("placed at %s:%d, want the module's call", change.File, change.Line)
		}
		digest := first.Resolution().Versions["module.m"]
		if again := f.plan().Resolution().Versions["module.m"]; digest == "" || again != digest {
			t.Errorf("two clones have digests %q and %q", digest, again)
		}
		module.commit(`resource "terraform_data" "a" {} # The branch moved.`)
		if f.plan().Resolution().Versions["module.m"] == digest {
			t.Error("the digest did not follow the module's content")
		}
	})
}

func TestPrivateRegistryUsesTheUsersCredentials(t *testing.T) {
	onBothEngines(t, "", func(t *testing.T, f *fixture) {
		module := servePrivateModule(t, `resource "terraform_data" "a" {}`)
		module.call(f)
		module.logIn(f)
		registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Header.Get("Authorization") != "Bearer CANARY-token":
				w.WriteHeader(http.StatusUnauthorized)
			case strings.HasSuffix(r.URL.Path, "/versions"):
				fmt.Fprint(w, `{"modules":[{"versions":[{"version":"1.0.0"}]}]}`)
			default:
				w.Header().Set("X-Terraform-Get", "git::"+module.url)
				w.WriteHeader(http.StatusNoContent)
			}
		}))
		defer registry.Close()
		host := registry.Listener.Addr().String()
		f.write("app/main.tf", fmt.Sprintf("module \"m\" {\n  source = \"%s/acme/m/aws\"\n}\n", host))
		f.Unit.Env["TF_CLI_CONFIG_FILE"] = filepath.Join(writeTree(t, treeOf(fmt.Sprintf(`
-- cli.tfrc --
host %[1]q {
  services = { "modules.v1" = "http://%[1]s/modules/" }
}
credentials %[1]q {
  token = "CANARY-token"
}
`, host))), "cli.tfrc")
		wantChanges(t, f.plan(), "create module.m.terraform_data.a")
	})
}

func TestAllowCoversRemoteModules(t *testing.T) {
	onBothEngines(t, "", func(t *testing.T, f *fixture) {
		// The built-in provider stands in for the real one, which init would have to download.
		module := servePrivateModule(t, "data \"external\" \"x\" {\n  provider = terraform\n}\n")
		module.call(f)
		module.logIn(f)
		wantHeld(t, f.plan(), "app/main.tf:2 program-not-allowed module.m.data.external.x")
		if slices.Contains(f.progress(), "planning") {
			t.Error("the unit was planned")
		}
	})
}

func TestPasswordInAModuleSourceIsNotShown(t *testing.T) {
	onBothEngines(t, "", func(t *testing.T, f *fixture) {
		module := servePrivateModule(t, "")
		module.url = "http://me:CANARY-wrong-password@" + module.url[len("http://"):]
		module.call(f)
		_, err := f.tryPlan()
		wantDiagnostics(t, err, "app/main.tf:2 init-failed")
		wantNoText(t, err.Error(), "CANARY")
	})
}
