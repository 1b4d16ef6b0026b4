package capacity

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// ReasonResizeFailed is the trouble of a pod whose resize was refused or not applied.
const ReasonResizeFailed = "ResizeFailed"

const (
	// applyTimeout is how long a kubelet has to apply a resize, before it is undone.
	applyTimeout = 30 * time.Second
	// A pod whose resize failed keeps its size for this long, doubling each time.
	firstRefusal, longestRefusal = time.Minute, time.Hour

	resizeCallTimeout = 5 * time.Second
	parallelResizes   = 16
)

// resizing is where the size of a pod name's pod stands.
type resizing struct {
	// asked is a resize that was sent for the pod's present version. It applies to that version or
	// to none, so any later version shows how it ended.
	asked []*pb.ContainerSize
	// pendingSince is set while we wait for the kubelet.
	pendingSince time.Time
	// refusal is why the last resize failed. None is tried before retryAt.
	refusal  string
	refusals int
	retryAt  time.Time
	restart  bool
}

func (r *resizing) follow(old, pod *podstate.Pod) {
	switch {
	case old == nil || pod == nil || old.UID != pod.UID:
		*r = resizing{}
	case old.ResourceVersion != pod.ResourceVersion:
		r.asked = nil
	}
}

func (l *Ledger) refuse(t *tracked, why string, now time.Time) {
	t.refusals++
	t.refusal, t.retryAt = why, now.Add(rollout.Backoff(t.refusals, firstRefusal, longestRefusal))
	resizes.WithLabelValues("failed").Inc()
	l.notify(t.Step, t.Name)
	l.touch(l.node(t.Pod.Node))
}

// resize has the scheduler resize a pod, and keeps at it until the outcome is known.
func (l *Ledger) resize(ctx context.Context, t *tracked, pod *podstate.Pod, sizes []*pb.ContainerSize) {
	request := &pb.ResizeRequest{Pod: &pb.Ref{Namespace: pod.Namespace, Name: pod.Name}, ResourceVersion: pod.ResourceVersion, Containers: sizes}
	for ctx.Err() == nil {
		err := l.callResize(ctx, request)
		if l.resized(t, pod, err) {
			return
		}
		service.Pause(ctx, time.Second)
	}
}

func (l *Ledger) callResize(ctx context.Context, request *pb.ResizeRequest) error {
	l.resizeSlots <- struct{}{}
	defer func() { <-l.resizeSlots }()
	if !l.service.Leading() {
		return service.ErrNotLeading
	}
	ctx, cancel := context.WithTimeout(ctx, resizeCallTimeout)
	defer cancel()
	_, err := l.scheduler.Resize(ctx, request)
	return err
}

// resized records the outcome of a call, and reports whether there is no more to do.
func (l *Ledger) resized(t *tracked, pod *podstate.Pod, err error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch code := status.Code(err); {
	case code == codes.OK:
		resizes.WithLabelValues("sent").Inc()
	case code == codes.Aborted, t.Pod == nil, t.Pod.ResourceVersion != pod.ResourceVersion:
	case code == codes.FailedPrecondition:
		t.asked = nil
		l.refuse(t, "the resize was refused: "+status.Convert(err).Message(), time.Now())
	default:
		return false
	}
	return true
}
