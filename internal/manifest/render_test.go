package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"
)

func TestPlainDirectory(t *testing.T) {
	got := files{
		"app/a.yaml":                     configMap("a") + "data:\n  a.b: c\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: n1, namespace: x}}",
		"app/deep/b.json":                `{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "b"}}`,
		"app/.hidden/a.yaml":             configMap("a"),
		"app/pandu.yaml":                 "kind: kube",
		"app/base/kustomization.yaml":    "resources: [c.yaml, ../../shared/d.yaml]",
		"app/base/c.yaml":                configMap("c"),
		"app/overlay/kustomization.yaml": "resources: [../base]\nnamePrefix: x-",
		"shared/d.yaml":                  configMap("d"),
	}.render(t, Source{Dir: "app", Namespace: "shop"}).Objects
	same(t, []string{"ConfigMap/shop/x-c", "ConfigMap/shop/x-d", "ConfigMap/shop/a", "Namespace/n1", "Widget.example.com/b"}, addresses(got))
	same(t, "app/a.yaml:6", located(got[2], `data["a.b"]`))
	same(t, "app/a.yaml:3", located(got[2], "metadata.labels.app"))
	same(t, "shared/d.yaml", got[1].File)
}

func TestEncodingsRenderAlike(t *testing.T) {
	for name, encode := range map[string]func(string) string{
		"BOM and CRLF": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16": func(text string) string {
			var data []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
				data = append(data, byte(unit), byte(unit>>8))
			}
			return string(data)
		},
	} {
		for kind, src := range map[string]Source{"kustomize": {Dir: "overlays/prod"}, "helm": shopSource()} {
			t.Run(name+" "+kind, func(t *testing.T) {
				clean, encoded := fixture(t, kind), files{}
				for file, text := range clean {
					// Files that are only embedded keep their bytes.
					if !strings.Contains(file, "/files/") {
						encoded[file] = encode(text)
					}
				}
				same(t, contents(clean.render(t, src).Objects), contents(clean.with(encoded).render(t, src).Objects))
			})
		}
	}
}

func TestRenderRefuses(t *testing.T) {
	const k, chart = "app/kustomization.yaml", "app/Chart.yaml"
	const meta = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {a: CANARY-1}\n"
	for name, tc := range map[string]struct {
		files          files
		want, mentions string
	}{
		"one ID twice":    {files{"app/a.yaml": configMap("a"), "app/b.yaml": configMap("a") + "  namespace: default"}, "duplicate-object app/b.yaml:1", "app/a.yaml:1"},
		"twice in a base": {files{k: "resources: [a.yaml, b.yaml]", "app/a.yaml": configMap("a"), "app/b.yaml": configMap("a")}, "duplicate-object app/b.yaml:1", "app/a.yaml:1"},
		"cycle":           {files{k: "resources: [../b]", "b/kustomization.yaml": "resources:\n- ../app"}, "kustomize-cycle b/kustomization.yaml:2", k},
		"nested cycle":    {files{"app/a/kustomization.yaml": "resources: [../b]", "app/b/kustomization.yaml": "resources: [../a]"}, "kustomize-cycle app/b/kustomization.yaml:1", ""},
		"bomb in a base":  {files{k: "resources: [../b]", "b/kustomization.yaml": "resources: [a.yaml]", "b/a.yaml": aliasBomb()}, "alias-bomb b/a.yaml:6", ""},
		"bomb in a patch": {files{k: "patches:\n- patch: |\n    " + strings.ReplaceAll(aliasBomb(), "\n", "\n    ")}, "alias-bomb " + k + ":8", ""},
		"bomb in values":  {files{chart: meta, "app/values.yaml": aliasBomb()}, "alias-bomb app/values.yaml:6", ""},
		"repeated key":    {files{k: "patches: [{path: p.yaml}]", "app/p.yaml": "a: 1\na: 2"}, "duplicate-key app/p.yaml:2", ""},
		"missing file":    {files{k: "resources:\n- a.yaml"}, "missing-file " + k + ":2", "app/a.yaml"},
		"misspelt key":    {files{k: "Resources: []"}, "unknown-key " + k + ":1", "Resources"},
		"out of the tree": {files{k: "resources: [../../a]"}, "outside-tree " + k + ":1", "../../a"},
		"file URL":        {files{k: "resources: ['file:///a/b']"}, "remote-resource " + k + ":1", "outside"},
		"plugin":          {files{k: "generators: [g.yaml]", "app/g.yaml": "apiVersion: example.com/v1\nkind: ksops"}, "kustomize-plugin app/g.yaml:1", "ksops"},
		"bad literal":     {files{k: "secretGenerator: [{name: a, literals: [CANARY-1]}]"}, "kustomize " + k, ""},
		"patch no target": {files{k: "patches: [{path: p.yaml}]", "app/p.yaml": secret}, "kustomize app/p.yaml:1", "Secret"},
		"patch no name":   {files{k: "patches: [{patch: 'stringData: {a: CANARY-1}'}]"}, "kustomize " + k + ":1", "patch"},
		"bad operation":   {files{k: "resources: [s.yaml]\npatches: [{target: {kind: Secret}, patch: '- {op: test, path: /stringData/a, value: CANARY-2}'}]", "app/s.yaml": secret}, "kustomize " + k, "/stringData/a"},
		"bad env file":    {files{k: "secretGenerator: [{name: a, envs: [a.env]}]", "app/a.env": "a=CANARY-1\na=CANARY-2"}, "kustomize " + k, "repeats"},
		"encrypted env":   {files{k: "secretGenerator: [{name: a, envs: [a.env]}]", "app/a.env": "sops_mac=ENC[]"}, "sops-unsupported " + k + ":1", "a.env"},
		"required":        {files{chart: meta, "app/templates/a.yaml": "\n{{ required \"set a\" .Values.a }}"}, "chart-template app/templates/a.yaml:2", "set a"},
		"fail quotes":     {files{chart: meta, "app/values.yaml": "password: CANARY-1", "app/templates/a.yaml": "{{ fail .Values.password }}"}, "chart-template app/templates/a.yaml:1", ""},
		"bad template":    {files{chart: meta, "app/templates/a.yaml": "\n\n{{ nothing }}"}, "chart-template app/templates/a.yaml:3", "nothing"},
		"repeated output": {files{chart: meta, "app/templates/a.yaml": "{{- /* a */ -}}\n" + configMap("a") + "  name: b"}, "duplicate-key app/templates/a.yaml:6", "name"},
		"random name":     {files{chart: meta, "app/templates/a.yaml": configMap("a{{ randAlpha 20 }}")}, "unstable-chart app/templates/a.yaml:1", "differs"},
		"schema":          {files{chart: meta, "app/values.yaml": "a: CANARY-1", "app/values.schema.json": `{"properties": {"a": {"pattern": "^x"}}}`}, "bad-values " + chart, "/a"},
		"schema file":     {files{chart: meta, "app/values.schema.json": `{"$ref": "other.json"}`}, "outside-tree " + chart, "schema"},
		"chart cycle":     {files{chart: meta + "dependencies:\n- {name: app, repository: 'file://.'}"}, "chart-cycle " + chart + ":5", ""},
		"no dependency":   {files{chart: meta + "dependencies:\n- {name: b}"}, "chart-dependency " + chart + ":5", "charts/"},
		"old cluster":     {files{chart: meta + "kubeVersion: '>=9'"}, "bad-chart " + chart, ">=9"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Render(t.Context(), Source{Dir: "app"}, Options{Root: tc.files.write(t)})
			refused(t, err, tc.want, tc.mentions)
		})
	}
}

func TestLinksStayInTheTree(t *testing.T) {
	outside := filepath.Join(files{"a.yaml": configMap("CANARY-1")}.write(t), "a.yaml")
	for file, tc := range map[string]struct{ text, want string }{
		"app/README":             {"", "app/a.yaml"},
		"app/kustomization.yaml": {"resources: [a.yaml]", "app/kustomization.yaml:1"},
		"app/Chart.yaml":         {"{apiVersion: v2, name: a, version: 1.0.0}", "app/a.yaml"},
	} {
		root := files{file: tc.text}.write(t)
		must(t, os.Symlink(outside, filepath.Join(root, "app/a.yaml")))
		_, err := Render(t.Context(), Source{Dir: "app"}, Options{Root: root})
		refused(t, err, "unreadable-file "+tc.want, "app/a.yaml")
	}
}

func TestLinkLoop(t *testing.T) {
	root := files{"a.yaml": configMap("a")}.write(t)
	must(t, os.Symlink(".", filepath.Join(root, "l")))
	_, err := Render(t.Context(), Source{Dir: "."}, Options{Root: root})
	refused(t, err, "link-loop l/l/l/l/l", "loop")
}

func TestReads(t *testing.T) {
	root := fixture(t, "kustomize").with(fixture(t, "helm")).with(files{"broken/kustomization.yaml": "[", "out/kustomization.yaml": "resources: [../..]"}).write(t)
	must(t, os.Symlink("../base/web.yaml", filepath.Join(root, "broken/link.yaml")))
	for want, src := range map[string]Source{
		"base components/debug":                       {Dir: "overlays/prod"},
		"charts/helpers charts/shop envs/common.yaml": shopSource(),
		"base/web.yaml":                               {Dir: "broken"},
	} {
		got, err := Reads(os.DirFS(root), src)
		must(t, err)
		same(t, want, strings.Join(got, " "))
	}
	_, err := Reads(os.DirFS(root), Source{Dir: "out"})
	refused(t, err, "outside-tree out/kustomization.yaml:1", "")
}

func TestHolds(t *testing.T) {
	tree := fstest.MapFS{"a/b/c.yml": {}, "k/Kustomization": {}, "no/pandu.yaml": {}, "no/.git/a.json": {}, "no/main.tf": {}}
	for dir, want := range map[string]bool{"a": true, "k": true, "no": false, "missing": false} {
		same(t, want, Holds(tree, dir))
	}
}

func BenchmarkRenderPlain(b *testing.B) {
	for _, count := range []int{2000, 20000} {
		tree := files{}
		for i := range count {
			tree[fmt.Sprintf("%d.yaml", i/10)] += "---\n" + configMap(fmt.Sprint("c", i)) + "data: {a: b, c: d}\n"
		}
		root := tree.write(b)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				_, err := Render(b.Context(), Source{Dir: "."}, Options{Root: root})
				must(b, err)
			}
		})
	}
}
