package manifest

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/testlab"
)

type files map[string]string

func fixture(t *testing.T, name string) files {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	must(t, err)
	all := files{}
	for _, file := range archive.Files {
		all[file.Name] = string(file.Data)
	}
	return all
}

func (f files) with(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

func (f files) write(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range f {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
	return root
}

// render renders from a copy that holds only the directory and what Reads lists.
func (f files) render(t *testing.T, src Source) Rendered {
	t.Helper()
	reads, err := Reads(os.DirFS(f.write(t)), src)
	must(t, err)
	private := maps.Clone(f)
	maps.DeleteFunc(private, func(name, _ string) bool {
		return !slices.ContainsFunc(append(reads, src.Dir), func(dir string) bool { return within(dir, name) })
	})
	rendered, err := Render(t.Context(), src, Options{Root: private.write(t)})
	must(t, err)
	return rendered
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// refused checks an error, given as "code place", and that it holds no secret.
func refused(t *testing.T, err error, want, mentions string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %s", want)
	}
	fault := diag.All(err)[0]
	got := strings.TrimSpace(fault.Code + " " + diag.Location(fault.File, fault.Line))
	if got != want || fault.Fix == "" || !strings.Contains(fault.Cause, mentions) || strings.Contains(err.Error(), "CANARY") {
		t.Errorf("got %s: %v\nwant %s, mentioning %q", got, err, want, mentions)
	}
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func addresses(objects []Object) []string {
	var all []string
	for _, object := range objects {
		all = append(all, object.ID().String())
	}
	return all
}

func find(t *testing.T, objects []Object, address string) Object {
	t.Helper()
	i := slices.IndexFunc(objects, func(object Object) bool { return strings.HasPrefix(object.ID().String(), address) })
	if i < 0 {
		t.Fatalf("no %s among %v", address, addresses(objects))
	}
	return objects[i]
}

func located(object Object, field string) string { return diag.Location(object.Locate(field)) }

// tool runs a real program, with none of the user's Helm settings.
func tool(t *testing.T, dir, name string, args ...string) []byte {
	t.Helper()
	testlab.Slow(t)
	home := t.TempDir()
	cmd := exec.Command(testlab.Tool(t, name), args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HELM_CONFIG_HOME="+home, "HELM_CACHE_HOME="+home, "DOCKER_CONFIG="+home, "KUBECONFIG="+filepath.Join(home, "none"))
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", name, args, err, &stderr)
	}
	return out
}

// sameAsOutput compares objects with a program's output, read as kubectl would.
func sameAsOutput(t *testing.T, output []byte, namespace string, got []Object) {
	t.Helper()
	var want []Object
	for _, document := range documentStart.Split(string(output), -1) {
		parsed, err := Parse("output", []byte(document))
		must(t, err)
		if len(parsed) > 0 {
			parsed[0].Object = nil
			must(t, utilyaml.Unmarshal([]byte(document), &parsed[0].Object))
			want = append(want, parsed[0])
		}
	}
	if len(want) == 0 {
		t.Fatal("the program rendered nothing")
	}
	PlaceInNamespace(want, namespace)
	same(t, contents(want), contents(got))
}

func contents(objects []Object) []map[string]any {
	var all []map[string]any
	for _, object := range slices.SortedStableFunc(slices.Values(objects), func(a, b Object) int { return cmp.Compare(a.ID().String(), b.ID().String()) }) {
		all = append(all, object.Object)
	}
	return all
}
