package policy

import (
	"cmp"
	"embed"
	"fmt"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/pandu-ops/pandu/internal/plan"
)

// The catalogue is rules.yaml, concerns.yaml, and a file of resource types for each provider,
// named after the prefix of its types, with Kubernetes under kube/.
// docs/policy.md describes the keys.
//
//go:embed catalogue/*.yaml catalogue/kube/*.yaml
var catalogueFiles embed.FS

// rule is the class and the wording of one kind of finding.
type rule struct {
	id    string
	Class plan.Class `yaml:"class"`
	// What has no full stop, and may name the resource as {noun}.
	What string `yaml:"what"`
	Why  string `yaml:"why"`
	Fix  string `yaml:"fix"`
	// Floor is what the code that raises a concern gives it.
	Floor plan.Floor `yaml:"floor"`
}

// resourceType is what the catalogue knows of a type. With nothing set, the
// type is harmless until it is destroyed.
type resourceType struct {
	// Like names a type whose keys this one starts from.
	Like string `yaml:"like"`
	Noun string `yaml:"noun"`
	// Stateful says that deleting or replacing it loses data.
	Stateful bool `yaml:"stateful"`
	// Change is the rule for any change in more than tags or description.
	Change string `yaml:"change"`
	// Removal is the rule for taking away the protection that the resource gives.
	Removal string `yaml:"removal"`
	// Target lists the attributes that say what the resource applies to.
	Target []string `yaml:"target"`
	// Parents are the types that Target may name.
	Parents []string `yaml:"parents"`
	// Attaches says that creating it changes its target, from having no such setting.
	Attaches bool `yaml:"attaches"`
	// Quiet lists the attributes that Change passes over, as it does tags.
	Quiet []string `yaml:"quiet"`
	// Sets lists the attributes whose items are in no order.
	Sets   []string `yaml:"sets"`
	Checks []check  `yaml:"checks"`
}

var unclassified = &resourceType{Change: "unclassified"}

// catalogue parses only the entries that a plan asks for, so its size adds
// next to nothing to a review.
type catalogue struct {
	mu      sync.Mutex
	entries map[string]map[string]string // the text of each entry, by file and key
	rules   map[string]*rule
	types   map[string]*resourceType
	groups  map[string]*apiGroup
	lists   map[string][]string
}

var builtIn = &catalogue{
	entries: map[string]map[string]string{}, rules: map[string]*rule{}, types: map[string]*resourceType{},
	groups: map[string]*apiGroup{}, lists: map[string][]string{},
}

func (c *catalogue) rule(id string) *rule {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rules[id] == nil {
		r := &rule{id: id}
		if !decodeEntry(c.file("rules")[id], r) && !decodeEntry(c.file("concerns")[id], r) {
			panic("policy: the catalogue has no rule " + id)
		}
		c.rules[id] = r
	}
	return c.rules[id]
}

func (c *catalogue) resourceType(name string) *resourceType {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.types[name] == nil {
		c.types[name] = c.loadType(name)
	}
	return c.types[name]
}

func (c *catalogue) loadType(name string) *resourceType {
	provider, _, prefixed := strings.Cut(name, "_")
	entries := c.file(provider)
	entry, t := entries[keyFor(entries, name)], &resourceType{}
	if !prefixed || !decodeEntry(entry, t) {
		return unclassified
	}
	if t.Like != "" {
		*t = *c.loadType(t.Like)
		decodeEntry(entry, t)
	}
	t.Checks = withDenyChecks(t.Checks)
	return t
}

// keyFor returns the key that covers a type: its own, else that of its longest
// ending, such as google_*_iam_member, else its nearest family's, such as aws_iam_*.
func keyFor(entries map[string]string, name string) string {
	if entries[name] != "" {
		return name
	}
	provider, ending, more := strings.Cut(name, "_")
	for more {
		if _, ending, more = strings.Cut(ending, "_"); more && entries[provider+"_*_"+ending] != "" {
			return provider + "_*_" + ending
		}
	}
	for family := name; strings.Contains(family, "_"); {
		if family = family[:strings.LastIndexByte(family, '_')]; entries[family+"_*"] != "" {
			return family + "_*"
		}
	}
	return ""
}

// file splits a file at its top-level keys. One that does not exist is empty.
func (c *catalogue) file(name string) map[string]string {
	if entries, loaded := c.entries[name]; loaded {
		return entries
	}
	data, _ := catalogueFiles.ReadFile("catalogue/" + name + ".yaml")
	text, entries := string(data), map[string]string{}
	key, start, end := "", 0, 0
	for line := range strings.Lines(text) {
		if line[0] >= 'a' && line[0] <= 'z' {
			key, _, _ = strings.Cut(line, ":")
			start = end + len(key) + len(":")
		}
		if end += len(line); key != "" {
			entries[key] = text[start:end]
		}
	}
	c.entries[name] = entries
	return entries
}

// decodeEntry reports whether there is an entry. The catalogue is compiled in,
// and a test decodes all of it, so a malformed one is a bug.
func decodeEntry[T rule | resourceType | apiGroup | []string](entry string, target *T) bool {
	if entry == "" {
		return false
	}
	decoder := yaml.NewDecoder(strings.NewReader(entry))
	decoder.KnownFields(true)
	if err := decoder.Decode(target); err != nil {
		panic(fmt.Sprintf("policy: malformed catalogue entry %q: %v", entry, err))
	}
	return true
}

// observe words the rule for a change, or for the whole plan if c is nil.
func (r *rule) observe(c *plan.Change, noun, field, detail string) observation {
	what := strings.ReplaceAll(r.What, "{noun}", cmp.Or(noun, "resource"))
	if detail != "" {
		what += ": " + detail
	}
	seen := observation{Concern: plan.Concern{Rule: r.id, Class: r.Class, Field: field, Message: what + ". " + r.Why, Fix: r.Fix}}
	if c != nil {
		seen.Address, seen.File, seen.Line = c.Address, c.File, c.Line
	}
	return seen
}

// providers lists the files that describe resource types.
func (*catalogue) providers() []string {
	var names []string
	files, _ := catalogueFiles.ReadDir("catalogue")
	for _, file := range files {
		if name, isYAML := strings.CutSuffix(file.Name(), ".yaml"); isYAML && name != "rules" && name != "concerns" {
			names = append(names, name)
		}
	}
	return names
}
