//go:build linux

package pod

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	"sigs.k8s.io/yaml"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/trigger"
)

var environments = map[string]struct {
	name    serverless.Environment
	program string
}{".go": {serverless.Golang, "go"}, ".py": {serverless.Python, "python3"}, ".js": {serverless.JavaScript, "node"}}

// writeBundle makes a pod's folder from a workflow's manifest, and code by file name.
func writeBundle(t *testing.T, manifest string, files map[string]string) string {
	t.Helper()
	var declared serverless.Workflow
	if err := yaml.UnmarshalStrict([]byte(manifest), &declared); err != nil {
		t.Fatal(err)
	}
	bundle := workflow.Bundle{Namespace: declared.Namespace, Name: declared.Name, Spec: declared.Spec, Functions: map[string]serverless.FunctionSpec{}}
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, workflow.CodeDir), 0o700); err != nil {
		t.Fatal(err)
	}
	for file, code := range files {
		environment := environments[filepath.Ext(file)]
		if _, err := exec.LookPath(environment.program); err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
		digest := fmt.Sprintf("%x", sha256.Sum256([]byte(code)))
		bundle.Functions[strings.TrimSuffix(file, filepath.Ext(file))] = serverless.FunctionSpec{Environment: environment.name, Digest: digest}
		writeFile(t, filepath.Join(dir, workflow.CodeDir, digest), code)
	}
	data, err := json.Marshal(bundle)
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(dir, workflow.BundleFile), string(data))
	return dir
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

type served struct {
	t   *testing.T
	url string
	// terminate does what SIGTERM does, and wait returns what the pod ended with.
	terminate func()
	wait      func() error
}

func serve(t *testing.T, config Config) *served {
	t.Helper()
	listener := listen(t)
	ctx, cancel := context.WithCancel(t.Context())
	config.Log = zap.NewNop()
	done := make(chan error, 1)
	go func() { done <- Serve(ctx, listener, config) }()
	s := &served{t: t, url: "http://" + listener.Addr().String(), terminate: cancel, wait: sync.OnceValue(func() error { return <-done })}
	t.Cleanup(func() {
		if err := s.wait(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func serveReady(t *testing.T, manifest string, files map[string]string) *served {
	t.Helper()
	s := serve(t, Config{Dir: writeBundle(t, manifest, files)})
	s.awaitReadyz(http.StatusOK)
	return s
}

func (s *served) awaitReadyz(want int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("/readyz answers %d", want), func() bool {
		status, _ := s.send(http.MethodGet, "/readyz", "")
		return status == want
	})
}

func (s *served) send(method, path, body string) (int, string) {
	request, _ := http.NewRequest(method, s.url+path, strings.NewReader(body))
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

// expect posts a body, and checks the status. want is the whole result of a success, and otherwise
// a part of the message.
func (s *served) expect(body string, wantStatus int, want string) {
	s.t.Helper()
	status, text := s.send(http.MethodPost, trigger.Path, body)
	var reply trigger.Reply
	err := json.Unmarshal([]byte(text), &reply)
	if _, badTime := time.ParseDuration(reply.Time); err != nil || badTime != nil || status != wantStatus ||
		reply.Success != (status == http.StatusOK) ||
		reply.Success && !sameJSON(string(reply.Result), want) || !reply.Success && !strings.Contains(reply.Message, want) {
		s.t.Errorf("%.200s\n got %d %.400s\nwant %d %s", body, status, text, wantStatus, want)
	}
}

func sameJSON(a, b string) bool {
	var x, y any
	return json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
