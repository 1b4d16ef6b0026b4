package alert

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

const (
	staleAfter = 5 * time.Minute
	plenty     = 1 << 30
)

func news(state incident.State, id, metric string, at time.Time) *incident.Incident {
	return &incident.Incident{
		ID: id, State: state, Start: epoch, Time: at, Tags: stream.Tags{}.With("host", "db-1"), Anomaly: state == incident.Opened,
		Series: []incident.Series{{Name: metric, Value: 9, Low: 1, High: 2}}, Count: 1,
	}
}

// play runs a book for 20 minutes against one replica, and returns when an alert began and ceased to fire there.
// An event is "STATE ID METRIC", or one of down, up, save, and restart (from what was saved, if anything was).
func play(t *testing.T, events map[int]string) (changes []string) {
	book := NewBook(staleAfter, nil, epoch)
	var saved []Entry
	var known uint64
	firing, down, stopped := map[string]time.Time{}, false, false
	for second := range 1200 {
		now := epoch.Add(time.Duration(second) * time.Second)
		for event := range strings.SplitSeq(events[second], "; ") {
			switch words := strings.Fields(event); event {
			case "":
			case "down", "up":
				down = event == "down"
			case "save":
				saved = book.Entries()
			case "stop":
				stopped = true
			case "restart":
				book, known, stopped = NewBook(staleAfter, saved, now), 0, false
			default:
				if _, err := book.Observe(news(incident.State(words[0]), words[1], words[2], now), "", plenty, now); err != nil {
					t.Fatal(err)
				}
			}
		}
		if !stopped {
			if batch := book.Due(known, true, now); down {
				book.Unreachable()
			} else {
				book.Taken(batch, now)
				known = batch.Version
				for _, a := range batch.Alerts {
					metric := a.Labels["metric"]
					if _, fires := firing[metric]; !fires && a.EndsAt.After(now) {
						changes = append(changes, fmt.Sprint(second, " firing ", metric))
					} else if !fires {
						continue
					}
					firing[metric] = a.EndsAt
				}
			}
		}
		for metric, end := range firing {
			if !end.After(now) {
				changes = append(changes, fmt.Sprint(second, " resolved ", metric))
				delete(firing, metric)
			}
		}
	}
	if len(book.queues) > 0 || len(book.latest) > 0 || book.bytes != 0 {
		t.Errorf("the book still holds %v, %v and %d bytes", book.queues, book.latest, book.bytes)
	}
	return changes
}

func TestWhenAlertsFire(t *testing.T) {
	for name, tc := range map[string]struct {
		events map[int]string
		want   string
	}{
		"an alert lasts as long as its incident": {
			map[int]string{1: "opened a cpu", 200: "ongoing a cpu", 400: "ongoing a cpu", 450: "closed a cpu"}, "1 firing cpu, 450 resolved cpu",
		},
		"one that is over at once is left time to be noticed": {
			map[int]string{1: "opened a cpu; closed a cpu"}, "1 firing cpu, 6 resolved cpu",
		},
		"the opening was missed":          {map[int]string{1: "ongoing a cpu", 20: "closed a cpu"}, "1 firing cpu, 20 resolved cpu"},
		"all but the closing was missed":  {map[int]string{1: "closed a cpu"}, "1 firing cpu, 6 resolved cpu"},
		"the closing was missed":          {map[int]string{1: "opened a cpu", 10: "ongoing a cpu"}, "1 firing cpu, 311 resolved cpu"},
		"an incident outlasts its expiry": {map[int]string{1: "opened a cpu", 400: "ongoing a cpu", 410: "closed a cpu"}, "1 firing cpu, 302 resolved cpu, 400 firing cpu, 410 resolved cpu"},
		"a repeat right after the closing is a second alert": {
			map[int]string{1: "opened a cpu", 20: "closed a cpu; opened b cpu", 40: "closed b cpu"},
			"1 firing cpu, 20 resolved cpu, 22 firing cpu, 42 resolved cpu",
		},
		"a detect without its state goes on under a new id": {
			map[int]string{1: "opened a cpu", 70: "opened b cpu", 90: "closed b cpu"}, "1 firing cpu, 90 resolved cpu",
		},
		"or blames another series": {
			map[int]string{1: "opened a cpu", 70: "opened b disk", 200: "closed b disk"},
			"1 firing cpu, 70 firing disk, 131 resolved cpu, 200 resolved disk",
		},
		"two sources with equal tags share an alert until both are well": {
			map[int]string{1: "opened a cpu", 2: "opened b cpu", 3: "ongoing a cpu", 20: "closed b cpu", 30: "closed a cpu"}, "1 firing cpu, 30 resolved cpu",
		},
		"and do not end each other's": {
			map[int]string{1: "opened a cpu", 2: "opened b disk", 30: "ongoing a cpu", 60: "ongoing b disk", 85: "ongoing a cpu", 110: "closed b disk", 120: "closed a cpu"},
			"1 firing cpu, 2 firing disk, 110 resolved disk, 120 resolved cpu",
		},
		"a detect that was killed before it saved the closing pages nobody again": {
			map[int]string{1: "opened a cpu", 20: "closed a cpu", 30: "ongoing a cpu", 40: "closed a cpu"}, "1 firing cpu, 20 resolved cpu",
		},
		"an incident within an outage fires afterwards, for as long as it lasted": {
			map[int]string{0: "down", 10: "opened a cpu", 50: "closed a cpu", 600: "up"}, "600 firing cpu, 640 resolved cpu",
		},
		"so do two, one after the other": {
			map[int]string{0: "down", 10: "opened a cpu", 50: "closed a cpu", 60: "opened b cpu", 80: "closed b cpu", 100: "up"},
			"100 firing cpu, 105 resolved cpu, 107 firing cpu, 127 resolved cpu",
		},
		"a long one fires for no longer than it takes to be noticed": {
			map[int]string{0: "down; opened a cpu", 250: "ongoing a cpu", 480: "closed a cpu", 500: "up"}, "500 firing cpu, 860 resolved cpu",
		},
		"one that closes in an outage is shown once more, in case it was lost": {
			map[int]string{1: "opened a cpu", 10: "down", 20: "closed a cpu", 50: "up"}, "1 firing cpu, 55 resolved cpu",
		},
		"a restart without a checkpoint": {
			map[int]string{1: "opened a cpu", 10: "stop", 100: "restart", 120: "ongoing a cpu", 150: "closed a cpu"}, "1 firing cpu, 150 resolved cpu",
		},
		"a restart in an outage keeps what is undelivered": {
			map[int]string{0: "down", 1: "opened a cpu", 11: "closed a cpu", 12: "save; stop", 500: "restart; up"}, "500 firing cpu, 510 resolved cpu",
		},
		"a restart does not repeat what is resolved": {
			map[int]string{1: "opened a cpu", 11: "closed a cpu", 12: "save", 13: "restart; closed a cpu"}, "1 firing cpu, 11 resolved cpu",
		},
		"an old checkpoint pages nobody": {
			map[int]string{1: "opened a cpu", 2: "save", 20: "closed a cpu", 30: "stop", 600: "restart"}, "1 firing cpu, 20 resolved cpu",
		},
		"nor does it end an incident that goes on": {
			map[int]string{1: "opened a cpu", 2: "save", 290: "ongoing a cpu", 400: "restart", 420: "ongoing a cpu", 700: "closed a cpu"}, "1 firing cpu, 700 resolved cpu",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, strings.Join(play(t, tc.events), ", ")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestSampleTimesFarFromTheClock(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for name, tc := range map[string]struct{ now, start, end time.Time }{
		"a recording keeps its times":           {epoch.Add(year), epoch, epoch.Add(time.Hour)},
		"a time in the future gives way to now": {epoch.Add(-year), epoch.Add(-year), epoch.Add(-year + time.Minute - clockSlack)},
	} {
		book := NewBook(staleAfter, nil, tc.now)
		if _, err := book.Observe(news(incident.Closed, "a", "cpu", epoch.Add(time.Hour)), "", plenty, tc.now); err != nil {
			t.Fatal(err)
		}
		first := book.Due(0, false, tc.now)
		book.Taken(first, tc.now)
		firing, resolved := first.Alerts[0], book.Due(first.Version, false, tc.now.Add(time.Minute)).Alerts[0]
		got := []time.Time{firing.StartsAt, firing.EndsAt, resolved.StartsAt, resolved.EndsAt}
		if diff := cmp.Diff([]time.Time{tc.start, tc.now.Add(time.Minute), tc.start, tc.end}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAFullBookRefusesOnlyNewcomers(t *testing.T) {
	const room = 64 << 10
	book, taken := NewBook(staleAfter, nil, epoch), 0
	for i := range 1000 {
		if _, err := book.Observe(news(incident.Opened, "a", fmt.Sprint("m", i), epoch), "", room, epoch); err == nil {
			taken++
		} else if !errors.Is(err, ErrFull) {
			t.Fatal(err)
		}
	}
	changed, err := book.Observe(news(incident.Closed, "a", "m0", epoch), "", room, epoch)
	if sent := len(book.Due(0, false, epoch).Alerts); sent != taken || taken < 10 || taken > 64 || !changed || err != nil {
		t.Errorf("%d incidents were taken and %d sent; closing the first gave %v, %v", taken, sent, changed, err)
	}
}

func TestAHeapOfRepeatsIsRushedThrough(t *testing.T) {
	book := NewBook(staleAfter, nil, epoch)
	for i := range 100 {
		if _, err := book.Observe(news(incident.Closed, fmt.Sprint(i), "cpu", epoch), "", plenty, epoch); err != nil {
			t.Fatal(err)
		}
	}
	for range 200 {
		book.Taken(book.Due(book.version, false, epoch), epoch)
	}
	if got := book.Undelivered(); got != maxPaced {
		t.Errorf("%d alerts are left while no time has passed, want %d", got, maxPaced)
	}
}

func TestWhatAnAlertSays(t *testing.T) {
	i := news(incident.Closed, "a1", "written_bytes{device=sda host=other}", epoch)
	i.Tags = stream.NewTags(map[string]string{"host": "db-1", "a.b": "1", "a_b": "2", "metric": "3", "alertname": "4", "__x": "5", "empty": ""})
	i.Series, i.Count = append(i.Series, incident.Series{Name: "load", Value: 7.9, Low: 0.1, High: 0.6}), 30
	const summary = `On db-1, written_bytes{device="sda",host="other"} was 9, where 1 to 2 was expected.`
	want := Alert{
		Labels: map[string]string{
			"alertname": "BitflowAnomaly", "host": "db-1", "metric": "written_bytes", "device": "sda",
			"a_b": "2", "a_b_": "1", "metric_": "3", "alertname_": "4", "tag__x": "5", "host_": "other",
		},
		Annotations: map[string]string{
			"summary": summary, "incident": "a1", "dashboard": "http://d/",
			"description": summary + "\nload was 7.9, where 0.1 to 0.6 was expected.\nIn all, 30 series left their expected ranges.\n" +
				"The incident ended at 2026-01-01 00:00:00 UTC.",
		},
		GeneratorURL: "http://d/",
	}
	if diff := cmp.Diff(want, describe(i, "http://d/")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for tags, want := range map[stream.Tags]string{
		stream.Tags{}.With("source", "http://db-1:9100/metrics"):              "db-1:9100",
		stream.Tags{}.With("source", "db-1"):                                  "db-1",
		stream.Tags{}.With("source", "pod.x").With("bitflow-nodename", "n-1"): "n-1",
		stream.Tags{}.With("source", "federate").With("instance", "db-1:80"):  "db-1:80",
	} {
		if got := hostOf(tags); got != want {
			t.Errorf("the host of %s is %q, want %q", tags, got, want)
		}
	}
}
