package endpoint

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Links is the connections that a step should have now. A nil one keeps no record.
type Links struct {
	// Changed is called when a link comes, goes, connects or disconnects.
	Changed func()

	mu    sync.Mutex
	links map[*Link]struct{}
}

// Link is one of those connections, and what has come in over it.
type Link struct {
	Name string
	// Input is unset for a link that brings no samples.
	Input          bool
	Samples, Bytes atomic.Uint64
	// Bad counts the messages that could not be read, and Repeats the samples that a broker had handed out before.
	Bad, Repeats atomic.Uint64

	set      *Links
	peers    atomic.Int64
	connects atomic.Uint64
	// confirms is set while the producer is one that knows what has been taken.
	confirms atomic.Bool
	problem  atomic.Pointer[problem]
}

type problem struct {
	cause error
	// samples is how many had been read by then.
	samples uint64
}

// SetProblem notes why the source cannot be read although it is there. Nil takes that back, and so does the next sample.
func (l *Link) SetProblem(cause error) { l.problem.Store(&problem{cause, l.Samples.Load()}) }

// Problem returns what holds of that.
func (l *Link) Problem() error {
	if p := l.problem.Load(); p != nil && p.samples == l.Samples.Load() {
		return p.cause
	}
	return nil
}

// Add returns a link that is not connected yet.
func (s *Links) Add(name string, input bool) *Link {
	l := &Link{Name: name, Input: input, set: s}
	l.Include(true)
	return l
}

// All returns the links, sorted by name.
func (s *Links) All() []*Link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Keys(s.links), func(a, b *Link) int { return cmp.Compare(a.Name, b.Name) })
}

func (s *Links) changed() {
	if s != nil && s.Changed != nil {
		s.Changed()
	}
}

// Include puts the link among the step's, or takes it out.
func (l *Link) Include(included bool) {
	s := l.set
	if s == nil {
		return
	}
	s.mu.Lock()
	_, was := s.links[l]
	if s.links == nil {
		s.links = map[*Link]struct{}{}
	}
	s.links[l] = struct{}{}
	if !included {
		delete(s.links, l)
	}
	s.mu.Unlock()
	if was != included {
		s.changed()
	}
}

// Connect notes one more peer, until the result is called.
func (l *Link) Connect() (disconnect func()) {
	l.connects.Add(1)
	l.peers.Add(1)
	l.set.changed()
	return func() {
		l.peers.Add(-1)
		l.set.changed()
	}
}

// Connected reports whether the link has a peer.
func (l *Link) Connected() bool { return l.peers.Load() > 0 }

// Reconnects counts the connections after the first.
func (l *Link) Reconnects() uint64 { return max(l.connects.Load(), 1) - 1 }

// Count returns a reader of r that adds to the link's bytes. It still shows whether r is a file.
func (l *Link) Count(r io.Reader) io.Reader {
	if file, ok := r.(io.Seeker); ok {
		return struct {
			counted
			io.Seeker
		}{counted{r, &l.Bytes}, file}
	}
	return counted{r, &l.Bytes}
}

type counted struct {
	io.Reader
	bytes *atomic.Uint64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(uint64(n))
	return n, err
}
