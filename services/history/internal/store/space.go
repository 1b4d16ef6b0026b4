package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"
)

const (
	minDatabaseRoom = 8 << 20
	// purgeTime is how long a database gets to reuse the space of deleted rows, before more are deleted.
	purgeTime = 5 * time.Second
)

// sized gives the segments with their present sizes, which the manifest has only for those that are complete.
func (c *session) sized(segments []segment) []segment {
	segments = slices.Clone(segments)
	for i, s := range segments {
		if s.State != sealed {
			segments[i].Bytes = max(s.Bytes, c.backend.size(s.ID))
		}
	}
	return segments
}

func (c *session) report(m *manifest) {
	c.store.bytes.Store(totalBytes(c.sized(m.Segments)))
	c.store.diskFull.Store(m.Shortage != nil)
}

// room is what the store takes, and what it is known to be able to take besides.
func (c *session) room() (bytes int64, known bool) {
	free, known := c.backend.free()
	return totalBytes(c.sized(c.manifest.Load().Segments)) + free, known
}

func (c *session) limits(k kind) limits {
	room, known := c.room()
	if !known {
		// A database may be full at any moment, which must not cost most of what it holds.
		room = max(room, minDatabaseRoom)
	}
	return c.store.config.limits(k, room)
}

// trim keeps the store within MaxBytes, less a share for the output of a compaction.
func (c *session) trim(ctx context.Context) error {
	for limit := c.store.config.MaxBytes; limit > 0; {
		live := c.sized(c.manifest.Load().where(segment.live))
		if totalBytes(live) <= limit-limit/shares {
			break
		}
		victim, _ := nextVictim(live)
		if err := c.evict(ctx, victim, nil); err != nil {
			return err
		}
	}
	return nil
}

// makeRoom answers a full disk. It gives up at most one segment, and fails with errFull if there is none.
func (c *session) makeRoom(ctx context.Context) error {
	room, known := c.room()
	if last := c.purging.Load(); !known && last != nil && time.Since(*last) < purgeTime {
		time.Sleep(purgeTime / 20)
		return nil
	}
	defer func() { c.purging.Store(new(time.Now())) }()
	segments := c.sized(c.manifest.Load().Segments)
	if i := slices.IndexFunc(segments, func(s segment) bool { return s.State == dead }); i >= 0 {
		return c.discard(ctx, segments[i].ID)
	}
	victim, found := nextVictim(segments)
	if !found {
		return errFull
	}
	short := &shortage{Room: room}
	if before := c.manifest.Load().Shortage; before != nil && !known {
		short.Room = max(room, before.Room) // How much a database holds when it is full varies.
	}
	if retention := c.store.config.retention(victim.Kind); retention > 0 {
		short.Until = victim.Until.Add(retention)
	}
	c.store.config.Log.Warn("The history's disk is full, so its oldest records are deleted",
		zap.String("kind", string(victim.Kind)), zap.Time("arrivedUntil", victim.Until), zap.Int64("bytes", victim.Bytes))
	// Even the manifest may need the space.
	if err := c.backend.drop(ctx, victim.ID); err != nil {
		return err
	}
	return c.evict(ctx, victim, short)
}

func (c *session) evict(ctx context.Context, victim segment, short *shortage) error {
	err := c.change(ctx, func(m *manifest) error {
		s := m.find(victim.ID)
		if s == nil || !s.live() {
			return errSuperseded
		}
		s.State = dead
		if short != nil {
			m.Shortage = short
		}
		return nil
	})
	if errors.Is(err, errSuperseded) {
		return nil
	} else if err != nil {
		return err
	}
	c.store.evicted.Add(uint64(victim.Bytes))
	return c.discard(ctx, victim.ID)
}

// discard deletes a segment's data first, so that a crash leaves none that is not listed.
func (c *session) discard(ctx context.Context, id int64) error {
	if err := c.backend.drop(ctx, id); err != nil {
		return err
	}
	c.mu.Lock()
	delete(c.filters, id)
	c.mu.Unlock()
	return c.change(ctx, func(m *manifest) error {
		m.Segments = slices.DeleteFunc(m.Segments, func(s segment) bool { return s.ID == id })
		return nil
	})
}
