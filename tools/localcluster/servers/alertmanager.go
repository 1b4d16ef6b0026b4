package servers

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"bitflow.com/bitflow/tools/localcluster/internal/programs"
)

// OftenSaved is the flag with which a lone Alertmanager still knows after a kill whom it has notified. By default it
// saves that every 15 minutes.
const OftenSaved = "--data.maintenance-interval=200ms"

// Alertmanager is a real one without peers, which notifies a webhook of each alert at once.
type Alertmanager struct {
	*Server
	dir string

	mu       sync.Mutex
	received []Notification
}

// Notification is what the webhook was told of one alert.
type Notification struct {
	Status, GeneratorURL string
	Labels, Annotations  map[string]string
	StartsAt, EndsAt     time.Time
	ReceivedAt           time.Time
}

// NewAlertmanager returns one that has yet to be started.
func NewAlertmanager(t testing.TB, flags ...string) *Alertmanager {
	t.Helper()
	program := find(t, programs.FindAlertmanager)
	a := &Alertmanager{dir: t.TempDir()}
	webhook := httptest.NewServer(http.HandlerFunc(a.receive))
	t.Cleanup(webhook.Close)
	config := filepath.Join(a.dir, "config.yaml")
	if err := os.WriteFile(config, []byte(`
route: {receiver: test, group_by: ["..."], group_wait: 0s, group_interval: 250ms}
receivers: [{name: test, webhook_configs: [{url: "`+webhook.URL+`"}]}]`), 0o600); err != nil {
		t.Fatal(err)
	}
	a.Server = newServer(t, program, "/-/ready", append(flags, "--config.file="+config, "--storage.path="+a.dir, "--cluster.listen-address=")...)
	return a
}

func (a *Alertmanager) receive(w http.ResponseWriter, r *http.Request) {
	var message struct{ Alerts []Notification }
	if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, alert := range message.Alerts {
		alert.ReceivedAt = time.Now()
		a.received = append(a.received, alert)
	}
}

// Notifications returns all so far.
func (a *Alertmanager) Notifications() []Notification {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.received)
}

// Statuses returns "firing" or "resolved" for each notification about a host.
func (a *Alertmanager) Statuses(host string) (statuses []string) {
	for _, n := range a.Notifications() {
		if n.Labels["host"] == host {
			statuses = append(statuses, n.Status)
		}
	}
	return statuses
}

// HasSaved reports whether its log of notifications on disk has one about a host.
func (a *Alertmanager) HasSaved(host string) bool {
	saved, _ := os.ReadFile(filepath.Join(a.dir, "nflog"))
	return bytes.Contains(saved, []byte(`host="`+host+`"`))
}

// Holds reports whether it has an alert about a host that is firing.
func (a *Alertmanager) Holds(host string) bool {
	response, err := http.Get("http://" + a.Address + "/api/v2/alerts")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	type alert struct{ Labels map[string]string }
	var alerts []alert
	return json.NewDecoder(response.Body).Decode(&alerts) == nil && slices.ContainsFunc(alerts, func(a alert) bool { return a.Labels["host"] == host })
}
