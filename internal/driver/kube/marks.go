package kube

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/manifest"
)

// What pandu puts on an object.
const (
	unitMark       = "pandu.dev/unit"
	repositoryMark = "pandu.dev/repository"
	syncMark       = "pandu.dev/sync"
	managedLabel   = "pandu.dev/managed"
)

// What a manifest may ask for.
const (
	adoptAnnotation   = "pandu.dev/adopt"
	replaceAnnotation = "pandu.dev/replace"
	pruneAnnotation   = "pandu.dev/prune"
	argoOptions       = "argocd.argoproj.io/sync-options"
	lastApplied       = "kubectl.kubernetes.io/last-applied-configuration"
)

func says(object *unstructured.Unstructured, key string, values ...string) bool {
	return slices.Contains(values, strings.ToLower(manifest.Annotation(object, key)))
}

func asksToAdopt(object *unstructured.Unstructured) bool {
	return says(object, adoptAnnotation, "true")
}

func allowsReplacing(object *unstructured.Unstructured) bool {
	return says(object, replaceAnnotation, "true") || says(object, "kustomize.toolkit.fluxcd.io/force", "enabled") ||
		manifest.Lists(object, argoOptions, "Force=true")
}

// asksToStay reports whether an object outlives its manifest, or its whole unit.
func asksToStay(object *unstructured.Unstructured, unitDeleted bool) bool {
	return says(object, pruneAnnotation, "false") || says(object, "helm.sh/resource-policy", "keep") ||
		says(object, "kustomize.toolkit.fluxcd.io/prune", "disabled") || manifest.Lists(object, argoOptions, "Prune=false") ||
		unitDeleted && manifest.Lists(object, argoOptions, "Delete=false")
}

// owner is whose mark an object carries. The zero value is nobody's.
type owner struct{ repository, unit string }

func ownerOf(object *unstructured.Unstructured) owner {
	return owner{manifest.Annotation(object, repositoryMark), manifest.Annotation(object, unitMark)}
}

func (o owner) nobody() bool { return o.unit == "" }

func (o owner) mark(object *unstructured.Unstructured) {
	setMetadata(object, "annotations", unitMark, o.unit)
	setMetadata(object, "annotations", repositoryMark, o.repository)
	setMetadata(object, "labels", managedLabel, "true")
}

// setMetadata leaves the other keys as they are, even those that the server will refuse.
func setMetadata(object *unstructured.Unstructured, field, key, value string) {
	if metadata, isMap := object.Object["metadata"].(map[string]any); isMap && metadata[field] == nil {
		metadata[field] = map[string]any{}
	}
	_ = unstructured.SetNestedField(object.Object, value, "metadata", field, key) // The server refuses what is no map.
}

// identity tells a unit's own marks from those of others.
type identity struct {
	owner
	// names adds those from before a move.
	names []string
}

func (i identity) is(o owner) bool {
	return o.repository == i.repository && slices.Contains(i.names, o.unit)
}

func (i identity) describe(o owner) string {
	if o.repository != i.repository {
		return fmt.Sprintf("the unit %s of another repository (its first commit is %.10s)", o.unit, o.repository)
	}
	return "the unit " + o.unit
}
