package tfconfig

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// TerragruntFile makes its directory a Terragrunt unit.
const TerragruntFile = "terragrunt.hcl"

// Terragrunt is what a unit's Terragrunt files say, with their includes merged.
type Terragrunt struct {
	Dir string
	// Files are all that Terragrunt parses as configuration, and Includes those that it merges.
	Files, Includes []string
	// Reads are the files and directories that the configuration reads, Files among them.
	Reads []string
	// Needs are the directories of its dependencies.
	Needs    []string
	Programs []Program

	// ModuleDir is the directory of a local source, or Dir without a source. It is
	// empty for a remote one.
	ModuleDir string
	// Root is the module with the files that Terragrunt would copy and generate into it.
	Root *Root
	// Generated names those generated files.
	Generated []string
	Backend   Backend
	// OutputsNeedModule says that Terragrunt initialises the whole module to read its outputs.
	OutputsNeedModule bool
	// Binary is terraform_binary.
	Binary         string
	PreventDestroy bool
	// Err says what could not be read. Without it, Files and Programs are complete.
	Err error
}

// Program is something in a Terragrunt file that runs a program of its choosing.
type Program struct {
	Pos
	// Kind is "run_cmd", "env_vars", or the type of a hook's block.
	Kind    string
	Address string
	OnApply bool
}

// IsTerragrunt reports whether dir has a Terragrunt file.
func (l *Loader) IsTerragrunt(dir string) bool {
	_, err := fs.Stat(l.tree, path.Join(dir, TerragruntFile))
	return err == nil
}

// Terragrunt reads the unit in dir. Of the environment it knows only inputs.Env.
func (l *Loader) Terragrunt(dir string, inputs Inputs) *Terragrunt {
	r := &gruntReader{
		loader: l, origin: dir, env: inputs.Env,
		opened: map[string]*gruntScope{}, reading: map[*gruntScope]bool{}, paths: map[string]bool{}, needs: map[string]bool{},
	}
	t := &Terragrunt{Dir: dir, ModuleDir: dir}
	var layers []*gruntScope
	if own := r.open(path.Join(dir, TerragruntFile)); own == nil {
		r.refuse(Pos{File: path.Join(dir, TerragruntFile)}, "The file cannot be read.", "If it is a symlink, point it at a file in the repository.")
	} else {
		for _, include := range own.includes {
			if t.Includes = append(t.Includes, include.name); include.strategy != "no_merge" {
				layers = append(layers, include.gruntScope)
			}
		}
		layers = append(layers, own)
	}
	for i := 0; i < len(r.scopes); i++ { //nolint:intrange // Searching one file adds others.
		r.scopes[i].search()
		t.Files = append(t.Files, r.scopes[i].name)
	}
	for _, layer := range layers {
		t.readSettings(layer)
	}
	t.assemble(l, layers, inputs)
	delete(r.paths, dir)
	t.Reads, t.Needs, t.Programs, t.Err = slices.Sorted(maps.Keys(r.paths)), slices.Sorted(maps.Keys(r.needs)), r.programs, errors.Join(r.errs...)
	return t
}

// readSettings lets a file override those before it.
func (t *Terragrunt) readSettings(s *gruntScope) {
	if set := s.body().Attributes["terraform_binary"]; set != nil {
		if t.Binary, _ = knownString(s.value(set.Expr)); t.Binary != "tofu" && t.Binary != "terraform" {
			s.refuse(s.pos(set.SrcRange), "terraform_binary names a program other than tofu or terraform.", "Remove it, and pin the engine with tofu.version.")
		}
	}
	if set := s.body().Attributes["download_dir"]; set != nil {
		s.refuse(s.pos(set.SrcRange), "download_dir could put the unit's files outside the private copy.", "Remove it. TG_DOWNLOAD_DIR does the same for your own runs.")
	}
	if prevent := s.attribute(s.body(), "prevent_destroy"); !prevent.IsNull() {
		t.PreventDestroy = !prevent.RawEquals(cty.False)
	}
	for _, block := range nested(s.body(), "terraform") {
		value := s.attribute(block.Body, "source")
		if value.IsNull() {
			continue
		}
		source, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(textWithHole(value), "file::"), "file://"), "?")
		if t.ModuleDir = ""; isRemoteSource(source) {
			continue
		}
		if !strings.Contains(source, hole) {
			value = cty.StringVal(source)
		}
		if target, ok := s.pathIn(value, s.pos(block.TypeRange), "The source of this unit"); ok {
			t.ModuleDir = target
		}
	}
}

func isRemoteSource(source string) bool {
	host, _, _ := strings.Cut(source, "/")
	return strings.Contains(host, ":") || strings.Contains(host, ".") && !strings.HasPrefix(host, ".")
}

// assemble works out the root module that the engine would be run on.
func (t *Terragrunt) assemble(l *Loader, layers []*gruntScope, inputs Inputs) {
	module := &Module{Dir: t.Dir}
	byName := map[string]*file{}
	if t.ModuleDir != "" {
		module.Dir = t.ModuleDir
	}
	for _, f := range slices.Concat(l.Module(module.Dir).files, l.Module(t.Dir).files) {
		byName[path.Base(f.name)] = f
	}
	env := map[string]string{}
	var declared *Backend
	for _, s := range layers {
		for name, value := range members(s.attribute(s.body(), "inputs")) {
			if text, known := inputText(value); known {
				env["TF_VAR_"+name] = strings.ReplaceAll(text, top, relative(module.Dir, ".").AsString())
			}
		}
		generates := members(s.generates())
		if !s.generates().IsKnown() {
			s.refuse(Pos{File: s.name}, "What this file generates is only known once Terragrunt runs.", "Write it as generate blocks.")
		}
		for _, name := range slices.Sorted(maps.Keys(generates)) {
			t.generate(l, byName, s, members(generates[name]))
		}
		if backend, set := t.remoteState(s); set {
			declared = &backend
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		module.files = append(module.files, byName[name])
	}
	maps.Copy(env, inputs.Env)
	t.Root = &Root{Module: module, loader: l, inputs: Inputs{Workspace: inputs.Workspace, Env: env}}
	if t.Backend, t.OutputsNeedModule = t.Root.Backend(false), declared == nil || len(declared.Unknown) > 0; declared != nil {
		t.Backend = *declared
	}
}

// generates returns the settings of each generate block, by name.
func (s *gruntScope) generates() cty.Value {
	if set := s.body().Attributes["generate"]; set != nil {
		return s.value(set.Expr)
	}
	all := map[string]cty.Value{}
	for _, block := range nested(s.body(), "generate") {
		all[label(block, 0)] = cty.ObjectVal(bodyValues(block.Body, s.value))
	}
	return cty.ObjectVal(all)
}

// unknownBackend stands in for generated text that may declare any backend.
const unknownBackend = "terraform {\nbackend \"unknown\" {\nsettings = unknown\n}\n}\n"

func (t *Terragrunt) generate(l *Loader, byName map[string]*file, s *gruntScope, settings map[string]cty.Value) {
	if disabled, set := settings["disable"]; set && disabled.RawEquals(cty.True) {
		return
	}
	name := t.generated(s, settings)
	if ifExists, _ := knownString(settings["if_exists"]); !IsConfigFile(name) || ifExists == "skip" && byName[name] != nil {
		return
	}
	contents, known := knownString(settings["contents"])
	if !known && s.mayHold(`backend "`, "cloud {") {
		contents = unknownBackend
	}
	byName[name] = newFile(l.parser, path.Join(t.Dir, name), []byte(contents))
}

// generated records a file that Terragrunt writes. It does so before anyone has
// approved, so the file must stay in the module.
func (t *Terragrunt) generated(s *gruntScope, settings map[string]cty.Value) string {
	text, known := knownString(settings["path"])
	name, inside := Resolve(".", text)
	if !known || !inside || strings.HasPrefix(name, ".terraform/") {
		s.refuse(Pos{File: s.name}, "The path of a generated file is outside the module, or is only known once Terragrunt runs.", "Give it a plain name, such as backend.tf.")
	}
	t.Generated = append(t.Generated, name)
	return name
}

// remoteState reads a file's remote_state, which replaces that of its includes.
func (t *Terragrunt) remoteState(s *gruntScope) (backend Backend, set bool) {
	settings, pos := members(s.attribute(s.body(), "remote_state")), Pos{}
	if attribute := s.body().Attributes["remote_state"]; attribute != nil {
		pos = s.pos(attribute.SrcRange)
	}
	for _, block := range nested(s.body(), "remote_state") {
		settings, pos = bodyValues(block.Body, s.value), s.pos(block.TypeRange)
	}
	if pos.File == "" {
		return backend, false
	}
	if generate, set := settings["generate"]; settings == nil || set && !generate.IsNull() {
		t.generated(s, members(generate))
	}
	backendType, known := knownString(settings["backend"])
	values := members(settings["config"])
	if !known || values == nil {
		backendType, values = "unknown", map[string]cty.Value{"settings": cty.DynamicVal}
	}
	backend = newBackend(backendType, values)
	backend.Pos = pos
	if location := backend.Settings["path"]; backendType == "local" && strings.HasPrefix(location, top) {
		s.refuse(pos, "This state would be kept in the checkout, and so lost with the private copy that pandu plans in.",
			"Move it to a remote backend, or to an absolute path outside the repository.")
	}
	return backend, true
}

// WithoutMocks blanks the mock outputs in a Terragrunt file. Lines keep their numbers.
func WithoutMocks(text []byte) []byte {
	body, _ := parseNative(text) // The file has been read before.
	blanked := slices.Clone(text)
	blank := func(at hcl.Range) {
		for i := at.Start.Byte; i < at.End.Byte; i++ {
			if blanked[i] != '\n' {
				blanked[i] = ' '
			}
		}
	}
	for _, block := range nested(body, "dependency") {
		if mocks := block.Body.Attributes["mock_outputs"]; mocks != nil {
			blank(mocks.SrcRange)
		}
	}
	return blanked
}
