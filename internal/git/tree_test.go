package git

import (
	"io/fs"
	"os"
	"slices"
	"testing"
	"testing/fstest"
)

func TestTreeIsTheCommitAndNothingElse(t *testing.T) {
	l := newLab(t)
	commit := l.commit("dev1", "db/main.tf=reviewed", "db/empty=", "db.tf=x", "é\t x/y=z")
	l.git("dev1", "replace", commit, l.commit("dev1", "db/main.tf=replaced"))
	tree := must(l.Tree(t.Context(), commit))
	if err := fstest.TestFS(tree, "db/main.tf", "db/empty", "é\t x/y"); err != nil {
		t.Error(err)
	}
	if _, err := l.blobs.read("absent"); err == nil {
		t.Error("read an object that does not exist")
	}
	if got := must(tree.ReadFile("db/main.tf")); string(got) != "reviewed" {
		t.Errorf("got %q", got)
	}
}

func TestAnExportHoldsWhatSymlinksLeadTo(t *testing.T) {
	l := newLab(t)
	tree := must(l.Tree(t.Context(), l.commit("dev1",
		"db/vars->../link/vars", "db/self->.", "db/skipped=x", "link->shared", "shared/vars=a\n", "shared/other=x", ".gitattributes=* eol=crlf")))
	closure, dir := tree.NewClosure(), t.TempDir()
	if err := closure.Add("db/vars"); err != nil {
		t.Fatal(err)
	}
	if err := tree.Export(closure.Files(), dir); err != nil {
		t.Fatal(err)
	}
	if got := must(fs.ReadFile(os.DirFS(dir), "db/vars")); string(got) != "a\n" {
		t.Errorf("got %q", got)
	}
	if err := closure.AddExcept("db", func(path string) bool { return path == "db/skipped" || path == "db/self" }); err != nil {
		t.Fatal(err)
	}
	var paths []string
	for _, file := range closure.Files() {
		paths = append(paths, file.Path)
	}
	if !slices.Equal(paths, []string{"db/vars", "link", "shared/vars"}) {
		t.Errorf("in part: got %v", paths)
	}
	if err := closure.Add("db"); err != nil || len(closure.Files()) != 5 {
		t.Errorf("whole: got %v, %v", closure.Files(), err)
	}
}

func TestWhatIsNotInTheCommitIsRefused(t *testing.T) {
	l := newLab(t)
	first := l.commit("dev1", "up/link->../../x", "absolute/link->/x", "loop/a->b", "loop/b->a", "indirect/root->..", "indirect/out->root/..",
		"lfs/big=version https://git-lfs.github.com/spec/v1\n")
	l.git("dev1", "update-index", "--add", "--cacheinfo", modeSubmodule+","+first+",vendor/module")
	l.git("dev1", "commit", "--message=Add a submodule")
	tree := must(l.Tree(t.Context(), l.head()))
	for name, want := range map[string]string{
		"../x": "outside-checkout", "/x": "outside-checkout", "up": "outside-checkout", "absolute": "outside-checkout",
		"loop": "outside-checkout", "indirect/out": "outside-checkout", "lfs": "git-lfs", "vendor/module/main.tf": "submodule", "absent": "",
	} {
		closure := tree.NewClosure()
		err := closure.Add(name)
		if err == nil {
			err = tree.Export(closure.Files(), t.TempDir())
		}
		if codeOf(err) != want {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
