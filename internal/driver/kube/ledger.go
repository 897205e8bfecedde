package kube

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/pandu-ops/pandu/internal/config"
	"github.com/pandu-ops/pandu/internal/diag"
	"github.com/pandu-ops/pandu/internal/driver"
	"github.com/pandu-ops/pandu/internal/manifest"
)

const ledgerVersion = 1

// ledger is all that a unit remembers of its cluster. It is the inventory from
// which objects are pruned: no label makes an object a unit's.
type ledger struct {
	Version int `json:"version"`
	// Cluster and Context are as the unit had them.
	Cluster string `json:"cluster,omitempty"`
	Context string `json:"context,omitempty"`
	// Names are those under which the unit has marked objects.
	Names []string `json:"names,omitempty"`
	// Objects and Hooks are the revision that last applied whole, in address order.
	Objects []*entry `json:"objects,omitempty"`
	Hooks   []*entry `json:"hooks,omitempty"`
	// Strays are what unfinished syncs have written or pruned since, by address.
	Strays map[string]*entry `json:"strays,omitempty"`
	// Found lists the objects that were there before the unit created them.
	Found []string `json:"found,omitempty"`
	// Handed maps an address to the unit that may take it over.
	Handed map[string]string `json:"handed,omitempty"`
	Sync   unfinishedSync    `json:"sync,omitzero"`
}

// unfinishedSync lets a retry go on from where its plan got to.
type unfinishedSync struct {
	Plan string `json:"plan"`
	// Token marks the hooks that it started.
	Token     string   `json:"token"`
	HooksDone []string `json:"hooksDone,omitempty"`
}

// entry is one object as it was rendered. It stays JSON until it is needed, which
// takes a tenth of the memory.
type entry struct {
	ID      manifest.ID     `json:"id"`
	Version string          `json:"version"`
	Body    json.RawMessage `json:"body"`
	File    string          `json:"file,omitempty"`
	Line    int             `json:"line,omitempty"`
	// Written says that pandu applied this body, and did not merely take it as applied.
	Written bool `json:"written,omitempty"`
	// Settled holds digests of the values that the server gave to fields in place
	// of those that it was sent: defaults, and the work of mutating webhooks.
	Settled map[string]string `json:"settled,omitempty"`
	// Pruned marks a stray that was deleted.
	Pruned bool `json:"pruned,omitempty"`

	placed bool
	varies []string
	locate func(field string) (file string, line int)
}

// entriesOf splits objects into those that stay and hooks, each in address order.
func entriesOf(objects []manifest.Object) (lasting, hooks []*entry, err error) {
	for _, object := range objects {
		body, err := json.Marshal(object.Object)
		if err != nil {
			return nil, nil, diag.At(object.File, object.Line, "bad-value", fmt.Sprintf("%s holds a value that JSON cannot say, such as .inf.", object.ID()), "Put it in quotes.")
		}
		e := &entry{
			ID: object.ID(), Version: object.GroupVersionKind().Version, Body: body, File: object.File, Line: object.Line,
			placed: object.Placed, varies: object.Varies, locate: object.Locate,
		}
		if _, isHook := manifest.HookOf(object.Unstructured, false); isHook {
			hooks = append(hooks, e)
		} else {
			lasting = append(lasting, e)
		}
	}
	byAddress := func(a, b *entry) int { return cmp.Compare(a.address(), b.address()) }
	slices.SortStableFunc(lasting, byAddress)
	slices.SortStableFunc(hooks, byAddress)
	return lasting, hooks, nil
}

func (e *entry) address() string { return e.ID.String() }

// object returns a copy that the caller may change.
func (e *entry) object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if err := kjson.Unmarshal(e.Body, &object.Object); err != nil {
		panic(err) // Body was made by Marshal, and is sealed while it is stored.
	}
	return object
}

func (e *entry) sameAs(other *entry) bool { return other != nil && bytes.Equal(e.Body, other.Body) }

func (e *entry) place(field string) (file string, line int) {
	if e.locate != nil && field != "" {
		return e.locate(field)
	}
	return e.File, e.Line
}

func byAddress(entries []*entry) map[string]*entry {
	index := make(map[string]*entry, len(entries))
	for _, e := range entries {
		index[e.address()] = e
	}
	return index
}

// openLedger returns an empty ledger for a unit that now has another cluster.
func openLedger(req driver.Request) (ledger, error) {
	var book ledger
	if req.Ledger != nil {
		if err := json.Unmarshal(req.Ledger, &book); err != nil || book.Version > ledgerVersion {
			return book, diag.New("newer-store", "What the store knows of this unit's objects was written by a newer pandu.", "Upgrade pandu.")
		}
	}
	var was config.Unit
	was.Kind, was.Kube = req.Unit.Kind, config.Kube{Cluster: book.Cluster, Context: book.Context}
	if !was.SharesCluster(req.Unit) {
		book = ledger{}
	}
	book.Cluster, book.Context = req.Unit.Cluster(), req.Unit.Kube.Context
	if !slices.Contains(book.Names, req.Unit.Name) {
		book.Names = append(book.Names, req.Unit.Name)
	}
	return book, nil
}

func (l ledger) export() (driver.Ledger, error) {
	l.Version = ledgerVersion
	claims := map[string]driver.Claim{}
	for _, e := range slices.Concat(slices.Collect(maps.Values(l.Strays)), l.Hooks, l.Objects) {
		claims[e.address()] = driver.Claim{Address: e.address(), File: e.File, Line: e.Line}
	}
	for address, heir := range l.Handed {
		claims[address] = driver.Claim{Address: address, HandedTo: heir}
	}
	data, err := json.Marshal(l)
	return driver.Ledger{
		Claims: slices.SortedFunc(maps.Values(claims), func(a, b driver.Claim) int { return cmp.Compare(a.Address, b.Address) }), Data: data,
	}, err
}
