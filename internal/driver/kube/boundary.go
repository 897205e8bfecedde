package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/manifest"
	"github.com/pandu-ops/pandu/internal/pattern"
	"github.com/pandu-ops/pandu/internal/plan"
)

// boundaryConcerns finds the objects that reach outside what the rules give a unit.
func boundaryConcerns(objects []manifest.Object, bounds config.Kube) []plan.Concern {
	var concerns []plan.Concern
	scopes := manifest.ScopesOf(objects)
	for _, object := range objects {
		id := object.ID()
		if scopes.Of(id) == manifest.Undetermined && !strings.HasPrefix(id.Kind, "Cluster") {
			id.Namespace = cmp.Or(id.Namespace, homeOf(bounds)) // Apply checks again, once the cluster has told.
		}
		if why := outside(id, bounds); why != "" {
			concerns = append(concerns, concernOf(object, "outside-namespaces", plan.ClassOwnership, "", "metadata.namespace", "It is "+why+".",
				"Move it to a unit that may write there, or widen kube.namespaces in pandu.yaml."))
		}
		if bounds.SecretPrefix == "" || id.Group != "external-secrets.io" {
			continue
		}
		for _, key := range remoteKeys(id.Kind, plan.FromGo(object.Object)) {
			if !withinPrefix(key.name, bounds.SecretPrefix) {
				concerns = append(concerns, concernOf(object, "outside-secret-prefix", plan.ClassOwnership, "", key.field,
					fmt.Sprintf("It reaches for %q in the secret store, and this unit may only use what is under %q.", cmp.Or(key.name, "any key"), bounds.SecretPrefix),
					"Name a key under that prefix, or change kube.secretPrefix in pandu.yaml."))
			}
		}
	}
	return concerns
}

func homeOf(kube config.Kube) string { return cmp.Or(kube.HomeNamespace(), "default") }

// outside says where an object is, if the unit may not write there.
func outside(id manifest.ID, bounds config.Kube) string {
	namespace := id.Namespace
	if id.Type() == "Namespace" {
		namespace = id.Name
	}
	switch allowed := strings.Join(bounds.Namespaces, ", "); {
	case len(bounds.Namespaces) == 0:
	case namespace == "":
		return "cluster-wide, and this unit is bound to " + allowed
	case !slices.ContainsFunc(bounds.Namespaces, func(glob string) bool { return pattern.Text(glob, namespace) }):
		return fmt.Sprintf("in the namespace %s, and this unit is bound to %s", namespace, allowed)
	}
	return ""
}

type remoteKey struct{ field, name string }

// remoteKeys lists what an object of External Secrets names in its store.
func remoteKeys(kind string, object plan.Value) []remoteKey {
	path := map[string]string{
		"ExternalSecret": "spec", "ClusterExternalSecret": "spec.externalSecretSpec", "PushSecret": "spec", "ClusterPushSecret": "spec.pushSecretSpec",
	}[kind]
	if path == "" {
		return nil
	}
	var keys []remoteKey
	add := func(list string, i int, item plan.Value, field string) {
		keys = append(keys, remoteKey{plan.IndexPath(path+"."+list, i) + "." + field, at(item, field).Text()})
	}
	for i, item := range at(object, path).Get("data").Items() {
		if strings.HasSuffix(kind, "PushSecret") {
			add("data", i, item, "match.remoteRef.remoteKey")
		} else {
			add("data", i, item, "remoteRef.key")
		}
	}
	for i, item := range at(object, path).Get("dataFrom").Items() {
		if !item.Get("extract").IsZero() {
			add("dataFrom", i, item, "extract.key")
		}
		if !item.Get("find").IsZero() {
			add("dataFrom", i, item, "find.path")
		}
	}
	return keys
}

// withinPrefix does not let "team-a" cover "team-admin". A prefix that ends in a
// separator of its own is taken as it is.
func withinPrefix(key, prefix string) bool {
	rest, found := strings.CutPrefix(key, prefix)
	bounded := strings.ContainsAny(prefix[len(prefix)-1:], "/-_.:") || rest == "" || rest[0] == '/'
	return found && bounded && !slices.Contains(strings.Split(key, "/"), "..")
}
