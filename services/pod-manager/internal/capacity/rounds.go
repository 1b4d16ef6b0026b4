package capacity

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const redialPause = 200 * time.Millisecond

// Run makes room until the context ends. Without the scheduler, nothing new is admitted.
func (l *Ledger) Run(ctx context.Context) {
	defer resetGauges()
	for ctx.Err() == nil {
		if err := l.runSession(ctx); ctx.Err() == nil {
			l.service.Log.Warn("Lost the scheduler; no pod is placed until it is back", zap.Error(err))
		}
		service.Pause(ctx, redialPause)
	}
}

func (l *Ledger) runSession(ctx context.Context) error {
	session, err := openSession(ctx, l.scheduler, l.notice)
	if err != nil {
		return err
	}
	defer session.close()
	l.startOver()

	for beat := time.Now(); ; {
		var heartbeat <-chan time.Time
		if every := l.settings.Get().Heartbeat; every > 0 {
			heartbeat = time.After(time.Until(beat.Add(every)))
		}
		select {
		case <-session.ended:
			return session.err
		case beat = <-heartbeat:
			l.Recheck()
		case <-l.wake:
			if err := l.round(ctx, session); err != nil {
				return err
			}
		}
	}
}

// startOver prepares for a scheduler that knows nothing.
func (l *Ledger) startOver() {
	l.mu.Lock()
	for _, s := range l.nodes {
		s.sent = nil
	}
	l.mu.Unlock()
	l.Recheck()
}

// round is one exchange with the scheduler, and what follows from it.
func (l *Ledger) round(ctx context.Context, session *session) error {
	current := l.settings.Get()
	b := l.gather(current, time.Now())
	response := &pb.PlaceResponse{}
	if len(b.request.GetOccupancy())+len(b.request.GetNewcomers()) > 0 {
		var err error
		if response, err = session.exchange(b.request); err != nil {
			return err
		}
	}
	l.accept(ctx, b, response, current)
	return nil
}

func (l *Ledger) accept(ctx context.Context, b batch, response *pb.PlaceResponse, current settings.Settings) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	l.acceptPlacements(b, response.GetPlacements())
	for _, layout := range response.GetLayouts() {
		b.nodes.Insert(l.acceptLayout(layout, now))
	}
	for s := range b.nodes {
		l.advance(ctx, s, current, now)
	}
}

// batch is a request, and what it was made from.
type batch struct {
	request *pb.PlaceRequest
	nodes   sets.Set[*nodeState]
	demands map[*tracked]*pb.Demand
}

func (l *Ledger) gather(current settings.Settings, now time.Time) batch {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := batch{request: &pb.PlaceRequest{}, nodes: l.touched, demands: map[*tracked]*pb.Demand{}}
	for s := range b.nodes {
		for t := range s.residents {
			if t.refusal != "" && !now.Before(t.retryAt) {
				t.refusal = ""
				l.notify(t.Step, t.Name)
			}
		}
		occupants := s.occupants(now, current.RestartToResize)
		differs, freed := compareOccupants(s.sent, occupants)
		if differs {
			s.changed = now
		}
		if differs || l.stale.Has(s) || s.layout == nil {
			l.retry = l.retry || freed
			b.request.Occupancy = append(b.request.Occupancy, &pb.Occupancy{Node: s.name, Occupants: occupants})
		}
		s.sent = occupants // even if they are equal, or two copies would be kept
	}
	wants := l.queued
	if l.retry {
		wants = wants.Union(l.waiting)
	}
	steps := sets.New[types.NamespacedName]()
	for _, t := range inTurn(wants) {
		if !steps.Has(t.Step) {
			steps.Insert(t.Step)
			b.request.Demands = append(b.request.Demands, t.Demand)
		}
		b.demands[t] = t.Demand
		b.request.Newcomers = append(b.request.Newcomers, t.newcomer())
	}
	l.touched, l.stale, l.retry = sets.New[*nodeState](), sets.New[*nodeState](), false
	return b
}

func (t *tracked) newcomer() *pb.Newcomer {
	return &pb.Newcomer{
		Step:         t.Demand.GetStep(),
		Pod:          t.Name,
		SourceNodes:  t.Want.SourceNodes,
		PreviousNode: t.previous,
		Stay:         !t.Want.Move,
		Evicted:      t.evicted,
		Avoid:        sets.List(t.avoid),
		// A Pending pod may yet be scheduled, so it is given up only for a node that has not been tried.
		AvoidStrictly: t.Pod != nil && !t.Pod.Ended() && !t.Pod.Terminating(),
	}
}

func (l *Ledger) acceptPlacements(b batch, placements []*pb.Placement) {
	for _, placement := range placements {
		t := l.pods[placement.GetPod()]
		if t == nil || t.Want == nil || t.Demand != b.demands[t] {
			l.retry = l.retry || placement.GetNode() != "" // it has changed meanwhile, and takes no room
			continue
		}
		trouble := podstate.Trouble{Reason: placement.GetReason(), Message: placement.GetMessage()}
		if t.stage == Waiting && t.waiting == trouble {
			continue
		}
		l.release(t)
		if placement.GetNode() == "" {
			l.notify(t.Step, t.Name)
			t.stage, t.waiting = Waiting, trouble
			l.waiting.Insert(t)
			continue
		}
		t.node = l.node(placement.GetNode()) // it counts as Reserved once the node has been decided on
		t.node.reserved.Insert(t)
		l.touch(t.node) // the scheduler keeps no reservations, and has to be told of this one
		if t.Pod != nil {
			l.touch(l.node(t.Pod.Node))
		}
	}
}

func (l *Ledger) acceptLayout(layout *pb.Layout, now time.Time) *nodeState {
	s := l.node(layout.GetNode())
	if budget.FromProto(layout.GetShare()) != budget.FromProto(s.layout.GetShare()) {
		s.changed = now
	}
	if s.layout == nil || layout.GetReady() != s.layout.GetReady() {
		for t := range s.residents {
			if t.Pod.Terminating() || !layout.GetReady() || s.layout != nil {
				l.notify(t.Step, t.Name)
			}
		}
	}
	s.layout = layout
	return s
}

// advance carries out what is due on a node.
func (l *Ledger) advance(ctx context.Context, s *nodeState, current settings.Settings, now time.Time) {
	if !covers(s.layout, s.occupants(now, current.RestartToResize)) {
		l.stale.Insert(s)
		l.touch(s)
		return
	}
	d := decide(s, current, now)
	l.report(s, d.excess)
	if d.excess != (budget.Size{}) {
		l.cancelReservations(s)
	}
	l.admit(s, &d)

	waitingSince := map[*tracked]time.Time{}
	for _, t := range d.pending {
		waitingSince[t] = cmp.Or(t.pendingSince, now)
	}
	for _, t := range d.timedOut {
		l.refuse(t, "the kubelet did not apply a resize in "+applyTimeout.String()+"; the pod may be using more memory than its new limit", now)
	}
	for t, sizes := range d.resize {
		t.asked = sizes
		go l.resize(ctx, t, t.Pod, sizes)
	}
	var restart *tracked
	if current.RestartToResize {
		restart = nextRestart(s, &d, now)
	}
	for t := range s.residents {
		t.pendingSince = waitingSince[t]
		if wanted := t == restart; wanted != t.restart && !t.leaving(now) {
			t.restart, s.restarted = wanted, now
			l.notify(t.Step, t.Name)
		}
	}
	l.schedule(s, d.due)
}

func (l *Ledger) admit(s *nodeState, d *decision) {
	for t := range s.reserved {
		if t.stage == taken {
			continue
		}
		was := t.stage
		t.stage, t.sizes = Reserved, d.targets[t.Name]
		if d.admit.Has(t) {
			t.stage = Admitted
		}
		if t.stage > was {
			l.notify(t.Step, t.Name)
		}
	}
}

func (l *Ledger) schedule(s *nodeState, due time.Time) {
	if s.timer != nil {
		s.timer.Stop()
	}
	if len(s.residents)+len(s.reserved) == 0 && len(s.sent) == 0 && !l.touched.Has(s) {
		delete(l.nodes, s.name)
		forgetGauges(s.name)
	} else if !due.IsZero() {
		s.timer = time.AfterFunc(time.Until(due), func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.touch(l.node(s.name))
		})
	}
}

func (l *Ledger) report(s *nodeState, excess budget.Size) {
	setGauges(s)
	over := excess != (budget.Size{})
	if over && !s.excess && len(s.reserved) == 0 {
		node := &corev1.ObjectReference{Kind: "Node", Name: s.name, UID: types.UID(s.name)} // as the kubelet refers to it
		l.service.Events.Eventf(node, corev1.EventTypeWarning, "BudgetExceeded",
			"analysis pods need %s more than the budget of %s, and cannot be made smaller; none is restarted, and no new one is added",
			excess, budget.FromProto(s.layout.GetBudget()))
	}
	s.excess = over && len(s.reserved) == 0
}
