package brokers_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bitflow.com/bitflow/tools/localcluster/servers"
)

// The tags are the same throughout, as Kafka keeps the order only within them.
const (
	carriedByAll = `time,tags,cpu,up{job=node mode="a\b"},größe
2026-01-31 12:00:00.000000001,host=ü rack="2",0.1,-12.5,9007199254740993000
time,tags,other
1970-01-01 00:00:05,host=ü rack="2",3
`
	awkward = carriedByAll + `time,tags,a,b,c
2026-01-31 12:00:02,host=ü rack="2",NaN,+Inf,-Inf
`
)

func atLeast(what string, want, got int) error {
	if got < want {
		return fmt.Errorf("%s: got %d, want at least %d", what, got, want)
	}
	return nil
}

func (b broker) roundTrip(t *testing.T) {
	for format, csv := range map[string]string{"": awkward, "csv": awkward, "json": awkward, "influx": carriedByAll} {
		in, out := b.topic(t, b.Open, "trip"+format)
		if format != "" {
			in, out = format+"+"+in, format+"+"+out
		}
		reader := start(t, "sink", "--in", in).logs("Subscribed")
		publish(t, out, csv)
		reader.prints(csv)
	}
}

func (b broker) badMessages(t *testing.T) {
	in, _ := b.topic(t, b.Open, "bad")
	reader := start(t, "sink", "--in", in).logs("Subscribed")
	b.send(t, "bad", "hello", `{"time":"2026-01-01T00:00:01Z","host":"h0","n":1}`, `{"n":`, "timB\nn\n\nX1", numbers(2, 2, 1))
	reader.prints(numbers(1, 2, 1))
	reader.logs("Skipping a bad message.*the stream ends inside an object").counts("bad_messages_total", 3)

	// They are acknowledged like any other.
	reader.stop()
	b.send(t, "bad", numbers(3, 3, 1))
	reader.start().prints(numbers(3, 3, 1))
	reader.counts("bad_messages_total", 0)
}

func (b broker) tooLarge(t *testing.T) {
	in, out := b.topic(t, b.Open, "large")
	var name strings.Builder
	for name.Len() < 2<<20 {
		name.WriteString(rand.Text()) // It cannot be compressed.
	}
	csv := numbers(1, 1, 1) + "time,tags," + name.String() + "\n2026-01-01 00:00:00,host=h0,1\n" + numbers(2, 2, 1)
	writer := start(t, "sink", "--in", fileWith(t, csv), "--out", out)
	writer.wait()
	writer.logs(`Closed after dropping samples.*"total": 1\b`)
	start(t, "sink", "--in", in).prints(numbers(1, 2, 1))
}

// repeats kills a step that has taken a message, but has nobody to pass its results to.
func (b broker) repeats(t *testing.T) {
	in, out := b.topic(t, b.Open, "repeats")
	stuck := start(t, "sink", "--in", in, "--out", "listen://:9000").logs("Subscribed")
	publish(t, out, numbers(1, 1, 1))
	stuck.counts("samples_in_total", 1)
	stuck.counts("repeated_samples_total", 0)
	stuck.kill()

	next := start(t, "sink", "--in", in)
	next.prints(numbers(1, 1, 1))
	publish(t, out, numbers(2, 2, 1))
	next.prints(numbers(1, 2, 1))
	next.counts("repeated_samples_total", 1)
}

// plannedStop stops a step long before its regular checkpoint.
func (b broker) plannedStop(t *testing.T) {
	in, out := b.topic(t, b.Open, "stop")
	detect := start(t, "detect", "--in", in, "--checkpoint-dir", t.TempDir(), "--checkpoint-interval", "1h").logs("Subscribed")
	publish(t, "json+"+out, numbers(1, 600, 1)) // These are more messages than MQTT hands out unacknowledged.
	detect.counts("samples_in_total", 600)
	detect.stop()

	publish(t, out, numbers(601, 601, 1))
	if first := detect.start().printsSample(); first.Values[0] != 601 {
		t.Errorf("it goes on with %v, want 601", first.Values[0])
	}
	detect.counts("repeated_samples_total", 0)
}

func (b broker) login(passwordFile string) string {
	return b.Certificates.Parameters() + "&username=" + servers.BrokerUser + "&password_file=" + passwordFile
}

func (b broker) guarded(t *testing.T) {
	in, out := b.topic(t, b.Guarded, "guarded")
	const wrong = "not-the-password"
	password := fileWith(t, wrong)
	start(t, "sink", "--in", in+"tls=true").logs("certificate signed by unknown authority").kill()
	reader := start(t, "sink", "--in", in+b.login(password)).logs("(?i)not authorized|authorization violation|authentication.failed")
	reader.counts("input_connected", 0)

	check(t, os.WriteFile(password, []byte(servers.BrokerPassword+"\r\n"), 0o600))
	reader.logs("Subscribed")
	publish(t, out+"server_name=broker.test&"+b.login(password), awkward)
	reader.prints(awkward)
	if log := reader.logged(); strings.Contains(log, wrong) || strings.Contains(log, servers.BrokerPassword) {
		t.Error("the log has a password")
	}
}

func (b broker) listed(t *testing.T) {
	in, out := b.topic(t, b.Open, "listed")
	list := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "[%q, %q]", in, out+"token_file="+fileWith(t, "the pod's own"))
	}))
	defer list.Close()
	reader := start(t, "sink", "--in", list.URL).logs("Subscribed").logs("Ignoring a source.*token_file must be below")
	publish(t, out, awkward)
	reader.prints(awkward)
	reader.stop()
}

// joined has a step join a group whose only member has committed nothing yet.
func (b broker) joined(t *testing.T) {
	in, out := b.topic(t, b.Open, "joined")
	in = strings.Replace(in, "session_timeout=3s", "session_timeout=10s", 1)
	member := func() *step {
		return start(t, "detect", "--in", in, "--checkpoint-dir", t.TempDir(), "--checkpoint-interval", "1h").logs("Subscribed")
	}
	first := member()
	publish(t, out, numbers(1, 100, 20))
	first.counts("samples_in_total", 100)
	second := member()
	publish(t, out, numbers(101, 200, 20))
	total := func() int { return first.metric("samples_in_total") + second.metric("samples_in_total") }
	eventually(t, func() error { return atLeast("samples", 200, total()) })
	check(t, atLeast("the second member's samples", 1, second.metric("samples_in_total")))
	second.counts("repeated_samples_total", 0)
}

// killed sends 1..N from replay over the broker to detect, and over the broker again to a file. Each round kills one of the four.
func (b broker) killed(t *testing.T) {
	const perRound, hosts = 1500, 5
	rawIn, rawOut := b.topic(t, b.Open, "raw")
	scoredIn, scoredOut := b.topic(t, b.Open, "scores")
	result := filepath.Join(t.TempDir(), "result.csv")
	detect := start(t, "detect", "--in", rawIn, "--out", scoredOut, "--checkpoint-dir", t.TempDir(), "--checkpoint-interval", "300ms").logs("Subscribed")
	sink := start(t, "sink", "--in", scoredIn, "--out", result).logs("Subscribed")

	for round, victim := range []string{"detect", "sink", "replay", "broker"} {
		first, last := round*perRound+1, (round+1)*perRound
		arrived := func() (distinct, repeats int) {
			seen, newest := map[int]bool{}, map[int]int{}
			for _, s := range samplesIn(result) {
				switch n := int(s.Values[0]); {
				case n < first:
				case seen[n]:
					repeats++
				case n < newest[n%hosts] && victim != "broker":
					t.Fatalf("after the kill of %s, %d first arrives after %d", victim, n, newest[n%hosts])
				default:
					seen[n], newest[n%hosts] = true, n
				}
			}
			return len(seen), repeats
		}
		awaits := func(count int) {
			t.Helper()
			eventually(t, func() error {
				distinct, _ := arrived()
				return atLeast("samples in the round that kills "+victim, count, distinct)
			})
		}
		replay := start(t, "replay", "--in", fileWith(t, numbers(first, last, hosts)), "--speed", "750", "--out", rawOut,
			"--checkpoint-dir", t.TempDir(), "--checkpoint-interval", "300ms")
		awaits(perRound / 4)
		killed := map[string]*step{"detect": detect, "sink": sink, "replay": replay}[victim]
		if killed == nil {
			b.Kill()
			b.Start()
		} else {
			killed.kill()
			killed.start()
		}
		awaits(perRound)
		replay.wait()

		_, repeats := arrived()
		t.Logf("the kill of %s has repeated %d of %d samples", victim, repeats, perRound)
		if killed == detect || killed == sink {
			check(t, atLeast("the repeats that are counted", repeats, detect.metric("repeated_samples_total")+sink.metric("repeated_samples_total")))
		}
	}
}
