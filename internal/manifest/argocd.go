package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/strvals"
)

func (d *discoverer) application(file string, node *yaml.Node) {
	name, spec := text(node, "metadata", "name"), child(node, "spec")
	sources := list(spec, "sources")
	if len(sources) == 0 && child(spec, "source") != nil {
		sources = []*yaml.Node{child(spec, "source")}
	}
	if len(sources) == 0 {
		d.note(file, node.Line, "The Application %s is not carried over: it has no source.", name)
		return
	}
	d.noteKeys(file, "spec.", spec, "project source sources destination ignoreDifferences syncPolicy revisionHistoryLimit info")
	d.noteKeys(file, "spec.syncPolicy.", child(spec, "syncPolicy"), "automated retry syncOptions")
	for _, option := range list(spec, "syncPolicy", "syncOptions") {
		if !slices.Contains([]string{"ServerSideApply=true", "RespectIgnoreDifferences=true", "ApplyOutOfSyncOnly=true", "CreateNamespace=false"}, option.Value) {
			d.note(file, option.Line, "The sync option %s is not carried over.", option.Value)
		}
	}
	found := Found{Writer: "argocd", Cluster: d.destination(file, child(spec, "destination")), Ignore: d.ignoredDifferences(file, spec)}
	for _, source := range sources {
		// A source with only a ref lends its files to the others.
		if text(source, "ref") != "" && text(source, "path") == "" && text(source, "chart") == "" {
			continue
		}
		var ok bool
		if found.Source, ok = d.argoSource(file, name, source); ok {
			found.Namespace = text(spec, "destination", "namespace")
			d.claims = append(d.claims, claim{Found: found, at: Place{file, node.Line}, name: name})
		}
	}
}

func (d *discoverer) destination(file string, node *yaml.Node) string {
	name, server := text(node, "name"), text(node, "server")
	if name == "in-cluster" || strings.HasPrefix(server, "https://kubernetes.default.svc") {
		return ""
	}
	if address, err := url.Parse(server); name == "" && server != "" && err == nil {
		name = address.Hostname()
		d.note(file, node.Line, "The destination is a URL, so its cluster is named %s after the host.", name)
	}
	return name
}

func (d *discoverer) argoSource(file, name string, node *yaml.Node) (src Source, ok bool) {
	revision := text(node, "targetRevision")
	if chart := text(node, "chart"); chart != "" {
		src = Source{Dir: path.Dir(file), Helm: Chart{Chart: chart, Repo: redact(text(node, "repoURL")), Version: revision}}
		d.note(file, node.Line, "The chart, version and values of %s are copied to pandu.yaml: a later edit of the Application does not change them.", name)
		if !strings.Contains(src.Helm.Repo, "://") {
			src.Helm.Repo = "oci://" + src.Helm.Repo
		}
	} else {
		if src.Dir, ok = d.localDir(text(node, "path"), Place{file, node.Line}, "The Application "+name); !ok {
			return Source{}, false
		}
		if !slices.Contains([]string{"", "HEAD", "main", "master"}, revision) {
			d.note(file, child(node, "targetRevision").Line, "The targetRevision %s is not carried over: pandu follows the protected branch.", revision)
		}
	}
	d.noteKeys(file, "source.", node, "repoURL path chart targetRevision ref name helm kustomize directory")
	d.noteKeys(file, "source.kustomize.", child(node, "kustomize"), "")
	d.noteKeys(file, "source.directory.", child(node, "directory"), "recurse")
	switch formOf(d.tree, src) {
	case helmForm:
		d.argoHelm(file, name, child(node, "helm"), &src)
	case plainForm:
		files, built, _ := plainEntries(d.tree, src.Dir)
		if text(node, "directory", "recurse") != "true" && (len(built) > 0 || slices.ContainsFunc(files, func(file string) bool { return path.Dir(file) != src.Dir })) {
			d.note(file, node.Line, "Argo CD does not read the directories below %s, but pandu does.", src.Dir)
		}
	}
	return src, true
}

func (d *discoverer) argoHelm(file, name string, node *yaml.Node, src *Source) {
	d.noteKeys(file, "source.helm.", node, "releaseName valueFiles values valuesObject parameters skipCrds kubeVersion apiVersions ignoreMissingValueFiles version")
	helm := &src.Helm
	helm.Release, helm.SkipCRDs = cmp.Or(text(node, "releaseName"), name), text(node, "skipCrds") == "true"
	helm.KubeVersion, helm.APIVersions = text(node, "kubeVersion"), texts(node, "apiVersions")
	for _, entry := range list(node, "valueFiles") {
		values, fromRoot := path.Join(src.Dir, entry.Value), strings.HasPrefix(entry.Value, "$") || path.IsAbs(entry.Value)
		if _, rest, _ := strings.Cut(entry.Value, "/"); fromRoot {
			values = path.Clean(rest)
		}
		if isFile(d.tree, values) && (fromRoot || !helm.remote()) {
			helm.Values = append(helm.Values, relative(src.Dir, values))
		} else if text(node, "ignoreMissingValueFiles") != "true" || helm.remote() {
			d.note(file, entry.Line, "The values file %s is not carried over: it is not in this repository.", entry.Value)
		}
	}
	set := map[string]string{}
	d.inlineValues(file, cmp.Or(child(node, "valuesObject"), child(node, "values")), len(helm.Values) > 0, set)
	for _, parameter := range list(node, "parameters") {
		key, value := text(parameter, "name"), text(parameter, "value")
		if text(parameter, "forceString") == "true" && !settable(value, value) || strings.Contains(value, "$ARGOCD_") {
			d.note(file, parameter.Line, "The parameter %s is not carried over: put it in a values file.", key)
			continue
		}
		set[key] = value
	}
	if len(set) > 0 {
		helm.Set = set
	}
}

// inlineValues adds to set the values that --set can spell, and notes the rest.
func (d *discoverer) inlineValues(file string, node *yaml.Node, overFiles bool, set map[string]string) {
	if node == nil {
		return
	}
	line := node.Line
	if node.Kind == yaml.ScalarNode {
		roots, err := documentsOf(file, []byte(text(node)))
		if len(roots) == 0 && err == nil {
			return
		}
		if len(roots) == 1 {
			node = roots[0]
		}
	}
	values, err := valueOf(file, node)
	if _, isMapping := values.(map[string]any); err != nil || !isMapping {
		d.note(file, line, "The inline values are not carried over: they are not a valid mapping.")
		return
	}
	for _, key := range flatten(set, "", values, overFiles) {
		d.note(file, line, "The inline value %s is not carried over: put it in a values file.", key)
	}
}

var setKeyEscapes = strings.NewReplacer(".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`)

// flatten returns the keys that it had to leave out. Over values files those
// include lists, which --set would merge where Argo CD replaces them.
func flatten(set map[string]string, key string, value any, overFiles bool) (left []string) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			left = append(left, flatten(set, strings.TrimPrefix(key+"."+setKeyEscapes.Replace(name), "."), value[name], overFiles)...)
		}
	case []any:
		if len(value) == 0 || overFiles {
			return []string{key}
		}
		for i, item := range value {
			left = append(left, flatten(set, fmt.Sprintf("%s[%d]", key, i), item, overFiles)...)
		}
	case nil:
		set[key] = "null"
	default:
		if !settable(fmt.Sprint(value), value) {
			return []string{key}
		}
		set[key] = fmt.Sprint(value)
	}
	return left
}

// settable reports whether --set reads a text as the wanted value.
func settable(text string, want any) bool {
	got, err := strvals.Parse("key=" + strings.ReplaceAll(text, ",", `\,`))
	return err == nil && reflect.DeepEqual(got["key"], want)
}

var plainJQ = regexp.MustCompile(`^(\.[\w-]+(\[\d*\])?)+$`)

func (d *discoverer) ignoredDifferences(file string, spec *yaml.Node) []Ignored {
	var ignored []Ignored
	for _, entry := range list(spec, "ignoreDifferences") {
		address := ignoredAddress(entry)
		for _, pointer := range texts(entry, "jsonPointers") {
			ignored = append(ignored, Ignored{address, pointerField(pointer)})
		}
		for _, expression := range list(entry, "jqPathExpressions") {
			if field := strings.ReplaceAll(expression.Value, "?", ""); plainJQ.MatchString(field) {
				ignored = append(ignored, Ignored{address, strings.ReplaceAll(field[1:], "[]", "[*]")})
			} else {
				d.note(file, expression.Line, "This jq expression is not carried over: it is more than a path.")
			}
		}
		d.noteKeys(file, "ignoreDifferences.", entry, "group kind name namespace jsonPointers jqPathExpressions")
	}
	return ignored
}

func ignoredAddress(entry *yaml.Node) string {
	id := ID{Group: text(entry, "group"), Kind: cmp.Or(text(entry, "kind"), "*"), Namespace: text(entry, "namespace"), Name: cmp.Or(text(entry, "name"), "*")}
	if id.Group == "*" {
		id.Group = ""
	}
	switch scope := (Scopes{}).Of(id); {
	case id.Namespace != "" || id.Name == "*" || scope == ClusterWide:
	case scope == Namespaced:
		id.Namespace = "*"
	default:
		// It may or may not have a namespace.
		return id.Type() + "*/" + id.Name
	}
	return id.String()
}
