package policy

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pandu-ops/pandu/internal/pattern"
)

// apiGroup is what the catalogue knows of a Kubernetes API group.
type apiGroup struct {
	// Closed says that the group has no kinds but these.
	Closed bool `yaml:"closed"`
	// Removed and Use stand for each kind that does not set its own.
	Removed []string              `yaml:"removed"`
	Use     string                `yaml:"use"`
	Kinds   map[string]objectKind `yaml:"kinds"`
}

// objectKind is what the catalogue knows of a kind. With nothing set, the kind
// is harmless until it is deleted.
type objectKind struct {
	noun string
	// nonexistent says that its group is closed, and has no such kind.
	nonexistent bool

	Stateful bool `yaml:"stateful"`
	// Change is the rule for any change in more than labels and annotations.
	Change string    `yaml:"change"`
	Only   condition `yaml:"only"`
	// Watched names lists of the labels and annotations that Change does count.
	Watched []string `yaml:"watched"`
	// Template is the dotted path of its pod template, or "." for a pod.
	Template string `yaml:"template"`
	// Runs says that creating it runs a program once.
	Runs bool `yaml:"runs"`
	// Generated says that Kustomize may put a hash of its content in its name.
	Generated bool     `yaml:"generated"`
	Name      nameForm `yaml:"name"`
	// Removed lists the versions that are no longer served, and Use their successor.
	Removed []string `yaml:"removed"`
	Use     string   `yaml:"use"`
	Inspect []string `yaml:"inspect"`
}

// condition narrows a kind's Change rule.
type condition string

const (
	// onlyExisting lets a new object pass.
	onlyExisting condition = "existing"
	// onlyExposed lets a Service pass that is reachable only inside the cluster.
	onlyExposed condition = "exposed"
	// onlyWatched lets all but the watched labels and annotations pass.
	onlyWatched condition = "watched"
)

// objectKind looks up "Kind.group".
func (c *catalogue) objectKind(typeName string) *objectKind {
	name, groupName, _ := strings.Cut(typeName, ".")
	group := c.apiGroup(groupName)
	kind, known := group.Kinds[name]
	if !known {
		kind, known = group.Kinds["*"]
	}
	if !known {
		// Most custom workloads keep their pods where a Deployment does.
		kind = objectKind{Change: unclassified.Change, Template: "spec.template", Name: anyName, nonexistent: group.Closed}
	}
	if kind.Removed == nil {
		kind.Removed = group.Removed
	}
	kind.noun, kind.Use = name, cmp.Or(kind.Use, group.Use)
	return &kind
}

func (c *catalogue) apiGroup(name string) *apiGroup {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.groups[name] == nil {
		c.groups[name] = &apiGroup{}
		decodeEntry(c.file("kube/kinds")[cmp.Or(name, "core")], c.groups[name])
	}
	return c.groups[name]
}

func (c *catalogue) list(name string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	items, loaded := c.lists[name]
	if !loaded {
		if !decodeEntry(c.file("kube/lists")[name], &items) {
			panic("policy: the catalogue has no list " + name)
		}
		c.lists[name] = items
	}
	return items
}

// matches reports whether any pattern of a list matches text.
func (c *catalogue) matches(list, text string) bool {
	return slices.ContainsFunc(c.list(list), func(p string) bool { return pattern.Text(p, text) })
}
