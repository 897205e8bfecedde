package cluster

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
)

// The client library logs what it also returns as errors.
func init() { klog.SetLogger(logr.Discard()) }

// Election is a contest for one Lease.
type Election struct {
	Namespace, Name, Identity string
	// Trouble is told why the Lease could not be read or written, and nil once it is.
	Trouble func(error)
}

// Lead runs work whenever this process holds the Lease, until ctx ends. The
// context of work ends with the term, and the Lease is only given up after work.
func (c *Client) Lead(ctx context.Context, election Election, work func(context.Context)) error {
	leases, err := coordination.NewForConfig(c.config)
	if err != nil {
		return err
	}
	lock := &noisyLock{trouble: election.Trouble, Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: election.Namespace, Name: election.Name},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: election.Identity},
	}}
	for ctx.Err() == nil {
		if err := serveTerm(ctx, lock, work); err != nil {
			return err
		}
	}
	return nil
}

func serveTerm(ctx context.Context, lock resourcelock.Interface, work func(context.Context)) error {
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(term context.Context) { elected <- term }, OnStoppedLeading: func() {}},
	})
	if err != nil {
		return err
	}
	candidacy, resign := context.WithCancel(context.WithoutCancel(ctx))
	resigned := make(chan struct{})
	go func() {
		defer close(resigned)
		elector.Run(candidacy)
	}()
	select {
	case <-ctx.Done():
	case term := <-elected:
		term, end := context.WithCancel(term)
		stop := context.AfterFunc(ctx, end)
		work(term)
		stop()
		end()
	}
	resign()
	<-resigned
	release(context.WithoutCancel(ctx), lock)
	return nil
}

// release stands in for the elector's own, which after a failed renewal would give
// the Lease up first, and only then end the term.
func release(ctx context.Context, lock resourcelock.Interface) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if record, _, err := lock.Get(ctx); err == nil && record.HolderIdentity == lock.Identity() {
		record.HolderIdentity, record.LeaseDurationSeconds = "", 1
		_ = lock.Update(ctx, *record) // Failing that, it expires.
	}
}

// noisyLock reports the errors that the elector would only retry.
type noisyLock struct {
	resourcelock.Interface
	trouble func(error)
}

func (l *noisyLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err != nil && !NotFound(err) && ctx.Err() == nil {
		l.trouble(err)
	}
	return record, raw, err
}

func (l *noisyLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.wrote(ctx, l.Interface.Create(ctx, record))
}

func (l *noisyLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.wrote(ctx, l.Interface.Update(ctx, record))
}

// wrote takes losing a race for no trouble.
func (l *noisyLock) wrote(ctx context.Context, err error) error {
	if !isConflict(err) && !apierrors.IsAlreadyExists(err) && ctx.Err() == nil {
		l.trouble(err)
	}
	return err
}
