package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// format is the version of all that is stored. A store refuses any that it does not know.
const format = 1

// errSuperseded means that a segment was closed or deleted while it was in use. The work is done again.
var errSuperseded = errors.New("the segment has been replaced")

// Samples and incidents have segments of their own, as they are kept for different times.
type kind string

const (
	samples   kind = "samples"
	incidents kind = "incidents"
)

// kinds is in the order in which they give way.
var kinds = []kind{samples, incidents}

type state string

const (
	open     state = "open"     // a log that its owner writes to
	closed   state = "closed"   // a log that waits to be sealed
	building state = "building" // the output of a compaction, which is not read yet
	sealed   state = "sealed"
	dead     state = "dead" // listed until its data is deleted
)

type segment struct {
	ID    int64 `json:"id"`
	Kind  kind  `json:"kind"`
	State state `json:"state"`
	// Owner is the session that writes to it.
	Owner int64 `json:"owner,omitempty"`
	// All of it arrived between From and Until.
	From       time.Time `json:"from"`
	Until      time.Time `json:"until"`
	Bytes      int64     `json:"bytes,omitempty"`
	Namespaces []string  `json:"namespaces,omitempty"`
	// Spans has the time that the incidents of each class cover, once it is sealed.
	Spans map[byte]span `json:"spans,omitempty"`
}

func (s segment) live() bool { return s.State != building && s.State != dead }

// A span is in microseconds since 1970, and includes both ends.
type span struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

func (s span) overlaps(other span) bool { return s.First <= other.Last && other.First <= s.Last }

func (s span) with(other span) span { return span{min(s.First, other.First), max(s.Last, other.Last)} }

// A shortage lasts from a full disk until there is more room, or until what it cost would have gone anyway.
type shortage struct {
	Until time.Time `json:"until,omitzero"`
	Room  int64     `json:"room"`
}

// A manifest is never changed once others can see it.
type manifest struct {
	version int64

	Format int `json:"format"`
	// Segments of one kind are in the order of their arrival.
	Segments []segment `json:"segments"`
	Shortage *shortage `json:"shortage,omitempty"`
}

func (m *manifest) find(id int64) *segment {
	if i := slices.IndexFunc(m.Segments, func(s segment) bool { return s.ID == id }); i >= 0 {
		return &m.Segments[i]
	}
	return nil
}

func (m *manifest) has(id int64, state state) bool {
	s := m.find(id)
	return s != nil && s.State == state
}

func (m *manifest) where(keep func(segment) bool) []segment {
	return slices.DeleteFunc(slices.Clone(m.Segments), func(s segment) bool { return !keep(s) })
}

func namespacesOf(segments []segment) (namespaces []string) {
	for _, s := range segments {
		namespaces = union(namespaces, s.Namespaces)
	}
	return namespaces
}

func union(a, b []string) []string {
	both := slices.Concat(a, b)
	slices.Sort(both)
	return slices.Compact(both)
}

// refresh gives the stored manifest, which another process may have changed.
func (c *session) refresh(ctx context.Context) (*manifest, error) {
	known := c.manifest.Load()
	version, data, err := c.backend.loadManifest(ctx, known.version)
	if err != nil || version == known.version {
		return known, err
	}
	m := &manifest{version: version, Format: format}
	if version != 0 {
		err = json.Unmarshal(data, m)
	}
	if m.Format != format {
		return nil, fmt.Errorf("the history is stored in format %d, and this release reads format %d", m.Format, format)
	} else if err != nil {
		return nil, fmt.Errorf("%w: the manifest: %w", errDamaged, err)
	}
	c.manifest.CompareAndSwap(known, m)
	return m, nil
}

// change edits a copy of the manifest and stores it. If another process was faster, it does so again.
func (c *session) change(ctx context.Context, edit func(*manifest) error) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	for {
		old, err := c.refresh(ctx)
		if err != nil {
			return err
		}
		m := &manifest{version: unique(), Format: format, Segments: slices.Clone(old.Segments), Shortage: old.Shortage}
		if err := edit(m); err != nil {
			return err
		}
		data, err := json.Marshal(m)
		if err != nil {
			return err
		}
		swapped, err := c.backend.swapManifest(ctx, old.version, m.version, data)
		if err != nil {
			return err
		} else if swapped {
			c.manifest.Store(m)
			c.report(m)
			return nil
		}
	}
}

func (c *session) readable(m *manifest, kind kind) []segment {
	now := c.store.config.Now()
	return m.where(func(s segment) bool { return s.Kind == kind && s.live() && !c.store.config.expired(s, now) })
}

// read runs a job on the segments of one kind that have any of the namespaces.
func (s *Store) read(ctx context.Context, kind kind, namespaces []string, job func(*session, []segment) error) error {
	return s.use(ctx, func(c *session) error {
		if _, err := c.refresh(ctx); err != nil {
			return err
		}
		c.mu.Lock()
		segments := slices.DeleteFunc(c.readable(c.manifest.Load(), kind), func(s segment) bool {
			return !slices.ContainsFunc(namespaces, func(name string) bool { return slices.Contains(s.Namespaces, name) })
		})
		c.countReaders(segments, 1)
		c.mu.Unlock()
		defer func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.countReaders(segments, -1)
		}()
		return job(c, segments)
	})
}

func (c *session) countReaders(segments []segment, change int) {
	for _, s := range segments {
		c.readers[s.ID] += change
		if c.readers[s.ID] == 0 {
			delete(c.readers, s.ID)
		}
	}
}
