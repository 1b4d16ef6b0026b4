package push

import (
	"context"
	"errors"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/stream"
)

// RequestBytes is when a request is full, before it is packed. A Collector takes 4 MiB by default.
const RequestBytes = 512 << 10

// Exporter builds and sends one request after another.
type Exporter interface {
	// Add puts the slice's series into the request, from that position on and until it is full, and returns the next position.
	// An error means that the protocol cannot carry the slice.
	Add(slice *gather.Slice, from int) (next int, err error)
	// Export sends the request. It is called again after an error that is not Final.
	Export(context.Context) error
	// Reset starts the next request.
	Reset()
	Close()
}

// Final is an error after which a request must not be sent again. The receiver may have taken some of it.
type Final struct{ Cause error }

func (f Final) Error() string { return f.Cause.Error() }

// sender cuts a batch into requests. One sample may need several, so it keeps its place between the tries of a batch.
type sender struct {
	Exporter
	out       *endpoint.Outlet
	scatterer gather.Scatterer

	slices []gather.Slice
	// sampleOf has the position in the batch for each slice.
	sampleOf []int
	// The request holds the slices from first up to next, and those series of next that lie before position.
	first, next, position int
	built                 bool
	// done and dropped are the positions in the batch before which the samples have been reported as such.
	done, dropped int
}

// NewSender returns a sender that uses the exporter, and closes it.
func NewSender(exporter Exporter, out *endpoint.Outlet) endpoint.Sender {
	return &sender{Exporter: exporter, out: out}
}

func (s *sender) Send(ctx context.Context, batch []stream.Sample) (int, error) {
	if !s.built {
		s.scatter(batch)
	}
	for s.built || s.build() {
		err := s.Export(ctx)
		if _, final := errors.AsType[Final](err); final {
			last := s.next
			if s.position == 0 {
				last--
			}
			s.drop(s.sampleOf[s.first], s.sampleOf[last], "the receiver refused all or part of them: "+err.Error())
		} else if err != nil {
			done := s.sampleOf[s.first] - s.done
			s.done += done
			return done, err
		}
		s.built = false
	}
	return len(batch), nil
}

func (s *sender) scatter(batch []stream.Sample) {
	s.slices, s.sampleOf = s.slices[:0], s.sampleOf[:0]
	s.next, s.position, s.done, s.dropped = 0, 0, 0, 0
	for i := range batch {
		var err error
		if s.slices, err = s.scatterer.Scatter(&batch[i], s.slices); err != nil {
			s.out.Drop(1, err.Error())
		}
		for len(s.sampleOf) < len(s.slices) {
			s.sampleOf = append(s.sampleOf, i)
		}
	}
}

// build reports whether there was anything left to put into a request.
func (s *sender) build() bool {
	s.Reset()
	for ; s.next < len(s.slices); s.next, s.position = s.next+1, 0 {
		if !s.built {
			s.first = s.next
		}
		slice := &s.slices[s.next]
		next, err := s.Add(slice, s.position)
		if err != nil {
			s.out.Drop(1, err.Error())
			continue
		}
		s.built, s.position = s.built || next > s.position, next
		if next < len(slice.Values) {
			break
		}
	}
	return s.built
}

// drop counts the samples from first to last, but none twice.
func (s *sender) drop(first, last int, reason string) {
	s.out.Drop(last+1-max(first, s.dropped), reason)
	s.dropped = last + 1
}
