package step

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflow-step/internal/capacity"
	"bitflow.com/bitflow/tools/bitflow-step/internal/history"
)

// A bitflow.v1.Records follows historyState. It is empty unless the step was stopped during an outage.
const historyState = "sink-history/1\n"

type historySink struct {
	rt        *sdk.Runtime
	sender    *history.Sender
	outlines  *history.Outlines
	unwritten error

	mu        sync.Mutex // The sender reports from a goroutine of its own.
	link      link
	losses    *historyLosses
	hasWorked bool
}

// HistorySink keeps samples in the history. Through an outage it queues them, and then holds the inputs back.
func HistorySink(client *history.Client) sdk.Factory {
	return func(rt *sdk.Runtime) (sdk.Step, error) {
		losses, err := newHistoryLosses(rt)
		if err != nil {
			return nil, err
		}
		h := &historySink{rt: rt, outlines: history.NewOutlines(client.Step), link: link{rt: rt, name: "the history"}, losses: losses}
		h.sender = history.Start(client, history.Options{Reporter: h, Capacity: capacity.Bytes, Insist: true})
		return h, nil
	}
}

// Process queues before it waits, so that a stop finds the sample there.
func (h *historySink) Process(from sdk.Source, s *stream.Sample) error {
	if i, err := incident.Parse(s); err == nil {
		h.sender.AddIncident(h.outlines.Observe(i, from.Name, time.Now()), true)
	}
	h.sender.AddSample(from.Name, s)
	return h.wait(h.sender.AwaitRoom)
}

func (h *historySink) wait(await func(context.Context) error) error {
	err := h.rt.Wait(func() error { return await(h.rt.Context()) })
	if err == nil {
		return nil
	}
	left := history.CountOf(h.sender.Waiting())
	return fmt.Errorf("%d samples and %d incidents are not in the history, and are kept only if the step has checkpoints: %w", left.Samples, left.Incidents, err)
}

func (h *historySink) Tick(now time.Time) (time.Duration, error) {
	for _, closed := range h.outlines.Abandoned(now) {
		h.sender.AddIncident(closed, true)
	}
	return time.Minute, nil
}

// Flush leaves it to Close to report a stop during an outage: the checkpoint that follows is what saves the samples.
func (h *historySink) Flush() error {
	err := h.wait(func(ctx context.Context) error { return h.sender.AwaitStored(ctx, func() {}) })
	if err != nil && !h.rt.InRegion() {
		h.unwritten, err = err, nil
	}
	return err
}

// Tried implements [history.Reporter]. A history that is off is an error only at the start: later on, giving up would lose the queue.
func (h *historySink) Tried(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch off := errors.Is(err, history.ErrOff); {
	case off && !h.hasWorked:
		h.rt.Stop(err)
		return
	case off:
		h.rt.SetDegraded("HistoryOff", err.Error())
	case err == nil:
		h.hasWorked = true
		h.rt.SetDegraded("HistoryOff", "")
	}
	h.link.report(err)
}

// Refused implements [history.Reporter].
func (h *historySink) Refused(lost history.Count, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.losses.add(lost, err)
}

func (h *historySink) Save() ([]byte, error) {
	return proto.MarshalOptions{}.MarshalAppend([]byte(historyState), h.sender.Waiting())
}

func (h *historySink) Restore(encoded []byte) error {
	encoded, ok := bytes.CutPrefix(encoded, []byte(historyState))
	if !ok {
		return errors.New("it is not the state of sink --out history://")
	}
	waiting := new(pb.Records)
	if err := proto.Unmarshal(encoded, waiting); err != nil {
		return err
	}
	h.sender.AddAll(waiting)
	return nil
}

func (h *historySink) Close() error {
	h.sender.Stop()
	return errors.Join(h.unwritten, h.losses.Close())
}
