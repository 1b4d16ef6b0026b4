// These tests run the real bitflow-step beside a real Prometheus and a real OpenTelemetry Collector, and beside
// scripted peers for what those do not do on demand.
package push_test

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/certificate"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/testbin"
)

var binaries = sync.OnceValues(func() (string, error) { return testbin.Dir("bitflow-step") })

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type record struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (r *record) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.Write(p)
}

func (r *record) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}

// process is a program that runs at the latest until its test ends.
type process struct {
	t        *testing.T
	command  *exec.Cmd
	out, log record
	exited   chan struct{}
}

func start(t *testing.T, command *exec.Cmd) *process {
	p := &process{t: t, command: command, exited: make(chan struct{})}
	command.Stdout, command.Stderr, command.Env = &p.out, &p.log, append([]string{"BITFLOW_BIND_ADDRESS=127.0.0.1"}, command.Env...)
	rig.Must(t, command.Start())
	go func() {
		defer close(p.exited)
		_ = command.Wait() // ProcessState tells.
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill() // It may have ended.
		if <-p.exited; t.Failed() {
			t.Logf("%v:\n%.4000s", command.Args, &p.log)
		}
	})
	return p
}

func stepCommand(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(must(binaries()), "bitflow-step"), args...)
}

// listener runs a step that listens on its input, and returns the address. Without more arguments it prints its samples.
func listener(t *testing.T, input string, args ...string) (*process, string) {
	p := start(t, stepCommand(append([]string{"sink", "--in", input, "--out", "-"}, args...)...))
	var found []string
	rig.Eventually(t, func() error {
		found = regexp.MustCompile(`Listening.*"address": ?"(127.0.0.1:\d+)"`).FindStringSubmatch(p.log.String())
		return rig.Equal("whether it listens", true, found != nil)
	})
	return p, found[1]
}

// send runs a step that writes a stream to an output, to its end.
func send(t *testing.T, csv, output string) *process {
	command := stepCommand("sink", "--in", "-", "--out", output)
	command.Stdin = strings.NewReader(csv)
	p := start(t, command)
	p.wait()
	return p
}

func (p *process) wait() {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(rig.Patience):
		p.t.Fatal("the program does not end")
	}
	rig.Must(p.t, rig.Equal("the exit code", 0, p.command.ProcessState.ExitCode()))
}

// stop returns all that the program has printed.
func (p *process) stop() string {
	p.t.Helper()
	rig.Must(p.t, p.command.Process.Signal(syscall.SIGTERM))
	p.wait()
	return p.out.String()
}

func (p *process) prints(want string) error { return rig.Equal("the output", want, p.out.String()) }

func (p *process) logs(want string) error {
	return rig.Equal("whether the log has "+want, true, strings.Contains(p.log.String(), want))
}

// samples returns those that it has printed whole.
func (p *process) samples() (all []stream.Sample) {
	text := p.out.String()
	reader := stream.NewReader(strings.NewReader(text[:strings.LastIndexByte(text, '\n')+1]))
	for s := new(stream.Sample); reader.Read(s) == nil; {
		all = append(all, s.Clone())
	}
	return all
}

// memory returns a line of /proc/PID/status, in MiB.
func (p *process) memory(line string) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid)))
	return must(strconv.ParseFloat(string(regexp.MustCompile(line + `:\s*(\d+) kB`).FindSubmatch(status)[1]), 64)) / 1024
}

// freeAddress is for a program that cannot say which port it has taken. The port stays ours for the test: a socket that
// is bound but does not listen keeps the kernel from handing it out, and lets a server bind it too.
func freeAddress(t *testing.T) string {
	socket := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0))
	t.Cleanup(func() { _ = syscall.Close(socket) })
	rig.Must(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1), syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	return fmt.Sprint("127.0.0.1:", must(syscall.Getsockname(socket)).(*syscall.SockaddrInet4).Port)
}

func awaitPort(t *testing.T, address string) {
	rig.Eventually(t, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func fileWith(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	rig.Must(t, os.WriteFile(path, content, 0o600))
	return path
}

// identity is the files of a certificate for the name "peer", which suits a server and a client.
type identity struct{ ca, cert, key string }

func newIdentity(t *testing.T) identity {
	now := time.Now()
	ca, caKey, err := certificate.NewAuthority("test", now)
	rig.Must(t, err)
	cert, key, err := certificate.Sign(must(tls.X509KeyPair(ca, caKey)), "peer", []string{"peer"}, now, now.Add(time.Hour))
	rig.Must(t, err)
	return identity{fileWith(t, ca), fileWith(t, cert), fileWith(t, key)}
}

func (i identity) parameters() string {
	return "ca_file=" + i.ca + "&cert_file=" + i.cert + "&key_file=" + i.key
}

// runExample runs the steps of a manifest as processes, each reading the source that its ingest picks, as the operator
// would have it. The replacements are pairs of an address in the manifest and the test's.
func runExample(t *testing.T, name string, replacements ...string) (steps []*process) {
	manifest := strings.NewReplacer(replacements...).Replace(string(must(os.ReadFile(filepath.Join(testbin.Root(), "examples", name)))))
	sources := map[string]string{} // by their label type
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		switch {
		case strings.Contains(document, "kind: BitflowSource\n"):
			var source apiv1.BitflowSource
			rig.Must(t, yaml.UnmarshalStrict([]byte(document), &source))
			sources[source.Labels["type"]] = source.Spec.URL
		case strings.Contains(document, "kind: BitflowStep\n"):
			var step apiv1.BitflowStep
			rig.Must(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(document, "//:9000", "//"+freeAddress(t))), &step))
			for _, output := range step.Spec.Outputs {
				sources[output.Labels["type"]] = output.URL
			}
			source, args := sources[step.Spec.Ingest[0].Value], step.Spec.Template.Spec.Containers[0].Args
			for i := range args {
				args[i] = strings.ReplaceAll(args[i], "$(BITFLOW_DATA_SOURCE)", source)
			}
			command := stepCommand(args...)
			command.Env = []string{"BITFLOW_DATA_SOURCE=" + source}
			steps = append(steps, start(t, command))
		}
	}
	return steps
}

func readAll(r io.ReadCloser) []byte {
	defer r.Close()
	content, _ := io.ReadAll(r) // What is cut short fails the comparison.
	return content
}
