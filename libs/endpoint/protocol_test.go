package endpoint_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
)

// scripted is a receiver whose every answer the test gives.
type scripted struct {
	batches chan []int
	answers chan answer
}

type answer struct {
	done int
	err  error
}

var receivers sync.Map // by host

func init() {
	endpoint.Register(endpoint.Protocol{Scheme: "scripted+test", Output: func(a endpoint.Address) (endpoint.Sink, error) {
		_, err := a.Parameters("known")
		receiver, _ := receivers.Load(a.URL.Host)
		sink, _ := receiver.(scripted)
		return sink, err
	}})
}

func (s scripted) Open(context.Context, *endpoint.Outlet) (endpoint.Sender, error) { return s, nil }
func (scripted) Close()                                                            {}

func (s scripted) Send(ctx context.Context, batch []stream.Sample) (int, error) {
	var numbers []int
	for _, sample := range batch {
		numbers = append(numbers, int(sample.Values[0]))
	}
	s.batches <- numbers
	select {
	case a := <-s.answers:
		return a.done, a.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func produceScripted(t *testing.T, opts endpoint.Options) (producer, scripted) {
	receiver := scripted{make(chan []int, 100), make(chan answer, 100)}
	receivers.Store(t.Name(), receiver)
	return produce(t, "scripted+test://"+t.Name(), opts), receiver
}

func (s scripted) expect(t *testing.T, numbers ...int) {
	t.Helper()
	if got := <-s.batches; !slices.Equal(got, numbers) {
		t.Fatalf("got the batch %v, want %v", got, numbers)
	}
}

func TestABatchIsSentUntilItIsTakenOrRefused(t *testing.T) {
	t.Parallel()
	out, receiver := produceScripted(t, endpoint.Options{})
	out.send(t, 0)
	receiver.expect(t, 0)
	out.send(t, 1, 2, 3, 4)
	receiver.answers <- answer{done: 1}
	receiver.expect(t, 1, 2, 3, 4)
	receiver.answers <- answer{1, errors.New("away")}
	receiver.expect(t, 2, 3, 4)
	if queued := out.Stats().Queued; queued != 3 {
		t.Errorf("%d samples are queued, want 3", queued)
	}
	receiver.answers <- answer{1, endpoint.Refused(errors.New("never"))}
	check(t, out.Flush(t.Context()))
	if stats := out.Stats(); stats.Samples != 5 || stats.Dropped != 2 || stats.Queued != 0 || !strings.Contains(stats.LastLoss.Reason, "never") {
		t.Errorf("got %+v", stats)
	}
}

func TestAStalledReceiverHoldsTheStepBack(t *testing.T) {
	t.Parallel()
	out, _ := produceScripted(t, endpoint.Options{})
	ctx, stop := context.WithCancel(t.Context())
	var writing sync.WaitGroup
	writing.Go(func() {
		for err := error(nil); err == nil; {
			err = out.Write(ctx, numbered(1))
		}
	})
	eventually(t, "the writer to wait", func() bool { return out.Stats().Waiting })
	if stats := out.Stats(); stats.Queued > 2*endpoint.BatchBytes/8 || stats.Dropped > 0 {
		t.Errorf("got %+v", stats)
	}
	stop()
	writing.Wait()
	if err := out.Flush(ctx); err == nil {
		t.Error("Flush returns although nothing is acknowledged")
	}
}

func TestALiveProducerDropsWhatAStalledReceiverLeaves(t *testing.T) {
	t.Parallel()
	const written = 200_000
	out, _ := produceScripted(t, endpoint.Options{Live: true})
	out.send(t, upTo(written)...)
	if stats := out.Stats(); stats.Queued > written/3 || stats.Queued+int(stats.Dropped) != written {
		t.Errorf("got %+v", stats)
	}
	ended, end := context.WithCancel(t.Context())
	end()
	if check(t, out.Close(ended)); out.Stats().Dropped != written {
		t.Errorf("got %+v", out.Stats())
	}
}

func TestARegisteredSchemeIsCheckedWhenItIsParsed(t *testing.T) {
	for text, want := range map[string]string{
		"json+scripted+test://h":  "takes no json+",
		"scripted+test://h?typo=": `unknown parameter "typo": use known, tls`,
		"scripted://h":            "scripted+test",
	} {
		if _, err := endpoint.ParseOutput(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want %q", text, err, want)
		}
	}
	if _, err := endpoint.ParseInput("scripted+test://h"); err == nil || !strings.Contains(err.Error(), "only be an output") {
		t.Errorf("error = %v", err)
	}
}

func TestAFileOfLinesIsAppendedToAfterAKill(t *testing.T) {
	for prefix, c := range map[string]struct{ before, after string }{
		"json+":   {`{"ts":1769860800,"n":1}`, `{"ts":1769860800,"n":1}` + "\n" + `{"time":"1970-01-01T00:00:02Z","tags":{},"values":{"n":2}}` + "\n"},
		"influx+": {"bitflow n=1 1\nbitflow n=7 1", "bitflow n=1 1\nbitflow n=2 0000000002000000000\n"},
	} {
		path := filepath.Join(t.TempDir(), "out")
		check(t, os.WriteFile(path, []byte(c.before), 0o600))
		out := produce(t, prefix+"file://"+path, endpoint.Options{})
		out.send(t, 2)
		check(t, out.Flush(t.Context()))
		if got := string(must(os.ReadFile(path))); got != c.after {
			t.Errorf("got %q, want %q", got, c.after)
		}
	}
}

func TestLinesCrossASocket(t *testing.T) {
	for output, input := range map[string]string{"json+listen://:0": "tcp://", "influx+listen://:0": "influx+tcp://", "json+http://:0": "json+http://"} {
		out := produce(t, output, endpoint.Options{})
		in := consume(t, input+out.address(t))
		out.send(t, upTo(10)...)
		in.expect(t, upTo(10)...)
	}
}
