package kube

import (
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/plan"
)

// immutableFields lists, by type, the fields that the API server does not let
// change. After a colon comes the value that it takes for a missing one; "?" is a
// value of its own choosing, which cannot be compared.
var immutableFields = map[string][]string{
	"ConfigMap":                             {},
	"Secret":                                {"type:Opaque"},
	"Service":                               {"spec.clusterIP:?"},
	"Deployment.apps":                       {"spec.selector"},
	"DaemonSet.apps":                        {"spec.selector"},
	"ReplicaSet.apps":                       {"spec.selector"},
	"StatefulSet.apps":                      {"spec.selector", "spec.serviceName", "spec.podManagementPolicy:OrderedReady", "spec.volumeClaimTemplates"},
	"Job.batch":                             {"spec.template", "spec.completionMode:NonIndexed"},
	"PersistentVolumeClaim":                 {"spec.accessModes", "spec.storageClassName:?", "spec.volumeMode:Filesystem", "spec.selector", "spec.dataSource:?"},
	"RoleBinding.rbac.authorization.k8s.io": {"roleRef.kind", "roleRef.name"},
	"ClusterRoleBinding.rbac.authorization.k8s.io":  {"roleRef.kind", "roleRef.name"},
	"StorageClass.storage.k8s.io":                   {"provisioner", "parameters", "reclaimPolicy:Delete", "volumeBindingMode:Immediate"},
	"PriorityClass.scheduling.k8s.io":               {"value"},
	"IngressClass.networking.k8s.io":                {"spec.controller"},
	"RuntimeClass.node.k8s.io":                      {"handler"},
	"CustomResourceDefinition.apiextensions.k8s.io": {"spec.scope", "spec.names.kind"},
}

// forcedBy lists the immutable fields that a change alters.
func forcedBy(c plan.Change) []string {
	fields := immutableFields[c.Type]
	if (c.Type == "ConfigMap" || c.Type == "Secret") && c.Before.Get("immutable").Text() == "true" {
		fields = slices.Concat(fields, []string{"immutable", "data", "binaryData", "stringData"})
	}
	var forced []string
	for _, field := range fields {
		path, fallback, _ := strings.Cut(field, ":")
		before, after := at(c.Before, path), at(c.After, path)
		if fallback == "?" && before.IsEmpty() && after.Text() == "None" {
			fallback = "" // A Service that was given an address cannot become headless.
		}
		if fallback == "?" && (before.IsEmpty() || after.IsEmpty()) {
			continue
		}
		if !equivalent(path, orDefault(before, fallback), orDefault(after, fallback)) {
			forced = append(forced, path)
		}
	}
	return forced
}

func at(value plan.Value, path string) plan.Value {
	for key := range strings.SplitSeq(path, ".") {
		value = value.Get(key)
	}
	return value
}

func orDefault(value plan.Value, fallback string) plan.Value {
	if value.IsEmpty() && fallback != "" {
		return plan.String(fallback)
	}
	return value
}

// equivalent passes over how a quantity or an empty value is spelt, and over what
// the server writes into a claim template.
func equivalent(path string, a, b plan.Value) bool {
	return !slices.ContainsFunc(plan.Change{Before: a, After: b}.Diff(), func(field plan.FieldChange) bool {
		if path == "spec.volumeClaimTemplates" && (field.Before.IsZero() || field.After.IsZero()) &&
			slices.Contains([]string{"v1", "PersistentVolumeClaim", "Filesystem", "Pending"}, field.Before.Text()+field.After.Text()) {
			return false
		}
		return (!field.Before.IsEmpty() || !field.After.IsEmpty()) &&
			(!strings.Contains(field.Path, "resources.") || !sameQuantity(field.Before.Text(), field.After.Text()))
	})
}
