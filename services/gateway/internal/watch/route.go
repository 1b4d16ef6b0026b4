package watch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	"bitflow.com/bitflow/libs/operator/service"
)

const (
	// A service announces a change when it hears of it, and may take a moment to answer accordingly.
	// So a route is asked at once, and again after settleTime.
	settleTime = time.Second
	// recheckTime is for what nobody announces, such as a right that was withdrawn.
	recheckTime = 15 * time.Second
	// shortestPause is between two requests for one route.
	shortestPause = 500 * time.Millisecond
	retryTime     = 1500 * time.Millisecond
	// A stream that has not failed for this long counts as working, even if it is silent.
	workingTime = 3 * time.Second
)

// watch follows one route.
type watch struct {
	*connection
	id  int
	url *url.URL

	mu      sync.Mutex
	failing *failure
}

func (c *connection) newWatch(o order, others int) (*watch, *failure) {
	route, err := url.ParseRequestURI(o.Path)
	switch {
	case err != nil || !strings.HasPrefix(o.Path, "/v1/") || o.ID <= 0:
		return nil, &failure{int(codes.InvalidArgument), "a watch needs a positive id, and a path below /v1/"}
	case others >= maxWatches:
		return nil, &failure{int(codes.ResourceExhausted), fmt.Sprintf("a connection may have at most %d watches", maxWatches)}
	}
	return &watch{connection: c, id: o.ID, url: route}, nil
}

func (w *watch) run(ctx context.Context) {
	if strings.HasPrefix(w.url.Path, "/v1/sources/") && strings.HasSuffix(w.url.Path, "/samples") {
		w.followStream(ctx)
	} else {
		w.followReply(ctx)
	}
}

func (w *watch) followReply(ctx context.Context) {
	last := lastReply{room: w.kept}
	defer last.forget()
	for wait := recheckTime; w.Rate.Wait(ctx) == nil; {
		changed, began := w.Changes(w.url.Path), time.Now()
		reply := &response{status: http.StatusOK}
		w.ask(ctx, reply)
		if ctx.Err() != nil {
			return
		}
		if reply.status == http.StatusOK {
			w.succeed(last.replace(reply.Bytes()))
		} else {
			w.fail(failureIn(reply.Bytes()))
			wait = retryTime
		}

		// On a large cluster, a page takes at most a fifth of the time of those who answer it.
		service.Pause(ctx, max(shortestPause, 4*min(time.Since(began), recheckTime)))
		select {
		case <-changed:
			wait = settleTime
		case <-time.After(wait):
			wait = recheckTime
		case <-ctx.Done():
		}
	}
}

func (w *watch) followStream(ctx context.Context) {
	for ; w.Rate.Wait(ctx) == nil; service.Pause(ctx, retryTime) {
		ended := &failure{int(codes.Unavailable), "the stream has ended"}
		working := time.AfterFunc(workingTime, func() { w.succeed(message{}) })
		w.ask(ctx, &response{onLine: func(line []byte) {
			var chunk struct{ Result json.RawMessage }
			if json.Unmarshal(line, &chunk) == nil && chunk.Result != nil {
				w.succeed(message{Item: chunk.Result})
			} else {
				ended = failureIn(line)
			}
		}})
		working.Stop()
		if ctx.Err() == nil {
			w.fail(ended)
		}
	}
}

func (w *watch) ask(ctx context.Context, reply *response) {
	request := &http.Request{Method: http.MethodGet, URL: w.url, Header: http.Header{}, Body: http.NoBody}
	if w.authorization != "" {
		request.Header.Set("Authorization", w.authorization)
	}
	w.Routes.ServeHTTP(reply, request.WithContext(ctx))
	if reply.onLine != nil && reply.Len() > 0 {
		reply.onLine(reply.Bytes())
	}
}

// succeed sends what there is to say, if anything.
func (w *watch) succeed(m message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m.Value != nil || m.Patch != nil || m.Item != nil || w.failing != nil {
		m.ID, w.failing = w.id, nil
		w.send(m)
	}
}

func (w *watch) fail(cause *failure) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if cause.Code == int(codes.Unauthenticated) {
		_ = w.socket.Close(closeUnauthenticated, "the token is no longer accepted") // The page connects again either way.
	} else if w.failing == nil || *w.failing != *cause {
		w.failing = cause
		w.send(message{ID: w.id, Error: cause})
	}
}

// failureIn reads the error of a call, or that which ends a stream.
func failureIn(body []byte) *failure {
	var both struct {
		failure
		Error *failure
	}
	if err := json.Unmarshal(body, &both); err != nil {
		return &failure{int(codes.Unknown), string(bytes.TrimSpace(body))}
	} else if both.Error != nil {
		return both.Error
	}
	return &both.failure
}

// response collects a reply, or passes on each line of a stream.
type response struct {
	bytes.Buffer
	status int
	onLine func([]byte)
}

func (*response) Header() http.Header      { return http.Header{} }
func (r *response) WriteHeader(status int) { r.status = status }

// Flush is called after each message of a stream.
func (r *response) Flush() {
	if r.onLine != nil && r.Len() > 0 {
		r.onLine(r.Bytes())
		r.Reset()
	}
}
