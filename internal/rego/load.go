// Package rego evaluates a team's own policies, as conftest reads them.
//
// A policy reaches no network, no file and no environment, and has a time limit.
// One that does not compile or evaluate is an error, never a pass. What a result
// costs is for package policy to say.
package rego

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/policy"
	"github.com/pandu-ops/pandu/internal/textfile"
)

// MaxFileBytes is the largest policy or data file that is read.
const MaxFileBytes = 16 << 20

// Source is what to load. Files are keyed by the names that errors give them.
type Source struct {
	// Files hold the policies, and any JSON and YAML that these read as data.
	Files map[string][]byte
	// Roots are the directories that Files were found in. A data file below one is
	// mounted at its path from there.
	Roots []string
	// Namespaces are the packages to evaluate; with none, all are.
	Namespaces []string
	// Lenient lets a built-in function that fails be undefined, as conftest does.
	Lenient bool
	// Timeout is for one plan. By default it grows with the plan's size.
	Timeout time.Duration
}

// Set is compiled policies. It is safe for concurrent use.
type Set struct {
	Source
	modules  map[string]*ast.Module
	compiler *ast.Compiler
	data     map[string]any
	rules    []rule
}

// rule is one that is asked for its results.
type rule struct {
	pkg    ast.Ref
	name   string
	effect policy.Effect
	at     *ast.Location
}

func (r rule) namespace() string { return strings.TrimPrefix(r.pkg.String(), "data.") }
func (r rule) String() string    { return r.namespace() + "." + r.name }

var ruleName = regexp.MustCompile(`^(deny|violation|warn|approve)(?:_([a-zA-Z0-9]+(?:_[a-zA-Z0-9]+)*))?$`)

var effects = map[string]policy.Effect{"deny": policy.EffectBlock, "violation": policy.EffectBlock, "warn": policy.EffectWarn, "approve": policy.EffectApprove}

// IsPolicy reports whether a file holds Rego.
func IsPolicy(name string) bool { return path.Ext(name) == ".rego" }

// Load compiles policies. It returns nil if there are none.
func Load(source Source) (*Set, error) {
	s := &Set{Source: source}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(source.Files)), IsPolicy) {
		return nil, nil
	}
	err := s.compile(ast.RegoV1, ast.RegoV0)
	// A file may parse in either syntax, and yet use what only the older one has.
	if err != nil && s.compile(ast.RegoV0, ast.RegoV1) != nil {
		return nil, err
	}
	if err := s.findRules(); err != nil {
		return nil, err
	}
	return s, s.loadData()
}

// compile reads each file in the first syntax that fits it.
func (s *Set) compile(syntaxes ...ast.RegoVersion) error {
	s.modules = map[string]*ast.Module{}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(s.Files)) {
		if IsPolicy(name) {
			module, err := parse(name, s.Files[name], syntaxes)
			s.modules[name], errs = module, append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	s.compiler = newCompiler()
	if s.compiler.Compile(s.modules); s.compiler.Failed() {
		return diagnose(s.compiler.Errors)
	}
	return nil
}

func parse(name string, text []byte, syntaxes []ast.RegoVersion) (*ast.Module, error) {
	if len(text) > MaxFileBytes {
		return nil, tooLarge(name)
	}
	var failure error
	for _, syntax := range syntaxes {
		module, err := ast.ParseModuleWithOpts(name, string(textfile.Decode(text)), ast.ParserOptions{RegoVersion: syntax, ProcessAnnotation: true})
		if err == nil {
			return module, nil
		}
		// The syntax that got further is the one that was meant.
		if err = diagnose(err); failure == nil || strings.Contains(failure.Error(), "keyword is required") || diag.All(err)[0].Line > diag.All(failure)[0].Line {
			failure = err
		}
	}
	if first := diag.All(failure)[0]; first.File == "" {
		first.File = name
	}
	return nil, failure
}

func tooLarge(name string) error {
	return diag.At(name, 0, "too-large", fmt.Sprintf("The file is larger than %d MiB.", MaxFileBytes>>20), "Split it, or move it out of the policy folder.")
}

func newCompiler() *ast.Compiler {
	capabilities := ast.CapabilitiesForThisVersion(ast.CapabilitiesRegoVersion(ast.RegoV0))
	capabilities.AllowNet = []string{}
	for _, function := range parsers(nil) {
		capabilities.Builtins = append(capabilities.Builtins, function.Decl)
	}
	return ast.NewCompiler().WithCapabilities(capabilities).WithUnsafeBuiltins(map[string]struct{}{"http.send": {}, "net.lookup_ip_addr": {}}) //nolint:staticcheck // Its error, unlike that of a missing capability, can be explained.
}

func diagnose(err error) error {
	var faults ast.Errors
	if one, isOne := errors.AsType[*ast.Error](err); isOne && !errors.As(err, &faults) {
		faults = ast.Errors{one}
	} else if !errors.As(err, &faults) {
		return diag.New("bad-policy", "The policy does not compile: "+err.Error()+".", "")
	}
	var errs []error
	for _, fault := range faults {
		at := cmp.Or(fault.Location, &ast.Location{})
		d := diag.At(at.File, at.Row, "bad-policy", "The policy does not compile: "+fault.Message+".", "Correct it, and try it with `pandu policy test`.")
		if strings.Contains(fault.Message, "unsafe built-in") {
			d.Fix = "A policy has no network. Put what it needs in a data file beside it."
		}
		errs = append(errs, d)
	}
	return errors.Join(errs...)
}

func (s *Set) findRules() error {
	var namespaces []string
	for _, name := range slices.Sorted(maps.Keys(s.modules)) {
		module := s.modules[name]
		namespace := rule{pkg: module.Package.Path}.namespace()
		if namespaces = append(namespaces, namespace); len(s.Namespaces) > 0 && !slices.Contains(s.Namespaces, namespace) {
			continue
		}
		for _, defined := range module.Rules {
			head := defined.Head
			r := rule{pkg: module.Package.Path, name: head.Ref()[0].String(), at: defined.Location}
			match := ruleName.FindStringSubmatch(r.name)
			if match == nil || len(head.Args) > 0 {
				continue
			}
			if r.effect = effects[match[1]]; len(head.Ref()) > 1 && r.effect != policy.EffectApprove {
				return diag.At(name, r.at.Row, "bad-policy", fmt.Sprintf("%s builds an object here, which is no list of messages.", r.name),
					fmt.Sprintf("Write `%s contains msg if { … }`.", r.name))
			}
			if !slices.ContainsFunc(s.rules, func(other rule) bool { return other.String() == r.String() }) {
				s.rules = append(s.rules, r)
			}
		}
	}
	for _, wanted := range s.Namespaces {
		if !slices.Contains(namespaces, wanted) {
			return diag.New("unknown-namespace", fmt.Sprintf("No policy is in the package %q. Did you mean %q?", wanted, diag.Nearest(wanted, namespaces)),
				"Correct the name, or name none to evaluate every package.")
		}
	}
	return nil
}

// Decides reports whether any rule is asked for its results.
func (s *Set) Decides() bool { return s != nil && len(s.rules) > 0 }
