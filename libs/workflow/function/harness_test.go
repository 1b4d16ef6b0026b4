//go:build linux

package function

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"k8s.io/apimachinery/pkg/api/resource"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
)

func TestMain(m *testing.M) {
	// What a pod of the local cluster has, and no function may get.
	os.Setenv("KUBECONFIG", "/credentials")
	os.Setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
	goleak.VerifyTestMain(m)
}

var languages = map[serverless.Environment]struct{ program, misbehave string }{
	serverless.Golang:     {"go", "testdata/misbehave.go"},
	serverless.Python:     {"python3", "testdata/misbehave.py"},
	serverless.JavaScript: {"node", "testdata/misbehave.js"},
}

// subject is a scheduler with one function, named f, which may hold 96 MiB.
type subject struct {
	*Scheduler
	t *testing.T

	mu      sync.Mutex
	printed []string
	failed  []string
}

func start(t *testing.T, environment serverless.Environment, code string, options Options) *subject {
	t.Helper()
	if _, err := exec.LookPath(languages[environment].program); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	s := &subject{t: t}
	note := func(list *[]string, text string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		*list = append(*list, text)
	}
	options.Print = func(_, line string) { note(&s.printed, line) }
	options.Failed = func(_ string, reason error) { note(&s.failed, reason.Error()) }

	spec := serverless.FunctionSpec{Environment: environment, Resource: serverless.Resource{Memory: new(resource.MustParse("96Mi"))}}
	var err error
	if s.Scheduler, err = New(map[string]Function{"f": {spec, []byte(code)}}, options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	if err := s.Warm(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

func startMisbehaving(t *testing.T, environment serverless.Environment, options Options) *subject {
	t.Helper()
	code, err := os.ReadFile(languages[environment].misbehave)
	if err != nil {
		t.Fatal(err)
	}
	return start(t, environment, string(code), options)
}

func (s *subject) call(params string) (string, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	result, err := s.Call(ctx, "f", []byte(params))
	return string(result), err
}

func (s *subject) mustCall(t *testing.T, params string) string {
	t.Helper()
	result, err := s.call(params)
	if err != nil {
		t.Fatalf("calling with %.100s: %v", params, err)
	}
	return result
}

func (s *subject) processes() int { return int(s.Status()[0].Processes) }

func (s *subject) noted(list *[]string, text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(strings.Join(*list, "\n"), text)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

// running is false for a zombie too, since not every test machine has an init that reaps.
func running(pid string) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%s/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}
