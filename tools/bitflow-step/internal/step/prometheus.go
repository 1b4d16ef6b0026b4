package step

import (
	"errors"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/expose"
)

// PrometheusSink serves the latest value of each metric.
type PrometheusSink struct {
	Address, Path string
	// StaleAfter is how long a series stays without a new value.
	StaleAfter time.Duration
}

type prometheusSink struct {
	PrometheusSink
	board    *expose.Board
	refused  *tally
	server   *http.Server
	listener net.Listener
}

// New implements [sdk.Factory].
func (p PrometheusSink) New(rt *sdk.Runtime) (_ sdk.Step, err error) {
	s := &prometheusSink{PrometheusSink: p, board: expose.NewBoard()}
	if s.refused, err = newLossTally(rt, "TooManySeries", "bitflow_sink_refused_values_total", "Values dropped because there are too many series"); err != nil {
		return nil, err
	}
	if s.listener, err = new(net.ListenConfig).Listen(rt.Context(), "tcp", p.Address); err != nil {
		return nil, err
	}
	rt.Log().Info("Listening", zap.Stringer("address", s.listener.Addr()))
	page := s.board.Handler()
	s.server = &http.Server{ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	s.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == p.Path {
			page.ServeHTTP(w, r)
		} else {
			http.NotFound(w, r)
		}
	})
	go func() {
		if err := s.server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			rt.Stop(err)
		}
	}()
	return s, nil
}

func (s *prometheusSink) Process(_ sdk.Source, sample *stream.Sample) error {
	s.refused.add(s.board.Set(sample, time.Now()))
	return nil
}

func (s *prometheusSink) Tick(now time.Time) (time.Duration, error) {
	s.board.Expire(now.Add(-s.StaleAfter))
	return time.Second, nil
}

func (s *prometheusSink) Close() error {
	// The server may not have taken over the listener yet, and after a rollback the port is needed at once.
	defer s.listener.Close()
	return errors.Join(s.server.Close(), s.refused.Close())
}
