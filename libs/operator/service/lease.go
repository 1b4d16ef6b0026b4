package service

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// With the jitter of the election, these have a standby writing within 20 s of its leader's death.
const (
	leaseDuration = 10 * time.Second
	renewDeadline = 7 * time.Second
	retryPeriod   = 1500 * time.Millisecond
)

// ErrNotLeading is the answer to a write by a replica that cannot be sure that it holds the Lease.
var ErrNotLeading = errors.New("this replica does not hold the Lease")

var leaderGauge = Metrics.NewGauge(prometheus.GaugeOpts{Name: "bitflow_leader", Help: "1 while this replica holds its service's Lease."})

// Lead adds a task that runs while this replica is synced and holds the Lease. It is called each time
// the replica becomes the leader, and should start from nothing. A replica that loses the Lease ends
// these tasks but keeps running, so reads are served through an outage of the API server.
func (s *Service) Lead(task func(context.Context) error) { s.lease.tasks = append(s.lease.tasks, task) }

// Leading reports whether this replica may write. It goes by the clock rather than by the
// election's callbacks, which a process that was frozen has yet to get when it wakes.
func (s *Service) Leading() bool {
	renewed := s.lease.renewed.Load()
	return renewed != nil && time.Since(*renewed) < renewDeadline
}

// lease is a lock that notes when it was last renewed.
type lease struct {
	resourcelock.Interface
	log     *zap.Logger
	tasks   []func(context.Context) error
	renewed atomic.Pointer[time.Time]
	// running is held until the tasks have ended.
	running sync.Mutex
}

func (l *lease) use(client coordination.LeasesGetter, namespace, name, replica string) {
	l.Interface = &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: name},
		Client:     client,
		LockConfig: resourcelock.ResourceLockConfig{Identity: replica},
	}
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *lease) write(ctx context.Context, record resourcelock.LeaderElectionRecord,
	write func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	if record.HolderIdentity != l.Identity() {
		l.renewed.Store(nil) // it is being released
		return write(ctx, record)
	}
	began := time.Now()
	err := write(ctx, record)
	if err == nil {
		l.renewed.Store(&began)
	}
	return err
}

func (l *lease) run(ctx context.Context, synced func() bool) error {
	if !WaitFor(ctx, synced) {
		return nil
	}
	for ctx.Err() == nil {
		if err := l.campaign(ctx); err != nil {
			return err
		}
	}
	return nil
}

// campaign waits for the Lease, and holds it until it is lost or the service stops.
func (l *lease) campaign(ctx context.Context) error {
	// The Lease is released only after the tasks have ended, or the next leader would overlap it.
	election, resign := context.WithCancel(context.WithoutCancel(ctx))
	defer resign()
	defer context.AfterFunc(ctx, func() {
		l.running.Lock()
		defer l.running.Unlock()
		resign()
	})()

	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: l, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(held context.Context) { l.serve(ctx, held) },
			OnStoppedLeading: func() { l.renewed.Store(nil) },
		},
	})
	if err != nil {
		return err
	}
	elector.Run(election)
	return nil
}

func (l *lease) serve(service, held context.Context) {
	l.running.Lock()
	defer l.running.Unlock()
	leaderGauge.Set(1)
	defer leaderGauge.Set(0)

	ctx, cancel := context.WithCancel(held)
	defer cancel()
	defer context.AfterFunc(service, cancel)()
	var tasks sync.WaitGroup
	for _, task := range l.tasks {
		tasks.Go(func() { l.keepRunning(ctx, task) })
	}
	tasks.Wait()
	<-ctx.Done()
}

func (l *lease) keepRunning(ctx context.Context, task func(context.Context) error) {
	for ctx.Err() == nil {
		err := task(ctx)
		if err != nil && ctx.Err() == nil {
			l.log.Error("The leader's work failed, and starts again", zap.Error(err))
		}
		Pause(ctx, time.Second)
	}
}
