package tfconfig

import (
	"maps"
	"path"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Setting is a value, and where it is written.
type Setting struct {
	Pos
	Value string
}

// RequiredVersions returns the constraints of the root and its local modules on
// the engine's version.
func (r *Root) RequiredVersions() []Setting {
	var all []Setting
	for _, module := range r.Calls().Local {
		var own []Setting
		for f, block := range module.blocksIn("terraform", "required_version") {
			if required := block.Body.Attributes["required_version"]; required != nil && literal(required.Expr) != "" {
				if isOverride(path.Base(f.name)) {
					own = nil
				}
				own = append(own, Setting{f.pos(required.SrcRange), literal(required.Expr)})
			}
		}
		all = append(all, own...)
	}
	return all
}

// RemoteState is a state that a terraform_remote_state data source reads.
type RemoteState struct {
	Backend
	Workspace string
}

const remoteStateType = "terraform_remote_state"

// RemoteStates returns those whose backend and workspace are known without planning.
func (r *Root) RemoteStates() []RemoteState {
	var found []RemoteState
	for _, s := range r.Calls().scopes {
		for _, block := range s.module.blocksIn("data", remoteStateType) {
			if label(block, 0) != remoteStateType {
				continue
			}
			for _, instance := range s.instances(block) {
				if state, known := remoteState(bodyValues(block.Body, instance.value)); known {
					found = append(found, state)
				}
			}
		}
	}
	return found
}

func remoteState(values map[string]cty.Value) (state RemoteState, known bool) {
	backendType, known := knownString(values["backend"])
	state = RemoteState{newBackend(backendType, members(values["config"])), "default"}
	if workspace, set := values["workspace"]; set && !workspace.IsNull() {
		name, named := knownString(workspace)
		state.Workspace, known = name, known && named
	}
	return state, known && members(values["config"]) != nil
}

// instances returns a scope for each instance of a block, as far as they are known.
func (s *scope) instances(block *hclsyntax.Block) []*scope {
	if count := block.Body.Attributes["count"]; count != nil && textWithHole(s.value(count.Expr)) == "0" {
		return nil
	}
	forEach := block.Body.Attributes["for_each"]
	if forEach == nil {
		return []*scope{s}
	}
	items := s.value(forEach.Expr)
	if !items.IsKnown() || items.IsNull() || !items.CanIterateElements() {
		return []*scope{s}
	}
	var scopes []*scope
	for key, value := range items.Elements() {
		instance := *s
		instance.values = maps.Clone(s.values)
		instance.values["each.key"], instance.values["each.value"] = key, value
		scopes = append(scopes, &instance)
	}
	return scopes
}

// members returns what a known object or map holds, and else nil.
func members(value cty.Value) map[string]cty.Value {
	if value == cty.NilVal || !value.IsKnown() || value.IsNull() || !value.Type().IsObjectType() && !value.Type().IsMapType() {
		return nil
	}
	return value.AsValueMap()
}

// UsesWorkspace reports whether the module's own files mention the workspace's name.
func (m *Module) UsesWorkspace() bool {
	for _, f := range m.files {
		if f.mayHold("terraform.workspace", "tofu.workspace") {
			return true
		}
	}
	return false
}

// DeclaresBackend reports whether there is a backend block, and whether it has any settings.
func (m *Module) DeclaresBackend() (declares, withSettings bool) {
	for _, settings := range m.blocksIn("terraform", "backend", "cloud") {
		for _, block := range append(nested(settings.Body, "backend"), nested(settings.Body, "cloud")...) {
			declares, withSettings = true, len(block.Body.Attributes)+len(block.Body.Blocks) > 0
		}
	}
	return declares, withSettings
}

// Empty reports whether the module has no configuration file.
func (m *Module) Empty() bool { return len(m.files) == 0 }
