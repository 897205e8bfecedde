package kube

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/cluster"
	"github.com/pandu-ops/pandu/internal/plan"
)

// planHealing reads the drifted objects afresh, and plans to put back just those
// fields of the request that still differ.
func (p *proposal) planHealing(ctx context.Context) error {
	client, err := p.connect()
	if err != nil {
		return err
	}
	p.healing = map[string][]string{}
	for _, d := range p.req.Heal {
		p.healing[d.Address] = append(p.healing[d.Address], d.Field)
	}
	o := newObserver(p.req, client, p.book)
	drifted := slices.DeleteFunc(slices.Clone(o.entries), func(e *entry) bool { return p.healing[e.address()] == nil || p.book.Strays[e.address()] != nil })
	var mu sync.Mutex
	if err := o.readAll(ctx, drifted, func(e *entry, ref cluster.Ref, live *unstructured.Unstructured) {
		fields := p.healing[e.address()]
		var s *step
		if live == nil && slices.Contains(fields, "") {
			s = newStep(plan.Create, nil, e)
		} else if live != nil {
			if found := slices.DeleteFunc(o.drifted(ctx, e, ref, live), func(d difference) bool { return !slices.Contains(fields, d.field) }); len(found) > 0 {
				s = &step{Change: remedyFor(e, live, found), from: e, to: e}
			}
		}
		if s == nil {
			return
		}
		if s.Action != plan.Create && e.encrypted() {
			s.Before, s.After = sealed(s.Before), sealed(s.After)
		}
		mu.Lock()
		defer mu.Unlock()
		p.steps = append(p.steps, s)
	}); err != nil {
		return errUnreadable(err)
	}
	slices.SortFunc(p.steps, func(a, b *step) int { return strings.Compare(a.Address, b.Address) })
	p.resolution.Restores = true
	p.finishPlan(nil)
	return nil
}

// sealed marks all but the name of an object that SOPS encrypts, whose live
// values are in the clear.
func sealed(object plan.Value) plan.Value {
	var members []plan.Member
	for key, value := range object.Members() {
		if key != "apiVersion" && key != "kind" && key != "metadata" {
			value = eachSensitive(value)
		}
		members = append(members, plan.Member{Key: key, Value: value})
	}
	return plan.Object(members...)
}

func (s *syncer) healed(t *task) []string { return s.healing[t.Address] }

// removeAdditions takes out what a person added, which no apply would. It undoes
// their other edits in the same write, since the two may only be valid together.
func (s *syncer) removeAdditions(ctx context.Context, t *task) error {
	if len(s.healed(t)) == 0 {
		return nil
	}
	found := slices.DeleteFunc(differences(asStored(t.to.object()), t.live, t.to.Written), func(d difference) bool {
		return !slices.Contains(s.healed(t), d.field) || !d.added && t.to.encrypted()
	})
	if !slices.ContainsFunc(found, func(d difference) bool { return d.added }) {
		return nil
	}
	object := reverted(t.live, found)
	var operations []cluster.Operation
	for _, key := range unionOfKeys(object.Object, t.live.Object) {
		path := "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)
		if object.Object[key] == nil {
			operations = append(operations, cluster.Operation{Op: "remove", Path: path})
		} else if key != "metadata" && !reflect.DeepEqual(object.Object[key], t.live.Object[key]) {
			operations = append(operations, cluster.Operation{Op: "add", Path: path, Value: object.Object[key]})
		}
	}
	return s.edit(ctx, t, operations...)
}
