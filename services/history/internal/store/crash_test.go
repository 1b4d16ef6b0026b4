package store

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

const (
	placeVariable = "HISTORY_TEST_PLACE"
	writers       = 3
	stepRows      = 50
)

func TestMain(m *testing.M) {
	if text := os.Getenv(placeVariable); text != "" {
		fmt.Fprintln(os.Stderr, writeUntilKilled(text))
		os.Exit(1)
	}
	m.Run()
}

// hurried gives a clock that runs so fast that logs are sealed and merged all the time.
func hurried() func() time.Time {
	var calls atomic.Int64
	return func() time.Time { return epoch.Add(time.Duration(calls.Add(1)) * 4 * time.Minute) }
}

// step is what a writer sends as its n-th request.
func step(writer, n int) *pb.StoreRequest {
	source, revised := fmt.Sprint("writer", writer), incident(fmt.Sprint("revised", writer), 0, 0)
	revised.Revision = int64(n)
	added := incident(fmt.Sprint(source, "-", n), 0, 0)
	added.Source = source
	return request("ns", counting(source, n*stepRows, stepRows), added, revised)
}

// hasSteps fails unless a writer's first requests are there, each once.
func (f *fixture) hasSteps(writer, count int) {
	f.t.Helper()
	source := fmt.Sprint("writer", writer)
	if first, end := f.counted(source); first != 0 || end < count*stepRows {
		f.t.Fatalf("%s has the seconds from %d to %d, of %d acknowledged", source, first, end, count*stepRows)
	}
	listed := map[string]int{}
	for _, i := range f.list(&pb.FindIncidentsRequest{Source: source}) {
		listed[i.GetId()]++
	}
	for n := range count {
		if id := fmt.Sprint(source, "-", n); listed[id] != 1 {
			f.t.Fatalf("incident %s is listed %d times", id, listed[id])
		}
	}
	read, err := f.ReadIncident(f.t.Context(), &pb.ReadIncidentRequest{Namespace: "ns", Id: fmt.Sprint("revised", writer)})
	if count > 0 && (err != nil || read.GetIncident().GetRevision() < int64(count-1)) {
		f.t.Fatalf("after %d revisions: %v, %v", count, read, err)
	}
}

type job struct {
	Place place
	Next  [writers]int
}

// writeUntilKilled is the process that a test kills. It prints what has been acknowledged.
func writeUntilKilled(text string) error {
	var j job
	if err := json.Unmarshal([]byte(text), &j); err != nil {
		return err
	}
	s, err := Open(j.Place.config(Config{Now: hurried()}))
	if err != nil {
		return err
	}
	failed := make(chan error)
	go func() { failed <- s.Run(context.Background()) }()
	for writer, next := range j.Next {
		go func() {
			for n := next; ; n++ {
				if _, err := s.Store(context.Background(), step(writer, n)); err != nil {
					failed <- err
					return
				}
				fmt.Println(writer, n+1)
			}
		}()
	}
	return <-failed
}

func killed(t *testing.T, p place) {
	var acknowledged [writers]int
	for _, lines := range []int{5, 23, 41, 60} {
		j := job{Place: p}
		for writer, count := range acknowledged {
			j.Next[writer] = max(0, count-2) // A sender that was not sure sends again.
		}
		text, err := json.Marshal(j)
		check(t, err)
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env, child.Stderr = append(os.Environ(), placeVariable+"="+string(text)), os.Stderr
		out, err := child.StdoutPipe()
		check(t, err)
		check(t, child.Start())
		for scanner := bufio.NewScanner(out); scanner.Scan(); {
			var writer, count int
			_, err := fmt.Sscan(scanner.Text(), &writer, &count)
			check(t, err)
			acknowledged[writer] = max(acknowledged[writer], count)
			if lines--; lines == 0 {
				check(t, child.Process.Kill())
			}
		}
		if err := child.Wait(); lines > 0 {
			t.Fatalf("it ended by itself: %v", err)
		}
	}
	f := p.open(t, Config{})
	for range 2 {
		for writer, count := range acknowledged {
			f.hasSteps(writer, count)
		}
		f.pass(0)
	}
}

// running gives a store that does its own upkeep, in a hurry.
func (p place) running(t *testing.T) *fixture {
	f := &fixture{t: t}
	f.start(p.config(Config{Now: hurried()}))
	done := make(chan error)
	go func() { done <- f.Run(t.Context()) }()
	t.Cleanup(func() { check(t, <-done) })
	return f
}

// Each closes the other's logs, and takes the other's compactions for abandoned.
func twoProcesses(t *testing.T, p place) {
	const steps = 25
	stores := []*fixture{p.running(t)}
	stores[0].describe() // Cassandra does not like two that create a table at once.
	stores = append(stores, p.running(t))
	var group sync.WaitGroup
	for writer, f := range stores {
		group.Go(func() {
			for n, deadline := 0, time.Now().Add(2*time.Minute); n < steps; time.Sleep(time.Millisecond) {
				_, err := f.Store.Store(t.Context(), step(writer, n))
				if err == nil {
					n++
				} else if time.Now().After(deadline) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	check(t, stores[0].close())
	for writer := range stores {
		stores[1].hasSteps(writer, steps)
	}
}

func outage(t *testing.T, p place, server *servers.Database) {
	f := p.running(t)
	var acknowledged atomic.Int64
	failure := make(chan error)
	go func() {
		for {
			if _, err := f.Store.Store(t.Context(), step(0, int(acknowledged.Load()))); err != nil {
				failure <- err
				return
			}
			acknowledged.Add(1)
		}
	}()
	await(t, "some writes", func() bool { return acknowledged.Load() >= 15 })
	server.Kill()
	refused(t, <-failure, codes.Unavailable, "storage is unavailable")
	_, err := f.FindIncidents(t.Context(), &pb.FindIncidentsRequest{Namespaces: []string{"ns"}, Limit: 1})
	refused(t, err, codes.Unavailable, "storage is unavailable")
	same(t, "Up", f.Stats().Up, false)

	server.Start()
	count := int(acknowledged.Load())
	await(t, "the database", func() bool {
		_, err := f.Store.Store(t.Context(), step(0, count))
		return err == nil
	})
	f.hasSteps(0, count+1)
	same(t, "Up", f.Stats().Up, true)
}
