// Package manifest turns files, Kustomizations and Helm charts into Kubernetes
// objects, in process and with no cluster. Judging and applying them belong
// elsewhere.
package manifest

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ID names an object within a cluster, whatever its API version.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// IDOf returns an object's ID.
func IDOf(object *unstructured.Unstructured) ID {
	kind := object.GroupVersionKind()
	return ID{Group: kind.Group, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Type is "Kind.group", or the kind alone in the core group.
func (id ID) Type() string { return strings.TrimSuffix(id.Kind+"."+id.Group, ".") }

// String is the address: "Kind.group/namespace/name", without the parts that it lacks.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Type() + "/" + id.Name
	}
	return id.Type() + "/" + id.Namespace + "/" + id.Name
}

// Object is one rendered object, and where it was written.
type Object struct {
	*unstructured.Unstructured
	// File is named from the root of the tree. Line is where the object starts,
	// or 0 if that cannot be told.
	File string
	Line int
	// Locate, if it is set, says where a field such as "spec.containers[0].image"
	// was written, or else its nearest parent. It may read files again.
	Locate func(field string) (file string, line int)
	// Placed says that the object named no namespace, and was given one.
	Placed bool
	// Varies lists the fields, as plan.KeyPath and plan.IndexPath spell them, to
	// which a chart gives another value each time that it is rendered.
	Varies []string
}

// ID returns the object's ID.
func (o Object) ID() ID { return IDOf(o.Unstructured) }
