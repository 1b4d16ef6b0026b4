package push_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/prometheus/prompb"
	colmetricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"bitflow.com/bitflow/tests/rig"
)

const oneSample = "time,tags,a\n1970-01-01 00:00:01,,1\n"

var partialSuccess = &otlpResponse{PartialSuccess: &colmetricspb.ExportMetricsPartialSuccess{RejectedDataPoints: 1, ErrorMessage: "too old"}}

// tries is when a scripted receiver was asked.
type tries struct {
	mu    sync.Mutex
	times []time.Time
}

func (r *tries) note() (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.times = append(r.times, time.Now())
	return len(r.times)
}

// check expects either a second try, after at least that pause, or a sample that is counted as dropped.
func (r *tries) check(step *process, again bool, pause time.Duration) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	want := []any{1, true, true}
	if again {
		want = []any{2, false, true}
	}
	return rig.Equal("tries, whether the sample was dropped, and whether the pause was kept", want,
		[]any{len(r.times), step.logs("Dropping samples") == nil, r.times[len(r.times)-1].Sub(r.times[0]) >= pause})
}

func TestWhichHTTPAnswersAreRetried(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		output string
		status int
		again  bool
		pause  time.Duration
		body   []byte
	}{
		{output: "remote-write://%s", status: 500, again: true},
		{output: "remote-write://%s", status: 429, again: true, pause: time.Second},
		{output: "remote-write://%s", status: 400},
		{output: "remote-write://%s", status: 307},
		{output: "remote-write://%s?version=2", status: 204}, // without saying what it has written
		{output: "otlp+http://%s", status: 503, again: true, pause: time.Second},
		{output: "otlp+http://%s", status: 429, again: true},
		{output: "otlp+http://%s", status: 500},
		{output: "otlp+http://%s", status: 200, body: must(proto.Marshal(partialSuccess))},
	} {
		t.Run(fmt.Sprint(c.output, " ", c.status), func(t *testing.T) {
			var asked tries
			receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if asked.note() == 1 {
					w.Header().Set("Retry-After", fmt.Sprint(c.pause.Seconds()))
					w.Header().Set("Content-Type", protobuf)
					w.WriteHeader(c.status)
					_, _ = w.Write(c.body)
				}
			}))
			defer receiver.Close()
			rig.Must(t, asked.check(send(t, oneSample, fmt.Sprintf(c.output, receiver.Listener.Addr())), c.again, c.pause))
		})
	}
}

func TestWhichGRPCAnswersAreRetried(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		code  codes.Code
		again bool
		pause time.Duration
	}{
		{code: codes.Unavailable, again: true},
		{code: codes.ResourceExhausted, again: true, pause: time.Second},
		{code: codes.ResourceExhausted},
		{code: codes.InvalidArgument},
		{code: codes.OK}, // with a partial success
	} {
		t.Run(fmt.Sprint(c.code, " ", c.pause), func(t *testing.T) {
			var asked tries
			store := (&backend{answer: func(context.Context) (*otlpResponse, error) {
				if asked.note() > 1 {
					return new(otlpResponse), nil
				}
				s := status.New(c.code, "no")
				if c.pause > 0 {
					s = must(s.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(c.pause)}))
				}
				return partialSuccess, s.Err()
			}}).start(t)
			rig.Must(t, asked.check(send(t, oneSample, "otlp://"+store.address), c.again, c.pause))
		})
	}
}

func TestOnlyTheRequestThatFailedIsSentAgain(t *testing.T) {
	t.Parallel()
	const rows, width = 7, 1500
	csv, want := "time,tags", map[string]int{}
	for column := range width {
		csv += fmt.Sprint(",m", column)
		for row := range rows {
			want[fmt.Sprint("m", column, "@", 1000*(1+row))] = 1
		}
	}
	for row := range rows {
		csv += fmt.Sprintf("\n1970-01-01 00:00:0%d,%s", 1+row, strings.Repeat(",1", width))
	}
	var asked tries
	got := map[string]int{}
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.note()%2 == 0 || r.Header.Get("X-Scope-OrgID") != "shop" {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		var request prompb.WriteRequest
		must(0, request.Unmarshal(must(snappy.Decode(nil, readAll(r.Body)))))
		for _, s := range request.Timeseries {
			got[fmt.Sprint(s.Labels[0].Value, "@", s.Samples[0].Timestamp)]++
		}
	}))
	send(t, csv+"\n", fmt.Sprint("remote-write://", receiver.Listener.Addr(), "?tenant=shop"))
	receiver.Close()
	rig.Must(t, rig.Equal("how often each point was taken", want, got))
}
