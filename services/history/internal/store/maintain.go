package store

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"
)

// maintain does all that is due. Only one goroutine calls it.
func (c *session) maintain(ctx context.Context) error {
	for {
		switch worked, err := c.maintainOnce(ctx); {
		case errors.Is(err, errFull):
			return c.makeRoom(ctx)
		case errors.Is(err, errSuperseded):
			return nil
		case err != nil || !worked:
			return err
		}
	}
}

func (c *session) maintainOnce(ctx context.Context) (worked bool, err error) {
	for _, step := range []func(context.Context) error{c.age, c.sweep, c.trim} {
		if err := step(ctx); err != nil {
			return false, err
		}
	}
	for _, k := range kinds {
		inputs := nextCompaction(c.sized(c.readable(c.manifest.Load(), k)), c.limits(k), c.store.config.Now())
		if len(inputs) == 0 {
			continue
		}
		err := c.compact(ctx, inputs)
		if err == nil && k == incidents {
			err = c.settle(ctx)
		}
		if err != nil {
			return false, err
		}
		worked = true
	}
	return worked, nil
}

// age closes and condemns the segments whose time is up, or whose writer is gone. Should that one still be there, it notices.
func (c *session) age(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	m, err := c.refresh(ctx)
	if err != nil {
		return err
	}
	c.report(m)
	now := c.store.config.Now()
	due := func(s segment) state {
		switch {
		case s.State == building, c.store.config.expired(s, now):
			return dead
		case s.State == open && (s.Owner != c.id || now.After(s.Until)):
			return closed
		}
		return s.State
	}
	room, _ := c.room()
	over := func(s *shortage) bool {
		return s != nil && (room > s.Room+s.Room/4 || !s.Until.IsZero() && now.After(s.Until))
	}
	if !over(m.Shortage) && !slices.ContainsFunc(m.Segments, func(s segment) bool { return due(s) != s.State }) {
		return nil
	}
	return c.change(ctx, func(m *manifest) error {
		for i, s := range m.Segments {
			if s.State == open && due(s) == closed {
				c.closeLog(&m.Segments[i])
			}
			m.Segments[i].State = due(s)
		}
		if over(m.Shortage) {
			m.Shortage = nil
		}
		return nil
	})
}

func (c *session) sweep(ctx context.Context) error {
	c.mu.Lock()
	unread := c.manifest.Load().where(func(s segment) bool { return s.State == dead && c.readers[s.ID] == 0 })
	c.mu.Unlock()
	for _, s := range unread {
		if err := c.discard(ctx, s.ID); err != nil {
			return err
		}
	}
	return nil
}

// compact replaces segments by a sealed one. Until the manifest says so, in one step, nothing has changed.
func (c *session) compact(ctx context.Context, inputs []segment) error {
	out := &builder{backend: c.backend, segment: segment{
		ID: unique(), Kind: inputs[0].Kind, State: building, Namespaces: namespacesOf(inputs),
		From:  slices.MinFunc(inputs, func(a, b segment) int { return a.From.Compare(b.From) }).From,
		Until: slices.MaxFunc(inputs, func(a, b segment) int { return a.Until.Compare(b.Until) }).Until,
	}}
	err := c.change(ctx, func(m *manifest) error {
		m.Segments = append(m.Segments, out.segment)
		return nil
	})
	if err != nil {
		return err
	}
	err = c.build(ctx, inputs, out)
	if err == nil {
		err = c.change(ctx, func(m *manifest) error { return m.replace(inputs, out.segment) })
	}
	// After any other error the manifest may have been replaced after all, and the next session sorts it out.
	if errors.Is(err, errSuperseded) || errors.Is(err, errFull) || errors.Is(err, errDamaged) {
		return errors.Join(err, c.discard(ctx, out.ID))
	}
	return err
}

func (c *session) build(ctx context.Context, inputs []segment, out *builder) error {
	merge := c.mergeSamples
	if out.Kind == incidents {
		merge = c.mergeIncidents
	}
	if err := c.backend.create(out.ID, true); err != nil {
		return err
	}
	if err := merge(ctx, inputs, out); err != nil {
		return err
	}
	err := out.flush(ctx)
	out.State, out.Bytes = sealed, c.backend.size(out.ID)
	return err
}

func (m *manifest) replace(inputs []segment, output segment) error {
	if !m.has(output.ID, building) || slices.ContainsFunc(inputs, func(s segment) bool { return !m.has(s.ID, s.State) }) {
		return errSuperseded
	}
	for _, s := range inputs {
		m.find(s.ID).State = dead
	}
	m.Segments = slices.DeleteFunc(m.Segments, func(s segment) bool { return s.ID == output.ID })
	m.Segments = slices.Insert(m.Segments, slices.IndexFunc(m.Segments, func(s segment) bool { return s.ID == inputs[0].ID }), output)
	return nil
}

// A builder writes a segment in portions.
type builder struct {
	segment
	backend backend
	entries []entry
	held    int
}

func (b *builder) add(ctx context.Context, entries ...entry) error {
	b.entries = append(b.entries, entries...)
	b.held += sizeOf(entries)
	if b.held < 2<<20 {
		return nil
	}
	return b.flush(ctx)
}

func (b *builder) flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	entries := b.entries
	b.entries, b.held = nil, 0
	return b.backend.put(ctx, b.ID, inKeyOrder(entries))
}

// inKeyOrder keeps the last of the entries that have the same key.
func inKeyOrder(entries []entry) []entry {
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	return slices.CompactFunc(entries, func(a, b entry) bool { return bytes.Equal(a.key, b.key) })
}

func sizeOf(entries []entry) (bytes int) {
	for _, e := range entries {
		bytes += len(e.key) + len(e.value)
	}
	return bytes
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
