package endpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// This file is the contract between this package and the protocols below it. A program has only
// those that it registers, so one that imports just the SDK links none of their libraries.

// Protocol is a scheme of endpoints.
type Protocol struct {
	// Scheme is in lower case, and may have a plus in it, as otlp+http has.
	Scheme string
	// Format is the payload where the URL has no prefix such as json+. Zero means that the protocol takes no prefix.
	Format stream.Format
	// Input and Output check a URL, and touch neither the network nor a file. They are called when the command
	// line or a source list is read. The caller names the endpoint in their errors, which must not quote the URL.
	// One that is nil makes the scheme unusable in that direction.
	Input  func(Address) (Source, error)
	Output func(Address) (Sink, error)
}

var protocols = map[string]Protocol{}

// Register adds protocols. Call it before any endpoint is parsed, as from an init function.
func Register(added ...Protocol) {
	for _, p := range added {
		protocols[p.Scheme] = p
	}
}

// Address is a parsed endpoint.
type Address struct {
	// URL has no format prefix, no user, and none of the parameters for TLS and credentials. The protocol may keep it.
	URL *url.URL
	// Format is that of the prefix, or else the protocol's.
	Format stream.Format
	// TLS is set if connections are encrypted. [Access] does that.
	TLS bool
}

// Parameters returns the URL's query. One that is not among the known is an error, so that a typing mistake is noticed.
func (a Address) Parameters(known ...string) (url.Values, error) {
	query, err := url.ParseQuery(a.URL.RawQuery)
	if err != nil {
		return nil, errBadQuery
	}
	for _, key := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, key) {
			return nil, fmt.Errorf("unknown parameter %.40q: use %s", key, strings.Join(slices.Concat(known, securityParameters), ", "))
		}
	}
	return query, nil
}

// Source is an input whose URL has been checked.
type Source interface {
	// Receive listens or dials, and delivers samples until ctx ends. It may go on delivering what it has already
	// accepted until [Inlet.Lasting] ends, and must have stopped all its goroutines when it returns.
	//
	// It outlasts a peer that is away, with [Inlet.Retry]. An error is for what waiting cannot cure, such as a port
	// that is taken: that ends the step, unless a list names the source, which is then tried again.
	//
	// Receive is called anew after a region's rollback, so what it knows of delivered samples belongs in its own variables.
	Receive(ctx context.Context, in *Inlet) error
}

// Sink is an output whose URL has been checked.
type Sink interface {
	// Open does not wait for the receiver, which may start later. An error ends the step. ctx lasts until the output is closed.
	Open(ctx context.Context, out *Outlet) (Sender, error)
}

// Sender sends an output's samples. Its methods are called one at a time, so the order of samples is kept.
type Sender interface {
	// Send returns how many samples, from the start of the batch, the receiver has acknowledged or [Outlet.Drop] has
	// counted. Without an error, that is all of them. After an error the rest are sent again, with a growing pause,
	// for as long as it takes; [Refused] and [RetryAfter] change that. The error is logged, so it holds no secret.
	//
	// The samples are as the step wrote them: valid, never encoded, with their own Header pointers and Tags, which can
	// therefore be the keys of a cache. The batch is whatever was written during the last Send, up to about
	// [BatchBytes], or one larger sample. Send must not change or keep it, and must return soon after ctx ends.
	Send(ctx context.Context, batch []stream.Sample) (done int, err error)
	// Close is called last.
	Close()
}

// BatchBytes bounds a batch, counting 8 bytes for each value, and the tags.
const BatchBytes = 256 << 10

// Refused marks an error of Send that trying again would not cure. The rest of the batch is counted as dropped.
func Refused(err error) error { return refusal{err} }

// IsRefused reports whether Refused has marked an error.
func IsRefused(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused
}

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// RetryAfter marks an error of Send with the pause that the receiver has asked for. At most five minutes are granted.
func RetryAfter(err error, pause time.Duration) error {
	return postponed{err, min(pause, 5*time.Minute)}
}

type postponed struct {
	error
	pause time.Duration
}

func (p postponed) Unwrap() error { return p.error }
