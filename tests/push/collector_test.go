package push_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	colmetricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/grpc"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

type (
	otlpRequest  = colmetricspb.ExportMetricsServiceRequest
	otlpResponse = colmetricspb.ExportMetricsServiceResponse
)

// backend is a stand-in for a metrics store, made of OTLP's generated code.
type backend struct {
	colmetricspb.UnimplementedMetricsServiceServer
	address string
	// answer, if set, gives the result of a request.
	answer func(context.Context) (*otlpResponse, error)

	mu     sync.Mutex
	points []string
}

func (b *backend) start(t *testing.T) *backend {
	listener, server := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer()
	colmetricspb.RegisterMetricsServiceServer(server, b)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	b.address = listener.Addr().String()
	return b
}

func (b *backend) Export(ctx context.Context, request *otlpRequest) (response *otlpResponse, err error) {
	if response = new(otlpResponse); b.answer != nil {
		if response, err = b.answer(ctx); err != nil {
			return nil, err
		}
	}
	spell := func(attributes []*commonpb.KeyValue) (pairs []string) {
		for _, a := range attributes {
			pairs = append(pairs, a.GetKey()+"="+a.GetValue().GetStringValue())
		}
		return pairs
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, resource := range request.GetResourceMetrics() {
		for _, scope := range resource.GetScopeMetrics() {
			for _, m := range scope.GetMetrics() {
				for _, p := range m.GetGauge().GetDataPoints() {
					b.points = append(b.points, fmt.Sprintf("%v %s%v %d %v flags=%d",
						spell(resource.GetResource().GetAttributes()), m.GetName(), spell(p.GetAttributes()), p.GetTimeUnixNano(), p.GetAsDouble(), p.GetFlags()))
				}
			}
		}
	}
	return response, nil
}

func (b *backend) count() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.points)
}

func (b *backend) has(want ...string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return rig.Equal("the points", slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(b.points)))
}

// collector is a real one. It takes gRPC with mutual TLS and plain HTTP.
type collector struct{ grpc, http string }

func startCollector(t *testing.T, id identity, exporters map[string]string) collector {
	program, c := servers.Collector(t), collector{freeAddress(t), freeAddress(t)}
	config := fmt.Sprintf(`
receivers:
  otlp:
    protocols:
      grpc: {endpoint: "%s", tls: {cert_file: %s, key_file: %s, client_ca_file: %s}}
      http: {endpoint: "%s"}
exporters:`, c.grpc, id.cert, id.key, id.ca, c.http)
	var names []string
	for name, settings := range exporters {
		config, names = config+"\n  "+name+": {"+settings+"}", append(names, name)
	}
	config += "\nservice: {pipelines: {metrics: {receivers: [otlp], exporters: [" + strings.Join(names, ", ") + "]}}}"
	start(t, exec.Command(program, "--config", "file:"+fileWith(t, []byte(config))))
	awaitPort(t, c.grpc)
	awaitPort(t, c.http)
	return c
}

type answer struct {
	Status int
	Header http.Header
	Body   string
}

// post takes the header's keys and values by turns.
func post(url string, body []byte, header ...string) answer {
	request := must(http.NewRequest(http.MethodPost, url, bytes.NewReader(body)))
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // readAll closes it.
	if err != nil {
		return answer{Body: err.Error()}
	}
	return answer{response.StatusCode, response.Header, string(readAll(response.Body))}
}

func otlpJSON(host string, metrics ...string) []byte {
	return fmt.Appendf(nil, `{"resourceMetrics": [{"resource": {"attributes": [{"key": "host.name", "value": {"stringValue": %q}}]},
		"scopeMetrics": [{"scope": {"name": "test"}, "metrics": [%s]}]}]}`, host, strings.Join(metrics, ","))
}

func gauge(name string, second int, value float64) string {
	return fmt.Sprintf(`{"name": %q, "gauge": {"dataPoints": [{"timeUnixNano": "%d000000000", "asDouble": %v}]}}`, name, second, value)
}

func TestAStepGetsWhatACollectorExports(t *testing.T) {
	t.Parallel()
	servers.Collector(t)
	id, token := newIdentity(t), fileWith(t, []byte("sesame\n"))
	// The wait covers the time between the requests below, even on a loaded machine. The planned stop ends it.
	overGRPC, grpcAddress := listener(t, "otlp://:0?wait=5m&token_file="+token+"&"+id.parameters())
	overHTTP, httpAddress := listener(t, "otlp+http://:0?wait=5m")
	withRates, jsonAddress := listener(t, "otlp+http://:0?wait=5m&rates=true")
	const now = "sending_queue: {enabled: false}, timeout: 1m, "
	c := startCollector(t, id, map[string]string{
		"otlp_grpc": now + fmt.Sprintf(`endpoint: "%s", headers: {authorization: Bearer sesame}, tls: {ca_file: %s, cert_file: %s, key_file: %s, server_name_override: peer}`,
			grpcAddress, id.ca, id.cert, id.key),
		"otlp_http":      now + `endpoint: "http://` + httpAddress + `"`,
		"otlp_http/json": now + `endpoint: "http://` + jsonAddress + `", encoding: json`,
	})

	// The later collection comes first, and each metric in a request of its own.
	for _, n := range []int{2, 1} {
		times := fmt.Sprintf(`"timeUnixNano": "17000000%d0123456789", "startTimeUnixNano": "1700000000123456789"`, n)
		interval := fmt.Sprintf(`"timeUnixNano": "17000000%d0123456789", "startTimeUnixNano": "17000000%d0123456789"`, n, n-1)
		for _, metric := range []string{
			fmt.Sprintf(`{"name": "system.load", "gauge": {"dataPoints": [{%s, "asDouble": 0.%d, "attributes": [{"key": "path", "value": {"stringValue": "/a b,ü"}}]}]}}`, times, n),
			fmt.Sprintf(`{"name": "requests", "sum": {"aggregationTemporality": 2, "isMonotonic": true, "dataPoints": [{%s, "asInt": %d}]}}`, times, 100*n),
			fmt.Sprintf(`{"name": "open", "sum": {"aggregationTemporality": 2, "dataPoints": [{%s, "asInt": %d}]}}`, times, -n),
			fmt.Sprintf(`{"name": "errors", "sum": {"aggregationTemporality": 1, "isMonotonic": true, "dataPoints": [{%s, "asInt": %d}]}}`, interval, 5*n),
			fmt.Sprintf(`{"name": "wait", "histogram": {"aggregationTemporality": 2, "dataPoints": [{%s, "count": %d, "sum": %d, "explicitBounds": [0.5], "bucketCounts": [%d, %d]}]}}`,
				times, 30*n, 7*n, 10*n, 20*n),
		} {
			rig.Must(t, rig.Equal("the status", http.StatusOK, post("http://"+c.http+"/v1/metrics", otlpJSON("db-1", metric), "Content-Type", "application/json").Status))
		}
	}

	const (
		header = "time,tags,errors,open,requests,system.load{path=/a%20b%2Cü},wait_bucket{le=+Inf},wait_bucket{le=0.5},wait_count,wait_sum\n"
		first  = header + "2023-11-14 22:13:30.123456789,host.name=db-1 source=db-1,"
		second = "\n2023-11-14 22:13:40.123456789,host.name=db-1 source=db-1,"
		plain  = first + "5,-1,100,0.1,30,10,30,7" + second + "15,-2,200,0.2,60,20,60,14\n"
	)
	rig.Must(t, rig.Equal("over gRPC", plain, overGRPC.stop()), rig.Equal("over HTTP", plain, overHTTP.stop()),
		rig.Equal("as JSON, with rates", first+"0.5,-1,NaN,0.1,NaN,NaN,NaN,NaN"+second+"1,-2,10,0.2,3,1,3,0.7\n", withRates.stop()))
}

func TestACollectorGetsWhatAStepExports(t *testing.T) {
	t.Parallel()
	id, store := newIdentity(t), new(backend).start(t)
	c := startCollector(t, id, map[string]string{"otlp_grpc": `endpoint: "` + store.address + `", tls: {insecure: true}`})
	var want []string
	for via, output := range map[string]string{
		"grpc":       "otlp://" + c.grpc + "?server_name=peer&" + id.parameters(),
		"plain-grpc": "otlp://" + c.grpc + "?compression=none&server_name=peer&" + id.parameters(),
		"http":       "otlp+http://" + c.http,
		"plain-http": "otlp+http://" + c.http + "/v1/metrics?compression=none",
	} {
		send(t, strings.ReplaceAll(`time,tags,disk/io,requests{path=/a%20b%2Cü}
1970-01-01 00:00:01.000000001,via=VIA,NaN,0.1
1970-01-01 00:00:02,via=VIA,-Inf,1e300
time,tags,disk/io
1970-01-01 00:00:03,via=VIA,3
1970-01-01 00:00:04,via=VIA,4
`, "VIA", via), output)
		for _, point := range []string{
			"disk/io[] 1000000001 NaN flags=0", "disk/io[] 2000000000 -Inf flags=0", "disk/io[] 3000000000 3 flags=0", "disk/io[] 4000000000 4 flags=0",
			"requests[path=/a b,ü] 1000000001 0.1 flags=0", "requests[path=/a b,ü] 2000000000 1e+300 flags=0", "requests[path=/a b,ü] 4000000000 0 flags=1",
		} {
			want = append(want, "[via="+via+"] "+point)
		}
	}
	rig.Eventually(t, func() error { return store.has(want...) })
}

func TestTheOTLPExample(t *testing.T) {
	t.Parallel()
	store, grpcAddress, httpAddress := new(backend).start(t), freeAddress(t), freeAddress(t)
	step := runExample(t, "otlp.yaml", "//:4317", "//"+grpcAddress, "//:4318", "//"+httpAddress, "otel-collector.monitoring:4317", store.address)[0]
	for host, output := range map[string]string{"a": "otlp://" + grpcAddress, "b": "otlp+http://" + httpAddress} {
		send(t, "time,tags,go.goroutine.count,system.cpu.load_average.1m,golden\n1970-01-01 00:00:01,host.name="+host+",1,2,3\n", output)
	}
	step.stop()
	rig.Must(t, store.has(
		"[host.name=a] load[] 1000000000 2 flags=0", "[host.name=a] golden[] 1000000000 3 flags=0",
		"[host.name=b] load[] 1000000000 2 flags=0", "[host.name=b] golden[] 1000000000 3 flags=0"))
}
