package endpoint_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
)

// flood writes 0 to count-1 as fast as the output takes them.
func (p producer) flood(t *testing.T, count int) {
	background(t, func(ctx context.Context) error {
		for n := range count {
			if err := p.Write(ctx, numbered(n)); err != nil {
				return err
			}
		}
		return nil
	})
}

// readUntil reads an input, and makes a planned stop at the first sample from last on. It returns all that it was given.
func readUntil(t *testing.T, input string, opts endpoint.Options, last int) (numbers []int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	check(t, endpoint.Read(ctx, []endpoint.Endpoint{must(endpoint.ParseInput(input))}, opts, func(_ endpoint.Origin, s *stream.Sample) error {
		if numbers = append(numbers, int(s.Values[0])); int(s.Values[0]) >= last {
			stop(endpoint.ErrStop)
		}
		return nil
	}))
	return numbers
}

func TestPlannedStopsUnderBacklogLoseAndRepeatNothing(t *testing.T) {
	const count = 300_000
	eachServer(t, func(t *testing.T, output, input string) {
		p := produce(t, fmt.Sprintf(output, ":0"), endpoint.Options{})
		p.flood(t, count)
		var got []int
		for _, last := range []int{1000, 100_000, count - 1} {
			if len(got) < count {
				got = append(got, readUntil(t, fmt.Sprintf(input, p.address(t)), endpoint.Options{}, last)...)
			}
		}
		if !slices.Equal(got, upTo(count)) || p.Stats().Dropped > 0 {
			t.Errorf("got %d of %d samples, and %d were counted as dropped", len(got), count, p.Stats().Dropped)
		}
	})
}

func TestAConsumerThatRestartsBesideAnotherGoesOnAtItsPlace(t *testing.T) {
	for _, live := range []bool{false, true} {
		p := produce(t, "listen://:0", endpoint.Options{Live: live})
		input, restarts := "tcp://"+p.address(t), endpoint.Options{Consumer: "detect"}
		var first sync.WaitGroup
		first.Go(func() { readUntil(t, input, restarts, 1) })
		other := consume(t, input)
		eventually(t, "both consumers", func() bool { return p.Stats().Consumers == 2 })
		p.send(t, 1)
		first.Wait()
		p.send(t, 2, 3)
		other.expect(t, 1, 2, 3)
		if got := readUntil(t, input, restarts, 3); !slices.Equal(got, []int{2, 3}) || p.Stats().Dropped > 0 {
			t.Errorf("live %t: got %v after the restart, and %d were dropped", live, got, p.Stats().Dropped)
		}
	}
}

func TestWhatACrashLosesIsCounted(t *testing.T) {
	const count = 1000
	p := produce(t, "listen://:0", endpoint.Options{})
	p.flood(t, count)
	crashing := connect(t, p.address(t))
	must(io.WriteString(crashing, "bitflow/1:consume step\n"))
	reader := stream.NewReader(crashing)
	for range 10 {
		check(t, reader.Read(new(stream.Sample)))
	}
	must(io.WriteString(crashing, "taken 7\n"))
	check(t, crashing.Close())
	p.await(t, "Client disconnected", 1)

	after := readUntil(t, "tcp://"+p.address(t), endpoint.Options{Consumer: "step"}, count-1)
	if dropped := int(p.Stats().Dropped); dropped < 3 || 7+dropped != after[0] || after[0]+len(after) != count {
		t.Errorf("7 were confirmed and %d dropped, and the successor got %d from %d on", dropped, len(after), after[0])
	}
}

func TestASampleIsConfirmedOnlyOnceItsResultHasBeenPassedOn(t *testing.T) {
	p, passedOn := produce(t, "listen://:0", endpoint.Options{}), make(chan struct{})
	asked := make(chan struct{}, 1)
	background(t, func(ctx context.Context) error {
		return endpoint.Read(ctx, []endpoint.Endpoint{must(endpoint.ParseInput("tcp://" + p.address(t)))}, endpoint.Options{Settle: func(context.Context) error {
			asked <- struct{}{}
			<-passedOn
			return nil
		}}, func(endpoint.Origin, *stream.Sample) error { return nil })
	})
	eventually(t, "the consumer", func() bool { return p.Stats().Consumers == 1 })
	p.send(t, 1)
	<-asked
	if queued := p.Stats().Queued; queued != 1 {
		t.Errorf("%d samples are unconfirmed, want 1", queued)
	}
	close(passedOn)
	eventually(t, "the confirmation", func() bool { return p.Stats().Queued == 0 })
}

func TestASampleThatFailsTheStepIsNotSentToItsSuccessor(t *testing.T) {
	p := produce(t, "listen://:0", endpoint.Options{})
	p.flood(t, 3)
	input, poison := "tcp://"+p.address(t), errors.New("poison")
	err := endpoint.Read(t.Context(), []endpoint.Endpoint{must(endpoint.ParseInput(input))}, endpoint.Options{}, func(endpoint.Origin, *stream.Sample) error { return poison })
	if got := readUntil(t, input, endpoint.Options{}, 2); !errors.Is(err, poison) || !slices.Equal(got, []int{1, 2}) {
		t.Errorf("the successor of a step that ended with %v got %v", err, got)
	}
}

// A socket that is closed with unread bytes in it is reset, and what it had yet to send is lost.
func TestAProducerThatDoesNotGreetIsSentNothing(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	heard := make(chan []byte)
	go func() {
		conn := must(listener.Accept())
		defer conn.Close()
		_ = stream.NewWriter(conn, stream.Binary).Write(numbered(1))
		heard <- must(io.ReadAll(conn))
	}()
	got := readUntil(t, listener.Addr().String(), endpoint.Options{}, 1)
	if said := <-heard; len(said) > 0 || !slices.Equal(got, []int{1}) {
		t.Errorf("the consumer got %v from a bare host:port, and said %q", got, said)
	}
}

func TestAnObserverTakesNothingThatIsHeldForAConsumer(t *testing.T) {
	eachServer(t, func(t *testing.T, output, input string) {
		p, seen := produce(t, fmt.Sprintf(output, ":0"), endpoint.Options{}), make(chan int, 100)
		input = fmt.Sprintf(input, p.address(t))
		background(t, func(ctx context.Context) error {
			how := endpoint.Tailing{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, Observe: true, Admit: func(int) error { return nil }}
			_ = endpoint.Tail(ctx, input, how, func(s *stream.Sample) error { seen <- int(s.Values[0]); return nil })
			return nil
		})
		eventually(t, "the observer", func() bool { return p.Stats().Clients == 1 })
		// That is longer than a client has to say what it is.
		waiting, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		if err := p.Write(waiting, numbered(-1)); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("with only an observer, a write gave %v and did not wait", err)
		}
		p.flood(t, 5)
		consume(t, input).expect(t, upTo(5)...)
		consumer{p.logs, seen}.expect(t, upTo(5)...)
	})
}

func TestStalledClientsShareOneBacklogAndTooManyAreHungUpOn(t *testing.T) {
	const stalled = 300
	p := produce(t, "listen://:0", endpoint.Options{})
	heap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	before := heap()
	for range stalled {
		check(t, connect(t, p.address(t)).(*net.TCPConn).SetReadBuffer(4096))
	}
	c := consume(t, "tcp://"+p.address(t))
	eventually(t, "every client", func() bool { return p.Stats().Consumers == stalled+1 })
	background(t, func(ctx context.Context) (err error) {
		for n := range 1000 {
			err = errors.Join(err, p.Write(ctx, bulky(n)))
		}
		return err
	})
	c.expect(t, upTo(1000)...)
	// Each holds 320 KiB, nearly all of it in the kernel, and together they may have 64 MiB.
	eventually(t, "the surplus to go", func() bool { return p.Stats().Clients <= 205 })
	if grown := int64(heap()-before) >> 20; grown > 24 {
		t.Errorf("%d stalled clients take %d MiB of heap", stalled, grown)
	}
}

func TestShortJunkIsLogged(t *testing.T) {
	c := consume(t, "listen://:0")
	for i, junk := range []string{"hello\n", "x", "GET / HTTP/1.1\r\n\r\n"} {
		conn := connect(t, c.address(t))
		must(io.WriteString(conn, junk))
		check(t, conn.Close())
		c.await(t, "Dropped a sender", i+1)
	}
}

func TestAFileThatLacksASampleIsAnError(t *testing.T) {
	p := produce(t, filepath.Join(t.TempDir(), "out.csv"), endpoint.Options{})
	check(t, p.Write(t.Context(), &stream.Sample{Header: header, Values: []float64{1}}))
	p.send(t, 2)
	if err := p.Close(t.Context()); err == nil || !strings.Contains(err.Error(), "1 of 2 samples were dropped") {
		t.Errorf("error = %v", err)
	}
}

func TestAnOutputFileFollowsARotation(t *testing.T) {
	for how, rotate := range map[string]func(path string) error{
		"rename": func(path string) error { return os.Rename(path, path+".1") },
		"rename and create": func(path string) error {
			return errors.Join(os.Rename(path, path+".1"), os.WriteFile(path, nil, 0o600))
		},
		"delete":   os.Remove,
		"truncate": func(path string) error { return os.Truncate(path, 0) },
	} {
		for _, name := range []string{"out.csv", "out.bin"} {
			path := filepath.Join(t.TempDir(), name)
			p := produce(t, path, endpoint.Options{})
			p.send(t, 1, 2)
			check(t, errors.Join(p.Flush(t.Context()), rotate(path)))
			p.send(t, 3)
			check(t, p.Close(t.Context()))
			restarted := produce(t, path, endpoint.Options{})
			restarted.send(t, 4)
			check(t, restarted.Close(t.Context()))
			if got, err := readFiles(t, path); err != nil || !slices.Equal(got, []int{3, 4}) {
				t.Errorf("%s of %s: read %v, with error %v", how, name, got, err)
			}
		}
	}
}
