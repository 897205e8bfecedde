package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pandu-ops/pandu/internal/git"
	"github.com/pandu-ops/pandu/internal/pipeline"
	"github.com/pandu-ops/pandu/internal/run"
)

const (
	// beat is how often the store is asked for approvals, and timers are looked at.
	beat = 250 * time.Millisecond
	// fullResync is how often all is looked at again though nothing seems new.
	// Exceptions and approvals expire, and a remote chart may move.
	fullResync = 5 * time.Minute
	gitTimeout = 5 * time.Minute
	mostSyncs  = 4
)

// loop is one term of leadership. Its fields belong to the goroutine of run.
type loop struct {
	*agent
	work  sync.WaitGroup
	slots chan struct{}

	logIndex int64
	// tip is the last commit that was surveyed, and stale says that it must be again.
	tip                string
	stale              bool
	nextPull, nextFull time.Time
	pulling            bool
	waiting            []chan struct{}
	pulled             chan pull
	ended              chan ending

	syncs    map[string]*syncing
	watchers map[string]*watcher
}

// syncing is how a unit's pending revision stands.
type syncing struct {
	revision string
	running  bool
	// missed says that there was news while it ran.
	missed   bool
	failures int
	retryAt  time.Time
	// said is what was last logged of it.
	said string
}

type pull struct {
	// backlog is nil if nothing can have changed.
	backlog *pipeline.Backlog
	err     error
	waiting []chan struct{}
}

type ending struct {
	sync    *syncing
	outcome pipeline.Outcome
}

func newLoop(a *agent) *loop {
	return &loop{
		agent: a, slots: make(chan struct{}, mostSyncs), stale: true, pulled: make(chan pull), ended: make(chan ending),
		syncs: map[string]*syncing{}, watchers: map[string]*watcher{},
	}
}

func (l *loop) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer l.work.Wait()
	defer stop()
	l.troubles.note("the store cannot be read", l.pipeline.Recover(ctx))
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for {
		l.heartbeat.Store(time.Now().Unix())
		if err := l.tend(ctx); isFatal(err) {
			return err
		} else if ctx.Err() == nil {
			l.troubles.note("the store cannot be read", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		case done := <-l.asked:
			l.stale, l.waiting = true, append(l.waiting, done)
		case end := <-l.ended:
			l.finish(end)
		case result := <-l.pulled:
			if isFatal(result.err) {
				return result.err
			}
			l.take(ctx, result)
		}
	}
}

// tend does what is due. Git is left to another goroutine, so that a remote which
// hangs cannot hold up the watches.
func (l *loop) tend(ctx context.Context) error {
	now, last := time.Now(), l.logIndex
	news, next, err := l.pipeline.News(ctx, l.logIndex)
	l.logIndex = next
	full := !now.Before(l.nextFull)
	if full {
		l.nextFull = now.Add(fullResync)
	}
	if news || full {
		l.stale = true
		for _, w := range l.watchers {
			w.nudge()
		}
	}
	for _, s := range l.syncs {
		if !s.retryAt.IsZero() && !now.Before(s.retryAt) {
			s.retryAt, l.stale = time.Time{}, true
		}
	}
	if !l.pulling && (l.stale || !now.Before(l.nextPull)) {
		l.startPull(ctx)
	}
	if err != nil || next == last && !full && !l.watchersOutOfDate() {
		return err
	}
	return l.tendWatchers(ctx)
}

func (l *loop) startPull(ctx context.Context) {
	stale, known, result := l.stale, l.tip, pull{waiting: l.waiting}
	l.pulling, l.stale, l.waiting = true, false, nil
	l.work.Go(func() {
		started := time.Now()
		limited, cancel := context.WithTimeout(ctx, gitTimeout)
		defer cancel()
		var tip string
		if !stale {
			tip, result.err = l.pipeline.Tip(limited)
		}
		if result.err == nil && (stale || tip != known) {
			var backlog pipeline.Backlog
			backlog, result.err = l.pipeline.Backlog(limited, l.Cluster)
			result.backlog = &backlog
		}
		l.metrics.resyncSeconds.Observe(time.Since(started).Seconds())
		select {
		case l.pulled <- result:
		case <-ctx.Done():
		}
	})
}

var errNoUnits = errors.New("no unit is under clusters/ACCOUNT/CLUSTER/ENV for it, or has it as kube.cluster or kube.context")

// take starts the jobs that are neither running nor backing off.
func (l *loop) take(ctx context.Context, result pull) {
	defer func() {
		for _, done := range result.waiting {
			close(done)
		}
	}()
	l.pulling, l.nextPull = false, time.Now().Add(l.Interval)
	l.ready.Store(true)
	l.metrics.pulled(result.err == nil)
	l.troubles.note("the protected branch cannot be read, so what was last applied stays in force", result.err)
	if result.err != nil {
		l.tip = ""
	}
	if result.err != nil || result.backlog == nil {
		return
	}
	if l.tip != result.backlog.Commit {
		l.Log.Info("pulled", "commit", git.Short(result.backlog.Commit), "units", len(result.backlog.Units), "pending", len(result.backlog.Jobs))
	}
	if l.tip = result.backlog.Commit; len(result.backlog.Units) == 0 {
		l.troubles.note("the cluster has no units", errNoUnits)
	} else {
		l.troubles.note("the cluster has no units", nil)
	}
	pending := map[string]bool{}
	for _, job := range result.backlog.Jobs {
		pending[job.Unit] = true
		s := l.syncs[job.Unit]
		if s != nil && s.running {
			s.missed = true
			continue
		}
		if s == nil || s.revision != job.Revision { // A newer commit does not wait out an older one's backoff.
			s = &syncing{revision: job.Revision}
			l.syncs[job.Unit] = s
		}
		if s.retryAt.IsZero() {
			l.start(ctx, s, job)
		}
	}
	for unit, s := range l.syncs {
		switch {
		case pending[unit]:
		case s.running:
			s.missed = true
		default:
			delete(l.syncs, unit)
			l.metrics.pending.WithLabelValues(unit).Set(0)
		}
	}
}

func (l *loop) start(ctx context.Context, s *syncing, job pipeline.Job) {
	s.running = true
	l.work.Go(func() {
		l.slots <- struct{}{}
		outcome := job.Apply(ctx)
		<-l.slots
		select {
		case l.ended <- ending{s, outcome}:
		case <-ctx.Done():
		}
	})
}

// finish decides when a unit is tried next. One that waits for people is only
// tried again when the log or the branch has news.
func (l *loop) finish(end ending) {
	s, o := end.sync, end.outcome
	r := o.Run
	l.stale, s.running, s.missed = l.stale || s.missed, false, false
	l.metrics.synced(r.Unit, r.State)
	attributes := []any{"unit", r.Unit, "commit", git.Short(r.Commit), "run", r.ID}
	switch {
	case r.State == run.Failed, r.State == run.Interrupted, r.State == run.Stale, r.State == run.Waiting && r.ID == "", o.WaitsForHandover():
		s.failures++
		s.retryAt = time.Now().Add(run.Backoff(s.failures))
		attributes = append(attributes, "retryIn", run.Backoff(s.failures).String())
	case r.State.Done():
		attributes = append(attributes, "health", string(o.Health.Condition))
	}
	if o.Err != nil {
		l.Log.Warn(string(r.State), append(attributes, "cause", causeOf(o.Err))...)
	} else if said := string(r.State) + r.ID + r.Reason; said != s.said {
		s.said = said
		l.Log.Info(string(r.State), append(attributes, "reason", r.Reason)...)
	}
	if o.Escalated {
		l.metrics.incidents.WithLabelValues(r.Unit).Inc()
		l.Log.Error("incident: the sync needs a person", "unit", r.Unit, "run", r.ID, "cause", r.Reason)
	}
}
