package alert

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"bitflow.com/bitflow/libs/incident"
)

const (
	// repeatEvery is short, because an Alertmanager that restarts comes back without any alerts.
	repeatEvery = 5 * time.Second
	retryPause  = time.Second
	// beat is how often the book is asked for what has become due by the clock.
	beat = 200 * time.Millisecond
)

// Dial opens a connection.
type Dial = func(ctx context.Context, network, address string) (net.Conn, error)

// Options say where a [Sender] sends to.
type Options struct {
	URLs []*url.URL
	// Transport returns a transport with the user's credentials, which connects by way of dial.
	Transport func(dial Dial) (http.RoundTripper, error)
	// Lookup is like [net.Resolver.LookupNetIP].
	Lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Reporter hears what becomes of replicas and alerts. It is called from many goroutines.
type Reporter interface {
	// Tried has the outcome of an attempt, and whether the one before it failed. The name holds no secret.
	Tried(replica string, err error, failedBefore bool)
	// Gone is for a replica whose address has left DNS.
	Gone(replica string)
	// Delivered has the alerts that have first reached a replica, as firing and as resolved.
	Delivered(fired, resolved []Alert)
	Refused(Alert, error)
}

// Sender keeps every replica up to date with a book. Each has a goroutine, so none waits for another.
type Sender struct {
	Options
	reporter Reporter
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu       sync.Mutex
	book     *Book
	replicas map[*replica]struct{}
	// unknown counts the names that have yet to be looked up.
	unknown int
}

type replica struct {
	name string
	wake chan struct{}
	// known is the version of the book that it has, and failure the outcome of the last attempt.
	known   uint64
	failure error
}

// Start starts sending. The book is the sender's from then on.
func Start(ctx context.Context, options Options, book *Book, reporter Reporter) *Sender {
	s := &Sender{Options: options, reporter: reporter, book: book, replicas: map[*replica]struct{}{}, unknown: len(options.URLs)}
	ctx, s.stop = context.WithCancel(ctx)
	for _, u := range options.URLs {
		s.running.Go(func() { s.follow(ctx, u) })
	}
	return s
}

// Stop returns once nothing is sent or reported any more.
func (s *Sender) Stop() {
	s.stop()
	s.running.Wait()
}

// Observe is [Book.Observe]. It waits for no replica.
func (s *Sender) Observe(i *incident.Incident, link string, room int64) (changed bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if changed, err = s.book.Observe(i, link, room, time.Now()); changed {
		s.wakeAll()
	}
	return changed, err
}

// Entries is [Book.Entries].
func (s *Sender) Entries() []Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.book.Entries()
}

// Drain waits until every replica that works has all there is to tell. It gives up when none has worked for the given time.
func (s *Sender) Drain(ctx context.Context, patience time.Duration) error {
	worked := time.Now()
	for {
		undelivered, caughtUp, failure := s.drained()
		if failure == nil {
			worked = time.Now()
		}
		givesUp := ctx.Err() != nil || time.Since(worked) > patience
		switch {
		case undelivered == 0 && (caughtUp || givesUp):
			return nil
		case givesUp:
			return errors.Join(fmt.Errorf("not every alert has reached Alertmanager (%d left)", undelivered), failure)
		}
		time.Sleep(beat / 4)
	}
}

func (s *Sender) drained() (undelivered int, caughtUp bool, failure error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.book.End()
	caughtUp = s.unknown == 0
	for r := range s.replicas {
		caughtUp = caughtUp && (r.failure != nil || r.known == s.book.version)
	}
	return s.book.Undelivered(), caughtUp, s.outage()
}

// outage returns why each replica fails, unless one does not.
func (s *Sender) outage() (all error) {
	for r := range s.replicas {
		if r.failure == nil {
			return nil
		}
		all = errors.Join(all, fmt.Errorf("%s: %w", r.name, r.failure))
	}
	return all
}

func (s *Sender) wakeAll() {
	for r := range s.replicas {
		select {
		case r.wake <- struct{}{}:
		default:
		}
	}
}

// follow keeps a goroutine for each replica behind a name, as that of a headless Service has several.
func (s *Sender) follow(ctx context.Context, u *url.URL) {
	stops := map[netip.Addr]context.CancelFunc{}
	lookedUp := sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unknown--
	})
	for ctx.Err() == nil {
		lookup, cancel := context.WithTimeout(ctx, postTimeout)
		found, err := s.Lookup(lookup, "ip", u.Hostname())
		cancel()
		if err == nil || len(stops) == 0 { // While DNS is down, the replicas are most likely still there.
			addresses := replicasAt(found)
			for _, address := range addresses {
				if stops[address] == nil {
					stops[address] = s.addReplica(ctx, u, address)
				}
			}
			for address, stop := range stops {
				if !slices.Contains(addresses, address) {
					stop()
					delete(stops, address)
				}
			}
		}
		lookedUp()
		select {
		case <-time.After(repeatEvery):
		case <-ctx.Done():
		}
	}
}

// addReplica dials the address if there is one. The URL keeps its name, for the certificate and for virtual hosts.
func (s *Sender) addReplica(ctx context.Context, u *url.URL, address netip.Addr) context.CancelFunc {
	r := &replica{name: u.Host, wake: make(chan struct{}, 1)}
	if address.IsValid() {
		r.name += " at " + address.String()
	}
	dial := func(ctx context.Context, network, to string) (net.Conn, error) {
		if host, port, _ := net.SplitHostPort(to); address.IsValid() && host == u.Hostname() { // Any other host is a proxy.
			to = net.JoinHostPort(address.String(), port)
		}
		return new(net.Dialer).DialContext(ctx, network, to)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replicas[r] = struct{}{}
	ctx, stop := context.WithCancel(ctx)
	s.running.Go(func() {
		s.serve(ctx, r, u, dial)
		s.reporter.Gone(r.name)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.replicas, r)
	})
	return stop
}

func (s *Sender) serve(ctx context.Context, r *replica, u *url.URL, dial Dial) {
	c := client{url: u}
	var repeated time.Time
	for ctx.Err() == nil {
		repeat := r.failure != nil || time.Since(repeated) >= repeatEvery
		if batch := s.due(r, repeat); repeat || batch.Version != r.known {
			var err error
			if c.transport == nil {
				c.transport, err = s.Transport(dial)
			}
			if err == nil {
				err = c.deliver(ctx, batch.Alerts, s.reporter.Refused)
			}
			if ctx.Err() != nil {
				break
			}
			s.tried(r, batch, err)
			if repeat {
				repeated = time.Now()
			}
		}
		wait, wake := beat, r.wake
		if r.failure != nil {
			wait, wake = retryPause, nil
		}
		select {
		case <-time.After(wait):
		case <-wake:
		case <-ctx.Done():
		}
	}
}

func (s *Sender) due(r *replica, repeat bool) Batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.book.Due(r.known, repeat, time.Now())
}

func (s *Sender) tried(r *replica, batch Batch, err error) {
	s.reporter.Tried(r.name, err, r.failure != nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	r.failure = err
	if s.outage() != nil {
		s.book.Unreachable()
	}
	if err != nil {
		return
	}
	r.known = batch.Version
	if fired, resolved := s.book.Taken(batch, time.Now()); len(fired)+len(resolved) > 0 {
		s.reporter.Delivered(fired, resolved)
		s.wakeAll() // The next alert with the same labels may be waiting.
	}
}
