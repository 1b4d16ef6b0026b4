package push

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"bitflow.com/bitflow/libs/endpoint/gather"
)

const (
	// heldBytes bounds the bodies that are arriving or waiting. They count as they come, so a slow sender keeps out no other.
	heldBytes = 2 * MaxBody
	// LastAnswers is how long a server that stops has for answering the requests that were taken.
	LastAnswers = 2 * time.Second
)

// ErrUnsupported is the cause of refusing a request for its Content-Type or Content-Encoding.
var ErrUnsupported = errors.New("the request's format is not supported")

// Handler serves a request. Its body is valid until it returns.
type Handler func(w http.ResponseWriter, r *http.Request, body func() ([]byte, error))

// Serve has POST requests to a path handled, until ctx ends.
func (t *Intake) Serve(ctx context.Context, path string, handle Handler) error {
	listener, err := t.Listen(ctx, "http/1.1")
	if err != nil {
		return err
	}
	defer t.Link.Connect()()
	held := semaphore.NewWeighted(heldBytes)
	server := &http.Server{
		ReadTimeout: Timeout, WriteTimeout: 2 * Timeout, IdleTimeout: 10 * time.Minute, MaxHeaderBytes: 64 << 10, ErrorLog: zap.NewStdLog(t.Log),
	}
	server.Handler = t.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != path:
			http.Error(w, "Metrics are taken at "+path, http.StatusNotFound)
		case r.Method != http.MethodPost:
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "Metrics are taken by POST", http.StatusMethodNotAllowed)
		default:
			body, buffer := &heldBody{Reader: r.Body, held: held}, Buffer()
			defer Recycle(buffer)
			defer func() { held.Release(body.size) }()
			handle(w, r, func() ([]byte, error) {
				if r.ContentLength > MaxBody {
					return nil, ErrLargeBody
				}
				_, err := buffer.ReadFrom(body)
				t.Link.Bytes.Add(uint64(buffer.Len()))
				return buffer.Bytes(), err
			})
		}
	}))
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	defer server.Close()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	answering, cancel := context.WithTimeout(t.Lasting, LastAnswers)
	defer cancel()
	_ = server.Shutdown(answering) // A sender that gets no answer tries again.
	<-failed
	return nil
}

type heldBody struct {
	io.Reader
	held *semaphore.Weighted
	size int64
}

func (b *heldBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	switch {
	case b.size+int64(n) > MaxBody:
		return 0, ErrLargeBody
	case !b.held.TryAcquire(int64(n)):
		return 0, ErrBusy
	}
	b.size += int64(n)
	if err != nil && !errors.Is(err, io.EOF) { // The fault is the network's, and another try may get through.
		return n, fmt.Errorf("%w: %w", ErrBusy, err)
	}
	return n, err
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Buffer returns an empty buffer for a request.
func Buffer() *bytes.Buffer { return buffers.Get().(*bytes.Buffer) }

// Recycle takes it back, unless it has grown unusually large.
func Recycle(b *bytes.Buffer) {
	if b.Cap() <= 4<<20 {
		b.Reset()
		buffers.Put(b)
	}
}

// Status returns the HTTP status for a request that was not taken, and counts it if it is bad.
func (t *Intake) Status(w http.ResponseWriter, err error) int {
	if errors.Is(err, ErrBusy) {
		// Not 429, after which Prometheus drops the request unless told otherwise.
		w.Header().Set("Retry-After", strconv.Itoa(int(Pause.Seconds())))
		return http.StatusServiceUnavailable
	}
	t.Bad(err)
	switch {
	case errors.Is(err, gather.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, ErrUnsupported):
		return http.StatusUnsupportedMediaType
	}
	return http.StatusBadRequest
}
