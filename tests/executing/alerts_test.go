package executing_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/testbin"
)

// alertsExample adds a source with a small and a large spike to the example's own, which measures this machine.
func alertsExample(s tenant) {
	t := s.t
	const host = "spiky"
	var mu sync.Mutex
	var alerts []string
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var alert struct{ Time, Host, Severity string }
		if err := json.NewDecoder(r.Body).Decode(&alert); err != nil {
			t.Error(err)
		}
		mu.Lock()
		defer mu.Unlock()
		if alert.Host == host {
			alerts = append(alerts, alert.Time+" "+alert.Severity)
		}
	}))
	t.Cleanup(webhook.Close)

	spikes := map[int]int{120: 40, 240: 1000}
	samples := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "time,tags,load")
		for i := range 400 {
			fmt.Fprintf(w, "%s,host=%s,%v\n", time.Date(2024, 1, 1, 0, i, 0, 0, time.UTC).Format(time.DateTime), host, cmp.Or(spikes[i], i*i%17))
		}
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(func() {
		samples.Listener.Close()
		samples.CloseClientConnections()
	})

	source := s.NewSource(host, "example=raw")
	source.Spec.URL = samples.URL + "/data"
	s.Create(source)
	dir := filepath.Join(testbin.Root(), "examples", "alerts")
	for _, name := range []string{"describe", "escalate", "notify"} {
		if code, printed := s.Ctl("", "function", "create", "--name", name, "--env", "python", "--code", filepath.Join(dir, name+".py")); code != 0 {
			t.Fatal(printed)
		}
	}
	manifest, err := os.ReadFile(filepath.Join(dir, "alerts.yaml"))
	rig.Must(t, err)
	_, err = s.RunKubectl(strings.Replace(string(manifest), "http://127.0.0.1:8000", webhook.URL, 1), "apply", "-n", s.Name, "-f", "-")
	rig.Must(t, err)

	rig.Eventually(t, func() error {
		mu.Lock()
		defer mu.Unlock()
		want := []string{"2024-01-01T02:00:00Z warning", "2024-01-01T04:00:00Z critical"}
		return rig.Equal("the webhook's alerts", want, alerts)
	})
	rig.Eventually(t, func() error {
		return s.Prints("logs alert", 0, "flows.escalate.notify.status", "04:00:00,host=spiky,200")
	})
}
