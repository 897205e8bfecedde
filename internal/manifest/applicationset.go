package manifest

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/yamlfile"
)

// parameters is what a generator gives the template for one Application.
type parameters map[string]any

// applicationSet expands one ApplicationSet.
type applicationSet struct {
	*discoverer
	file       string
	goTemplate bool
}

func (d *discoverer) applicationSet(file string, node *yaml.Node) {
	spec := child(node, "spec")
	set := applicationSet{d, file, text(spec, "goTemplate") == "true"}
	d.noteKeys(file, "spec.", spec, "generators template goTemplate goTemplateOptions syncPolicy")
	pattern := child(spec, "template")
	if pattern == nil {
		d.note(file, node.Line, "The ApplicationSet is not carried over: it has no template.")
		return
	}
	for _, generator := range list(spec, "generators") {
		for _, given := range set.generate(generator) {
			if application, ok := set.fill(pattern, given); ok {
				d.application(file, application)
			}
		}
	}
}

func (s applicationSet) generate(generator *yaml.Node) []parameters {
	var all []parameters
	for _, pair := range pairsOf(generator) {
		switch kind, node := pair.Key.Value, pair.Value; {
		case kind == "list":
			s.noteKeys(s.file, "list.", node, "elements")
			for _, element := range list(node, "elements") {
				value, _ := valueOf(s.file, element)
				given, _ := value.(map[string]any)
				all = append(all, given)
			}
		case kind == "git" && child(node, "directories") != nil:
			s.noteKeys(s.file, "git.", node, "repoURL revision directories values pathParamPrefix requeueAfterSeconds")
			all = s.directories(node)
		case kind == "matrix" && len(list(node, "generators")) == 2:
			all = s.matrix(list(node, "generators"))
		default:
			s.note(s.file, pair.Key.Line, "This %s generator is not carried over: only lists, Git directories and a matrix of those are.", kind)
		}
	}
	return all
}

func (s applicationSet) matrix(generators []*yaml.Node) []parameters {
	var all []parameters
	seconds := s.generate(generators[1])
	for _, first := range s.generate(generators[0]) {
		for _, second := range seconds {
			both := parameters{}
			maps.Copy(both, second)
			maps.Copy(both, first)
			all = append(all, both)
		}
	}
	return all
}

func (s applicationSet) directories(node *yaml.Node) []parameters {
	var all []parameters
	for _, dir := range s.dirs {
		included, excluded := false, false
		for _, rule := range list(node, "directories") {
			if matches, _ := path.Match(text(rule, "path"), dir); matches && dir != "." {
				included, excluded = true, excluded || text(rule, "exclude") == "true"
			}
		}
		if !included || excluded {
			continue
		}
		given := s.pathParameters(dir)
		if prefix := text(node, "pathParamPrefix"); prefix != "" {
			given = parameters{prefix: map[string]any(given)}
		}
		if values := child(node, "values"); values != nil {
			if filled, ok := s.fill(values, given); ok {
				given["values"], _ = valueOf(s.file, filled)
			}
		}
		all = append(all, given)
	}
	if len(all) == 0 {
		s.note(s.file, node.Line, "This Git generator matches no directory of this repository.")
	}
	return all
}

func (s applicationSet) pathParameters(dir string) parameters {
	base, segments := path.Base(dir), strings.Split(dir, "/")
	if s.goTemplate {
		return parameters{"path": map[string]any{"path": dir, "basename": base, "basenameNormalized": normalize(base), "segments": segments}}
	}
	given := parameters{"path": dir, "path.basename": base, "path.basenameNormalized": normalize(base)}
	for i, segment := range segments {
		given[fmt.Sprintf("path[%d]", i)] = segment
	}
	return given
}

var notInName = regexp.MustCompile(`[^-a-z0-9.]`)

func normalize(name string) string {
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-.")
}

// fill returns a copy of a node with its templates expanded, and its lines kept.
func (s applicationSet) fill(node *yaml.Node, given parameters) (*yaml.Node, bool) {
	filled := *yamlfile.Resolve(node)
	if strings.Contains(filled.Value, "{{") {
		var err error
		if filled.Value, err = s.expand(filled.Value, given); err != nil {
			s.note(s.file, node.Line, "An Application is not carried over, since this template cannot be filled in: %v.", err)
			return nil, false
		}
	}
	content := make([]*yaml.Node, len(filled.Content))
	for i, item := range filled.Content {
		var ok bool
		if content[i], ok = s.fill(item, given); !ok {
			return nil, false
		}
	}
	filled.Content = content
	return &filled, true
}

var placeholder = regexp.MustCompile(`\{\{[^{}]*\}\}`)

func (s applicationSet) expand(pattern string, given parameters) (string, error) {
	if !s.goTemplate {
		// As in Argo CD, an unknown name stays: it may be meant for Helm.
		return placeholder.ReplaceAllStringFunc(pattern, func(tag string) string {
			if value, known := given.dotted(strings.TrimSpace(tag[2 : len(tag)-2])); known {
				return fmt.Sprint(value)
			}
			return tag
		}), nil
	}
	parsed, err := template.New("").Funcs(sprig.HermeticTxtFuncMap()).Funcs(template.FuncMap{"normalize": normalize}).Parse(pattern)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	if parsed.Execute(&out, given) != nil || strings.Contains(out.String(), "<no value>") {
		return "", errors.New("it uses a value that the generator does not give")
	}
	return out.String(), nil
}

func (p parameters) dotted(name string) (value any, known bool) {
	if value, known = p[name]; known {
		return value, true
	}
	first, rest, _ := strings.Cut(name, ".")
	if inner, ok := p[first].(map[string]any); ok {
		return parameters(inner).dotted(rest)
	}
	return nil, false
}
