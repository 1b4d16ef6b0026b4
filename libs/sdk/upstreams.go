package sdk

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk/internal/relay"
	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// connectMembers reads the members before this one, waits for those after it, and then reports for as
// long as the epoch lasts whether all connections are up.
func (m *member) connectMembers() error {
	p := m.process
	if _, processes := m.step.(Processor); !processes && len(m.epoch.GetUpstreams()) > 0 {
		return interruption{errors.New("its step reads no samples, but takes the output of another member")}
	}
	for _, upstream := range m.epoch.GetUpstreams() {
		link := p.links.Add(upstream.GetSource(), true)
		defer link.Include(false)
		inlet, err := m.dial(upstream)
		if err != nil {
			return err
		}
		link.Connect()
		m.start(func() error { return m.readMember(link, inlet) })
	}
	err := m.outlet.Await()
	for err == nil {
		changed := p.linksChanged.next()
		m.note(func(now *progress) {
			now.loaded, now.connected = true, connectivityOf(p.links.All()).Connectivity == full
		})
		err = await(m.ctx, changed)
	}
	return err
}

// dial tries until the other member has reached this epoch too. The coordinator limits how long that may take.
func (m *member) dial(upstream *pb.Upstream) (*relay.Inlet, error) {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.MaxInterval = 10*time.Millisecond, time.Second
	return backoff.Retry(m.ctx, func() (*relay.Inlet, error) {
		return relay.Dial(m.ctx, net.JoinHostPort(upstream.GetAddress(), agentPort), m.streamID(), m.process.pod+"/"+upstream.GetSource(), m.marked)
	}, backoff.WithBackOff(pause), backoff.WithMaxElapsedTime(0))
}

func (m *member) readMember(link *endpoint.Link, inlet *relay.Inlet) error {
	from, processor := Source{Input: max(m.process.assigned, 0), Name: link.Name}, m.step.(Processor)
	if err := m.announce(from, SourceAdded); err != nil {
		return err
	}
	reader := stream.NewReader(link.Count(inlet))
	for sample := new(stream.Sample); m.ctx.Err() == nil; {
		if err := reader.Read(sample); err != nil {
			return interruption{fmt.Errorf("the stream from %s broke: %w", link.Name, err)}
		}
		link.Samples.Add(1)
		if err := m.call(func() error { return processor.Process(from, sample) }); err != nil {
			return err
		}
	}
	return nil
}

// marked holds an input back at its marker until all have brought theirs. The state is then that of
// exactly the samples before the markers.
func (m *member) marked(id int64) error {
	err := m.alignment.arrive(m.ctx, len(m.epoch.GetUpstreams()), func() error { return m.checkpoint(id) })
	if err != nil {
		m.end(err) // The reader would take it for a broken stream.
	}
	return err
}

// alignment is a barrier that can be used again and again.
type alignment struct {
	mu      sync.Mutex
	arrived int
	passed  event
}

// arrive waits for all parties. The last of them calls aligned before any goes on.
func (a *alignment) arrive(ctx context.Context, parties int, aligned func() error) error {
	a.mu.Lock()
	a.arrived = (a.arrived + 1) % parties
	last, passed := a.arrived == 0, a.passed.next()
	a.mu.Unlock()
	if !last {
		return await(ctx, passed)
	}
	if err := aligned(); err != nil {
		return err
	}
	a.passed.fire()
	return nil
}
