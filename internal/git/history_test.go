package git

import (
	"slices"
	"strings"
	"testing"
)

func inUnit(file string) bool { return strings.HasSuffix(file, ".tf") }

func TestContributors(t *testing.T) {
	// Each starts on the branch side, which is one change to the unit behind main.
	for name, tc := range map[string]struct {
		history func(l lab)
		want    string
	}{
		"other files add nobody": {func(l lab) {
			l.commit("dev1", "db/b.tf=1")
			l.commit("sec1", "db/notes.md=1", "web/a.tf=1")
		}, "dev1"},
		"committer and co-author": {func(l lab) {
			l.commit("Dev1", "db/b.tf=1")
			l.git("lead1", "commit", "--amend", "--message=Change\n\nco-authored-by: sec1 <Sec1@example.com>")
		}, "dev1 lead1 sec1"},
		"a clean merge adds nobody": {func(l lab) {
			l.commit("dev1", "db/b.tf=1")
			l.git("lead1", "merge", "--no-edit", "main")
		}, "dev1"},
		"a merge that only brings in the base": {func(l lab) {
			l.commit("dev1", "web/a.tf=1")
			l.git("lead1", "merge", "--no-edit", "main")
		}, ""},
		"an edit inside a merge": {func(l lab) {
			l.commit("dev1", "db/b.tf=1")
			l.git("lead1", "merge", "--no-commit", "main")
			l.commit("lead1", "db/c.tf=1")
		}, "dev1 lead1"},
		"one change made on both sides": {func(l lab) {
			l.commit("dev1", "db/a.tf=2", "db/b.tf=1")
			l.git("lead1", "switch", "main")
			l.commit("lead1", "db/b.tf=1")
			l.git("sec1", "merge", "--no-edit", "side")
		}, "dev1 lead1"},
		"a merge that undoes the base": {func(l lab) {
			l.commit("dev1", "web/a.tf=1")
			l.git("lead1", "merge", "--no-edit", "--strategy=ours", "main")
		}, "lead1"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			fork, base := l.commit("lead2", "db/a.tf=1"), l.commit("lead2", "db/a.tf=2")
			l.git("dev1", "switch", "--create", "side", fork)
			tc.history(l)
			found := must(l.Contributors(t.Context(), base, l.head(), []string{"db"}, inUnit))
			all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(found.Authors, found.Committers, found.CoAuthors))))
			if got := strings.ReplaceAll(strings.Join(all, " "), "@example.com", ""); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestMissingHistoryHidesNoAuthor(t *testing.T) {
	l, paths := newLab(t), []string{"."}
	l.commit("dev1", "a.tf=1")
	base, tip := l.commit("lead1", "a.tf=2"), l.commit("sec1", "a.tf=3")
	if found := must(l.Contributors(t.Context(), strings.Repeat("1", 40), tip, paths, inUnit)); len(found.Authors) != 3 {
		t.Errorf("with an unknown base: got %v", found)
	}
	shallow := makeLab(t, "clone", "--no-local", "--depth=2", l.Root)
	if _, err := shallow.Contributors(t.Context(), "", tip, paths, inUnit); codeOf(err) != "shallow-clone" {
		t.Errorf("beyond the clone's depth: got %v", err)
	}
	if found := must(shallow.Contributors(t.Context(), base, tip, paths, inUnit)); !slices.Equal(found.Authors, []string{"sec1@example.com"}) {
		t.Errorf("within the clone's depth: got %v", found)
	}
}

func FuzzParseContributors(f *testing.F) {
	f.Add("dev1@example.com", "sec1 <sec1@example.com>\n", "a.tf")
	f.Add("", "<", "\"odd\"\n/name")
	f.Fuzz(func(t *testing.T, author, trailers, file string) {
		if strings.Contains(author+trailers+file, "\x00") || file == "" || strings.HasPrefix(trailers, "/") {
			t.Skip()
		}
		commit := "\x00\x00\x00/" + author + "\x00" + author + "\x00" + trailers + "\x00\n" + file + "\x00"
		found := parseContributors(commit+commit, func(name string) bool { return name == file })
		if want := strings.ToLower(author); !slices.Equal(found.Authors, []string{want, want}) {
			t.Errorf("got %q", found.Authors)
		}
	})
}
