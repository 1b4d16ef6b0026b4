package store

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// maxPageBytes keeps a page below gRPC's usual limit for a message.
	maxPageBytes = 3 << 20
	// lookUpSize is how many incidents are looked up at a time.
	lookUpSize = 128
)

var errPageFull = errors.New("the page is full")

// A search fills one page. The index only proposes incidents, since it also has records that have been superseded.
type search struct {
	*session
	segments []segment
	request  *pb.FindIncidentsRequest
	within   span

	proposed []position
	response *pb.FindIncidentsResponse
	bytes    int64
	last     position
}

// FindIncidents is that of the HistoryService.
func (s *Store) FindIncidents(ctx context.Context, request *pb.FindIncidentsRequest) (*pb.FindIncidentsResponse, error) {
	within, err := spanOf(request.GetSince(), request.GetUntil())
	after, tokenErr := base64.RawURLEncoding.DecodeString(request.GetPageToken())
	switch {
	case err != nil:
		return nil, err
	case request.GetLimit() < 1:
		return nil, status.Error(codes.InvalidArgument, "limit has to be at least 1")
	case tokenErr != nil || len(after) != 0 && len(after) != len(position{}):
		return nil, status.Error(codes.InvalidArgument, "page_token is not one that an earlier page gave")
	}
	response := new(pb.FindIncidentsResponse)
	err = s.read(ctx, incidents, request.GetNamespaces(), func(c *session, segments []segment) error {
		err := (&search{session: c, segments: segments, request: request, within: within, response: response}).run(ctx, after)
		if errors.Is(err, errPageFull) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}

func (s *search) run(ctx context.Context, after []byte) error {
	namespaces := map[string]bool{}
	for _, namespace := range s.request.GetNamespaces() {
		name := nameOf(namespace)
		namespaces[string(name[:])] = true
	}
	var previous position
	err := s.walk(ctx, s.cursors(after), 2, func(_ int64, e entry) error {
		at := position(e.key[2:])
		if at == previous || !namespaces[string(e.value)] {
			return nil
		}
		previous, s.proposed = at, append(s.proposed, at)
		if len(s.proposed) < lookUpSize {
			return nil
		}
		return s.lookUp(ctx)
	})
	if err != nil {
		return err
	}
	return s.lookUp(ctx)
}

func (s *search) cursors(after []byte) (cursors []*cursor) {
	for class, duration := range longest {
		prefix := []byte{indexTable, byte(class)}
		from, to := appendOrdered(prefix, ^s.within.Last), past(appendOrdered(prefix, ^(s.within.First-duration)))
		if next := past(append(prefix, after...)); len(after) > 0 && bytes.Compare(next, from) > 0 {
			from = next
		}
		for _, segment := range s.segments {
			if covered, has := segment.Spans[byte(class)]; segment.State != sealed || has && covered.overlaps(s.within) {
				cursors = append(cursors, &cursor{segment: segment.ID, from: from, to: to})
			}
		}
	}
	return cursors
}

func (s *search) lookUp(ctx context.Context) error {
	names := make([]digest, len(s.proposed))
	for i, at := range s.proposed {
		names[i] = digest(at[8:])
	}
	heads, err := s.latest(ctx, s.segments, names)
	if err != nil {
		return err
	}
	var portion []*head
	var size int64
	for i, h := range heads {
		if h == nil || h.position() != s.proposed[i] || !h.overlaps(s.within) {
			continue
		}
		portion, size = append(portion, h), size+h.summaryBytes
		if size > maxPageBytes {
			if err := s.list(ctx, portion); err != nil {
				return err
			}
			portion, size = nil, 0
		}
	}
	s.proposed = s.proposed[:0]
	return s.list(ctx, portion)
}

// list adds those incidents to the page that have the source and the tags.
func (s *search) list(ctx context.Context, heads []*head) error {
	summaries, err := s.fetch(ctx, heads, summaryTable)
	if err != nil {
		return err
	}
	for i, h := range heads {
		if summaries[i] == nil {
			continue
		}
		incident, err := decodeIncident(summaries[i])
		if err != nil {
			return err
		}
		if source := s.request.GetSource(); source != "" && source != incident.GetSource() || !hasTags(incident.GetTags(), s.request.GetTags()) {
			continue
		}
		s.bytes += h.summaryBytes
		if count := len(s.response.Incidents); count == int(s.request.GetLimit()) || count > 0 && s.bytes > maxPageBytes {
			s.response.NextPageToken = base64.RawURLEncoding.EncodeToString(s.last[:])
			return errPageFull
		}
		s.response.Incidents, s.last = append(s.response.Incidents, incident), h.position()
	}
	return nil
}

// fetch gives what a table has for each head, with one call for each segment.
func (c *session) fetch(ctx context.Context, heads []*head, table byte) ([][]byte, error) {
	bySegment := map[int64][]int{}
	for i, h := range heads {
		bySegment[h.segment] = append(bySegment[h.segment], i)
	}
	values := make([][]byte, len(heads))
	for segment, indexes := range bySegment {
		keys := make([][]byte, len(indexes))
		for j, i := range indexes {
			keys[j] = heads[i].key(table)
		}
		found, err := c.backend.get(ctx, segment, keys)
		if err != nil {
			return nil, err
		}
		for j, i := range indexes {
			values[i] = found[j]
		}
	}
	return values, nil
}
