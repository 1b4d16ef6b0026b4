package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/semaphore"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
)

const (
	// readAhead is in samples. A wide one counts once for each metricsPerSample, as its header may take megabytes.
	readAhead, metricsPerSample = 64, 256
	idle                        = 24 * time.Hour
)

// player makes one pass, and keeps its place in checkpoints. That makes it a replayable source.
type player struct {
	rt       *sdk.Runtime
	stopping context.Context
	output   endpoint.Endpoint
	clock    pace
	place    place

	samples chan stream.Sample
	room    *semaphore.Weighted // in samples
	failure error               // of the reader, once samples is closed
	next    *stream.Sample
	due     time.Time // of next
}

// place is the player's state. The time tells whether the recording is still the same.
type place struct {
	Played   int64     `json:"played"`
	LastTime time.Time `json:"lastTime"`
}

func newPlayer(stopping context.Context, r recording, rt *sdk.Runtime, output endpoint.Endpoint) *player {
	p := &player{rt: rt, stopping: stopping, output: output, clock: pace{speed: r.Speed}, samples: make(chan stream.Sample, readAhead)}
	p.room = semaphore.NewWeighted(readAhead)
	ctx, cancel := context.WithCancel(rt.Context())
	go func() {
		defer close(p.samples)
		defer cancel()
		if !output.Serves() { // Standard input may have nothing to say, and a stop must not wait for it.
			defer context.AfterFunc(stopping, cancel)()
		}
		err := r.read(ctx, endpoint.Options{Log: rt.Log()}, func(s *stream.Sample) error {
			err := p.room.Acquire(ctx, weightOf(s))
			if err == nil {
				p.samples <- s.Clone()
			}
			return err
		})
		p.failure = cmp.Or(err, context.Cause(ctx))
	}()
	return p
}

func weightOf(s *stream.Sample) int64 { return int64(min(readAhead, 1+len(s.Values)/metricsPerSample)) }

func (p *player) Tick(time.Time) (time.Duration, error) {
	if p.next == nil {
		// A server stays at the end, or its pod would be restarted.
		if err := p.rt.Wait(p.load); err == io.EOF && p.output.Serves() { //nolint:errorlint // load's own
			p.rt.RequestCheckpoint()
			return idle, nil
		} else if err != nil {
			return 0, err
		}
		p.due = p.clock.schedule(p.next.Time)
	}
	if wait := time.Until(p.due); wait > 0 {
		return wait, nil
	}
	if err := p.rt.Emit(p.next); err != nil {
		return 0, err
	}
	// Outside a region, a stop drops a sample that is still waiting for a receiver.
	if p.stopping.Err() != nil && !p.output.Local() && !p.rt.InRegion() {
		return idle, nil
	}
	p.place, p.next = place{p.place.Played + 1, p.next.Time}, nil
	return 0, nil
}

func (p *player) load() error {
	sample, ok := <-p.samples
	if !ok {
		return cmp.Or(p.failure, io.EOF)
	}
	p.room.Release(weightOf(&sample))
	p.next = &sample
	return nil
}

func (p *player) Save() ([]byte, error) { return json.Marshal(p.place) }

func (p *player) Restore(state []byte) error {
	if err := json.Unmarshal(state, &p.place); err != nil {
		return err
	}
	for range p.place.Played {
		if err := p.load(); err != nil {
			return fmt.Errorf("the recording lacks the %d samples that were played: %w", p.place.Played, err)
		}
	}
	if last := p.next; last != nil && !last.Time.Equal(p.place.LastTime) {
		return fmt.Errorf("the recording has changed: sample %d was at %v, and is at %v", p.place.Played, p.place.LastTime, last.Time)
	}
	p.next = nil
	return nil
}
