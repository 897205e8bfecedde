package tfconfig

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/pandu-ops/pandu/internal/diag"
)

// gruntReader follows one unit's Terragrunt files, and gathers what they read and run.
type gruntReader struct {
	loader *Loader
	origin string
	env    map[string]string

	// scopes grows as files lead to others.
	scopes  []*gruntScope
	opened  map[string]*gruntScope
	reading map[*gruntScope]bool

	paths    map[string]bool
	needs    map[string]bool
	programs []Program
	errs     []error
}

// Unsupported is the code of a diagnostic for Terragrunt that pandu will not guess at.
const Unsupported = "terragrunt-unsupported"

const unknownPathFix = "Build the path from constants, locals and Terragrunt's path functions. For get_env, set the variable under the unit's env."

func (r *gruntReader) refuse(pos Pos, cause, fix string) {
	r.errs = append(r.errs, diag.At(pos.File, pos.Line, Unsupported, cause, fix))
}

func (r *gruntReader) configAt(name string) string {
	if info, err := fs.Stat(r.loader.tree, name); err == nil && info.IsDir() {
		return path.Join(name, TerragruntFile)
	}
	return name
}

// load returns nil if there is no such file.
func (r *gruntReader) load(name, dir string) *gruntScope {
	r.paths[name] = true
	data, err := r.loader.read(name)
	if err != nil {
		return nil
	}
	s := &gruntScope{gruntReader: r, file: newFile(r.loader.parser, name, data), dir: dir, locals: map[string]cty.Value{}}
	if strings.HasSuffix(name, ".json") {
		r.refuse(Pos{File: name}, "Terragrunt configuration in JSON is not read.", "Write it in HCL, or read plain data with jsondecode(file(…)).")
		s.parsed = &syntax{body: &hclsyntax.Body{}}
	}
	r.errs = append(r.errs, (&Module{files: []*file{s.file}}).Err())
	r.scopes = append(r.scopes, s)
	return s
}

// open loads a file with its includes, once.
func (r *gruntReader) open(name string) *gruntScope {
	if s, seen := r.opened[name]; seen {
		return s
	}
	s := r.load(name, path.Dir(name))
	if r.opened[name] = s; s == nil {
		return nil
	}
	for _, block := range nested(s.body(), "include") {
		target, ok := s.pathIn(s.attribute(block.Body, "path"), s.pos(block.TypeRange), "The path of this include")
		if !ok {
			continue
		}
		parent := r.load(target, s.dir)
		if parent == nil || len(nested(parent.body(), "include")) > 0 {
			r.refuse(s.pos(block.TypeRange), target+" is missing, or has an include of its own.", "Commit the file. Terragrunt allows one level of include.")
			continue
		}
		parent.included = true
		strategy, _ := knownString(s.attribute(block.Body, "merge_strategy"))
		s.includes = append(s.includes, gruntInclude{parent, label(block, 0), strategy})
	}
	return s
}

// pathIn places a path that decides which configuration is read, and so must be known.
func (s *gruntScope) pathIn(value cty.Value, pos Pos, what string) (string, bool) {
	text, known := knownString(value)
	if !known {
		s.refuse(pos, what+" is not found, or is only known once Terragrunt runs.", unknownPathFix)
		return "", false
	}
	target, inside := place(s.dir, text)
	if !inside {
		s.errs = append(s.errs, leavesCheckout(pos, what))
	}
	return target, inside
}

// search looks at all of a file, whether or not Terragrunt would evaluate it.
func (s *gruntScope) search() {
	visit(s.body(), s.searchCall)
	for _, block := range s.body().Blocks {
		pos := s.pos(block.TypeRange)
		switch block.Type {
		case "dependency":
			// A block without a path adds to the one of its name in an included file.
			if block.Body.Attributes["config_path"] != nil && !s.attribute(block.Body, "enabled").RawEquals(cty.False) {
				s.need(s.attribute(block.Body, "config_path"), pos)
			}
		case "dependencies":
			for _, item := range elements(s.attribute(block.Body, "paths")) {
				s.need(item, pos)
			}
		case "terraform":
			s.searchTerraform(block)
		case "engine":
			s.refuse(pos, "An engine block would run a plugin in place of OpenTofu or Terraform.", "Remove it.")
		}
	}
	for _, name := range []string{"terraform", "dependency", "dependencies", "include", "engine"} {
		if set := s.body().Attributes[name]; set != nil {
			s.refuse(s.pos(set.SrcRange), name+" is written as an attribute.", "Write it as a block.")
		}
	}
	for _, text := range stringsIn(s.attribute(s.body(), "inputs")) {
		if strings.HasPrefix(text, top) {
			s.mention(text)
		}
	}
}

// elements returns the items of a list. What is unknown is its own only item.
func elements(list cty.Value) []cty.Value {
	switch {
	case list.IsNull():
		return nil
	case !list.IsKnown() || !list.CanIterateElements():
		return []cty.Value{list}
	}
	return list.AsValueSlice()
}

func (s *gruntScope) need(value cty.Value, pos Pos) {
	target, ok := s.pathIn(value, pos, "The path of this dependency")
	if !ok {
		return
	}
	if file := s.configAt(target); path.Base(file) == TerragruntFile && s.loader.IsTerragrunt(path.Dir(file)) {
		s.needs[path.Dir(file)] = true
		return
	}
	s.refuse(pos, "This depends on "+target+", which is no directory with a "+TerragruntFile+".", "Correct the path.")
}

// mention takes a word for a source if it names something beside the unit's own ancestors.
func (s *gruntScope) mention(word string) {
	target, inside := place(s.dir, word)
	if _, err := fs.Stat(s.loader.tree, target); inside && err == nil && target != "." && !strings.HasPrefix(s.origin+"/", target+"/") {
		s.paths[target] = true
	}
}

func (s *gruntScope) searchTerraform(block *hclsyntax.Block) {
	for _, inner := range block.Body.Blocks {
		if inner.Type == "extra_arguments" {
			s.searchArguments(inner)
			continue
		}
		// Terragrunt knows no other blocks here than hooks.
		commands := s.attribute(inner.Body, "commands")
		s.programs = append(s.programs, Program{
			Pos: s.pos(inner.TypeRange), Kind: inner.Type, Address: inner.Type + "." + label(inner, 0),
			OnApply: !commands.IsWhollyKnown() || slices.Contains(stringsIn(commands), "apply"),
		})
		for _, word := range stringsIn(s.attribute(inner.Body, "execute")) {
			s.mention(word)
		}
	}
}

func (s *gruntScope) searchArguments(block *hclsyntax.Block) {
	for _, name := range []string{"required_var_files", "optional_var_files", "arguments"} {
		for _, text := range stringsIn(s.attribute(block.Body, name)) {
			s.mention(text[strings.IndexByte(text, '=')+1:])
		}
	}
	// Variables such as PATH and LD_PRELOAD choose what runs.
	env := s.attribute(block.Body, "env_vars")
	if !env.IsKnown() || slices.ContainsFunc(slices.Collect(maps.Keys(members(env))), func(name string) bool {
		return !strings.HasPrefix(name, "TF_VAR_") && !slices.Contains([]string{"AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION"}, name)
	}) {
		s.programs = append(s.programs, Program{Pos: s.pos(block.TypeRange), Kind: "env_vars", Address: "extra_arguments." + label(block, 0) + ".env_vars"})
	}
}

func (s *gruntScope) searchCall(call *hclsyntax.FunctionCallExpr) {
	pos := s.pos(call.NameRange)
	switch {
	case call.Name == "run_cmd":
		s.programs = append(s.programs, Program{Pos: pos, Kind: call.Name, Address: call.Name})
		for _, argument := range call.Args {
			for _, word := range stringsIn(s.value(argument)) {
				s.mention(word)
			}
		}
	case call.Name == "find_in_parent_folders":
		s.value(call)
	case len(call.Args) == 0:
	case call.Name == "read_terragrunt_config":
		if _, errs := s.evaluate(call.Args[0]); !slices.ContainsFunc(errs, foundNothing) {
			if target, ok := s.pathIn(s.value(call.Args[0]), pos, "The path given to "+call.Name); ok {
				s.open(s.configAt(target))
			}
		}
	case slices.Contains(fileFunctions, call.Name), slices.Contains([]string{"read_tfvars_file", "sops_decrypt_file", "mark_as_read"}, call.Name):
		s.searchRead(call)
	}
}

func (s *gruntScope) searchRead(call *hclsyntax.FunctionCallExpr) {
	text := fixedPart(textWithHole(s.value(call.Args[0])))
	if text == "" {
		return
	}
	// In an included file, some functions start from its directory and some from the unit's.
	inside := false
	for _, dir := range []string{s.dir, path.Dir(s.name)} {
		if target, ok := place(dir, text); ok {
			s.paths[target], inside = true, true
		}
	}
	if !inside {
		s.errs = append(s.errs, leavesCheckout(s.pos(call.NameRange), "The path given to "+call.Name))
	}
}

func foundNothing(fault *hcl.Diagnostic) bool {
	call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](fault)
	return ok && errors.Is(call.FunctionCallError(), errNoSuchFile)
}
