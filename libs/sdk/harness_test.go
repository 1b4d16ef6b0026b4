package sdk

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"google.golang.org/protobuf/encoding/protojson"

	"bitflow.com/bitflow/libs/stream"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func TestMain(m *testing.M) {
	hangAfter = 300 * time.Millisecond
	goleak.VerifyTestMain(m)
}

const patience = time.Minute

var numbers, _ = stream.NewHeader("n")

func numbered(n int) *stream.Sample {
	return &stream.Sample{Time: time.Unix(int64(n), 0), Header: numbers, Values: []float64{float64(n)}}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// pod runs a step in this process, on a loopback address of its own.
type pod struct {
	t       *testing.T
	address string
	env     map[string]string
	logs    *observer.ObservedLogs
	stop    context.CancelFunc
	wait    func() error
}

func newPod(t *testing.T) *pod {
	address := fmt.Sprintf("127.%d.%d.%d", 200+rand.N(50), rand.N(256), 1+rand.N(254))
	return &pod{t: t, address: address, env: map[string]string{
		envBindAddress: address, envHealthFile: filepath.Join(t.TempDir(), "healthy"), envStep: "step", envPod: "pod",
	}}
}

func (p *pod) run(config Config, newStep Factory) *pod {
	core, logs := observer.New(zap.InfoLevel)
	config.Log, config.Getenv, p.logs = zap.New(core), func(name string) string { return p.env[name] }, logs
	ctx, stop := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- Run(ctx, config, newStep) }()
	p.stop, p.wait = stop, sync.OnceValue(func() error { return <-result })
	wait := p.wait
	p.t.Cleanup(func() {
		stop()
		_ = wait()
	})
	return p
}

var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func (p *pod) get(path string) string {
	response, err := client.Get("http://" + net.JoinHostPort(p.address, agentPort) + path)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

func (p *pod) serves(path, text string) {
	p.t.Helper()
	eventually(p.t, text, func() bool { return strings.Contains(p.get(path), text) })
}

func (p *pod) hasHealthFile() bool {
	_, err := os.Stat(p.env[envHealthFile])
	return err == nil
}

func (p *pod) hint() {
	conn, err := net.Dial("udp", net.JoinHostPort(p.address, hintPort))
	check(p.t, err)
	defer conn.Close()
	_, _ = io.WriteString(conn, `["tcp://a datagram carries no state"]`)
}

// funcs is a step made of a function.
type funcs func(Source, *stream.Sample) error

func (f funcs) Process(from Source, s *stream.Sample) error { return f(from, s) }

func passOn(rt *Runtime) (Step, error) {
	return funcs(func(_ Source, s *stream.Sample) error { return rt.Emit(s) }), nil
}

// operator stands in for the gateway. The real one is in tests/executing.
type operator struct {
	mu       sync.Mutex
	sources  map[string]string
	away     bool
	fetches  int
	reported string
	// directive is the coordinator's answer, and report the last that it was sent.
	directive *pb.Directive
	report    pb.MemberReport
}

func (p *pod) withOperator() *operator {
	o := &operator{sources: map[string]string{}}
	server := httptest.NewServer(o)
	p.t.Cleanup(server.Close)
	p.env[envAgentURL], p.env[envSource], p.env[envTokenFile] = server.URL, server.URL+"/dataSources/pod", filepath.Join(p.t.TempDir(), "token")
	check(p.t, os.WriteFile(p.env[envTokenFile], []byte("secret\n"), 0o600))
	return o
}

func (o *operator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch route := r.Method + " " + r.URL.Path; {
	case route == "GET /v1/pods/pod/sources" && !o.away:
		sources := []map[string]string{}
		for name, url := range o.sources {
			sources = append(sources, map[string]string{"name": name, "url": url})
		}
		o.fetches++
		_ = json.NewEncoder(w).Encode(map[string]any{"sources": sources})
	case o.away || r.Header.Get("Authorization") != "Bearer secret":
		w.WriteHeader(http.StatusServiceUnavailable)
	case route == "PUT /state/job/step/pe/pod/connectivity":
		var c podReport
		_ = json.NewDecoder(r.Body).Decode(&c)
		if o.reported = strings.TrimSpace(c.Connectivity + " " + c.connectivity.Message); c.Reason != "" {
			o.reported += " / " + c.Reason + " " + c.degradation.Message
		}
	default:
		body, _ := io.ReadAll(r.Body)
		_ = protojson.Unmarshal(body, &o.report)
		_, _ = io.WriteString(w, protojson.Format(cmp.Or(o.directive, &pb.Directive{})))
	}
}

func (o *operator) do(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
}

func (o *operator) hears(t *testing.T, report string) {
	t.Helper()
	eventually(t, report, func() (heard bool) {
		o.do(func() { heard = o.reported == report })
		return heard
	})
}

// feeder is a source whose connections the test holds.
type feeder struct {
	net.Listener
	t *testing.T
}

func listen(t *testing.T, address string) feeder {
	listener, err := net.Listen("tcp", address)
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return feeder{listener, t}
}

func (f feeder) url() string { return "tcp://" + f.Addr().String() }

func (f feeder) accept() (net.Conn, *stream.Writer) {
	f.t.Helper()
	check(f.t, f.Listener.(*net.TCPListener).SetDeadline(time.Now().Add(patience)))
	conn, err := f.Accept()
	check(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	return conn, stream.NewWriter(conn, stream.Binary)
}

func fileOf(t *testing.T, values ...int) string {
	text := "time,n\n"
	for _, value := range values {
		text += fmt.Sprintf("2024-01-01 00:00:00,%d\n", value)
	}
	path := filepath.Join(t.TempDir(), "in.csv")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
