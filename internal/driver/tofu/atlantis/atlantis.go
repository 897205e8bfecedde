// Package atlantis turns the projects of an atlantis.yaml into units.
//
// Whatever has no counterpart in pandu.yaml becomes a note with its line, so
// that nothing is dropped unseen.
package atlantis

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver/tofu/tfconfig"
	"github.com/pandu-ops/pandu/internal/yamlfile"
)

// Writer is the writer of a unit that Atlantis applies.
const Writer = "atlantis"

// Import is what an atlantis.yaml says. File is empty if there is none.
type Import struct {
	File  string
	Units []config.UnitEntry
	Notes []string
}

type reader struct {
	Import
	tree      fs.FS
	workflows map[string]*yaml.Node
}

type project struct {
	config.UnitEntry
	group     int
	dependsOn []*yaml.Node
}

// Read imports the file at the top of tree. Holds says whether a directory has configuration.
func Read(tree fs.FS, holds func(dir string) bool) (Import, error) {
	r := reader{tree: tree, workflows: map[string]*yaml.Node{}}
	top, err := r.open()
	if top == nil {
		return r.Import, err
	}
	var listed []*yaml.Node
	for _, pair := range pairs(top) {
		switch pair.Key.Value {
		case "version":
		case "projects":
			listed = r.items(pair.Value)
		case "workflows":
			for _, workflow := range pairs(pair.Value) {
				r.workflows[workflow.Key.Value] = workflow.Value
			}
		default:
			r.drop(pair.Key, pair.Key.Value, "pandu has no such setting")
		}
	}
	var projects []project
	for _, node := range listed {
		dir := cmp.Or(field(node, "dir"), node)
		if name, inside := tfconfig.Resolve(".", dir.Value); dir.Value == "" || !inside || !holds(name) {
			r.drop(dir, "the project", fmt.Sprintf("%q is no directory with configuration", dir.Value))
		} else {
			projects = append(projects, r.project(node, name))
		}
	}
	nameAll(projects)
	for _, p := range projects {
		p.DependsOn = r.dependencies(p, projects)
		r.Units = append(r.Units, p.UnitEntry)
	}
	return r.Import, nil
}

func (r *reader) open() (*yaml.Node, error) {
	for _, name := range []string{"atlantis.yaml", "atlantis.yml"} {
		data, err := fs.ReadFile(r.tree, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		r.File = name
		documents, invalid := yamlfile.Documents(name, data)
		if err = cmp.Or(err, invalid); err != nil || len(documents) == 0 {
			return nil, err
		}
		return documents[0], nil
	}
	return nil, nil
}

func (r *reader) drop(at *yaml.Node, what, why string) {
	if note := fmt.Sprintf("%s: %s was not carried over: %s", diag.Location(r.File, at.Line), what, why); !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

func pairs(node *yaml.Node) []yamlfile.Pair {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	return yamlfile.Pairs(node)
}

func field(node *yaml.Node, key string) *yaml.Node {
	for _, pair := range pairs(node) {
		if pair.Key.Value == key {
			return pair.Value
		}
	}
	return nil
}

func (r *reader) items(node *yaml.Node) (items []*yaml.Node) {
	if node == nil || yamlfile.IsNull(node) {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		r.drop(node, "this value", "it is not a list")
		return nil
	}
	for _, item := range node.Content {
		items = append(items, yamlfile.Resolve(item))
	}
	return items
}

func (r *reader) project(node *yaml.Node, dir string) project {
	p := project{UnitEntry: config.UnitEntry{Path: dir, Kind: config.KindTofu, Writer: Writer}}
	workflow := r.workflows["default"]
	for _, pair := range pairs(node) {
		switch value := pair.Value; pair.Key.Value {
		case "dir":
		case "name":
			p.Name = value.Value
		case "workspace":
			if value.Value != "default" {
				p.Tofu.Workspace = value.Value
			}
		case "terraform_version":
			p.Tofu.Version, p.Tofu.Engine = strings.TrimPrefix(value.Value, "v"), cmp.Or(p.Tofu.Engine, config.EngineTerraform)
		case "terraform_distribution":
			if value.Value == config.EngineOpenTofu || value.Value == config.EngineTerraform {
				p.Tofu.Engine = value.Value
			} else {
				r.drop(value, pair.Key.Value, "it is neither opentofu nor terraform")
			}
		case "autoplan":
			r.autoplan(value, &p)
		case "depends_on":
			p.dependsOn = r.items(value)
		case "execution_order_group":
			var err error
			if p.group, err = strconv.Atoi(value.Value); err != nil {
				r.drop(value, pair.Key.Value, "it is not a number")
			}
		case "apply_requirements":
			r.requirements(value, &p)
		case "workflow":
			if workflow = r.workflows[value.Value]; workflow == nil {
				r.drop(value, "the workflow "+value.Value, "it is defined on the Atlantis server, so add its variable and backend files yourself")
			}
		default:
			r.drop(pair.Key, pair.Key.Value, "pandu has no such setting")
		}
	}
	r.workflow(workflow, &p)
	// Atlantis adds this file unasked, and last.
	if file := "env/" + cmp.Or(p.Tofu.Workspace, "default") + ".tfvars"; !slices.Contains(p.Tofu.VarFiles, file) {
		if _, err := fs.Stat(r.tree, path.Join(dir, file)); err == nil {
			p.Tofu.VarFiles = append(p.Tofu.VarFiles, file)
		}
	}
	return p
}

func (r *reader) requirements(node *yaml.Node, p *project) {
	for _, item := range r.items(node) {
		if item.Value == "approved" {
			p.Critical = true
		} else {
			r.drop(item, "the requirement "+item.Value, "pandu applies only the protected branch, so require it for merging")
		}
	}
}

func (r *reader) autoplan(node *yaml.Node, p *project) {
	if enabled := field(node, "enabled"); enabled != nil && enabled.Value == "false" {
		r.drop(enabled, "autoplan.enabled", "pandu plans every unit that a change affects")
	}
	for _, item := range r.items(field(node, "when_modified")) {
		switch glob, inside := tfconfig.Resolve(p.Path, item.Value); {
		case strings.HasPrefix(item.Value, "!"):
			r.drop(item, "the exclusion "+item.Value, "every file that a unit can read affects it")
		case !inside || !doublestar.ValidatePattern(glob):
			r.drop(item, item.Value, "it is no pattern inside the repository")
		case p.Path != "." && !strings.HasPrefix(glob, p.Path+"/"): // The unit's own directory always counts.
			p.Reads = append(p.Reads, glob)
		}
	}
}

// nameAll names the projects that share a directory, and keeps names apart.
func nameAll(projects []project) {
	inDir, taken := map[string]int{}, map[string]bool{config.RulesUnit: true}
	for _, p := range projects {
		inDir[p.Path]++
	}
	for i := range projects {
		p := &projects[i]
		if p.Name == "" && inDir[p.Path] > 1 {
			p.Name = strings.TrimPrefix(p.Path+"@"+cmp.Or(p.Tofu.Workspace, "default"), ".@")
		}
		for base, n := p.unit(), 2; taken[p.unit()]; n++ {
			p.Name = base + "-" + strconv.Itoa(n)
		}
		taken[p.unit()] = true
	}
}

func (p project) unit() string { return cmp.Or(p.Name, p.Path) }

// dependencies names only the nearest earlier group, which waits for the others.
func (r *reader) dependencies(p project, all []project) (names []string) {
	var nearest int
	for _, other := range all {
		switch {
		case other.group >= p.group:
		case len(names) == 0 || other.group > nearest:
			names, nearest = []string{other.unit()}, other.group
		case other.group == nearest:
			names = append(names, other.unit())
		}
	}
	for _, item := range p.dependsOn {
		if slices.ContainsFunc(all, func(other project) bool { return other.unit() == item.Value }) {
			names = append(names, item.Value)
		} else {
			r.drop(item, "the dependency on "+item.Value, "no imported project has that name")
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
