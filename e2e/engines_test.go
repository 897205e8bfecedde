package e2e_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pandu-ops/pandu/internal/testlab"
)

// mirror serves one real engine in the layout of its official host.
type mirror struct {
	version string
	// program is the release's content: a script that runs the real engine.
	program   []byte
	downloads atomic.Int32
	damaged   atomic.Bool
}

// startMirror also puts an engine of another version on PATH.
func (w *world) startMirror(e engine) *mirror {
	m := &mirror{
		version: regexp.MustCompile(`"terraform_version": "(.*?)"`).FindStringSubmatch(w.exec("env", "CHECKPOINT_DISABLE=1", testlab.Tool(w.t, e.program), "version", "-json"))[1],
		program: fmt.Appendf(nil, "#!/bin/sh\nexec %q \"$@\"\n", testlab.Tool(w.t, e.program)),
	}
	stem := fmt.Sprintf("%s_%s_", e.program, m.version)
	name, folder := stem+runtime.GOOS+"_"+runtime.GOARCH, "/v"+m.version+"/"
	files := map[string][]byte{}
	var archive bytes.Buffer
	if e == tofu {
		name += ".tar.gz"
		files["/api.json"] = fmt.Appendf(nil, `{"versions":[{"id":"9.0.0-rc1"},{"id":%q},{"id":"1.6.0"}]}`, m.version)
		zipped := gzip.NewWriter(&archive)
		packed := tar.NewWriter(zipped)
		w.must(packed.WriteHeader(&tar.Header{Name: e.program, Size: int64(len(m.program))}))
		_, err := packed.Write(m.program)
		w.must(errors.Join(err, packed.Close(), zipped.Close()))
	} else {
		name, folder = name+".zip", "/terraform/"+m.version+"/"
		files["/terraform/index.json"] = fmt.Appendf(nil, `{"versions":{"9.0.0-rc1":{},%q:{"builds":[]},"1.6.0":{}}}`, m.version)
		packed := zip.NewWriter(&archive)
		member, err := packed.Create(e.program)
		w.must(err)
		_, err = member.Write(m.program)
		w.must(errors.Join(err, packed.Close()))
	}
	files[folder+name] = archive.Bytes()
	files[folder+stem+"SHA256SUMS"] = fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(archive.Bytes()), name)

	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if files[r.URL.Path] == nil {
			http.NotFound(out, r)
			return
		}
		if r.URL.Path == folder+name {
			if m.downloads.Add(1); m.damaged.Load() {
				fmt.Fprint(out, "altered")
			}
		}
		_, _ = io.Copy(out, bytes.NewReader(files[r.URL.Path]))
	}))
	w.t.Cleanup(server.Close)
	address := strings.Replace(server.URL, "://", "://reader:"+canary+"mirror@", 1)
	w.env = append(w.env, "PANDU_TOFU_MIRROR="+address, "PANDU_TERRAFORM_MIRROR="+address)
	w.pathEngine(e, "#!/bin/sh\n[ $1 = version ] && echo '{\"terraform_version\":\"1.0.0\"}'\n")
	return m
}

func (w *world) pathEngine(e engine, script string) {
	w.must(os.MkdirAll(w.path("bin"), 0o700))
	cmd := w.command("sh", "-c", `cat > "$0" && chmod +x "$0"`, w.path("bin/"+e.program))
	cmd.Stdin = strings.NewReader(script)
	w.must(cmd.Run())
}

func (m *mirror) checkDownloads(t *testing.T, want int32) {
	t.Helper()
	if got := m.downloads.Load(); got != want {
		t.Fatalf("%d downloads, want %d", got, want)
	}
}

func TestAVersionFilePinsTheEngine(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		w := newWorld(t)
		m, file := w.startMirror(e), "."+e.name+"-version"
		w.writeRules("units:\n  - {path: \"infra/*\"}\n")
		w.write(file, "# Pinned.\r\nv"+m.version+"\r\n")
		w.write("infra/a/main.tf", plainConfig)
		w.write("infra/b/main.tf", plainConfig)
		w.commit("Start")
		w.pandu(0, "adopt")

		m.damaged.Store(true)
		w.pandu(1, "plan", "infra/a").says("engine-checksum", file+":2")
		if left, _ := filepath.Glob(w.path("cache/engines/*/*/*")); len(left) != 1 || filepath.Base(left[0]) != "lock" {
			t.Fatalf("a bad download left %v", left)
		}
		m.damaged.Store(false)
		_, first := w.start("plan", "infra/a")
		_, second := w.start("plan", "infra/b")
		for _, r := range []result{first(), second()} {
			if r.exit != 0 {
				t.Fatal(r)
			}
		}
		m.checkDownloads(t, 2)
		w.json(0, "audit", "log").says(fmt.Sprintf(`%q: %q`, e.name, m.version), fmt.Sprintf("sha256:%x", sha256.Sum256(m.program)))

		cached, _ := filepath.Glob(w.path("cache/engines/*/*/*/" + e.program))
		w.must(os.WriteFile(cached[0], []byte("cut short"), 0o700))
		w.json(0, "apply", "infra/a").unit("infra/a", "applied")
		m.checkDownloads(t, 3)

		w.git("switch", "-qc", "topic")
		w.git("rm", "-q", file)
		w.commit("Unpin")
		w.json(0, "units", "--changed").lists("infra/a", "infra/b")
		w.write(file, "1.2.3\n")
		w.commit("Pin a version that was never released")
		w.json(0, "units", "--changed").lists("infra/a", "infra/b").says(file)
		w.pandu(1, "plan", "infra/a").says("engine-download", "404")
	})
}

func TestRequiredVersionChoosesTheEngine(t *testing.T) {
	forEachEngine(t, func(t *testing.T, e engine) {
		w := newWorld(t)
		m := w.startMirror(e)
		w.writeRules("units:\n  - {path: app, critical: true, tofu: {engine: " + e.name + "}}\n")
		w.write("app/main.tf", "terraform {\n  required_version = \">= 1.5, < 10\"\n}\n\n"+plainConfig)
		w.commit("Start")
		w.pandu(0, "adopt")
		w.json(2, "plan").unit("app", "awaiting-approval")
		w.approve(0, "lead1", "app")
		m.checkDownloads(t, 1)

		// Another build of that version, as on another platform, keeps the approval.
		w.must(os.RemoveAll(w.path("cache/engines")))
		w.pathEngine(e, string(m.program)+"# Another build.\n")
		w.json(0, "apply").unit("app", "applied")
		m.checkDownloads(t, 1)

		w.change("app/main.tf", ">= 1.5", ">= 8")
		w.pandu(1, "plan").says("app/main.tf:2", "No release of "+e.program)
	})
}

func TestTheRulesPinOverridesAVersionFile(t *testing.T) {
	w := newWorld(t)
	m := w.startMirror(tofu)
	w.writeRules("units:\n  - {path: app, tofu: {version: \"" + m.version + "\"}}\n")
	w.write("app/.opentofu-version", "1.6.0\n")
	w.write("app/main.tf", plainConfig)
	w.commit("Start")
	w.pandu(0, "adopt")
	w.json(0, "apply").unit("app", "applied")
	m.checkDownloads(t, 1)
}
