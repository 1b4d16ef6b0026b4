package relay

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// A large sample is cut into frames, so that a consumer's queue is bounded in bytes too.
const queuedFrames, maxFrameSize = 256, 16 << 10

// Server hands the consumers that arrive to the outlet of the present epoch.
type Server struct {
	// Samples and Bytes count what all outlets have sent.
	Samples, Bytes atomic.Uint64

	outlet atomic.Pointer[Outlet]
}

// Outlet is a producer's end, for one epoch. Only one goroutine may write to it at a time.
type Outlet struct {
	server    *Server
	ctx       context.Context
	broken    func(error)
	epoch     string
	consumers map[string]*consumer
	writer    *stream.Writer
}

type consumer struct {
	taken    atomic.Bool
	attached chan struct{}
	frames   chan []byte
}

// Open expects the named consumers, and serves them until ctx ends. If one is lost, it calls broken,
// which has to end ctx.
func (s *Server) Open(ctx context.Context, epoch string, consumers []string, broken func(error)) *Outlet {
	o := &Outlet{server: s, ctx: ctx, broken: broken, epoch: epoch, consumers: map[string]*consumer{}}
	o.writer = stream.NewWriter(framer{o}, stream.Binary)
	for _, name := range consumers {
		o.consumers[name] = &consumer{attached: make(chan struct{}), frames: make(chan []byte, queuedFrames)}
	}
	s.outlet.Store(o)
	context.AfterFunc(ctx, func() { s.outlet.CompareAndSwap(o, nil) })
	return o
}

// Load returns how many consumers are connected, and how many frames wait for the slowest.
func (s *Server) Load() (consumers, queued int) {
	if o := s.outlet.Load(); o != nil {
		for _, c := range o.consumers {
			queued = max(queued, len(c.frames))
			if c.taken.Load() {
				consumers++
			}
		}
	}
	return consumers, queued
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o, name := s.outlet.Load(), r.FormValue("consumer")
	if o == nil || o.epoch != r.FormValue("epoch") || r.Header.Get("Upgrade") != protocol ||
		o.consumers[name] == nil || o.consumers[name].taken.Swap(true) {
		http.Error(w, "This consumer is not expected now", http.StatusConflict)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err == nil {
		err = o.serve(o.consumers[name], conn)
	}
	o.broken(fmt.Errorf("the stream to %s broke: %w", name, err))
}

func (o *Outlet) serve(c *consumer, conn net.Conn) error {
	ctx, hangUp := context.WithCancelCause(o.ctx)
	defer hangUp(nil)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	go func() { // A write would notice only when there is something to write.
		_, err := conn.Read(make([]byte, 1))
		hangUp(err)
	}()
	limitBuffers(conn)
	_ = conn.SetDeadline(time.Time{})

	out := bufio.NewWriter(conn)
	_, _ = io.WriteString(out, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+protocol+"\r\n\r\n")
	close(c.attached)
	for {
		if len(c.frames) == 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		select {
		case next := <-c.frames:
			if _, err := out.Write(next); err != nil {
				return err
			}
			o.server.Bytes.Add(uint64(len(next)))
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Await waits until every consumer is connected.
func (o *Outlet) Await() error {
	for _, c := range o.consumers {
		select {
		case <-c.attached:
		case <-o.ctx.Done():
			return context.Cause(o.ctx)
		}
	}
	return nil
}

// Write sends a sample to every consumer, and waits for those that are behind.
func (o *Outlet) Write(s *stream.Sample) error {
	if err := o.writer.Write(s); err != nil {
		return err
	}
	o.server.Samples.Add(1)
	return nil
}

// framer sends what is written to it as frames of samples.
type framer struct{ outlet *Outlet }

func (f framer) Write(encoded []byte) (sent int, err error) {
	for part := range slices.Chunk(encoded, maxFrameSize) {
		if err := f.outlet.send(frame(samplesFrame, part)); err != nil {
			return sent, err
		}
		sent += len(part)
	}
	return sent, nil
}

// Mark tells every consumer that all before belongs to a checkpoint.
func (o *Outlet) Mark(checkpoint int64) error {
	return o.send(frame(markerFrame, binary.BigEndian.AppendUint64(nil, uint64(checkpoint))))
}

func (o *Outlet) send(encoded []byte) error {
	for _, c := range o.consumers {
		select {
		case c.frames <- encoded:
		case <-o.ctx.Done():
			return context.Cause(o.ctx)
		}
	}
	return nil
}
