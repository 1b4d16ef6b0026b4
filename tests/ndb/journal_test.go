//go:build e2e && linux

package ndb

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/tests/ndb/standin/journal"
)

func keptLogs() string { return filepath.Join(suite.Bed.Logs(), "kept") }

// keepLogs gives each container's log a second name, since the kubelet deletes the first with the pod. It never returns.
func keepLogs() {
	err := os.Mkdir(keptLogs(), 0o700)
	if err != nil {
		log.Fatal(err)
	}
	pods := filepath.Join(suite.Bed.Logs(), "pods", namespace+"_")
	for range time.Tick(100 * time.Millisecond) {
		files, _ := filepath.Glob(pods + "*/*/*.log")
		for _, file := range files {
			err := os.Link(file, filepath.Join(keptLogs(), strings.ReplaceAll(strings.TrimPrefix(file, pods), "/", "_")))
			if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
				log.Fatal(err)
			}
		}
	}
}

// logsOf returns all that the pods whose names start so have ever logged.
func logsOf(t testing.TB, prefix string) string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(keptLogs(), prefix+"*"))
	check(t, err)
	var all strings.Builder
	for _, file := range files {
		all.WriteString(read(t, file) + "\n")
	}
	return all.String()
}

// history is what the stand-ins have done, in order.
type history []journal.Event

// historyOf is about the pods whose names start so.
func historyOf(t testing.TB, prefix string, since time.Time) history {
	t.Helper()
	events := slices.DeleteFunc(journal.Parse(logsOf(t, prefix)), func(e journal.Event) bool { return e.Time.Before(since) })
	slices.SortStableFunc(events, func(a, b journal.Event) int { return a.Time.Compare(b.Time) })
	return events
}

func (c cluster) history(t testing.TB, since time.Time) history {
	t.Helper()
	return historyOf(t, c.own(""), since)
}

func (h history) named(names ...string) history {
	return slices.DeleteFunc(slices.Clone(h), func(e journal.Event) bool { return !slices.Contains(names, e.Name) })
}

func (h history) with(key, value string) history {
	return slices.DeleteFunc(slices.Clone(h), func(e journal.Event) bool { return e.Values[key] != value })
}

// values returns what each event has under a key, with spaces between.
func (h history) values(key string) string {
	var all []string
	for _, e := range h {
		all = append(all, e.Values[key])
	}
	return strings.Join(all, " ")
}

func (h history) String() string {
	var text strings.Builder
	for _, e := range h {
		fmt.Fprintln(&text, e.Time.Format("15:04:05.000"), e.Name, e.Values)
	}
	return text.String()
}

// mustBeGentle fails if a node was forced or has crashed.
func (h history) mustBeGentle(t *testing.T) {
	t.Helper()
	if rough := slices.Concat(h.named("crash"), h.with("force", "true"), h.with("abort", "true")); len(rough) > 0 {
		t.Errorf("the nodes were handled roughly:\n%s", rough)
	}
}

// mustSpareDataNodes fails if one was stopped other than through MGM, or while another was down.
func (h history) mustSpareDataNodes(t *testing.T) {
	t.Helper()
	started, down := map[string]bool{}, map[string]bool{}
	events := h.named("ndbd-start", "ndbd-started", "ndbd-stopped", "stop-all")
	for _, e := range events {
		id := e.Values["id"]
		wasUp, seen := started[id]
		switch e.Name {
		case "stop-all":
			t.Errorf("all data nodes were stopped:\n%s", events)
		case "ndbd-start":
			started[id] = false
		case "ndbd-started":
			started[id] = true
			delete(down, id)
		case "ndbd-stopped":
			if (wasUp || !seen) && (len(down) > 0 || e.Values["how"] != "mgm") {
				t.Errorf("node %s was stopped by %s while %v were down:\n%s", id, e.Values["how"], down, events)
			}
			started[id], down[id] = false, true
		}
	}
}

// mustHaveRolled expects one restart of each management node and then of each data node, through MGM and one at a time,
// and new SQL pods after that.
func (c cluster) mustHaveRolled(t *testing.T, since time.Time) {
	t.Helper()
	if official {
		return
	}
	events := c.history(t, since).named("mgmd-stopped", "mgmd-start", "ndbd-stopped", "ndbd-started")
	managers, data := len(c.pods(t, node.Management)), len(c.pods(t, node.Data))
	if len(events) != 2*(managers+data) {
		t.Fatalf("want a stop and a start of each of %d nodes, got:\n%s", managers+data, events)
	}
	restarted := map[string]bool{}
	for step := range managers + data {
		stop, start, want := events[2*step], events[2*step+1], "ndbd-stopped mgm ndbd-started"
		if step < managers {
			want = "mgmd-stopped mgm mgmd-start"
		}
		id := stop.Values["id"]
		if stop.Name+" "+stop.Values["how"]+" "+start.Name != want || start.Values["id"] != id || restarted[id] {
			t.Fatalf("step %d is not %q of one further node:\n%s", step+1, want, events)
		}
		restarted[id] = true
	}
	last := events[len(events)-1].Time
	for _, pod := range c.pods(t, node.SQL) {
		if pod.CreationTimestamp.Time.Before(last.Truncate(time.Second)) {
			t.Errorf("%s is from %s, and the last data node started at %s", pod.Name, pod.CreationTimestamp, last)
		}
	}
}
