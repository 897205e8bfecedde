package atlantis

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// workflow takes what a workflow's own init and plan steps are given.
func (r *reader) workflow(node *yaml.Node, p *project) {
	for _, stage := range pairs(node) {
		if stage.Key.Value != "plan" && stage.Key.Value != "apply" {
			r.drop(stage.Key, "the stage "+stage.Key.Value, "pandu has only plan and apply, and reads Rego from its policy folder")
			continue
		}
		for _, step := range r.items(field(stage.Value, "steps")) {
			for _, pair := range pairs(step) {
				switch name := pair.Key.Value; {
				case stage.Key.Value == "plan" && (name == "init" || name == "plan"):
					r.arguments(r.items(field(pair.Value, "extra_args")), p)
				case name == "run":
					r.drop(pair.Key, "a run step", "to build something before planning, use prePlan")
				case name == "env" || name == "multienv":
					r.drop(pair.Key, "an "+name+" step", "put what is not secret under the unit's env")
				default:
					r.drop(pair.Key, "the options of the step "+name, "pandu applies the plan file as it is")
				}
			}
		}
	}
}

func (r *reader) arguments(items []*yaml.Node, p *project) {
	workspace := cmp.Or(p.Tofu.Workspace, "default")
	// Atlantis gives the arguments to a shell, which splits, unquotes and expands them.
	shell := strings.NewReplacer("${WORKSPACE}", workspace, "$WORKSPACE", workspace, "${PROJECT_NAME}", p.Name, "$PROJECT_NAME", p.Name,
		"${REPO_REL_DIR}", p.Path, "$REPO_REL_DIR", p.Path, `"`, "", "'", "")
	var words []string
	var nodes []*yaml.Node
	for _, item := range items {
		for word := range strings.FieldsSeq(shell.Replace(item.Value)) {
			words, nodes = append(words, word), append(nodes, item)
		}
	}
	for i := 0; i < len(words); i++ {
		option, value, joined := strings.Cut(words[i], "=")
		isOption := strings.HasPrefix(option, "-")
		option, at := "-"+strings.TrimLeft(option, "-"), nodes[i]
		if !joined && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") {
			i++
			value = words[i]
		}
		switch {
		case !isOption:
			r.drop(at, "an argument", "it belongs to no option")
		case value == "" && option == "-var-file", strings.ContainsAny(value, "$`"):
			r.drop(at, option, "only a shell can tell its value")
		case option == "-var-file":
			p.Tofu.VarFiles = append(p.Tofu.VarFiles, value)
		case option == "-backend-config" && value != "":
			p.Tofu.BackendConfig = append(p.Tofu.BackendConfig, value)
		case option == "-var":
			r.drop(at, option, "set TF_VAR_NAME under the unit's env")
		default:
			r.drop(at, option, "pandu chooses the engine's options itself")
		}
	}
}
