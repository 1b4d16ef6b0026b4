package capacity

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// NodeList remembers how each node would be laid out without pods, which tells its budget and whether it is
// Ready. It asks again only once the scheduler has given notice of a change. Any replica can keep one.
type NodeList struct {
	scheduler pb.SchedulerServiceClient
	stale     atomic.Bool

	// turn guards the rest. Unlike a mutex, it lets a caller give up.
	turn    *semaphore.Weighted
	session *session
	layouts []*pb.Layout
}

// NewNodeList returns one that asks nothing until it is read.
func NewNodeList(scheduler pb.SchedulerServiceClient) *NodeList {
	return &NodeList{scheduler: scheduler, turn: semaphore.NewWeighted(1)}
}

// Layouts returns one for each node. The caller must not change them.
func (l *NodeList) Layouts(ctx context.Context) ([]*pb.Layout, error) {
	if err := l.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.turn.Release(1)
	if err := l.connect(ctx); err != nil {
		return nil, err
	}
	if l.stale.Swap(false) {
		response, err := l.session.exchange(&pb.PlaceRequest{AllNodes: true})
		if err != nil {
			return nil, err // The session has ended, and the next starts stale.
		}
		l.layouts = response.GetLayouts()
	}
	return l.layouts, nil
}

// connect opens a session unless there is one. It outlasts the call, which bounds only the wait for it.
func (l *NodeList) connect(ctx context.Context) (err error) {
	if l.session != nil {
		select {
		case <-l.session.ended:
			l.session.close()
		default:
			return nil
		}
	}
	l.stale.Store(true)
	lasting, cancel := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, cancel)()
	l.session, err = openSession(lasting, l.scheduler, func(*pb.Notice) { l.stale.Store(true) })
	return err
}
