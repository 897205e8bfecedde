package manifest

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Scope says whether objects of a kind live in a namespace.
type Scope int

// The scopes. Only a cluster can tell that of a kind which is Undetermined.
const (
	Undetermined Scope = iota
	Namespaced
	ClusterWide
)

// clusterWide lists, by group, the kinds that have no namespace. Any other kind
// of a group that is listed has one.
var clusterWide = map[string]string{
	"":                             "Namespace Node PersistentVolume",
	"admissionregistration.k8s.io": "*",
	"apiextensions.k8s.io":         "*",
	"apiregistration.k8s.io":       "*",
	"apps":                         "",
	"autoscaling":                  "",
	"batch":                        "",
	"certificates.k8s.io":          "CertificateSigningRequest ClusterTrustBundle",
	"coordination.k8s.io":          "",
	"discovery.k8s.io":             "",
	"events.k8s.io":                "",
	"extensions":                   "PodSecurityPolicy",
	"flowcontrol.apiserver.k8s.io": "*",
	"networking.k8s.io":            "IngressClass IPAddress ServiceCIDR",
	"node.k8s.io":                  "*",
	"policy":                       "PodSecurityPolicy",
	"rbac.authorization.k8s.io":    "ClusterRole ClusterRoleBinding",
	"resource.k8s.io":              "DeviceClass DeviceTaintRule ResourceSlice",
	"scheduling.k8s.io":            "PriorityClass",
	"storage.k8s.io":               "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",

	"apiextensions.crossplane.io": "CompositeResourceDefinition Composition CompositionRevision EnvironmentConfig",
	"argoproj.io":                 "ClusterAnalysisTemplate ClusterWorkflowTemplate",
	"bitnami.com":                 "",
	"cert-manager.io":             "ClusterIssuer",
	"external-secrets.io":         "ClusterExternalSecret ClusterPushSecret ClusterSecretStore",
	"gateway.networking.k8s.io":   "GatewayClass",
	"keda.sh":                     "ClusterTriggerAuthentication",
	"monitoring.coreos.com":       "",
	"networking.istio.io":         "",
	"pkg.crossplane.io":           "*",
	"security.istio.io":           "",
}

// Scopes knows the built-in kinds, some well-known others, and those whose
// definitions it has seen.
type Scopes map[ID]Scope

// ScopesOf reads the CustomResourceDefinitions among objects.
func ScopesOf(objects []Object) Scopes {
	scopes := Scopes{}
	for _, object := range objects {
		if defined, ok := Defines(object.Unstructured); ok {
			scopes[defined] = Namespaced
			if scope, _, _ := unstructured.NestedString(object.Object, "spec", "scope"); scope == "Cluster" {
				scopes[defined] = ClusterWide
			}
		}
	}
	return scopes
}

// Defines returns the group and kind that a CustomResourceDefinition adds.
func Defines(object *unstructured.Unstructured) (kind ID, ok bool) {
	if id := IDOf(object); id.Kind != "CustomResourceDefinition" || id.Group != "apiextensions.k8s.io" {
		return ID{}, false
	}
	kind.Group, _, _ = unstructured.NestedString(object.Object, "spec", "group")
	kind.Kind, _, _ = unstructured.NestedString(object.Object, "spec", "names", "kind")
	return kind, true
}

// Of returns the scope of an object's kind.
func (s Scopes) Of(id ID) Scope {
	if scope := s[ID{Group: id.Group, Kind: id.Kind}]; scope != Undetermined {
		return scope
	}
	switch kinds, known := clusterWide[id.Group]; {
	case !known:
		return Undetermined
	case kinds == "*" || strings.Contains(" "+kinds+" ", " "+id.Kind+" "):
		return ClusterWide
	}
	return Namespaced
}
