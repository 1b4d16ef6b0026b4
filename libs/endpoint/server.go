package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"bitflow.com/bitflow/libs/stream"
)

// serveFunc gives a client a stream, by calling serve with the fanout that has it.
type serveFunc func(ctx context.Context, serve func(context.Context, *fanout) error) error

// Emit passes a sample on, and waits while the receiver is not ready.
type Emit func(*stream.Sample) error

// ServeEach runs the server output e until ctx ends, and gives every client a stream of its own, made by play.
//
// A client that has had everything stays connected. It would otherwise redial, and get it all again.
func ServeEach(ctx context.Context, e Endpoint, opts Options, play func(context.Context, Emit) error) error {
	opts = opts.about("output", e)
	access := e.access(opts)
	listener, err := access.Listen(ctx)
	if err != nil {
		return fmt.Errorf("open %s: %w", e, err)
	}
	serveClients(ctx, access, listener, func(ctx context.Context, serve func(context.Context, *fanout) error) error {
		f := newFanout(e.format, opts)
		f.private = true
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return serve(ctx, f) })
		group.Go(func() error { return play(ctx, func(s *stream.Sample) error { return f.write(ctx, s) }) })
		return group.Wait()
	})
	return nil
}

// serveClients serves every client of the server output, and returns when ctx has ended and they are all gone.
func serveClients(ctx context.Context, access *Access, listener net.Listener, serve serveFunc) {
	log := access.opts.Log
	logged := func(peer string) serveFunc {
		return func(ctx context.Context, from func(context.Context, *fanout) error) error {
			log.Info("Client connected", zap.String("peer", peer))
			err := serve(ctx, from)
			log.Info("Client disconnected", zap.String("peer", peer), zap.NamedError("reason", err))
			return err
		}
	}
	if access.endpoint.isHTTP() {
		serveHTTP(ctx, access, netutil.LimitListener(listener, maxPeers), logged)
		return
	}
	access.accept(ctx, listener, func(conn net.Conn) {
		_ = logged(conn.RemoteAddr().String())(ctx, func(ctx context.Context, f *fanout) error { return f.serveConn(ctx, conn) })
	})
}

// serveRequest serves a client over HTTP, which has no way to confirm.
func (f *fanout) serveRequest(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	as := silent
	if r.Header.Get(observeHeader) != "" {
		as = observer
	}
	c := f.join(as, func(error) { _ = http.NewResponseController(w).SetWriteDeadline(time.Now()) })
	defer f.leave(c)
	client := chunkWriter{w}
	if _, err := client.Write(nil); err != nil {
		return err
	}
	return f.serve(ctx, c, sendTo(client))
}

var contentTypes = map[stream.Format]string{
	stream.CSV: "text/csv; charset=utf-8", stream.Binary: "application/octet-stream",
	stream.JSON: "application/x-ndjson", stream.Influx: "text/plain; charset=utf-8",
}

func serveHTTP(ctx context.Context, access *Access, listener net.Listener, serveTo func(peer string) serveFunc) {
	e, log := access.endpoint, access.opts.Log
	handler := func(w http.ResponseWriter, r *http.Request) {
		if path := cmp.Or(e.url.Path, "/"); r.URL.Path != path {
			http.Error(w, "The stream is at "+path, http.StatusNotFound)
			return
		}
		if r.Method != http.MethodGet {
			w.Header().Set("Allow", http.MethodGet)
			http.Error(w, "The stream is read with GET", http.StatusMethodNotAllowed)
			return
		}
		w.Header().Set("Content-Type", contentTypes[e.format])
		if serveTo(r.RemoteAddr)(r.Context(), func(ctx context.Context, f *fanout) error { return f.serveRequest(ctx, w, r) }) != nil {
			panic(http.ErrAbortHandler) // A proper last chunk would tell the client that it has had everything.
		}
	}

	var connections sync.WaitGroup
	server := &http.Server{
		Handler:           access.Guard(http.HandlerFunc(handler)),
		ReadHeaderTimeout: connectTimeout,
		IdleTimeout:       connectTimeout,
		ErrorLog:          zap.NewStdLog(log),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed:
				connections.Done()
			}
		},
	}
	stop := context.AfterFunc(ctx, func() {
		// Handlers that have finished need a moment to send their last chunk.
		moment, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(moment)
		_ = server.Close()
	})
	defer stop()
	if err := server.Serve(listener); ctx.Err() == nil {
		log.Error("Cannot accept any more clients", zap.Error(err))
	}
	connections.Wait()
}

// chunkWriter sends every write on its way at once.
type chunkWriter struct{ response http.ResponseWriter }

func (c chunkWriter) Write(p []byte) (int, error) {
	n, err := c.response.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(c.response).Flush()
}
