package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// The keys of a segment of incidents. The head sorts last, so what it refers to is there even if a write was cut short.
const (
	// bodyTable + name + arrival: the whole incident.
	bodyTable = 'b'
	// filterTable: the first four bytes of each name, in a sealed segment.
	filterTable = 'f'
	// indexTable + class + inverted start + name: the digest of the namespace.
	indexTable = 'i'
	// summaryTable + name + arrival: the incident as it is listed.
	summaryTable = 'l'
	// headTable + name: the segment's latest revision.
	headTable = 'r'
)

// listedSeries is how many series an incident has in a list.
const listedSeries = 3

// longest has the most that an incident of each class lasts. Those that reach into a range thus began shortly before it.
var longest = [...]int64{time.Hour.Microseconds(), 16 * time.Hour.Microseconds(), 256 * time.Hour.Microseconds(), allTime.Last - allTime.First}

// A head tells one record of an incident from the others.
type head struct {
	// span lasts for ever while the incident is open.
	span
	name, namespace   digest
	revision, arrival int64
	summaryBytes      int64
	segment           int64
}

func (h *head) supersedes(other *head) bool {
	return other == nil || cmp.Or(cmp.Compare(h.revision, other.revision), cmp.Compare(h.arrival, other.arrival)) > 0
}

func (h *head) class() byte {
	class, _ := slices.BinarySearch(longest[:], h.Last-h.First)
	return byte(class)
}

func (h *head) key(table byte) []byte {
	return appendOrdered(append([]byte{table}, h.name[:]...), h.arrival)
}

func headKey(name digest) []byte { return append([]byte{headTable}, name[:]...) }

// A position is a place in a list: the inverted start, and the name.
type position [8 + 16]byte

func (h *head) position() position {
	return position(append(appendOrdered(nil, ^h.First), h.name[:]...))
}

func (h *head) indexEntry() entry {
	at := h.position()
	return entry{append([]byte{indexTable, h.class()}, at[:]...), slices.Clone(h.namespace[:])}
}

func (h *head) entry() entry {
	value := slices.Clone(h.namespace[:])
	for _, n := range []int64{h.First, h.Last, h.revision, h.arrival, h.summaryBytes} {
		value = binary.AppendVarint(value, n)
	}
	return entry{headKey(h.name), value}
}

func decodeHead(segment int64, name digest, value []byte) (*head, error) {
	if len(value) < len(digest{}) {
		return nil, errDamaged
	}
	h, d := &head{name: name, namespace: digest(value), segment: segment}, decoder{data: value[len(digest{}):]}
	h.First, h.Last, h.revision, h.arrival, h.summaryBytes = d.signed(), d.signed(), d.signed(), d.signed(), d.signed()
	if !allTime.overlaps(span{h.First, h.First}) || !allTime.overlaps(span{h.Last, h.Last}) {
		return nil, errDamaged
	}
	return h, d.err
}

func (w *write) addIncident(given *pb.Incident) error {
	incident := proto.CloneOf(given)
	incident.Namespace = w.namespace
	if len(incident.GetMetrics()) == 0 {
		for _, series := range incident.GetSeries() {
			incident.Metrics = append(incident.Metrics, series.GetName())
		}
	}
	body, err := proto.Marshal(incident)
	if err != nil {
		return fmt.Errorf("an incident: %w", err)
	}
	incident.Series = incident.Series[:min(len(incident.Series), listedSeries)]
	for _, series := range incident.Series {
		series.Trace = nil
	}
	summary, _ := proto.Marshal(incident) // It is a part of the body.

	start := incident.GetStart().AsTime().UnixMicro()
	h := head{
		span: span{start, start}, name: nameOf(w.namespace, incident.GetId()), namespace: nameOf(w.namespace),
		revision: incident.GetRevision(), arrival: unique(), summaryBytes: int64(len(summary)),
	}
	if incident.GetOpen() {
		h.Last = allTime.Last
	} else if incident.GetEnd() != nil {
		h.Last = max(start, incident.GetEnd().AsTime().UnixMicro())
	}
	w.add(incidents, record{id: h.name, revision: h.revision, entries: []entry{
		{h.key(bodyTable), pack(body)}, h.indexEntry(), {h.key(summaryTable), unpacked(summary)}, h.entry(),
	}})
	return nil
}

func decodeIncident(packed []byte) (*pb.Incident, error) {
	data, err := unpack(nil, packed)
	if err != nil {
		return nil, err
	}
	incident := new(pb.Incident)
	if err := proto.Unmarshal(data, incident); err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return incident, nil
}

// latest gives the record that counts of each incident, or nil.
func (c *session) latest(ctx context.Context, segments []segment, names []digest) ([]*head, error) {
	heads := make([]*head, len(names))
	for _, s := range segments {
		filter, err := c.incidentFilter(ctx, s)
		if err != nil {
			return nil, err
		}
		var keys [][]byte
		var asked []int
		for i, name := range names {
			if _, maybe := slices.BinarySearch(filter, binary.BigEndian.Uint32(name[:])); maybe || s.State != sealed {
				keys, asked = append(keys, headKey(name)), append(asked, i)
			}
		}
		if len(keys) == 0 {
			continue
		}
		values, err := c.backend.get(ctx, s.ID, keys)
		if err != nil {
			return nil, err
		}
		for j, i := range asked {
			if values[j] == nil {
				continue
			}
			h, err := decodeHead(s.ID, names[i], values[j])
			if err != nil {
				return nil, err
			} else if h.supersedes(heads[i]) {
				heads[i] = h
			}
		}
	}
	return heads, nil
}

// incidentFilter gives the beginnings of a sealed segment's names, sorted. They spare asking every segment for every incident.
func (c *session) incidentFilter(ctx context.Context, s segment) ([]uint32, error) {
	c.mu.Lock()
	filter, loaded := c.filters[s.ID]
	c.mu.Unlock()
	if loaded || s.State != sealed {
		return filter, nil
	}
	data, err := c.getOne(ctx, s.ID, []byte{filterTable})
	if err != nil {
		return nil, err
	}
	filter = make([]uint32, len(data)/4)
	for i := range filter {
		filter[i] = binary.BigEndian.Uint32(data[4*i:])
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.filters[s.ID] = filter
	return filter, nil
}

// ReadIncident is that of the HistoryService.
func (s *Store) ReadIncident(ctx context.Context, request *pb.ReadIncidentRequest) (*pb.ReadIncidentResponse, error) {
	if request.GetNamespace() == "" || request.GetId() == "" {
		return nil, status.Error(codes.InvalidArgument, "a namespace and an id are needed")
	}
	response := new(pb.ReadIncidentResponse)
	err := s.read(ctx, incidents, []string{request.GetNamespace()}, func(c *session, segments []segment) error {
		heads, err := c.latest(ctx, segments, []digest{nameOf(request.GetNamespace(), request.GetId())})
		if err != nil || heads[0] == nil {
			return err
		}
		body, err := c.getOne(ctx, heads[0].segment, heads[0].key(bodyTable))
		if body != nil {
			response.Incident, err = decodeIncident(body)
		}
		return err
	})
	if err != nil {
		return nil, err
	} else if response.Incident == nil {
		return nil, status.Errorf(codes.NotFound, "the history has no incident %q in namespace %q", request.GetId(), request.GetNamespace())
	}
	return response, nil
}
