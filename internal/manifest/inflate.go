package manifest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/kustomize/api/konfig"
	kyaml "sigs.k8s.io/yaml"
)

var inflationKeys = strings.Fields(`name version repo releaseName namespace additionalValuesFiles valuesFile
	valuesInline valuesMerge includeCRDs skipHooks skipTests apiVersions kubeVersion debug`)

// inflationSource reads one entry of a Kustomization's helmCharts.
func inflationSource(tree fs.FS, dir string, root, entry *yaml.Node) Source {
	helm := Chart{
		Chart: text(entry, "name"), Repo: text(entry, "repo"), Version: text(entry, "version"),
		Release: cmp.Or(text(entry, "releaseName"), "release-name"), Values: texts(entry, "additionalValuesFiles"),
		KubeVersion: text(entry, "kubeVersion"), APIVersions: texts(entry, "apiVersions"), SkipCRDs: text(entry, "includeCRDs") != "true",
	}
	if file := text(entry, "valuesFile"); file != "" {
		helm.Values = slices.Insert(helm.Values, 0, file)
	}
	home := cmp.Or(text(root, "helmGlobals", "chartHome"), "charts")
	if helm.Repo != "" && helm.Version != "" {
		home = path.Join(home, helm.Chart+"-"+helm.Version)
	}
	if local := path.Join(home, helm.Chart); helm.Repo == "" || isDir(tree, path.Join(dir, local)) {
		helm.Chart, helm.Repo = local, ""
	}
	return Source{Dir: dir, Namespace: cmp.Or(text(entry, "namespace"), text(root, "namespace")), Helm: helm}
}

// inflate renders a Kustomization's helmCharts, and lists their output among its resources instead.
func (b *build) inflate(ctx context.Context, file string, root *yaml.Node, content map[string]any) error {
	delete(content, "helmCharts")
	delete(content, "helmGlobals")
	for i, entry := range list(root, "helmCharts") {
		at := Place{file, entry.Line}
		src := inflationSource(b.tree, path.Dir(file), root, entry)
		src.Namespace = cmp.Or(src.Namespace, b.inherited, b.namespace)
		name := path.Join(src.Dir, fmt.Sprintf(".pandu-chart-%d.yaml", i))
		if other := cmp.Or(b.inflated[name], src.Namespace); other != src.Namespace {
			return at.fault("kustomize", fmt.Sprintf("One build reaches this chart for the namespaces %s and %s.", other, src.Namespace), "Make each overlay a unit of its own.")
		}
		b.inflated[name] = src.Namespace
		values, err := b.inflationValues(src, entry, at)
		if err != nil {
			return err
		}
		objects, err := b.template(ctx, src, values, at)
		if err != nil {
			return err
		}
		var output []byte
		for _, object := range objects {
			if text(entry, "skipHooks") == "true" && Annotation(object.Unstructured, helmHook) != "" ||
				text(entry, "skipTests") == "true" && strings.Contains(Annotation(object.Unstructured, helmHook), "test") {
				continue
			}
			// Kustomize leaves the namespaces of objects with this mark to Helm, and then removes it.
			mark := map[string]any{"metadata": map[string]any{"annotations": map[string]any{konfig.HelmGeneratedAnnotation: "true"}}}
			data, err := kyaml.Marshal(loader.MergeMaps(object.Object, mark))
			if err != nil {
				return err
			}
			output = append(append(output, "---\n"...), data...)
			b.trace.add(name, written{Place: Place{object.File, object.Line}, kind: object.GetKind(), name: object.GetName()})
		}
		b.files.content[name] = output
		resources, _ := content["resources"].([]any)
		content["resources"] = append(resources, path.Base(name))
	}
	return nil
}

func (b *build) inflationValues(src Source, entry *yaml.Node, at Place) (map[string]any, error) {
	for _, pair := range pairsOf(entry) {
		if key := pair.Key.Value; !slices.Contains(inflationKeys, key) || key == "valuesMerge" && text(pair.Value) != "override" && text(pair.Value) != "replace" {
			return nil, Place{at.File, pair.Key.Line}.fault("kustomize", fmt.Sprintf("pandu does not support this %s in helmCharts.", key), "Remove it, and use releaseName and values files.")
		}
	}
	// The inline values come after valuesFile, and before the others.
	before := min(1, len(text(entry, "valuesFile")))
	values, err := b.valuesFiles(map[string]any{}, src.Dir, src.Helm.Values[:before], at)
	if err != nil {
		return nil, err
	}
	if node := child(entry, "valuesInline"); len(pairsOf(node)) > 0 {
		inline, err := mappingOf(at.File, node)
		if err != nil {
			return nil, err
		}
		// Helm reads every number in a file as a float.
		data, _ := json.Marshal(inline)
		if err := json.Unmarshal(data, &inline); err != nil {
			return nil, err
		}
		if text(entry, "valuesMerge") == "replace" {
			clear(values)
		}
		values = loader.MergeMaps(values, inline)
	}
	return b.valuesFiles(values, src.Dir, src.Helm.Values[before:], at)
}
