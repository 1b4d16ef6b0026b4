package endpoint_test

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 20 * time.Second

var header = must(stream.NewHeader("n"))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func numbered(n int) *stream.Sample {
	return &stream.Sample{Time: time.Unix(int64(n), 0), Header: header, Values: []float64{float64(n)}}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	poll, deadline := time.Tick(time.Millisecond), time.After(patience)
	for !condition() {
		select {
		case <-poll:
		case <-deadline:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// logs lets a test wait for what an endpoint reports.
type logs struct{ *observer.ObservedLogs }

func observed(opts endpoint.Options) (endpoint.Options, logs) {
	core, entries := observer.New(zap.InfoLevel)
	opts.Log = zap.New(core)
	if opts.BindAddress == "" {
		opts.BindAddress = "127.0.0.1"
	}
	return opts, logs{entries}
}

func (l logs) count(message string) int { return l.FilterMessageSnippet(message).Len() }

func (l logs) await(t *testing.T, message string, times int) {
	t.Helper()
	eventually(t, message, func() bool { return l.count(message) >= times })
}

func (l logs) address(t *testing.T) string {
	t.Helper()
	l.await(t, "Listening", 1)
	return l.FilterMessage("Listening").All()[0].ContextMap()["address"].(string)
}

// producer is an output that is closed with the test at the latest.
type producer struct {
	*endpoint.Output
	logs
}

func produce(t *testing.T, output string, opts endpoint.Options) producer {
	t.Helper()
	opts, logs := observed(opts)
	out, err := endpoint.Open(t.Context(), must(endpoint.ParseOutput(output)), opts)
	check(t, err)
	t.Cleanup(func() { _ = out.Close(t.Context()) })
	return producer{out, logs}
}

func (p producer) send(t *testing.T, numbers ...int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for _, n := range numbers {
		check(t, p.Write(ctx, numbered(n)))
	}
}

// consumer reads an input until the test ends.
type consumer struct {
	logs
	numbers chan int
}

func consume(t *testing.T, input string) consumer {
	t.Helper()
	return consumeWith(t, input, endpoint.Options{})
}

func consumeWith(t *testing.T, input string, opts endpoint.Options) consumer {
	t.Helper()
	opts, logs := observed(opts)
	c := consumer{logs, make(chan int, 1024)}
	inputs := []endpoint.Endpoint{must(endpoint.ParseInput(input))}
	background(t, func(ctx context.Context) error {
		return endpoint.Read(ctx, inputs, opts, func(_ endpoint.Origin, s *stream.Sample) error {
			select {
			case c.numbers <- int(s.Values[0]):
			case <-ctx.Done():
			}
			return nil
		})
	})
	return c
}

func (c consumer) expect(t *testing.T, numbers ...int) {
	t.Helper()
	deadline := time.After(patience)
	for _, want := range numbers {
		select {
		case got := <-c.numbers:
			if got != want {
				t.Fatalf("received sample %d, want %d", got, want)
			}
		case <-deadline:
			t.Fatalf("gave up waiting for sample %d; log: %v", want, c.All())
		}
	}
}

// background runs work until the test ends.
func background(t *testing.T, work func(context.Context) error) {
	result := make(chan error)
	go func() { result <- work(t.Context()) }()
	t.Cleanup(func() {
		if err := <-result; err != nil && !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	})
}

func connect(t *testing.T, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
