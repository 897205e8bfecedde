package tfconfig

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/pandu-ops/pandu/internal/diag"
)

// fileFunctions read the path that is their first argument.
var fileFunctions = []string{
	"file", "filebase64", "filebase64sha256", "filebase64sha512", "fileexists", "filemd5",
	"fileset", "filesha1", "filesha256", "filesha512", "templatefile",
}

// Reads returns the files and directories that the root module reads, other than
// its own directory. It is an error if one that is surely read is outside the tree.
func (r *Root) Reads() ([]string, error) {
	calls := r.Calls()
	finder := readFinder{root: r, paths: map[string]bool{}, errs: calls.escapes}
	for _, module := range calls.Local {
		finder.paths[module.Dir] = true
	}
	for _, s := range calls.scopes {
		for _, f := range s.module.files {
			finder.searchFile(s, f)
		}
	}
	for _, values := range r.givenValues() {
		for _, text := range stringsIn(values[len(values)-1]) {
			finder.mentioned(text, r.Dir)
		}
	}
	return finder.outermost(), finder.err()
}

type readFinder struct {
	root  *Root
	paths map[string]bool
	errs  []error
}

func (rf *readFinder) searchFile(s *scope, f *file) {
	if f.mayHold(fileFunctions[0]) { // Which is part of every other one's name.
		visit(f.syntax().body, func(call *hclsyntax.FunctionCallExpr) { rf.called(s, f, call) })
	}
	if f.mayHold("..") {
		for _, block := range f.syntax().body.Blocks {
			rf.searchStrings(s, block)
		}
	}
}

// called records what a call of a file function reads.
func (rf *readFinder) called(s *scope, f *file, call *hclsyntax.FunctionCallExpr) {
	if !slices.Contains(fileFunctions, strings.TrimPrefix(call.Name, "core::")) || len(call.Args) == 0 {
		return
	}
	for _, text := range s.texts(call.Args[0]) {
		if strings.HasSuffix(call.Name, "fileset") && len(call.Args) > 1 && text != "" {
			text += "/" + globsAsHoles.Replace(textWithHole(s.value(call.Args[1])))
		}
		if target := path.Join(rf.root.Dir, fixedPart(text)); isAbsolute(text) || isOutside(target) {
			rf.errs = append(rf.errs, leavesCheckout(f.pos(call.NameRange), "The path given to "+call.Name))
		} else {
			rf.paths[target] = true
		}
	}
}

var globsAsHoles = strings.NewReplacer("*", hole, "?", hole, "[", hole, "{", hole)

func (rf *readFinder) searchStrings(s *scope, block *hclsyntax.Block) {
	if block.Body == nil || block.Type == "terraform" {
		return
	}
	for name, attribute := range block.Body.Attributes {
		if name == "description" || name == "source" && block.Type == "module" {
			continue
		}
		rf.searchExpr(s, attribute.Expr)
	}
	for _, inner := range block.Body.Blocks {
		rf.searchStrings(s, inner)
	}
}

func (rf *readFinder) searchExpr(s *scope, expr hclsyntax.Expression) {
	// What is inside a whole path is only a piece of one: "../" in format("%s/../x").
	pieces := map[hclsyntax.Node]bool{}
	visit(expr, func(node hclsyntax.Expression) {
		if pieces[node] {
			return
		}
		switch e := node.(type) {
		case *hclsyntax.TemplateExpr:
		case *hclsyntax.FunctionCallExpr:
			if e.Name == "fileset" || (e.Name == "format" || e.Name == "join") && s.value(e).IsKnown() {
				visit(e, func(piece hclsyntax.Expression) { pieces[piece] = true })
			}
			if e.Name != "format" && e.Name != "join" {
				return
			}
		default:
			return
		}
		for _, text := range s.texts(node) {
			rf.mentioned(text, s.module.Dir)
		}
	})
}

// mentioned records the words of a string that climb to something in the tree.
// A provider resolves such a path from the root module; a command may well run
// in the directory of its own module.
func (rf *readFinder) mentioned(text, moduleDir string) {
	if !strings.Contains(text, "..") {
		return
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"'=,;:()<>|&@`, r) })
	for _, word := range append(words, text) {
		word = fixedPart(globsAsHoles.Replace(strings.ReplaceAll(word, "$", hole)))
		if isAbsolute(word) || !strings.Contains(word, "../") && !strings.HasSuffix(word, "/..") && text != ".." {
			continue
		}
		for _, base := range []string{rf.root.Dir, moduleDir} {
			if target := path.Join(base, word); rf.exists(target) {
				rf.paths[target] = true
				break
			}
		}
	}
}

func (rf *readFinder) exists(name string) bool {
	_, err := fs.Stat(rf.root.loader.tree, name)
	return !isOutside(name) && err == nil
}

// outermost leaves out what another path covers. The root module's directory
// covers nothing, since a part of it may belong to another unit.
func (rf *readFinder) outermost() []string {
	delete(rf.paths, rf.root.Dir)
	var kept []string
	for _, name := range slices.Sorted(maps.Keys(rf.paths)) {
		covered := false
		for parent := name; parent != "." && !covered; {
			parent = path.Dir(parent)
			covered = rf.paths[parent]
		}
		if !covered {
			kept = append(kept, name)
		}
	}
	return kept
}

// err reports each place once, however often its module is called.
func (rf *readFinder) err() error {
	slices.SortFunc(rf.errs, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return errors.Join(slices.CompactFunc(rf.errs, func(a, b error) bool { return a.Error() == b.Error() })...)
}

// fixedPart cuts a path with a hole back to its last whole directory.
func fixedPart(text string) string {
	text = strings.ReplaceAll(text, `\`, "/")
	if before, _, partial := strings.Cut(text, hole); partial {
		return before[:strings.LastIndexByte(before, '/')+1]
	}
	return text
}

// Resolve returns the path in the tree of a file that is named from dir, or
// false if it is outside the tree.
func Resolve(dir, name string) (string, bool) {
	target := path.Join(dir, strings.ReplaceAll(name, `\`, "/"))
	return target, !isAbsolute(name) && !isOutside(target)
}

// isAbsolute answers alike on every operating system, as all read one repository.
func isAbsolute(name string) bool {
	name = strings.ReplaceAll(name, `\`, "/")
	return strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~/") || name == "~" || len(name) > 2 && name[1:3] == ":/"
}

func isOutside(cleaned string) bool { return cleaned == ".." || strings.HasPrefix(cleaned, "../") }

// LeavesCheckout is the code of a diagnostic for a path outside the repository.
const LeavesCheckout = "path-leaves-checkout"

func leavesCheckout(pos Pos, what string) error {
	return diag.At(pos.File, pos.Line, LeavesCheckout,
		what+" is outside the repository, where no approval can cover it.",
		"Commit what it names and use a relative path, or pass the content in a variable.")
}
