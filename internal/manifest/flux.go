package manifest

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (d *discoverer) fluxKustomization(file string, node *yaml.Node) {
	name, spec, at := text(node, "metadata", "name"), child(node, "spec"), Place{file, node.Line}
	if kind := text(spec, "sourceRef", "kind"); kind != "GitRepository" {
		d.note(file, at.Line, "The Kustomization %s is not carried over: its source is not a GitRepository.", name)
		return
	}
	dir, ok := d.localDir(text(spec, "path"), at, "The Kustomization "+name)
	if !ok {
		return
	}
	d.noteKeys(file, "spec.", spec, "path sourceRef targetNamespace serviceAccountName dependsOn interval retryInterval timeout prune wait decryption")
	if text(spec, "prune") == "false" {
		d.note(file, child(spec, "prune").Line, "spec.prune is false, but pandu prunes once it is the writer.")
	}
	found := Found{Source: Source{Dir: dir, Namespace: text(spec, "targetNamespace")}, Writer: "flux", ServiceAccount: text(spec, "serviceAccountName")}
	found.Cluster, _ = clusterOf(strings.TrimSuffix(path.Dir(file), "/flux-system"))
	// Flux's own layout is clusters/CLUSTER.
	if parts := strings.Split(file, "/"); found.Cluster == "" && parts[0] == "clusters" && len(parts) > 2 {
		found.Cluster = parts[1]
	}
	if other := d.otherNamespace(found.Source); other != "" {
		d.note(file, child(spec, "targetNamespace").Line, "Flux moves objects to %s, but pandu keeps the namespace that %s names.", found.Namespace, other)
	}
	d.claims = append(d.claims, claim{found, at, name, text(node, "metadata", "namespace"), list(spec, "dependsOn")})
}

// otherNamespace returns a file of a source that names another namespace than the source's.
func (d *discoverer) otherNamespace(src Source) string {
	if src.Namespace == "" {
		return ""
	}
	file := kustomizationIn(d.tree, src.Dir)
	for _, root := range documents(d.tree, file) {
		if namespace := text(root, "namespace"); namespace == src.Namespace {
			return ""
		} else if namespace != "" {
			return file
		}
	}
	r := newReach(d.tree)
	r.source(src)
	for _, file := range slices.Sorted(maps.Keys(d.manifests)) {
		if (within(src.Dir, file) || r.paths[file]) && slices.ContainsFunc(d.manifests[file], func(namespace string) bool { return namespace != "" && namespace != src.Namespace }) {
			return file
		}
	}
	return ""
}

// dependencies turns the names of Flux Kustomizations into those of units.
func (d *discoverer) dependencies(of claim) []string {
	var units []string
	for _, need := range of.needs {
		matches := slices.DeleteFunc(slices.Clone(d.claims), func(other claim) bool {
			return other.Writer != "flux" || other.Cluster != of.Cluster || other.name != text(need, "name") || other.namespace != cmp.Or(text(need, "namespace"), of.namespace)
		})
		if len(matches) > 1 {
			matches = slices.DeleteFunc(matches, func(other claim) bool { return path.Dir(other.at.File) != path.Dir(of.at.File) })
		}
		if len(matches) != 1 {
			d.note(of.at.File, need.Line, "The dependency on %s is not carried over: no one Kustomization here has that name.", text(need, "name"))
			continue
		}
		units = append(units, cmp.Or(matches[0].Name, matches[0].Dir))
	}
	return units
}
