package kube

import (
	"bytes"
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/pandu-ops/pandu/internal/cluster"
)

const (
	replicasField = "spec.replicas"
	// handoverManager keeps a field that pandu lets go of from being reset.
	handoverManager = "pandu-handover"
)

var (
	// deployers are the managers whose job pandu takes over with an object.
	deployers = []string{"kubectl-client-side-apply", "argocd-controller", "argocd-application-controller", "kustomize-controller", "helm-controller", "helm"}
	// creators are taken over only from an object that pandu has never applied.
	creators = []string{"kubectl", "kubectl-create", "kubectl-replace", "kubectl-last-applied", "before-first-apply"}
)

func isOurs(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == cluster.Manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// formerManagers are those whose fields would otherwise outlive their removal from Git.
func formerManagers(live *unstructured.Unstructured) []metav1.ManagedFieldsEntry {
	entries := live.GetManagedFields()
	applied := slices.ContainsFunc(entries, isOurs)
	return slices.DeleteFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return isOurs(entry) || entry.Subresource != "" || entry.FieldsV1 == nil ||
			entry.Manager != cluster.Manager && !slices.Contains(deployers, entry.Manager) && (applied || !slices.Contains(creators, entry.Manager))
	})
}

// makeWay readies an existing object for object to be applied over it.
func (s *syncer) makeWay(ctx context.Context, t *task, object *unstructured.Unstructured) error {
	const attempts = 5
	for attempt := 1; ; attempt++ {
		err := s.removeAdditions(ctx, t)
		if err == nil {
			err = s.takeFields(ctx, t)
		}
		if err == nil {
			err = s.handOverReplicas(ctx, t, object)
		}
		if !apierrors.IsConflict(err) || attempt == attempts {
			return err
		}
		if t.live, err = s.reader.Get(ctx, t.ref); err != nil || t.live == nil {
			return err
		}
	}
}

// takeFields makes the former managers' fields pandu's, so that the apply which
// follows removes those that Git does not have.
func (s *syncer) takeFields(ctx context.Context, t *task) error {
	former := formerManagers(t.live)
	if len(former) == 0 {
		return nil
	}
	ours := metav1.ManagedFieldsEntry{
		Manager: cluster.Manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: former[0].APIVersion, FieldsType: former[0].FieldsType,
	}
	fields := &fieldpath.Set{}
	var entries []metav1.ManagedFieldsEntry
	for _, entry := range t.live.GetManagedFields() {
		taken := isOurs(entry) || slices.ContainsFunc(former, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == entry.Manager && other.Operation == entry.Operation && other.Subresource == entry.Subresource
		})
		if !taken {
			entries = append(entries, entry)
			continue
		}
		var set fieldpath.Set
		raw, err := entry.FieldsV1.MarshalJSON()
		if err == nil {
			err = set.FromJSON(bytes.NewReader(raw))
		}
		if err != nil {
			return err
		}
		fields = fields.Union(&set)
	}
	raw, err := fields.ToJSON()
	if err != nil {
		return err
	}
	ours.FieldsV1 = &metav1.FieldsV1{}
	if err := ours.FieldsV1.UnmarshalJSON(raw); err != nil {
		return err
	}
	return s.edit(ctx, t, cluster.Operation{Op: "replace", Path: "/metadata/managedFields", Value: append(entries, ours)})
}

func (s *syncer) edit(ctx context.Context, t *task, operations ...cluster.Operation) error {
	edited, err := s.writer.Edit(ctx, t.ref, t.live, operations...)
	if t.touched = t.touched || mayHaveWritten(err); err == nil {
		t.live = edited
	}
	return err
}

// handOverReplicas keeps the live count where pandu stops setting it. Without an
// owner, the server would put it back to 1.
func (s *syncer) handOverReplicas(ctx context.Context, t *task, object *unstructured.Unstructured) error {
	_, stillSet, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "replicas")
	replicas, has, _ := unstructured.NestedInt64(t.live.Object, "spec", "replicas")
	if stillSet || !has || !ownersOf(t.live).key("spec").key("replicas").includeUs() {
		return nil
	}
	keeper := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"replicas": replicas}}}
	keeper.SetGroupVersionKind(object.GroupVersionKind())
	keeper.SetName(t.ref.Name)
	keeper.SetResourceVersion(t.live.GetResourceVersion())
	_, err := s.writer.Apply(ctx, t.ref, keeper, handoverManager)
	t.touched = t.touched || mayHaveWritten(err)
	return err
}

// autoscaled reports whether a HorizontalPodAutoscaler has the object for its target.
func autoscaled(ctx context.Context, client *cluster.Client, live *unstructured.Unstructured) (found bool) {
	resource, err := client.Resource(ctx, schema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "HorizontalPodAutoscaler"})
	if err != nil {
		return false
	}
	// If they cannot be listed, the field's manager is all there is to go by.
	_, _ = client.List(ctx, cluster.Collection{Resource: resource, Namespace: live.GetNamespace()}, func(scaler *unstructured.Unstructured) {
		target, _, _ := unstructured.NestedStringMap(scaler.Object, "spec", "scaleTargetRef")
		found = found || target["kind"] == live.GetKind() && target["name"] == live.GetName()
	})
	return found
}

// byController reports whether a field that Git sets is one that Kubernetes gives to
// a controller. A manager's name alone excuses nothing else: anyone can choose it.
func (d difference) byController() bool {
	switch {
	case d.added || d.manager == "" || byHand(d.manager):
		return false
	case d.field == replicasField:
		return slices.ContainsFunc([]string{"kube-controller-manager", "autoscal", "hpa", "keda"}, func(name string) bool { return strings.Contains(d.manager, name) })
	case overlap(d.field, "rules"):
		return d.manager == "clusterrole-aggregation-controller"
	}
	return strings.HasSuffix(d.field, ".caBundle")
}

func byHand(manager string) bool { return strings.HasPrefix(manager, "kubectl") }
