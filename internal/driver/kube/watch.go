package kube

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/pandu-ops/pandu/internal/cluster"
	"github.com/pandu-ops/pandu/internal/driver"
)

const (
	// settling gathers the events of one edit into one report.
	settling = 20 * time.Millisecond
	// lookAgain is how soon a kind that was missing, or a server that was, is asked for again.
	lookAgain = 3 * time.Second
)

// Watch follows a unit's objects by watches, and polls none of them.
func (d *Driver) Watch(ctx context.Context, req driver.Request, report func(driver.Observation, error)) {
	o, err := d.newObserver(req)
	if err != nil {
		report(driver.Observation{}, err)
		return
	}
	o.req.Ledger = nil // The entries are all that is needed of it.
	for ctx.Err() == nil {
		located, err := o.locate(ctx, o.entries)
		if err == nil {
			o.follow(ctx, located, report)
		} else if ctx.Err() == nil {
			report(driver.Observation{}, errUnreadable(err))
			cluster.Sleep(ctx, lookAgain)
		}
	}
}

// follow ends with ctx, or once the cluster serves a kind that it did not.
func (o *observer) follow(ctx context.Context, located map[cluster.Ref]*entry, report func(driver.Observation, error)) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	news := make(chan struct{}, 1)
	news <- struct{}{}
	var feeds []*feed
	for where, entries := range o.collections(ctx, located) {
		f := &feed{ctx: ctx, observer: o, resource: where.Resource, entries: entries, news: news}
		feeds = append(feeds, f)
		running.Go(func() { o.client.Follow(ctx, where, f) })
	}
	var recheck <-chan time.Time
	if len(located) < len(o.entries) {
		served := map[*entry]bool{}
		for _, e := range located {
			served[e] = true
		}
		for _, e := range o.entries {
			if !served[e] {
				o.see(ctx, e, cluster.Ref{}, nil)
			}
		}
		recheck = time.Tick(lookAgain)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-recheck:
			if now, err := o.locate(ctx, o.entries); err == nil && len(now) > len(located) {
				return
			}
		case <-news:
			cluster.Sleep(ctx, settling)
			if ready, err := standing(feeds); err != nil {
				report(driver.Observation{}, errUnreadable(err))
			} else if ready && ctx.Err() == nil {
				report(o.observation(), nil)
			}
		}
	}
}

// collections takes one watch for each namespace of a resource, or one for all
// where there are many and that is allowed.
func (o *observer) collections(ctx context.Context, located map[cluster.Ref]*entry) map[cluster.Collection]map[cluster.Ref]*entry {
	const mostNamespaces = 8
	collections, namespaces := map[cluster.Collection]map[cluster.Ref]*entry{}, map[cluster.Resource][]string{}
	for ref, e := range located {
		if collections[ref.Collection] == nil {
			collections[ref.Collection] = map[cluster.Ref]*entry{}
			namespaces[ref.Resource] = append(namespaces[ref.Resource], ref.Namespace)
		}
		collections[ref.Collection][ref] = e
	}
	for resource, names := range namespaces {
		if everywhere := (cluster.Collection{Resource: resource}); len(names) > mostNamespaces && o.client.MayList(ctx, everywhere) {
			collections[everywhere] = map[cluster.Ref]*entry{}
			for _, name := range names {
				maps.Copy(collections[everywhere], collections[cluster.Collection{Resource: resource, Namespace: name}])
				delete(collections, cluster.Collection{Resource: resource, Namespace: name})
			}
		}
	}
	return collections
}

// feed passes one watch on to the observer.
type feed struct {
	ctx      context.Context //nolint:containedctx // A feed lives within one call of follow.
	observer *observer
	resource cluster.Resource
	entries  map[cluster.Ref]*entry
	news     chan<- struct{}
	// unseen holds, during a list, the entries that it has not shown yet.
	unseen map[cluster.Ref]*entry

	mu     sync.Mutex
	listed bool
	err    error
}

func standing(feeds []*feed) (ready bool, err error) {
	ready = true
	for _, f := range feeds {
		f.mu.Lock()
		if ready = ready && f.listed; f.err != nil {
			err = f.err
		}
		f.mu.Unlock()
	}
	return ready, err
}

func (f *feed) tell() {
	select {
	case f.news <- struct{}{}:
	default:
	}
}

func (f *feed) become(listed bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listed, f.err = listed, err
	f.tell()
}

func (f *feed) Listing()       { f.unseen = maps.Clone(f.entries) }
func (f *feed) Lost(err error) { f.become(false, err) }

func (f *feed) Listed() {
	for ref, e := range f.unseen {
		f.observer.see(f.ctx, e, ref, nil)
	}
	f.unseen = nil
	f.become(true, nil)
}

func (f *feed) Seen(live *unstructured.Unstructured)    { f.take(live, live) }
func (f *feed) Deleted(last *unstructured.Unstructured) { f.take(last, nil) }

func (f *feed) take(about, live *unstructured.Unstructured) {
	ref := cluster.Ref{Collection: cluster.Collection{Resource: f.resource, Namespace: about.GetNamespace()}, Name: about.GetName()}
	delete(f.unseen, ref)
	if e := f.entries[ref]; e != nil && f.observer.see(f.ctx, e, ref, live) {
		f.tell()
	}
}
