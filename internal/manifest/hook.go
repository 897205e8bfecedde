package manifest

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Annotation returns one annotation, without copying the others.
func Annotation(object *unstructured.Unstructured, key string) string {
	value, _, _ := unstructured.NestedString(object.Object, "metadata", "annotations", key)
	return value
}

// Lists reports whether a comma-separated annotation holds an item.
func Lists(object *unstructured.Unstructured, key, item string) bool {
	return slices.Contains(items(Annotation(object, key)), item)
}

func items(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

// Phase is a moment of a sync.
type Phase string

// The phases, in the order in which they come.
const (
	PreSync  Phase = "pre-sync"
	Sync     Phase = "sync"
	PostSync Phase = "post-sync"
	SyncFail Phase = "sync-fail"
)

const (
	argoHook = "argocd.argoproj.io/hook"
	helmHook = "helm.sh/hook"
)

// Hook is how Argo CD's or Helm's annotations have an object run.
type Hook struct {
	// Phases is empty for a hook that does not run in this sync, such as a test.
	Phases []Phase
	// AfterHealthy says that it waits until all else is healthy, as Argo CD's do.
	AfterHealthy bool
	// DeleteOnSuccess and DeleteOnFailure say when it is cleared away. One that
	// stays is deleted before it next runs.
	DeleteOnSuccess, DeleteOnFailure bool
}

// HookOf reads an object's hook annotations. Install picks Helm's install hooks
// over its upgrade hooks.
func HookOf(object *unstructured.Unstructured, install bool) (hook Hook, isHook bool) {
	phases := map[string]Phase{"PreSync": PreSync, "Sync": Sync, "PostSync": PostSync, "SyncFail": SyncFail}
	events := items(Annotation(object, argoHook))
	hook.AfterHealthy = slices.Contains(events, "PostSync")
	if len(events) == 0 {
		// Helm 2's crd-install marks an ordinary object.
		events = slices.DeleteFunc(items(Annotation(object, helmHook)), func(event string) bool { return event == "crd-install" })
		phases = map[string]Phase{"pre-upgrade": PreSync, "post-upgrade": PostSync}
		if install {
			phases = map[string]Phase{"pre-install": PreSync, "post-install": PostSync}
		}
	}
	for _, event := range events {
		if phase, runs := phases[event]; runs && !slices.Contains(hook.Phases, phase) {
			hook.Phases = append(hook.Phases, phase)
		}
	}
	hook.DeleteOnSuccess = Lists(object, argoHook+"-delete-policy", "HookSucceeded") || Lists(object, helmHook+"-delete-policy", "hook-succeeded")
	hook.DeleteOnFailure = Lists(object, argoHook+"-delete-policy", "HookFailed") || Lists(object, helmHook+"-delete-policy", "hook-failed")
	return hook, len(events) > 0
}

// WaveAnnotation orders the objects of one phase.
const WaveAnnotation = "argocd.argoproj.io/sync-wave"

// WaveOf returns an object's sync wave, or else its weight as a Helm hook. It
// is not ok if the annotation is no whole number.
func WaveOf(object *unstructured.Unstructured) (wave int, ok bool) {
	for _, key := range []string{WaveAnnotation, helmHook + "-weight"} {
		if text := strings.TrimSpace(Annotation(object, key)); text != "" {
			wave, err := strconv.Atoi(text)
			return wave, err == nil
		}
	}
	return 0, true
}
