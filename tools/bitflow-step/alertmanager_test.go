package main_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

var incidentStart = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

// incidentRows returns what detect would write of the nth incident of a host, in each of the states.
func incidentRows(t *testing.T, host string, n int, states ...incident.State) string {
	var text strings.Builder
	for _, state := range states {
		start := incidentStart.Add(time.Duration(n) * time.Hour)
		sample, err := (&incident.Incident{
			ID: fmt.Sprint("id-", n), State: state, Start: start, Time: start.Add(time.Minute), Tags: stream.Tags{}.With("host", host), Count: 1,
			Series: []incident.Series{{Name: "written_bytes{device=sda}", Value: 900, Low: 0, High: 20}},
		}).Sample()
		check(t, err)
		check(t, stream.NewWriter(&text, stream.CSV).Write(sample))
	}
	return text.String()
}

func (p *process) awaitStatuses(a *servers.Alertmanager, host string, want ...string) {
	p.t.Helper()
	p.await(fmt.Sprintf("%v about %s", want, host), func() bool { return len(a.Statuses(host)) >= len(want) })
	if got := a.Statuses(host); !slices.Equal(got, want) {
		p.t.Fatalf("the webhook got %v about %s, want %v\n%s", got, host, want, &p.stderr)
	}
}

func (p *process) kill() {
	p.t.Helper()
	check(p.t, p.Process.Kill())
	_ = p.Wait()
}

func TestAFileOfIncidentsReachesEveryReplica(t *testing.T) {
	t.Parallel()
	first, second := servers.NewAlertmanager(t), servers.NewAlertmanager(t)
	first.Start()
	second.Start()
	file := fileWith(t, incidentRows(t, "db-1", 0, incident.Opened, incident.Ongoing, incident.Closed)+
		incidentRows(t, "db-1", 1, incident.Opened, incident.Closed)+incidentRows(t, "db-2", 0, incident.Opened))
	sink := command(t, "sink", "--in", file, "--dashboard-url", "https://bitflow.example/dashboard/",
		"--out", "alertmanager://"+first.Address+",127.0.0.1:"+freePort(t)+","+second.Address)
	sink.start().succeed()
	for _, replica := range []*servers.Alertmanager{first, second} {
		sink.awaitStatuses(replica, "db-1", "firing", "resolved", "firing", "resolved")
		sink.awaitStatuses(replica, "db-2", "firing")
	}

	const summary = `On db-1, written_bytes{device="sda"} was 900, where 0 to 20 was expected.`
	got := first.Notifications()[4]
	want := servers.Notification{
		Status: "resolved", StartsAt: incidentStart.Add(time.Hour), EndsAt: incidentStart.Add(61 * time.Minute), ReceivedAt: got.ReceivedAt,
		GeneratorURL: "https://bitflow.example/dashboard/",
		Labels:       map[string]string{"alertname": "BitflowAnomaly", "host": "db-1", "metric": "written_bytes", "device": "sda"},
		Annotations: map[string]string{
			"summary": summary, "description": summary + "\nThe incident ended at 2024-01-01 01:01:00 UTC.",
			"incident": "id-1", "dashboard": "https://bitflow.example/dashboard/",
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the last notification (-want +got):\n%s", diff)
	}
}

func TestAnAlertOutlastsKillsOfTheSinkAndOfAlertmanager(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"with checkpoints": {"--checkpoint-dir", t.TempDir()}, "without": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := servers.NewAlertmanager(t, servers.OftenSaved)
			a.Start()
			args := append([]string{"sink", "--in", "-", "--out", "alertmanager://" + a.Address}, flags...)
			sink := command(t, args...)
			send(t, sink.feed(), incidentRows(t, "db-1", 0, incident.Opened))
			sink.await("Alertmanager to save its notification", func() bool { return a.HasSaved("db-1") })

			sink.kill()
			a.Kill()
			sink = command(t, args...)
			input := sink.feed()
			send(t, input, incidentRows(t, "db-1", 0, incident.Ongoing))
			sink.awaitLog("connection refused")
			a.Start()
			sink.await("the alert to be sent again", func() bool { return a.Holds("db-1") })
			send(t, input, incidentRows(t, "db-1", 0, incident.Closed))
			sink.awaitStatuses(a, "db-1", "firing", "resolved")
			sink.stop()
		})
	}
}

func TestAnIncidentWithinAnOutageReachesTheReceiver(t *testing.T) {
	t.Parallel()
	a, dir := servers.NewAlertmanager(t), t.TempDir()
	args := []string{"sink", "--in", "-", "--out", "alertmanager://" + a.Address, "--checkpoint-dir", dir}
	sink := command(t, args...)
	send(t, sink.feed(), incidentRows(t, "db-1", 0, incident.Opened, incident.Closed))
	sink.await("a checkpoint with the closing", func() bool {
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		return slices.ContainsFunc(files, func(file string) bool {
			saved, _ := os.ReadFile(file)
			return strings.Contains(string(saved), "The incident ended")
		})
	})
	sink.stop()

	sink = command(t, args...)
	sink.feed()
	sink.awaitLog("connection refused")
	a.Start()
	sink.awaitStatuses(a, "db-1", "firing", "resolved")
	sink.stop()
}

func TestAlertsPassAProxyWithTLSAndCredentials(t *testing.T) {
	t.Parallel()
	a := servers.NewAlertmanager(t)
	a.Start()
	behind := http.StripPrefix("/prefix", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: a.Address}))
	proxy := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password && r.Header.Get("Authorization") != "Bearer "+password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		behind.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	ca := fileWith(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})))
	address := proxy.Listener.Addr().String() + "/prefix"
	for host, flags := range map[string][]string{
		"in-url": {"--out", "alertmanager+https://user:" + password + "@" + address},
		"basic":  {"--out", "alertmanager+https://" + address, "--username", "user", "--password-file", fileWith(t, password+"\n")},
		"bearer": {"--out", "alertmanager+https://" + address, "--bearer-token-file", fileWith(t, password)},
	} {
		sink := command(t, append([]string{"sink", "--ca-file", ca, "--in", fileWith(t, incidentRows(t, host, 0, incident.Opened))}, flags...)...)
		sink.start().succeed()
		if sink.awaitStatuses(a, host, "firing"); strings.Contains(sink.stderr.String(), password) {
			t.Errorf("the log has the password:\n%s", &sink.stderr)
		}
	}
}

func TestTheAlertmanagerSinkSaysWhyItFails(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	t.Parallel()
	away, file := "alertmanager://user:"+password+"@127.0.0.1:"+freePort(t), fileWith(t, incidentRows(t, "db-1", 0, incident.Opened))
	for want, args := range map[string][]string{
		"reached Alertmanager (1 left)":            {"--in", file, "--out", away},
		"put detect --emit incidents before":       {"--in", fileWith(t, twoSamples), "--out", away},
		"--dashboard-url: expected a URL":          {"--in", file, "--out", away, "--dashboard-url", "bitflow.example"},
		"--ca-file: cannot read":                   {"--in", file, "--out", away, "--ca-file", file + ".missing"},
		"--dashboard-url has no effect without":    {"--in", file, "--dashboard-url", "http://bitflow.example"},
		"--out: expected alertmanager://HOST:PORT": {"--in", file, "--out", "alertmanager://:9093"},
	} {
		sink := command(t, append([]string{"sink"}, args...)...)
		if err := sink.Run(); err == nil || !strings.Contains(sink.stderr.String(), want) || strings.Contains(sink.stderr.String(), password) {
			t.Errorf("%v: %v, and wrote %q; want %q", args, err, &sink.stderr, want)
		}
	}
}
