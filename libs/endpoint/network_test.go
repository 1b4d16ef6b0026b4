package endpoint_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/fixture"
)

// servers maps each kind of server output to its input. Both take an address.
var servers = map[string]string{
	"listen://%s":        "tcp://%s",
	"csv+listen://%s":    "tcp://%s",
	"http://%s/data":     "http://%s/data",
	"bin+http://%s/data": "http://%s/data",
}

func eachServer(t *testing.T, test func(t *testing.T, output, input string)) {
	for output, input := range servers {
		t.Run(strings.Split(output, ":")[0], func(t *testing.T) { test(t, output, input) })
	}
}

func TestALateClientLosesNothing(t *testing.T) {
	eachServer(t, func(t *testing.T, output, input string) {
		numbers := upTo(20000)
		p := produce(t, fmt.Sprintf(output, ":0"), endpoint.Options{})
		background(t, func(ctx context.Context) (err error) {
			for _, n := range numbers {
				err = errors.Join(err, p.Write(ctx, numbered(n)))
			}
			return errors.Join(err, p.Close(ctx))
		})
		consume(t, fmt.Sprintf(input, p.address(t))).expect(t, numbers...)
		if p.Stats().Dropped > 0 {
			t.Errorf("dropped %d samples", p.Stats().Dropped)
		}
	})
}

func TestClientsThatAreTwoSamplesBehindMissNoWideSample(t *testing.T) {
	wide, other := fixture.WideSample(100_002), fixture.WideSample(100_000)
	for _, output := range []string{"listen://:0", "csv+listen://:0"} {
		p := produce(t, output, endpoint.Options{})
		clients := []net.Conn{connect(t, p.address(t)), connect(t, p.address(t))}
		eventually(t, "both clients", func() bool { return p.Stats().Clients == 2 })
		sent := []*stream.Sample{wide, other, wide}
		for _, s := range sent {
			p.Offer(s)
		}
		for _, conn := range clients {
			check(t, conn.SetDeadline(time.Now().Add(3*patience)))
			reader, got := stream.NewReader(conn), new(stream.Sample)
			for i, want := range sent {
				if err := reader.Read(got); err != nil || !got.Header.Equal(want.Header) || !slices.Equal(got.Values, want.Values) {
					t.Fatalf("%s: sample %d differs: %v", output, i, err)
				}
			}
		}
	}
}

func TestAnInputRedials(t *testing.T) {
	eachServer(t, func(t *testing.T, output, input string) {
		first := produce(t, fmt.Sprintf(output, ":0"), endpoint.Options{})
		c := consume(t, fmt.Sprintf(input, first.address(t)))
		first.send(t, 1)
		check(t, first.Close(t.Context()))
		produce(t, fmt.Sprintf(output, first.address(t)), endpoint.Options{}).send(t, 2)
		c.expect(t, 1, 2)
	})
}

func TestServeEachPlaysToEveryClientAndStaysConnected(t *testing.T) {
	eachServer(t, func(t *testing.T, output, input string) {
		opts, logs := observed(endpoint.Options{})
		background(t, func(ctx context.Context) error {
			e := must(endpoint.ParseOutput(fmt.Sprintf(output, ":0")))
			return endpoint.ServeEach(ctx, e, opts, func(_ context.Context, emit endpoint.Emit) error {
				return errors.Join(emit(numbered(1)), emit(numbered(2)))
			})
		})
		for range 3 {
			consume(t, fmt.Sprintf(input, logs.address(t))).expect(t, 1, 2)
		}
		if n := logs.count("Client disconnected"); n > 0 {
			t.Errorf("%d clients were disconnected", n)
		}
	})
}

func TestSendersAndAListeningInput(t *testing.T) {
	c := consume(t, "listen://:0")
	broken := connect(t, c.address(t))
	must(io.WriteString(broken, "time,n\n2024-01-01 00:00:00,1\n2024-01-01 00:00:01,12"))
	check(t, broken.Close())
	c.expect(t, 1)
	c.await(t, "Dropped a sender", 1)

	for n, prefix := range []string{"", "csv+"} {
		produce(t, prefix+"tcp://"+c.address(t), endpoint.Options{}).send(t, n)
		c.expect(t, n)
	}
}

func TestDefaultFormatsOnTheWire(t *testing.T) {
	tcp := produce(t, "listen://:0", endpoint.Options{})
	conn := connect(t, tcp.address(t))
	tcp.send(t, 1)
	check(t, tcp.Close(t.Context()))
	if got := string(must(io.ReadAll(conn))); !strings.HasPrefix(got, "timB\n") {
		t.Errorf("listen:// wrote %q", got)
	}

	web := produce(t, "http://:0/data", endpoint.Options{})
	get := func(path string) (int, string) {
		response, err := http.Get("http://" + web.address(t) + path)
		check(t, err)
		defer response.Body.Close()
		if response.StatusCode == http.StatusOK {
			web.send(t, 1)
			check(t, web.Close(t.Context()))
		}
		return response.StatusCode, string(must(io.ReadAll(response.Body)))
	}
	if status, body := get("/other"); status != http.StatusNotFound || !strings.Contains(body, "/data") {
		t.Errorf("another path gave %d %q", status, body)
	}
	if _, body := get("/data"); body != "time,tags,n\n1970-01-01 00:00:01,,1\n" {
		t.Errorf("http:// wrote %q", body)
	}
}

// bulky returns a sample of which a few thousand overflow every buffer on the way to a client.
func bulky(n int) *stream.Sample {
	s := numbered(n)
	s.Tags = padding
	return s
}

var padding = stream.Tags{}.With("padding", strings.Repeat("x", 16<<10))

func TestAStalledClientHoldsNobodyUp(t *testing.T) {
	p := produce(t, "listen://:0", endpoint.Options{})
	connect(t, p.address(t))
	c := consume(t, "tcp://"+p.address(t))
	// Once a sample has reached c, both are connected.
	eventually(t, "the client that reads", func() bool { p.send(t, -1); return len(c.numbers) > 0 })
	p.send(t, -2)
	eventually(t, "the end of the first samples", func() bool { return <-c.numbers == -2 })

	// Until its socket is full, the stalled client is the faster one. So the other is never sent more than its queue holds.
	for numbers := range slices.Chunk(upTo(2000), 100) {
		background(t, func(ctx context.Context) (err error) {
			for _, n := range numbers {
				err = errors.Join(err, p.Write(ctx, bulky(n)))
			}
			return err
		})
		c.expect(t, numbers...)
	}
	check(t, p.Close(t.Context()))
	if p.Stats().Dropped == 0 || p.count("Dropping samples") != 1 {
		t.Errorf("dropped %d samples and logged %v", p.Stats().Dropped, p.All())
	}
}

func TestALiveOutputDropsInsteadOfWaiting(t *testing.T) {
	p := produce(t, "listen://:0", endpoint.Options{Live: true})
	p.send(t, 1, 2, 3)
	if p.Stats().Dropped != 3 {
		t.Errorf("dropped %d samples without a client, want 3", p.Stats().Dropped)
	}

	stalled := connect(t, p.address(t))
	p.await(t, "Client connected", 1)
	for n := range 2000 {
		check(t, p.Write(t.Context(), bulky(n)))
	}
	background(t, p.Close)
	received := 0
	for reader := stream.NewReader(stalled); reader.Read(&stream.Sample{}) == nil; {
		received++
	}
	if dropped := int(p.Stats().Dropped) - 3; dropped == 0 || received+dropped != 2000 {
		t.Errorf("of 2000 samples, %d were received and %d dropped", received, dropped)
	}
}

func TestAWaitingWriteEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if err := produce(t, "listen://:0", endpoint.Options{}).Write(ctx, numbered(1)); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, want that of the context", err)
	}
}

func TestAServerWithoutAHostUsesTheBindAddress(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has all of 127.0.0.0/8 on loopback")
	}
	for output, want := range map[string]string{"listen://:0": "127.0.0.7:", "listen://127.0.0.1:0": "127.0.0.1:"} {
		if got := produce(t, output, endpoint.Options{BindAddress: "127.0.0.7"}).address(t); !strings.HasPrefix(got, want) {
			t.Errorf("%s listens on %s, want %s", output, got, want)
		}
	}
}

func TestAPortInUseIsAnError(t *testing.T) {
	taken := must(endpoint.ParseInput("listen://" + produce(t, "listen://:0", endpoint.Options{}).address(t)))
	_, asOutput := endpoint.Open(t.Context(), taken, endpoint.Options{})
	asInput := endpoint.Read(t.Context(), []endpoint.Endpoint{taken}, endpoint.Options{}, nil)
	for _, err := range []error{asOutput, asInput} {
		if err == nil || !strings.Contains(err.Error(), "address already in use") {
			t.Errorf("error = %v, want one about the address", err)
		}
	}
}
