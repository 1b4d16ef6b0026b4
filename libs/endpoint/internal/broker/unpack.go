package broker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
)

// Unpacker delivers the samples of messages, from one goroutine.
type Unpacker struct {
	In     *endpoint.Inlet
	Format stream.Format

	sample stream.Sample
	// recent are the last headers. Each message brings its own, and steps do work for each header that is new to them.
	recent [8]*stream.Header
	next   int
}

// Deliver returns nil when the message is dealt with, also if it is bad. where names it in the log.
// repeated says that the broker has handed it out before.
func (u *Unpacker) Deliver(payload []byte, repeated bool, where func() string) error {
	u.In.Link.Bytes.Add(uint64(len(payload)))
	bad := func(cause error) error {
		u.In.Bad(fmt.Errorf("%.200s: %w", where(), cause))
		return nil
	}
	if len(payload) > MaxMessage {
		return bad(fmt.Errorf("it has %d bytes, and at most %d are read", len(payload), MaxMessage))
	}
	reader := stream.NewReader(bytes.NewBuffer(payload))
	reader.Dialect, reader.Format = u.In.Dialect, u.Format
	var read, shared *stream.Header
	for {
		err := reader.Read(&u.sample)
		_, broken := errors.AsType[*stream.ParseError](err)
		switch ended := !broken && errors.Is(err, io.EOF); {
		case ended && read == nil && len(payload) > 0 && u.Format != stream.Influx:
			return bad(errors.New("it holds no sample")) // An empty one deletes a key, and a line may have only text.
		case ended:
			return nil
		case err != nil:
			return bad(err)
		}
		if u.sample.Header != read {
			read, shared = u.sample.Header, u.share(u.sample.Header)
		}
		u.sample.Header = shared
		if repeated {
			u.In.Link.Repeats.Add(1)
		}
		if err := u.In.Deliver(&u.sample); err != nil {
			return err
		}
	}
}

func (u *Unpacker) share(header *stream.Header) *stream.Header {
	if i := slices.IndexFunc(u.recent[:], header.Equal); i >= 0 {
		return u.recent[i]
	}
	u.recent[u.next], u.next = header, (u.next+1)%len(u.recent)
	return header
}
