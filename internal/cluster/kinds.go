package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resource is where the objects of one kind are served.
type Resource struct {
	schema.GroupVersionResource
	Namespaced bool
}

// kinds asks only for the API groups that are used. Full discovery is slow on a
// large cluster, and fails with any one broken extension.
type kinds struct {
	mu       sync.Mutex
	versions map[schema.GroupVersion]servedKinds
}

type servedKinds struct {
	resources map[string]Resource
	err       error
	asked     time.Time
}

// A kind that is missing is asked for again, but not once for each of its objects.
const rediscovery = 100 * time.Millisecond

// Resource finds a kind in exactly that version, or returns ErrUnknownKind.
func (c *Client) Resource(ctx context.Context, kind schema.GroupVersionKind) (Resource, error) {
	c.kinds.mu.Lock()
	defer c.kinds.mu.Unlock()
	served := c.kinds.versions[kind.GroupVersion()]
	if _, known := served.resources[kind.Kind]; !known && time.Since(served.asked) > rediscovery {
		served.resources, served.err = c.discover(ctx, kind.GroupVersion())
		served.asked = time.Now()
		if c.kinds.versions == nil {
			c.kinds.versions = map[schema.GroupVersion]servedKinds{}
		}
		c.kinds.versions[kind.GroupVersion()] = served
	}
	if resource, known := served.resources[kind.Kind]; known {
		return resource, nil
	}
	if served.err != nil && !NotFound(served.err) {
		return Resource{}, served.err
	}
	return Resource{}, fmt.Errorf("%w: %s in %s", ErrUnknownKind, kind.Kind, kind.GroupVersion())
}

func (c *Client) discover(ctx context.Context, version schema.GroupVersion) (map[string]Resource, error) {
	list, err := fetch[metav1.APIResourceList](ctx, c, apiPath(version))
	resources := map[string]Resource{}
	for _, resource := range list.APIResources {
		if !strings.Contains(resource.Name, "/") {
			resources[resource.Kind] = Resource{version.WithResource(resource.Name), resource.Namespaced}
		}
	}
	return resources, err
}

// AnyResource is Resource, but takes another version where that one is no longer served.
func (c *Client) AnyResource(ctx context.Context, kind schema.GroupVersionKind) (Resource, error) {
	resource, missing := c.Resource(ctx, kind)
	if !errors.Is(missing, ErrUnknownKind) || kind.Group == "" {
		return resource, missing
	}
	group, err := fetch[metav1.APIGroup](ctx, c, path.Join("/apis", kind.Group))
	if err != nil && !NotFound(err) {
		return Resource{}, err
	}
	for _, version := range group.Versions {
		if resource, err := c.Resource(ctx, kind.GroupKind().WithVersion(version.Version)); !errors.Is(err, ErrUnknownKind) {
			return resource, err
		}
	}
	return Resource{}, missing
}

func apiPath(version schema.GroupVersion) string {
	if version.Group == "" {
		return path.Join("/api", version.Version)
	}
	return path.Join("/apis", version.Group, version.Version)
}

func fetch[T metav1.APIResourceList | metav1.APIGroup](ctx context.Context, c *Client, location string) (document T, err error) {
	data, err := do(ctx, func(ctx context.Context) ([]byte, error) {
		return c.raw.Get().AbsPath(location).SetHeader("Accept", "application/json").Do(ctx).Raw()
	})
	if err == nil {
		err = json.Unmarshal(data, &document)
	}
	return document, err
}
