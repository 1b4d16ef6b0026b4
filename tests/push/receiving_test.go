package push_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/prometheus/prompb"
	colmetricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip" // for the scripted peers
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"bitflow.com/bitflow/tests/rig"
)

const protobuf = "application/x-protobuf"

func writeRequest(all ...prompb.TimeSeries) []byte {
	return snappy.Encode(nil, must((&prompb.WriteRequest{Timeseries: all}).Marshal()))
}

func seriesOf(name string, second int, value float64) prompb.TimeSeries {
	return prompb.TimeSeries{Labels: []prompb.Label{{Name: "__name__", Value: name}}, Samples: []prompb.Sample{{Timestamp: int64(second) * 1000, Value: value}}}
}

func requestOf(text []byte) *otlpRequest {
	request := new(otlpRequest)
	must(0, protojson.Unmarshal(text, request))
	return request
}

func gzipped(content []byte) []byte {
	var packed bytes.Buffer
	w := must(gzip.NewWriterLevel(&packed, gzip.BestSpeed))
	must(w.Write(content))
	must(0, w.Close())
	return packed.Bytes()
}

func dialOTLP(t *testing.T, address string) colmetricspb.MetricsServiceClient {
	conn := must(grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { conn.Close() })
	return colmetricspb.NewMetricsServiceClient(conn)
}

// stall starts a request, and never finishes it.
func stall(t *testing.T, address, path string) {
	conn := must(net.Dial("tcp", address))
	t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: x\r\nContent-Type: %s\r\nContent-Length: 20000000\r\n\r\nx", path, protobuf)
}

func (a answer) is(status int, says string) error {
	return rig.Equal("the answer "+a.Body, []any{status, true}, []any{a.Status, strings.Contains(a.Body, says)})
}

func TestBadRemoteWriteHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	step, address := listener(t, "remote-write://:0?wait=5m")
	url, good := "http://"+address+"/api/v1/write", writeRequest(seriesOf("a", 1, 1))
	for range 5 {
		stall(t, address, "/api/v1/write")
	}
	partly := post(url, writeRequest(seriesOf("b", 1, 2), seriesOf("", 1, 0)))
	cut := must((&prompb.WriteRequest{Timeseries: []prompb.TimeSeries{seriesOf("never", 1, 0), seriesOf("cut", 1, 0)}}).Marshal())
	rig.Must(t,
		post(url, []byte("plain text")).is(http.StatusBadRequest, "snappy"),
		post(url, snappy.Encode(nil, cut[:len(cut)-1])).is(http.StatusBadRequest, "not valid protobuf"),
		post(url, binary.AppendUvarint(nil, 1<<31)).is(http.StatusRequestEntityTooLarge, "20 MiB"),
		post(url, good, "Content-Encoding", "zstd").is(http.StatusUnsupportedMediaType, "snappy"),
		post(url, good, "Content-Type", protobuf+";proto=io.prometheus.write.v3.Request").is(http.StatusUnsupportedMediaType, "v2.Request"),
		post(url, good, "Content-Type", protobuf+";proto=io.prometheus.write.v2.Request").is(http.StatusBadRequest, "1.0"),
		post("http://"+address+"/", good).is(http.StatusNotFound, "/api/v1/write"),
		partly.is(http.StatusBadRequest, "no name"), rig.Equal("samples written", "1", partly.Header.Get("X-Prometheus-Remote-Write-Samples-Written")),
		post(url, good).is(http.StatusNoContent, ""),
		rig.Equal("what a planned stop passes on", "time,tags,a,b\n1970-01-01 00:00:01,,1,2\n", step.stop()),
		step.logs("Skipping a bad message"), step.logs("Rejecting some points"))
}

func TestBadOTLPHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	const want = "time,tags,a\n1970-01-01 00:00:01,host.name=h source=h,1\n"
	partly := otlpJSON("h", gauge("a", 1, 1), `{"name": "e", "exponentialHistogram": {"dataPoints": [{}, {}]}}`)
	checkPartial := func(response *otlpResponse) error {
		partial := response.GetPartialSuccess()
		return rig.Equal("the partial success", []any{int64(2), true}, []any{partial.GetRejectedDataPoints(), strings.Contains(partial.GetErrorMessage(), "exponential")})
	}
	huge := &otlpRequest{ResourceMetrics: []*metricspb.ResourceMetrics{{SchemaUrl: strings.Repeat("x", 21<<20)}}}

	t.Run("HTTP", func(t *testing.T) {
		step, address := listener(t, "otlp+http://:0?wait=5m")
		url, response := "http://"+address+"/v1/metrics", new(otlpResponse)
		stall(t, address, "/v1/metrics")
		rig.Must(t,
			post(url, []byte{0xff}, "Content-Type", protobuf).is(http.StatusBadRequest, "not valid protobuf"),
			post(url, []byte("{"), "Content-Type", "application/json").is(http.StatusBadRequest, `"message"`),
			post(url, []byte("x"), "Content-Type", protobuf, "Content-Encoding", "gzip").is(http.StatusBadRequest, "not gzip"),
			post(url, gzipped(must(proto.Marshal(huge))), "Content-Type", protobuf, "Content-Encoding", "gzip").is(http.StatusRequestEntityTooLarge, "20 MiB"),
			post(url, nil, "Content-Type", "text/plain").is(http.StatusUnsupportedMediaType, protobuf),
			post(url, nil, "Content-Type", protobuf).is(http.StatusOK, ""),
			protojson.Unmarshal([]byte(post(url, partly, "Content-Type", "application/json; charset=utf-8").Body), response), checkPartial(response),
			rig.Equal("what a planned stop passes on", want, step.stop()), step.logs("Skipping a bad message"))
	})
	t.Run("gRPC", func(t *testing.T) {
		step, address := listener(t, "otlp://:0?wait=5m")
		client, broken := dialOTLP(t, address), new(otlpRequest)
		broken.ProtoReflect().SetUnknown([]byte{0x0a, 0x01, 0xff})
		code := func(_ *otlpResponse, err error) codes.Code { return status.Code(err) }
		rig.Must(t,
			rig.Equal("a broken request", codes.InvalidArgument, code(client.Export(t.Context(), broken))),
			rig.Equal("a large one", codes.ResourceExhausted, code(client.Export(t.Context(), huge))),
			rig.Equal("one that unpacks to that", codes.ResourceExhausted, code(client.Export(t.Context(), huge, grpc.UseCompressor("gzip")))),
			checkPartial(must(client.Export(t.Context(), requestOf(partly)))),
			rig.Equal("what a planned stop passes on", want, step.stop()), step.logs("Skipping a bad message"))
	})
}

func TestOnlyASenderWithTheCredentialsIsHeard(t *testing.T) {
	t.Parallel()
	id, right, wrong := newIdentity(t), fileWith(t, []byte("sesame")), fileWith(t, []byte("barley"))
	for _, scheme := range []string{"remote-write", "otlp", "otlp+http"} {
		step, address := listener(t, scheme+"://:0?wait=0s&token_file="+right+"&"+id.parameters())
		output := scheme + "://" + address + "?server_name=peer&" + id.parameters() + "&token_file="
		refused := send(t, "time,tags,a\n1970-01-01 00:00:01,,1\n", output+wrong)
		send(t, "time,tags,a\n1970-01-01 00:00:02,,2\n", output+right)
		rig.Eventually(t, func() error { return step.prints("time,tags,a\n1970-01-01 00:00:02,,2\n") })
		rig.Must(t, refused.logs("credentials are missing or wrong"))
	}
}

// Each sender stands for a host, and goes on with its next collection only when the last was taken.
func TestMemoryStaysFlatWhileTheReceiverStalls(t *testing.T) {
	t.Parallel()
	const senders, width = 8, 1000
	var names []string
	for i := range width {
		names = append(names, fmt.Sprint("metric_", i))
	}
	for scheme, connect := range map[string]func(t *testing.T, address string, host int) (push func(second int) (taken bool)){
		"remote-write": func(t *testing.T, address string, host int) func(int) bool {
			return func(second int) bool {
				var all []prompb.TimeSeries
				for _, name := range names {
					s := seriesOf(name, second, 1)
					s.Labels = append(s.Labels, prompb.Label{Name: "instance", Value: fmt.Sprint(host)})
					all = append(all, s)
				}
				a := post("http://"+address+"/api/v1/write", writeRequest(all...))
				if a.Status != http.StatusNoContent && (a.Status != http.StatusServiceUnavailable || a.Header.Get("Retry-After") != "1") {
					t.Errorf("the answer is %v", a)
				}
				return a.Status == http.StatusNoContent
			}
		},
		"otlp": func(t *testing.T, address string, host int) func(int) bool {
			var metrics []string
			for _, name := range names {
				metrics = append(metrics, gauge(name, 1, 1))
			}
			client, request := dialOTLP(t, address), requestOf(otlpJSON(fmt.Sprint(host), metrics...))
			return func(second int) bool {
				for _, m := range request.GetResourceMetrics()[0].GetScopeMetrics()[0].GetMetrics() {
					m.GetGauge().GetDataPoints()[0].TimeUnixNano = uint64(second) * 1e9
				}
				_, err := client.Export(t.Context(), request)
				if err != nil && (status.Code(err) != codes.Unavailable || len(status.Convert(err).Details()) != 1) {
					t.Errorf("the answer is %v", err)
				}
				return err == nil
			}
		},
	} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			resumed := make(chan struct{})
			store := (&backend{answer: func(ctx context.Context) (*otlpResponse, error) {
				select {
				case <-resumed:
				case <-ctx.Done():
				}
				return new(otlpResponse), ctx.Err()
			}}).start(t)
			step, address := listener(t, scheme+"://:0?wait=0s", "--out", "otlp://"+store.address)
			var taken, refused atomic.Int64
			var enough atomic.Bool
			var sending sync.WaitGroup
			finish := sync.OnceFunc(func() { enough.Store(true); close(resumed); sending.Wait() })
			defer finish()
			for host := range senders {
				push := connect(t, address, host)
				sending.Go(func() {
					for second := 1; !enough.Load(); {
						if push(second) {
							second++
							taken.Add(1)
						} else {
							refused.Add(1)
						}
					}
				})
			}
			awaitRefusals := func(count int64) {
				rig.Eventually(t, func() error { return rig.Equal("whether requests are refused", true, refused.Load() >= count) })
			}
			awaitRefusals(senders)
			before, takenBefore := step.memory("VmHWM"), taken.Load()
			awaitRefusals(4 * senders)
			t.Logf("%.1f MiB, then %.1f MiB, with %d requests taken", before, step.memory("VmHWM"), taken.Load())
			rig.Must(t, rig.Equal("requests taken during the stall", takenBefore, taken.Load()), rig.Equal("whether memory is flat", true, step.memory("VmHWM") < before+10))

			finish()
			rig.Eventually(t, func() error { return rig.Equal("points that have arrived", taken.Load()*width, int64(store.count())) })
		})
	}
}

// The pages of the program's file are left to the benchmark. How many of them count as resident differs by several MiB
// between two copies of one file.
func TestAnIdleStepAllocatesLittle(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"remote-write", "otlp", "otlp+http"} {
		step, _ := listener(t, scheme+"://:0", "--out", scheme+"://"+freeAddress(t))
		if own := step.memory("RssAnon"); own >= 10 {
			t.Errorf("%s: %.1f MiB are its own, want less than 10", scheme, own)
		}
	}
}

func TestAWrongURLIsRefusedAtTheStart(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"--in remote-write://127.0.0.1":                    "needs a port",
		"--in remote-write://:0?rate=true":                 `unknown parameter "rate"`,
		"--in otlp://:0?wait=10":                           "wait is a duration",
		"--in otlp://:0/v1/metrics":                        "otlp+http://",
		"--in - --out otlp+http://:4318":                   "no host",
		"--in - --out remote-write://127.0.0.1:1?version=": "version is 1 or 2",
		"--in - --out otlp://127.0.0.1:1?compression=zstd": "gzip or none",
	} {
		if said, err := stepCommand(strings.Fields("sink " + args)...).CombinedOutput(); err == nil || !strings.Contains(string(said), want) {
			t.Errorf("%s: %v: %s", args, err, said)
		}
	}
}

func TestAPlannedStopPassesOnAllThatWasAnswered(t *testing.T) {
	t.Parallel()
	const seconds, width = 40, 1000
	store := new(backend).start(t)
	step, address := listener(t, "remote-write://:0?wait=5m", "--out", "otlp://"+store.address)
	for second := range seconds {
		var all []prompb.TimeSeries
		for i := range width {
			all = append(all, seriesOf(fmt.Sprint("metric_", i), 1+second, 1))
		}
		rig.Must(t, post("http://"+address+"/api/v1/write", writeRequest(all...)).is(http.StatusNoContent, ""))
	}
	before := store.count()
	step.stop()
	rig.Must(t, rig.Equal("points before and after the stop", []int{0, seconds * width}, []int{before, store.count()}))
}
