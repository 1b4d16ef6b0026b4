package main_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/fixture"
	"bitflow.com/bitflow/tools/localcluster/servers"
)

var (
	someTime            = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	firstTime, lastTime = time.Unix(0, math.MinInt64), time.Unix(0, math.MaxInt64)
)

// sampleOf gives every metric the same value.
func sampleOf(at time.Time, tags stream.Tags, value float64, names ...string) *stream.Sample {
	header, err := stream.NewHeader(names...)
	if err != nil {
		panic(err)
	}
	return &stream.Sample{Time: at, Tags: tags, Header: header, Values: slices.Repeat([]float64{value}, len(names))}
}

func hostTag(name string) stream.Tags { return stream.Tags{}.With("host", name) }

func encoded(t *testing.T, samples ...*stream.Sample) []byte {
	var all bytes.Buffer
	writer := stream.NewWriter(&all, stream.Binary)
	for _, s := range samples {
		check(t, writer.Write(s))
	}
	return all.Bytes()
}

// extremes are streams that are well formed, and as odd as the formats allow.
var extremes = map[string]func() []*stream.Sample{
	"odd values": func() (samples []*stream.Sample) {
		values := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, math.MaxFloat64, -math.MaxFloat64, 5e-324, math.Copysign(0, -1), 1}
		for i, value := range slices.Repeat(values, 20) {
			samples = append(samples, sampleOf(someTime.Add(time.Duration(i)*time.Minute), hostTag("a"), value, "a", "b"))
		}
		return samples
	},
	"odd times": func() (samples []*stream.Sample) {
		for i, at := range []time.Time{firstTime, lastTime, firstTime, firstTime, lastTime, lastTime, time.Unix(0, 0), time.Unix(0, -1), firstTime} {
			samples = append(samples, sampleOf(at, hostTag("a"), float64(i), "a"), sampleOf(at, hostTag(strconv.Itoa(i)), 1, "a"))
		}
		return samples
	},
	"odd names": func() (samples []*stream.Sample) {
		for _, names := range [][]string{
			{}, {"a", "a"}, {"a", "a_mean", "a"}, {}, {"time", "tags", "timB", "X"}, {"anomaly", "anomaly_score", "anomaly"},
			{" ", `"`, "\x00", "\ufeff", "{", "a{", "{a=b}", "a{b=%zz}", "a{b=c}", "😀"},
		} {
			samples = append(samples, sampleOf(someTime, stream.NewTags(map[string]string{"": "", "\x00": `\"`}), 1, names...))
		}
		return samples
	},
	"the largest tags": func() (samples []*stream.Sample) {
		many := map[string]string{}
		for i := range 100_000 {
			many[strconv.Itoa(i)] = "v"
		}
		long := strings.Repeat("x", stream.MaxTagsSize-len("host="))
		for _, tags := range []stream.Tags{hostTag(long), stream.Tags{}.With(long, "host"), stream.NewTags(many)} {
			samples = append(samples, sampleOf(someTime, tags, 1, "a"))
		}
		return samples
	},
	"the longest name": func() []*stream.Sample {
		return []*stream.Sample{sampleOf(someTime, hostTag("a"), 1, strings.Repeat("x", stream.MaxHeaderSize-1))}
	},
	"the most metrics": func() []*stream.Sample {
		return []*stream.Sample{sampleOf(someTime, hostTag("a"), 1, slices.Repeat([]string{"a"}, stream.MaxMetrics)...)}
	},
	"a large exporter": func() []*stream.Sample { return []*stream.Sample{fixture.WideSample(100_000)} },
}

// ordinary is a stream for which every step emits something at once.
func ordinary(t *testing.T, host string) []byte {
	return encoded(t, sampleOf(someTime, hostTag(host), 1, "n"), sampleOf(someTime.Add(time.Hour), hostTag(host), 1, "n"))
}

// The MySQL sink gets the same streams in TestSinkToMySQL.
func TestNoWellFormedSampleEndsAStepOrSpoilsItsState(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	t.Parallel()
	url, _ := standIn(t, `{"n":1}`)
	steps := map[string]struct {
		args     []string
		stateful bool
	}{
		"detect":             {[]string{"detect"}, true},
		"detect and explain": {[]string{"detect", "--explain"}, true},
		"aggregate by time":  {[]string{"aggregate", "--window", "1h"}, true},
		"aggregate by count": {[]string{"aggregate", "--count", "2", "--functions", "mean"}, true},
		"workflow":           {[]string{"workflow", "w", "--url", url}, false},
		"workflow by time":   {[]string{"workflow", "w", "--url", url, "--window", "1h"}, true},
		"merge":              {[]string{"merge"}, false},
		"sink":               {[]string{"sink"}, false},
		"replay":             {[]string{"replay", "--tag", "run=1"}, false},
		"exec":               {[]string{"exec", "--", "/bin/cat"}, false},
	}
	for kind, samples := range extremes {
		input := encoded(t, samples()...)
		for name, step := range steps {
			t.Run(kind+"/"+name, func(t *testing.T) {
				args := slices.Insert(slices.Clone(step.args), 1, "--in", "-")
				if !step.stateful {
					goesOn(t, args, input, "after", false)
					return
				}
				args = append(args, "--checkpoint-dir", t.TempDir())
				goesOn(t, args, input, "after", true)
				if log := goesOn(t, args, nil, "restarted", false); !strings.Contains(log, "Restored a checkpoint") || strings.Contains(log, "corrupt") {
					t.Errorf("the restart has not taken the checkpoint:\n%s", log)
				}
			})
		}
	}
}

// goesOn checks that a step, after the input, still works on an ordinary stream, and that all that it emits can
// be written and read. It is then stopped, with its windows open, or else comes to its end. The result is its log.
func goesOn(t *testing.T, args []string, input []byte, host string, stop bool) (log string) {
	step := command(t, args...)
	step.Env = append(step.Env, "GOMEMLIMIT=1GiB")
	step.Stdout = nil
	stdout, err := step.StdoutPipe()
	check(t, err)
	stdin, rest := step.feed(), ordinary(t, host)
	go func() {
		_, _ = io.Copy(stdin, io.MultiReader(bytes.NewReader(input), bytes.NewReader(rest))) // A step that has ended shows below.
		if !stop {
			_ = stdin.Close()
		}
	}()

	reader, seen := stream.NewReader(stdout), false
	for s := new(stream.Sample); err == nil; {
		err = reader.Read(s)
		if got, _ := s.Tags.Get("host"); err == nil && got == host && !seen {
			if seen = true; stop {
				check(t, step.Process.Signal(syscall.SIGTERM))
			}
		}
	}
	exit, log := step.Wait(), step.stderr.String()
	if strings.Contains(log, "of the calls failed") { // A workflow takes no more than 1 MiB, which the step tells at its end.
		exit = nil
	}
	if !seen || !errors.Is(err, io.EOF) || exit != nil || strings.Contains(log, "invalid sample") {
		t.Fatalf("it went on: %v; its output ended with %v, and it with %v\n%.2000s", seen, err, exit, log)
	}
	return log
}

func TestNoWellFormedSampleEndsThePrometheusSink(t *testing.T) {
	if testing.Short() {
		t.Skip("takes several seconds")
	}
	t.Parallel()
	for kind, samples := range extremes {
		t.Run(kind, func(t *testing.T) {
			sink := command(t, "sink", "--in", "-", "--out", "prometheus://:0")
			sink.Env = append(sink.Env, "GOMEMLIMIT=1GiB")
			stdin := sink.feed()
			send(t, stdin, string(encoded(t, samples()...))+string(ordinary(t, "after")))
			// scrape reads the page with Prometheus' parser, which gives nothing if any line is bad.
			scrape := command(t, "scrape", "--in", "http://"+sink.address(), "--interval", "200ms", "--only", `n{host="after"}`).start()
			scrape.awaitOutput("n{host=after}", 1)
			scrape.stop()
			sink.stop()
		})
	}
}

func TestThePrometheusSinkCountsLongTagsAgainstItsMemory(t *testing.T) {
	t.Parallel()
	wide := fixture.WideSample(100)
	wide.Tags = hostTag(strings.Repeat("x", 100_000))
	sink := command(t, "sink", "--in", "-", "--out", "prometheus://:0")
	sink.Env = append(sink.Env, "GOMEMLIMIT=64MiB")
	send(t, sink.feed(), string(encoded(t, wide)))
	sink.awaitLog("too many series")
}

func TestNoWellFormedIncidentHoldsUpOtherAlerts(t *testing.T) {
	t.Parallel()
	a := servers.NewAlertmanager(t)
	a.Start()
	for kind, samples := range extremes {
		input, host := samples(), strings.ReplaceAll(kind, " ", "-")
		for _, s := range input[:min(len(input), 20)] {
			if len(s.Values) == 0 {
				continue
			}
			about := incident.Incident{ID: fmt.Sprint(len(input)), State: incident.Opened, Start: s.Time, Time: s.Time, Tags: s.Tags, Count: len(s.Values)}
			for i, value := range s.Values[:min(len(s.Values), 20)] {
				about.Series = append(about.Series, incident.Series{Name: s.Header.Metrics()[i], Value: value, Low: value, High: value})
			}
			if written, err := about.Sample(); err == nil && len(written.Tags.String()) <= stream.MaxTagsSize { // Otherwise detect leaves it out.
				input = append(input, written)
			}
		}
		sink := command(t, "sink", "--in", "-", "--out", "alertmanager://"+a.Address)
		after := scrapedSamples(t, incidentRows(t, host, 0, incident.Opened))
		send(t, sink.feed(), string(encoded(t, append(input, &after[0])...)))
		sink.awaitStatuses(a, host, "firing")
		sink.kill()
	}
}

func (m *mysqld) extremeSamples(t *testing.T) {
	for kind, want := range map[string]int{"odd values": 360, "odd times": 18, "odd names": 22, "the largest tags": 2, "the longest name": 0} {
		table := strings.ReplaceAll(kind, " ", "_")
		sink := sinkTo(t, m.port, table, "--in", "-")
		sink.Stdin = bytes.NewReader(append(encoded(t, extremes[kind]()...), ordinary(t, "after")...))
		sink.start().succeed()
		if got := m.query("SELECT COUNT(*) FROM db." + table); got != fmt.Sprint(want+2) {
			t.Errorf("%s: %s rows, want %d\n%s", kind, got, want+2, &sink.stderr)
		}
	}
}
