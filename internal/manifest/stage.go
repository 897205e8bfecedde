package manifest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/textfile"
)

// stage checks a Kustomization and all that it reads before Kustomize sees any of
// it, since Kustomize gives no lines, expands aliases without limit, and fetches
// what it likes. If the objects configure plugins, their paths start from pluginDir.
func (b *build) stage(ctx context.Context, dir, pluginDir string, from Place) error {
	file := kustomizationIn(b.tree, dir)
	if file == "" {
		return from.fault("kustomize", dir+" has no kustomization.yaml.", "Add one there, or list its files one by one.")
	}
	if start := slices.Index(b.open, file); start >= 0 {
		return from.fault("kustomize-cycle", "These include each other: "+strings.Join(b.open[start:], " → ")+" → "+file+".",
			"Remove this entry, or move what they share into a base of its own.")
	}
	if b.done[[3]string{file, pluginDir, b.inherited}] {
		return nil
	}
	b.done[[3]string{file, pluginDir, b.inherited}] = true
	b.open = append(b.open, file)
	defer func() { b.open = b.open[:len(b.open)-1] }()

	root, err := b.readKustomization(file, from)
	if err != nil {
		return err
	}
	defer func(outer string) { b.inherited = outer }(b.inherited)
	b.inherited = cmp.Or(text(root, "namespace"), b.inherited)
	if err := b.stageReferences(ctx, file, root, dir, pluginDir); err != nil {
		return err
	}
	b.trace.addKustomization(file, root)
	content, err := mappingOf(file, root)
	if err != nil {
		return err
	}
	if err := b.inflate(ctx, file, root, content); err != nil {
		return err
	}
	if dir == b.dir {
		wanted, _ := content["buildMetadata"].([]any)
		if b.keepOrigin = slices.Contains(wanted, "originAnnotations"); !b.keepOrigin {
			content["buildMetadata"] = append(wanted, "originAnnotations")
		}
	}
	b.files.content[file], err = json.Marshal(content)
	return err
}

func (b *build) readKustomization(file string, from Place) (*yaml.Node, error) {
	for _, name := range kustomizationNames {
		if other := path.Join(path.Dir(file), name); other != file && isFile(b.tree, other) {
			return nil, diag.At(file, 0, "kustomize", other+" is a second Kustomization in this directory.", "Keep one of the two.")
		}
	}
	data, err := readFile(b.tree, file, from)
	if err != nil {
		return nil, err
	}
	roots, err := documentsOf(file, data)
	if err != nil {
		return nil, err
	}
	if len(roots) != 1 || roots[0].Kind != yaml.MappingNode {
		return nil, diag.At(file, 1, "kustomize", "A Kustomization is one mapping, and this file is not.", "Write one document; `resources: []` is an empty one.")
	}
	for _, pair := range pairsOf(roots[0]) {
		if key := pair.Key.Value; !slices.Contains(kustomizationKeys, key) {
			return nil, diag.At(file, pair.Key.Line, "unknown-key", fmt.Sprintf("A Kustomization has no key %q.", key), fmt.Sprintf("Did you mean %q?", diag.Nearest(key, kustomizationKeys)))
		}
	}
	b.customSchema = b.customSchema || child(roots[0], "openapi") != nil
	for _, generator := range list(roots[0], "secretGenerator") {
		b.secrets.addAssignments(texts(generator, "literals"))
	}
	return roots[0], nil
}

func (b *build) stageReferences(ctx context.Context, file string, root *yaml.Node, dir, pluginDir string) error {
	for _, ref := range references(root) {
		if err := ctx.Err(); err != nil {
			return err
		}
		from := pluginDir
		if ref.role == asPlugin {
			from = dir
		}
		if err := b.stageReference(ctx, ref, Place{file, ref.node.Line}, dir, from); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) stageReference(ctx context.Context, ref reference, at Place, dir, pluginDir string) error {
	key, name := ref.split()
	if ref.inline {
		// A block's text starts on the line after its key.
		above := at.Line - 1
		if ref.node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			above++
		}
		return b.check(ctx, ref, at.File, []byte(strings.Repeat("\n", above)+name), pluginDir, true)
	}
	var err error
	if remote(name) {
		if name, err = b.fetchResource(ctx, name, ref.role, at); err != nil {
			return err
		}
		ref.node.Value = key + relative(dir, name)
	} else if name, err = b.tree.join(dir, name, at); err != nil {
		return err
	}
	if (ref.role == asResource || ref.role == asPlugin) && isDir(b.tree, name) {
		return b.stage(ctx, name, pluginDir, at)
	}
	data, err := readFile(b.tree, name, at)
	if err != nil {
		return err
	}
	if ref.role == asBytes {
		b.files.content[name] = data
		return nil
	}
	data = textfile.Decode(data)
	if _, staged := b.files.content[name]; !staged {
		b.files.content[name] = data
	}
	if ref.role == asText {
		if bytes.Contains(data, []byte("sops_mac=ENC[")) {
			return at.fault("sops-unsupported", name+" is encrypted, and a generator would use it as it is.", "Encrypt a whole Secret, and list it among the resources.")
		}
		b.secrets.addAssignments(strings.Split(string(data), "\n"))
		return nil
	}
	return b.check(ctx, ref, name, data, pluginDir, false)
}

// check parses YAML that Kustomize is going to, and notes where things are in it.
func (b *build) check(ctx context.Context, ref reference, file string, data []byte, pluginDir string, inline bool) error {
	nodes, err := objectNodes(file, data)
	if err != nil {
		return err
	}
	read := b.reread(file)
	if inline {
		read = func() ([]byte, error) { return data, nil }
	}
	index := newFieldIndex(file, read, true)
	for i, node := range nodes {
		b.secrets.addSecret(node)
		switch {
		case ref.role == asPatch:
			b.trace.addPatch(file, node, ref.target, index.of(i))
			if node.Kind != yaml.SequenceNode && (text(node, "kind") == "" || text(node, "metadata", "name") == "") {
				err = diag.At(file, node.Line, "kustomize", "This patch is neither a list of operations nor an object with a kind and metadata.name.", "Add the kind and name of what it patches.")
			}
		case ref.role == asYAML:
		case pluginDir != "":
			err = b.checkPlugin(ctx, file, node, pluginDir)
		case text(node, "apiVersion") == "" || text(node, "kind") == "" || text(node, "metadata", "name") == "":
			if _, err = objectOf(file, node); err == nil {
				err = diag.At(file, node.Line, "bad-manifest", "Kustomize needs a metadata.name, even on a hook.", "Replace generateName with name.")
			}
		default:
			b.trace.add(file, written{Place{file, node.Line}, text(node, "kind"), text(node, "metadata", "name"), index.of(i)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *build) checkPlugin(ctx context.Context, file string, node *yaml.Node, dir string) error {
	if kind := text(node, "kind"); text(node, "apiVersion") != "builtin" || kind == "HelmChartInflationGenerator" {
		return diag.At(file, node.Line, "kustomize-plugin", fmt.Sprintf("The plugin %s %q would run a program, and pandu runs none to render.", kind, text(node, "metadata", "name")),
			"Use Kustomize's built-in fields, or commit the plugin's output. SOPS files need no plugin: list them as resources.")
	}
	var faults []error
	for _, ref := range references(node) {
		if _, name := ref.split(); !ref.inline && remote(name) {
			faults = append(faults, diag.At(file, ref.node.Line, "remote-resource", "A plugin's configuration may not name a URL.", "Commit the file, and name its path."))
		}
	}
	if len(faults) > 0 {
		return errors.Join(faults...)
	}
	return b.stageReferences(ctx, file, node, dir, "")
}

// relative names a path of the tree from one of its directories.
func relative(dir, name string) string {
	up := ""
	for !within(dir, name) {
		dir, up = path.Dir(dir), up+"../"
	}
	if dir != "." {
		name = strings.TrimPrefix(name, dir)
	}
	return path.Clean(up + "./" + name)
}
