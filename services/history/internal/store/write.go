package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// maxCommitBytes is where a commit stops taking in more requests.
const maxCommitBytes = 4 << 20

// A record is entries that a log needs only once, or only in their highest revision.
type record struct {
	// id is zero if they are needed in any case.
	id       digest
	revision int64
	entries  []entry
}

// A write is a request, in the form in which it is stored.
type write struct {
	namespace string
	records   map[kind][]record
	bytes     int64
	done      chan error
}

func (w *write) add(k kind, r record) {
	w.records[k] = append(w.records[k], r)
	w.bytes += int64(sizeOf(r.entries))
}

// Store is that of the HistoryService.
func (s *Store) Store(ctx context.Context, request *pb.StoreRequest) (*pb.StoreResponse, error) {
	w, err := newWrite(request)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	if limit := s.config.MaxBytes; limit > 0 && w.bytes > limit/2 {
		return nil, status.Errorf(codes.ResourceExhausted, "the records take %d bytes, which is more than half of the history's limit of %d", w.bytes, limit)
	}
	if s.queue.add(w) {
		go s.commitAll()
	}
	select {
	case <-ctx.Done():
		s.queue.withdraw(w)
		return nil, status.FromContextError(ctx.Err()).Err()
	case err := <-w.done:
		if err != nil {
			return nil, err
		}
	}
	s.incidents.Add(uint64(len(request.GetRecords().GetIncidents())))
	for _, batch := range request.GetRecords().GetBatches() {
		s.values.Add(uint64(len(batch.GetValues())))
	}
	return new(pb.StoreResponse), nil
}

func newWrite(request *pb.StoreRequest) (*write, error) {
	if err := checkRequest(request); err != nil {
		return nil, err
	}
	w := &write{namespace: request.GetNamespace(), records: map[kind][]record{}, done: make(chan error, 1)}
	for _, batch := range request.GetRecords().GetBatches() {
		w.addBatch(batch)
	}
	for _, incident := range request.GetRecords().GetIncidents() {
		if err := w.addIncident(incident); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// commitQueue gathers the writes that come during a commit, so that they share the next one's wait for the disk.
type commitQueue struct {
	mu      sync.Mutex
	waiting []*write
	busy    bool
}

// add reports whether the caller has to start committing.
func (q *commitQueue) add(w *write) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	idle := !q.busy
	q.waiting, q.busy = append(q.waiting, w), true
	return idle
}

// withdraw keeps retries from piling up behind a database that hangs.
func (q *commitQueue) withdraw(w *write) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, func(other *write) bool { return other == w })
}

func (q *commitQueue) take(budget int64) []*write {
	q.mu.Lock()
	defer q.mu.Unlock()
	count := 0
	for ; count < len(q.waiting) && (count == 0 || q.waiting[count].bytes <= budget); count++ {
		budget -= q.waiting[count].bytes
	}
	taken := slices.Clone(q.waiting[:count])
	q.waiting, q.busy = slices.Delete(q.waiting, 0, count), count > 0
	return taken
}

func (s *Store) commitAll() {
	budget := min(maxCommitBytes, s.config.limits(samples, maxCommitBytes*shares).bytes)
	for writes := s.queue.take(budget); len(writes) > 0; writes = s.queue.take(budget) {
		ctx, cancel := context.WithTimeoutCause(context.Background(), patience, errSlow)
		err := s.use(ctx, func(c *session) error { return c.commit(ctx, writes) })
		cancel()
		s.refusing.Store(status.Code(err) == codes.ResourceExhausted)
		for _, w := range writes {
			w.done <- err
		}
	}
}

func (c *session) commit(ctx context.Context, writes []*write) error {
	for _, k := range kinds {
		var records []record
		var namespaces []string
		var bytes int64
		for _, w := range writes {
			if len(w.records[k]) > 0 {
				records, namespaces, bytes = append(records, w.records[k]...), append(namespaces, w.namespace), bytes+w.bytes
			}
		}
		for len(records) > 0 {
			err := c.append(ctx, k, namespaces, records)
			if err == nil {
				c.purging.Store(nil)
				break
			}
			failed := c.logs[k]
			delete(c.logs, k)
			if errors.Is(err, errFull) {
				// An empty log of samples would be the next to go, again and again, and never an incident.
				if failed != nil && !failed.used {
					_ = c.discard(ctx, failed.id) // If it stays listed, makeRoom meets the same failure.
				}
				// Deleting everything for records that will not fit even then would be the worst of both.
				if room, known := c.room(); known && bytes > room/2 {
					return err
				}
				err = c.makeRoom(ctx)
			}
			if err != nil && !errors.Is(err, errSuperseded) {
				return err
			}
		}
	}
	c.report(c.manifest.Load())
	return c.trim(ctx)
}

// An openLog is the segment that a session appends to.
type openLog struct {
	id       int64
	until    time.Time
	maxBytes int64
	// used is set once a write to it has succeeded.
	used bool
	// revisions has the records that it holds.
	revisions map[digest]int64
}

func (c *session) append(ctx context.Context, k kind, namespaces []string, records []record) error {
	log, err := c.logFor(ctx, k, namespaces)
	if err != nil {
		return err
	}
	var entries []entry
	for _, r := range records {
		if r.id != (digest{}) {
			if revision, held := log.revisions[r.id]; held && revision >= r.revision {
				continue
			}
			log.revisions[r.id] = r.revision
		}
		entries = append(entries, r.entries...)
	}
	if err := c.backend.put(ctx, log.id, inKeyOrder(entries)); err != nil {
		return err
	}
	log.used = true
	// Whoever seals a log closes it first. So if it is still open now, they will find these entries.
	m, err := c.refresh(ctx)
	switch {
	case err != nil || m.has(log.id, open):
		return err
	case m.find(log.id) == nil:
		if err := c.backend.drop(ctx, log.id); err != nil {
			return err
		}
	}
	return errSuperseded
}

// logFor gives a log that has room, and that the manifest lists with these namespaces.
func (c *session) logFor(ctx context.Context, k kind, namespaces []string) (*openLog, error) {
	log, m := c.logs[k], c.manifest.Load()
	if log == nil || !m.has(log.id, open) || c.store.config.Now().After(log.until) || c.backend.size(log.id) >= log.maxBytes {
		return c.startLog(ctx, k, namespaces)
	}
	listed := m.find(log.id).Namespaces
	if !slices.ContainsFunc(namespaces, func(name string) bool { return !slices.Contains(listed, name) }) {
		return log, nil
	}
	return log, c.change(ctx, func(m *manifest) error {
		if !m.has(log.id, open) {
			return errSuperseded
		}
		m.find(log.id).Namespaces = union(listed, namespaces)
		return nil
	})
}

func (c *session) startLog(ctx context.Context, k kind, namespaces []string) (*openLog, error) {
	now, l := c.store.config.Now().UTC(), c.limits(k).ofLog()
	log := &openLog{id: unique(), until: now.Add(l.stretch), maxBytes: l.bytes, revisions: map[digest]int64{}}
	err := c.change(ctx, func(m *manifest) error {
		for i, s := range m.Segments {
			if s.Kind == k && s.State == open && s.Owner == c.id {
				c.closeLog(&m.Segments[i])
			}
		}
		m.Segments = append(m.Segments, segment{
			ID: log.id, Kind: k, State: open, Owner: c.id, From: now, Until: log.until, Namespaces: union(nil, namespaces),
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	select {
	case c.store.wake <- struct{}{}:
	default:
	}
	c.logs[k] = log
	return log, c.backend.create(log.id, false)
}

func (c *session) closeLog(s *segment) {
	s.State, s.Owner, s.Bytes = closed, 0, c.backend.size(s.ID)
	s.Until = earlier(s.Until, c.store.config.Now().UTC())
}
