package tofu

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver/tofu/release"
	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
	"github.com/pandu-ops/pandu/internal/textfile"
)

// chosenEngine returns the engine that the repository names for a unit, and the
// nearest version file of that engine. Either may be empty.
func chosenEngine(tree fs.FS, unit config.Unit) (name, versionFile string) {
	for dir := unit.Path; ; dir = path.Dir(dir) {
		for _, e := range engines {
			if file := path.Join(dir, e.versionFile); (unit.Tofu.Engine == "" || unit.Tofu.Engine == e.name) && exists(tree, file) {
				return e.name, file
			}
		}
		if dir == "." || dir == "/" {
			return unit.Tofu.Engine, ""
		}
	}
}

// engineOf is chosenEngine, with a say for Terragrunt's terraform_binary.
func (d *Driver) engineOf(tree fs.FS, unit config.Unit) (name, versionFile string) {
	if loader := d.parser.Loader(tree, tfconfig.OpenTofu); unit.Tofu.Engine == "" && loader.IsTerragrunt(unit.Path) {
		unit.Tofu.Engine = (&terragruntUnit{Terragrunt: loader.Terragrunt(unit.Path, inputs(unit, unit.Env))}).engine()
	}
	return chosenEngine(tree, unit)
}

// pin is what a unit asks of its engine's version. The zero value asks nothing.
type pin struct {
	tfconfig.Pos
	text        string
	exact       *version.Version
	constraints version.Constraints
	matching    *regexp.Regexp
	// newest and oldest ask for that end of the published releases, whatever is installed.
	newest, oldest bool
}

var wholeVersion = regexp.MustCompile(`^(?:=\s*)?v?(\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?)$`)

// readPin takes the first of tofu.version, the version file and required_version.
func readPin(tree fs.FS, unit config.Unit, versionFile string, required []tfconfig.Setting) (pin, error) {
	var allowed pin
	for _, setting := range required {
		one, err := parsePin(setting, pin{})
		if err != nil {
			return pin{}, err
		}
		if allowed.text == "" {
			allowed = one
			continue
		}
		allowed.text, allowed.exact, allowed.constraints = allowed.text+", "+one.text, nil, append(allowed.constraints, one.constraints...)
	}
	switch {
	case unit.Tofu.Version != "":
		return parsePin(tfconfig.Setting{Pos: tfconfig.Pos{File: config.FileName}, Value: unit.Tofu.Version}, allowed)
	case versionFile == "":
		return allowed, nil
	}
	data, err := fs.ReadFile(tree, versionFile)
	if err != nil {
		return pin{}, err
	}
	for i, line := range strings.Split(string(textfile.Decode(data)), "\n") {
		if line, _, _ = strings.Cut(line, "#"); strings.TrimSpace(line) != "" {
			return parsePin(tfconfig.Setting{Pos: tfconfig.Pos{File: versionFile, Line: i + 1}, Value: line}, allowed)
		}
	}
	return allowed, nil
}

// parsePin reads what tenv and tfenv do. Allowed is what required_version says.
func parsePin(setting tfconfig.Setting, allowed pin) (p pin, err error) {
	p = pin{Pos: setting.Pos, text: strings.TrimSpace(setting.Value)}
	switch expression, filtered := strings.CutPrefix(p.text, "latest:"); {
	case p.text == "latest", p.text == "latest-stable":
		p.newest = true
	case p.text == "latest-allowed":
		p.newest, p.constraints = true, allowed.constraints
	case p.text == "min-required" && allowed.constraints != nil:
		p.oldest, p.constraints = true, allowed.constraints
	case filtered:
		p.newest = true
		p.matching, err = regexp.Compile(expression)
	default:
		p.constraints, err = version.NewConstraint(p.text)
		if whole := wholeVersion.FindStringSubmatch(p.text); err == nil && whole != nil {
			p.exact, err = version.NewSemver(whole[1])
		}
	}
	if err != nil {
		return pin{}, diag.At(p.File, p.Line, "engine-version", fmt.Sprintf("%.60q is not a version or a constraint.", p.text), "Write one such as 1.11.5, or ~> 1.11.0.")
	}
	return p, nil
}

func (p pin) admits(v *version.Version) bool {
	if p.exact != nil {
		return p.exact.Equal(v)
	}
	return v.Prerelease() == "" && p.constraints.Check(v) && (p.matching == nil || p.matching.MatchString(v.String()))
}

// choose returns nil if none of the versions will do.
func (p pin) choose(versions []*version.Version) *version.Version {
	versions = slices.DeleteFunc(versions, func(v *version.Version) bool { return !p.admits(v) })
	switch {
	case len(versions) == 0:
		return nil
	case p.oldest:
		return slices.MinFunc(versions, (*version.Version).Compare)
	}
	return slices.MaxFunc(versions, (*version.Version).Compare)
}

func (s *session) engineCache() release.Cache {
	return release.Cache(filepath.Join(s.CacheDir, "engines"))
}

// provideEngine finds a program of the version that the unit asks for: on PATH,
// in the cache, or among the releases.
func (s *session) provideEngine(ctx context.Context) error {
	if err := s.checkEngineReadsAll(); err != nil {
		return err
	}
	unit := s.Unit
	unit.Tofu.Engine = s.engine.name
	_, versionFile := chosenEngine(os.DirFS(s.Root), unit)
	wanted, err := readPin(os.DirFS(s.Root), unit, versionFile, s.root.RequiredVersions())
	if err != nil || wanted.text == "" {
		return cmp.Or(err, s.engineMissing)
	}
	if wanted.newest || wanted.oldest {
		if wanted.exact, err = s.published(ctx, wanted); err != nil {
			return err
		}
	}
	if s.engine.path != "" {
		// A program that cannot tell its version is passed over, like one of another version.
		out, _ := s.run(ctx, s.env, "version", "-json")
		if found, err := version.NewSemver(engineVersion(out)); err == nil && wanted.admits(found) {
			s.engine.version = found
			return nil
		}
	}
	chosen := wanted.exact
	if chosen == nil {
		chosen = wanted.choose(s.engineCache().Installed(s.engine.product))
	}
	if chosen == nil {
		if chosen, err = s.published(ctx, wanted); err != nil {
			return err
		}
	}
	s.engine.version = chosen
	s.engine.path, err = s.engineCache().Install(ctx, s.engine.product, chosen, func() {
		s.Progress(fmt.Sprintf("downloading %s %s", s.engine.program, chosen))
	})
	return wanted.blame(err)
}

func (s *session) published(ctx context.Context, wanted pin) (*version.Version, error) {
	versions, err := s.engine.product.Published(ctx)
	if err != nil {
		return nil, wanted.blame(err)
	}
	if chosen := wanted.choose(versions); chosen != nil {
		return chosen, nil
	}
	return nil, diag.At(wanted.File, wanted.Line, "engine-version", fmt.Sprintf("No release of %s satisfies %q.", s.engine.program, wanted.text),
		"Correct it. If it is meant for the other engine, set the unit's tofu.engine.")
}

// blame places a failed download at the line that asked for it.
func (p pin) blame(err error) error {
	if err == nil {
		return nil
	}
	found := diag.All(err)[0]
	return diag.At(p.File, p.Line, found.Code, found.Cause, found.Fix)
}

// checkEngineReadsAll stops Terraform from planning the removal of what it cannot see.
func (s *session) checkEngineReadsAll() error {
	if s.engine.name != config.EngineTerraform {
		return nil
	}
	dirs := []string{s.root.Dir}
	for _, called := range s.root.Calls().Local {
		dirs = append(dirs, called.Dir)
	}
	for _, dir := range dirs {
		if file := onlyForOpenTofu(os.DirFS(s.Root), dir); file != "" {
			return diag.At(file, 0, "wrong-engine", "The unit runs Terraform, which would pass over this file.",
				"Rename it to .tf, give it a .tf twin, or set tofu.engine to opentofu.")
		}
	}
	return nil
}

// onlyForOpenTofu names a .tofu file that stands in for no .tf file.
func onlyForOpenTofu(tree fs.FS, dir string) string {
	entries, _ := fs.ReadDir(tree, dir) // The engine reports a directory that is missing.
	for _, entry := range entries {
		base := strings.TrimSuffix(entry.Name(), ".json")
		if stem, ok := strings.CutSuffix(base, ".tofu"); ok && isConfiguration(entry) && !exists(tree, path.Join(dir, stem+".tf"+entry.Name()[len(base):])) {
			return path.Join(dir, entry.Name())
		}
	}
	return ""
}
