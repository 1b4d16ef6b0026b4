package executing_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

func crashShowsAfterTheRestart(t *testing.T, s *rig.Space) {
	s.Node("a", 16)
	s.Step("s", "", "", fmt.Sprintf(`{type: singleton, template: {spec: {containers: [{name: main, image: sh,
      command: [sh, -c, 'echo >>"$0"; [ $$(wc -l <"$0") -gt 2 ] && exec sleep 600; echo model not found >&2; exit 3', %q]}]}}}`, filepath.Join(t.TempDir(), "runs")))
	const crash = `container "main" exited with code 3 (Error) after restart 1, and its log ends with: model not found`
	s.WaitCondition("s", apiv1.ConditionDegraded, "ContainerCrashed", crash)
	s.WaitReady("s", 1)
	s.WaitCondition("s", apiv1.ConditionDegraded, "ContainerCrashed", crash)
	s.WaitEvent("ContainerCrashed", "model not found")
	rig.Eventually(t, func() error { return s.Prints("get pods", 0, "Failing", "model not found") })
}

func tailTakesNothing(t *testing.T, s *rig.Space) {
	s.Node("a", 16)
	in, sink := newFeed(t), newCollector(t)
	sourceAt(s, "a", in.url())
	s.Step("pass", "0", "1", bundled("sink", "--out", "listen://:9000"))
	consumer := s.Step("keep", "1", "", bundled("sink", "--out", sink.url()))
	in.send(t, 1, rows(0, 5))
	sink.wait(t, 5)

	s.Patch(consumer, "spec: {suspend: true}")
	s.WaitPods(0, "keep")
	in.send(t, 1, rows(5, 30))
	producer, tailed := s.Pods("pass")[0].Name, make(chan string)
	go func() {
		_, printed := s.Ctl("", "tail", s.Outputs()[0].Name, "--count", "1", "-o", "csv")
		tailed <- printed
	}()
	rig.Eventually(t, func() error {
		return rig.Equal("clients", 2, strings.Count(logOf(s, producer, "main"), "Client connected"))
	})
	select {
	case printed := <-tailed:
		t.Fatalf("while the consumer was away, tail got %s", printed)
	case <-time.After(3 * time.Second):
	}
	s.Patch(consumer, "spec: {suspend: false}")
	rig.Must(t, rig.Equal("what the consumer got", rows(0, 30), sink.wait(t, 30)), rig.Equal("tail saw a sample", true, strings.Contains(<-tailed, "2024-")))
}

func sourceNamesASecret(t *testing.T, s *rig.Space) {
	var password atomic.Value
	password.Store("first")
	var scraped atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "me" || given != password.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.Path == "/metrics" {
			scraped.Add(1)
			_, _ = io.WriteString(w, "up 1\n")
		} else {
			_, _ = io.WriteString(w, "time,secret_load\n2024-01-01,1\n")
		}
	}))
	t.Cleanup(server.Close)
	s.Node("a", 16)
	secret := &corev1.Secret{ObjectMeta: s.Meta("login"), StringData: map[string]string{"username": "me", "password": "first\n"}}
	s.Create(secret)
	for name, stage := range map[string]string{"data": "0", "metrics": "page"} {
		source := s.NewSource(name, "stage="+stage)
		source.Spec = apiv1.SourceSpec{URL: server.URL + "/" + name, SecretName: secret.Name}
		s.Create(source)
	}
	out := filepath.Join(t.TempDir(), "out.csv")
	s.Step("read", "0", "", "{agent: true, "+bundled("sink", "--out", out)+"}")
	s.Step("scrape", "page", "", "{agent: true, type: all-to-one, "+bundled("scrape", "--interval", "100ms", "--out", os.DevNull)+"}")
	s.WaitCondition("read", apiv1.ConditionDegraded, "UnreadableSource", "lacks the label "+apiv1.LabelSourceCredentials)

	s.Patch(secret, `metadata: {labels: {`+apiv1.LabelSourceCredentials+`: "true"}}`)
	rig.Eventually(t, func() error {
		written, _ := os.ReadFile(out)
		return rig.Equal("both steps have read", true, strings.Contains(string(written), "secret_load") && scraped.Load() > 0)
	})
	rig.Must(t, s.Prints("tail data --count 1", 0, "secret_load"))

	password.Store("second")
	s.Patch(secret, `stringData: {password: second}`)
	before := scraped.Load() + 1
	rig.Eventually(t, func() error { return rig.Equal("scrape has the new password", true, scraped.Load() > before) })
	rig.Must(t, undisturbed(s, "scrape"))
}

// freeAddress is one at which nothing listens yet.
func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err, listener.Close())
	return listener.Addr().String()
}
