package sdk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk/internal/checkpoint"
	"bitflow.com/bitflow/libs/sdk/internal/relay"
	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const stallPoll = 500 * time.Millisecond

var errEpochOver = interruption{errors.New("it has left the epoch")}

// member is a session in a region, for one epoch.
type member struct {
	*session
	// ctx ends with the epoch. The step's own context lasts until it has completed its work.
	ctx context.Context
	end context.CancelCauseFunc

	region    *region
	regionUID string
	epoch     *pb.Epoch
	log       *zap.Logger
	outlet    *relay.Outlet
	// open is closed when samples may enter the region.
	open      chan struct{}
	alignment alignment
	// taken is the last checkpoint for which the step has given its state.
	taken    atomic.Int64
	tasks    sync.WaitGroup
	reported error
}

// runMember works in one epoch, and tells the coordinator how that ended.
func (p *process) runMember(stopping context.Context, d *pb.Directive) (err error) {
	m := &member{region: &p.region, regionUID: d.GetRegionUid(), epoch: d.GetEpoch(), open: make(chan struct{})}
	m.log = p.Log.With(zap.String("region", d.GetRegion()), zap.Int64("epoch", m.epoch.GetNumber()))
	p.region.note(m.regionUID, func(now *progress) { *now = progress{epoch: m.epoch.GetNumber()} })
	defer func() { m.reportEnd(err) }()

	// A restart would cure none of this, and the region's status is where users look.
	if m.session, err = p.rollBack(m.key(m.epoch.GetRestore()), m.epoch.GetJoining()); err != nil {
		return interruption{err}
	}
	defer func() { err = withClosing(err, m.close()) }()
	m.ctx, m.end = context.WithCancelCause(m.session.ctx)
	m.fed, p.unsent = m.ctx, nil
	if err := p.connect(stopping, m.step); err != nil {
		return err
	}
	if i := slices.IndexFunc(p.inputs, endpoint.Endpoint.Local); i >= 0 {
		return interruption{fmt.Errorf("%s would be read again after each reset; start the region with bitflow-step replay", p.inputs[i])}
	}
	if len(p.inputs) > 0 && len(m.epoch.GetUpstreams()) > 0 && p.assigned < 0 {
		// The members' streams take the place of that input. Under another spelling it would be read beside them.
		return interruption{errors.New("it follows another member, so one --in has to be exactly $" + envSource + ", or none be given")}
	}
	m.log.Info("Loaded a checkpoint", zap.Int64("checkpoint", m.epoch.GetRestore()))
	return m.run(stopping)
}

// reportEnd tells the coordinator why the member cannot go on, once for each cause.
func (m *member) reportEnd(err error) {
	if err == nil || errors.Is(m.reported, err) {
		return
	}
	m.reported = err
	if !errors.Is(err, errEpochOver) {
		m.log.Warn("Cannot go on in this epoch", zap.Error(err))
	}
	m.region.note(m.regionUID, func(now *progress) {
		now.problem, now.unreadable = strings.ToValidUTF8(fmt.Sprintf("%.500s", err), "?"), errors.Is(err, checkpoint.ErrUnreadable)
	})
}

func (m *member) key(id int64) checkpoint.Key { return checkpoint.Key{Region: m.regionUID, ID: id} }

// streamID is known only to the region's members, and to those who may read its status.
func (m *member) streamID() string { return fmt.Sprint(m.regionUID, "/", m.epoch.GetNumber()) }

func (m *member) note(change func(*progress)) { m.region.note(m.regionUID, change) }

// start runs a task whose error ends the session.
func (m *member) start(task func() error) {
	m.tasks.Go(func() {
		if err := task(); err != nil {
			m.end(err)
		}
	})
}

func (m *member) run(stopping context.Context) error {
	m.outlet = m.process.relay.Open(m.ctx, m.streamID(), m.epoch.GetConsumers(), func(err error) { m.end(interruption{err}) })
	m.emitTo(m.passOrKeep)
	m.start(m.followDirectives)
	m.start(m.feedFromOutside)
	m.start(m.connectMembers)
	m.start(m.reportStalls)
	m.start(func() error { return m.passOnRequests(stopping) })
	<-m.ctx.Done()

	cause := context.Cause(m.ctx)
	if _, interrupted := errors.AsType[interruption](cause); !interrupted {
		m.session.end(cause)
		m.tasks.Wait()
		return cause
	}
	m.reportEnd(cause)
	// The next epoch loads a checkpoint. But if the region is deleted, the step goes on from here, and which
	// of the two it is may not be known yet: its neighbours can hear of it first, and hang up.
	go m.abandonAtRollback()
	m.tasks.Wait()
	if err := m.call(m.flush); err != nil && m.session.ctx.Err() == nil {
		return err
	}
	if err := m.carry(); err != nil {
		return err
	}
	return cause
}

// abandonAtRollback ends the step's work once that is sure to be in vain, or has taken too long.
func (m *member) abandonAtRollback() {
	patience, cancel := context.WithTimeout(m.session.ctx, stopGrace)
	defer cancel()
	_, _ = m.region.directive.await(patience, func(d *pb.Directive) bool {
		return d.GetRegionUid() == m.regionUID && d.GetEpoch().GetNumber() != m.epoch.GetNumber()
	})
	m.session.end(context.Cause(m.ctx))
}

// outputSetsPace is unset for a server beside the members' streams. Nobody need be reading it.
func (m *member) outputSetsPace() bool {
	return len(m.epoch.GetConsumers()) == 0 || !m.process.output.Serves()
}

// passOrKeep lets a step complete its work when the epoch is over.
func (m *member) passOrKeep(sample *stream.Sample) error {
	if m.ctx.Err() == nil {
		if err := m.pass(sample); err == nil || m.ctx.Err() == nil {
			return err
		}
	}
	if m.session.ctx.Err() == nil {
		m.process.unsent = append(m.process.unsent, sample.Clone())
	}
	return context.Cause(m.session.ctx)
}

func (m *member) pass(sample *stream.Sample) error {
	if len(m.epoch.GetConsumers()) > 0 {
		if err := m.outlet.Write(sample); err != nil {
			return err
		}
	}
	if m.outputSetsPace() {
		return m.process.write(m.ctx, sample)
	}
	m.process.out.Load().Offer(sample)
	return nil
}

// reportStalls spares the region checkpoints that could only time out.
func (m *member) reportStalls() error {
	out := m.process.out.Load()
	for out != nil && await(m.ctx, time.After(stallPoll)) == nil {
		stats := out.Stats()
		m.note(func(now *progress) { now.stalled = (stats.Waiting || stats.Queued > 0) && stats.Consumers == 0 })
	}
	return nil
}

// feedFromOutside gives the step its ticks, and the samples of all sources that are not members.
func (m *member) feedFromOutside() error {
	p, upstreams := m.process, m.epoch.GetUpstreams()
	inputs := p.inputs
	if len(upstreams) > 0 && p.assigned >= 0 && !p.assignedList {
		inputs = slices.Clone(inputs)
		inputs[p.assigned] = endpoint.Endpoint{}
	}
	err := m.feed(m.ctx, m.open, inputs, func(source string) bool {
		return slices.ContainsFunc(upstreams, func(u *pb.Upstream) bool { return u.GetSource() == source })
	})
	if err != nil {
		return err
	}
	// The step has come to its end. It stays, as the others' checkpoints need its markers.
	defer m.RequestCheckpoint()
	return m.finish()
}

func (m *member) followDirectives() error {
	p := m.process
	opened, retired := false, int64(-1)
	var begun int64
	for {
		d, changed := p.region.directive.get()
		now := d.GetEpoch()
		if d.GetRegionUid() != m.regionUID || now.GetNumber() != m.epoch.GetNumber() {
			return errEpochOver
		}
		if now.GetOpen() && !opened {
			opened = true
			m.dropAbandoned()
			close(m.open)
		}
		// Where samples enter the region, a checkpoint starts with the directive. Elsewhere it starts with the markers.
		if id := now.GetCheckpoint(); now.GetDraining() && id > begun && len(m.epoch.GetUpstreams()) == 0 {
			begun = id
			m.start(func() error { return m.checkpoint(id) })
		}
		if keep := now.GetKeep(); keep > retired && p.store != nil {
			retired = keep
			if err := p.store.Retire(m.key(keep)); err != nil {
				m.log.Warn("Cannot retire old checkpoints", zap.Error(err))
			}
		}
		if err := await(m.ctx, changed); err != nil {
			return err
		}
	}
}
