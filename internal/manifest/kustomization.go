package manifest

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// role is what a Kustomization does with a path.
type role int

const (
	asResource role = iota // Objects, or a directory to build.
	asPlugin               // The same, but they configure generators or transformers.
	asPatch
	asYAML
	asText
	asBytes
)

var kustomizationKeys = strings.Fields(`apiVersion kind metadata openapi namePrefix nameSuffix namespace commonLabels
	labels commonAnnotations patchesStrategicMerge patchesJson6902 patches images imageTags replacements replicas vars
	sortOptions resources components crds bases configMapGenerator secretGenerator helmGlobals helmCharts
	generatorOptions configurations generators transformers validators buildMetadata`)

// reference is a scalar that names a path, or holds the content in its place.
type reference struct {
	node   *yaml.Node
	role   role
	inline bool
	// target selects the objects of a patch.
	target *yaml.Node
}

// split separates the key that a generator's "key=path" starts with.
func (r reference) split() (key, name string) {
	if before, after, keyed := strings.Cut(r.node.Value, "="); keyed && r.role == asBytes {
		return before + "=", after
	}
	return "", r.node.Value
}

// references lists what a Kustomization, or a built-in plugin's configuration,
// reads, in the order in which Kustomize uses it.
func references(root *yaml.Node) []reference {
	var found []reference
	add := func(role role, target *yaml.Node, nodes ...*yaml.Node) {
		for _, node := range nodes {
			if value := text(node); value != "" {
				inline := (role == asPatch || role == asPlugin) && (strings.Contains(value, "\n") || strings.HasPrefix(value, "{") || strings.HasPrefix(value, "["))
				found = append(found, reference{node, role, inline, target})
			}
		}
	}
	for _, key := range []string{"resources", "bases", "components"} {
		add(asResource, nil, list(root, key)...)
	}
	for _, generator := range append(append(list(root, "configMapGenerator"), list(root, "secretGenerator")...), root) {
		add(asBytes, nil, list(generator, "files")...)
		add(asText, nil, append(list(generator, "envs"), child(generator, "env"))...)
	}
	add(asPatch, nil, append(list(root, "patchesStrategicMerge"), list(root, "paths")...)...)
	for _, patch := range append(append(list(root, "patches"), list(root, "patchesJson6902")...), root) {
		add(asPatch, child(patch, "target"), child(patch, "path"))
		if inline := child(patch, "patch"); text(inline) != "" {
			found = append(found, reference{inline, asPatch, true, child(patch, "target")})
		}
	}
	for _, replacement := range list(root, "replacements") {
		add(asYAML, nil, child(replacement, "path"))
	}
	add(asYAML, nil, append(list(root, "crds"), list(root, "configurations")...)...)
	add(asYAML, nil, child(root, "openapi", "path"), child(root, "targetFilePath"))
	for _, key := range []string{"generators", "transformers", "validators"} {
		add(asPlugin, nil, list(root, key)...)
	}
	return found
}

var remoteAddress = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[/:])`)

// remote reports whether Kustomize would take a path for an address.
func remote(name string) bool { return remoteAddress.MatchString(name) }
