package manifest

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/pandu-ops/pandu/internal/diag"
)

const originAnnotation = "config.kubernetes.io/origin"

// kustomizing guards the OpenAPI schema, which Kustomize keeps in a global.
var kustomizing sync.Mutex

// build is one run of Kustomize.
type build struct {
	*renderer
	dir   string
	files *stagedFiles
	trace trace
	// open holds the Kustomizations being staged, outermost first.
	open []string
	done map[[3]string]bool
	// inherited is the namespace of the innermost open Kustomization that has
	// one. inflated holds the one that each entry of helmCharts was rendered for.
	inherited string
	inflated  map[string]string
	// keepOrigin says that the user asked for origin annotations too.
	keepOrigin, customSchema bool
}

func (r *renderer) kustomize(ctx context.Context, dir string) ([]Object, error) {
	b := &build{renderer: r, dir: dir, files: newStagedFiles(r.tree), done: map[[3]string]bool{}, inflated: map[string]string{}}
	if err := b.stage(ctx, dir, "", Place{File: dir}); err != nil {
		// A remote base's files mean nothing to the user without the entry that names it.
		fault := diag.All(err)[0]
		if mount := mountOf(fault.File); mount != "" {
			inner := diag.Location(strings.TrimPrefix(fault.File, mount+"/"), fault.Line)
			return nil, localPlace(b.trace.fetched, Place{File: fault.File}).fault(fault.Code, "In the remote "+inner+": "+fault.Cause, fault.Fix)
		}
		return nil, err
	}
	built, err := b.run()
	if err != nil {
		return nil, b.explain(err)
	}
	objects := make([]Object, built.Size())
	for i, item := range built.Resources() {
		if objects[i], err = b.object(item); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func (b *build) run() (built resmap.ResMap, err error) {
	kustomizing.Lock()
	defer kustomizing.Unlock()
	if b.customSchema {
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	defer func() {
		// Some malformed patches make it panic.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	options.LoadRestrictions = loadAnywhere
	return krusty.MakeKustomizer(options).Run(b.files, path.Join("/", b.dir))
}

func (b *build) object(item *resource.Resource) (Object, error) {
	file := ""
	if origin, err := item.GetOrigin(); err == nil && origin != nil {
		file = path.Join(b.dir, cmp.Or(origin.Path, origin.ConfiguredIn))
	}
	content := &unstructured.Unstructured{}
	data, err := item.MarshalJSON()
	if err == nil {
		err = kjson.Unmarshal(data, &content.Object)
	}
	if err != nil {
		return Object{}, b.explain(err)
	}
	if !b.keepOrigin {
		dropOrigin(content.Object)
	}
	object := b.trace.place(content, file, kustomizationIn(b.tree, b.dir))
	if cause, fix := identify(content); cause != "" {
		return Object{}, diag.At(object.File, object.Line, "bad-manifest", cause, fix)
	}
	return object, nil
}

// dropOrigin looks at every depth, since a replacement may copy annotations.
func dropOrigin(mapping map[string]any) {
	for key, value := range mapping {
		if inner, ok := value.(map[string]any); ok {
			if _, traced := inner[originAnnotation]; traced && len(inner) == 1 {
				delete(mapping, key)
			}
			delete(inner, originAnnotation)
			dropOrigin(inner)
		}
	}
}

var (
	nestedBuild  = regexp.MustCompile(`(?s)^.*recursed accumulation of (?:path|component) '/([^']*)': `)
	repeatedID   = regexp.MustCompile(`already registered id: (\w+)\.[^/]*/([^\s']+)\.[^.\s']+`)
	pluginConfig = regexp.MustCompile("(?s) with config: `.*?\n`")
	// quotedContent starts the part of a message where Kustomize prints an object or a patch.
	quotedContent = regexp.MustCompile("(?s)(\\{|map\\[|\\[patch:|\\n|`|literal sources|invalid utf8 bytes).*")
)

// explain blames the innermost Kustomization that the error names.
func (b *build) explain(err error) error {
	message, dir := err.Error(), b.dir
	if match := nestedBuild.FindStringSubmatch(message); match != nil {
		message, dir = message[len(match[0]):], match[1]
	}
	message = pluginConfig.ReplaceAllString(message, "")
	message = strings.TrimRight(quotedContent.ReplaceAllString(b.secrets.scrub(message), ""), " :,.'\"")
	at := Place{File: kustomizationIn(b.tree, dir)}
	if match := repeatedID.FindStringSubmatch(message); match != nil {
		twins := slices.DeleteFunc(slices.Clone(b.trace.objects[[2]string{"", match[1]}]), func(object written) bool { return object.name != match[2] })
		if len(twins) == 2 {
			first := localPlace(b.trace.fetched, twins[0].Place)
			return localPlace(b.trace.fetched, twins[1].Place).fault("duplicate-object",
				fmt.Sprintf("The %s %s is also rendered from %s.", match[1], match[2], diag.Location(first.File, first.Line)), "Remove or rename one of the two.")
		}
	}
	for _, patch := range b.trace.patches {
		if patch.name != "" && patch.kind != "" && strings.Contains(message, patch.kind+".") && strings.Contains(message, "/"+patch.name+".") && strings.Contains(message, "patch") {
			at = patch.Place
		}
	}
	return localPlace(b.trace.fetched, at).fault("kustomize", "Kustomize failed: "+message+".", "Run `kustomize build "+b.dir+"` for its whole message, and correct what it names.")
}
