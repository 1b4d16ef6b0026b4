package anomaly_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

// series gives the value of row i, where noise is standard normal.
type series func(i int, noise float64) float64

// Rows are five minutes apart, unless a test says otherwise.
const hour, day, week = 12, 288, 7 * 288

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func timeOf(row int) time.Time { return timeAt(row, 5*time.Minute) }

func timeAt(row int, interval time.Duration) time.Time {
	return time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(row) * interval)
}

func tuningOf(args ...string) (*anomaly.Tuning, error) {
	tuning, flags := new(anomaly.Tuning), pflag.NewFlagSet("", pflag.ContinueOnError)
	tuning.AddFlags(flags)
	return tuning, flags.Parse(args)
}

func newStreams(args ...string) *anomaly.Streams {
	tuning, err := tuningOf(args...)
	if err != nil {
		panic(err)
	}
	return anomaly.NewStreams(tuning)
}

func headerOf(names ...string) *stream.Header {
	header, err := stream.NewHeader(names...)
	if err != nil {
		panic(err)
	}
	return header
}

func numbered(count int) (names []string) {
	for i := range count {
		names = append(names, "m"+strconv.Itoa(i))
	}
	return names
}

// source makes up the samples of one stream.
type source struct {
	header   *stream.Header
	series   []series
	random   *rand.Rand
	tags     stream.Tags
	interval time.Duration
}

// newSource names its series m0, m1 and so on.
func newSource(seed uint64, all ...series) *source {
	return &source{header: headerOf(numbered(len(all))...), series: all, random: newRandom(seed), interval: 5 * time.Minute}
}

func (s *source) sample(row int) *stream.Sample {
	sample := &stream.Sample{Time: timeAt(row, s.interval), Tags: s.tags, Header: s.header}
	for _, value := range s.series {
		sample.Values = append(sample.Values, value(row, s.random.NormFloat64()))
	}
	return sample
}

// found is an incident, as it was last reported. Closed is 0 while it is open.
type found struct {
	opened, closed int
	*incident.Incident
}

// run returns the anomalous rows and the incidents, and checks every result on the way.
func (s *source) run(t *testing.T, streams *anomaly.Streams, from, to int) (alarms []int, incidents []found) {
	t.Helper()
	for row := from; row < to; row++ {
		result := streams.Observe(0, s.sample(row))
		if inRange := result.Score >= 0 && result.Score <= 1; !inRange || result.Anomaly && (result.Score < 0.5 || result.Metric == "") {
			t.Fatalf("row %d: %+v", row, result)
		}
		if result.Anomaly {
			alarms = append(alarms, row)
		}
		if result.Incident == nil {
			continue
		}
		if result.Incident.State == incident.Opened || incidents == nil {
			incidents = append(incidents, found{opened: row})
		}
		last := &incidents[len(incidents)-1]
		if last.Incident = result.Incident; last.State == incident.Closed {
			last.closed = row
		}
	}
	return alarms, incidents
}

// after learns until a row, and returns what is found from there on.
func (s *source) after(t *testing.T, start, rows int, args ...string) (alarms []int, incidents []found) {
	t.Helper()
	streams := newStreams(args...)
	s.run(t, streams, 0, start)
	return s.run(t, streams, start, start+rows)
}

func steady(_ int, noise float64) float64 { return 50 + noise }

func daily(i int, noise float64) float64 { return 50 + 30*math.Sin(2*math.Pi*float64(i)/day) + noise }

// office is busy from nine to five on working days.
func office(i int, noise float64) float64 {
	if hour := i % day / hour; hour >= 9 && hour < 17 && i%week < 5*day {
		return 80 + 2*noise
	}
	return 20 + noise
}

func constant(value float64) series { return func(int, float64) float64 { return value } }

func shifted(base series, by float64) series {
	return func(i int, noise float64) float64 { return base(i, noise) + by }
}

// during is odd for length rows from start on, and otherwise normal.
func during(normal series, start, length int, odd series) series {
	return func(i int, noise float64) float64 {
		if i >= start && i < start+length {
			return odd(i, noise)
		}
		return normal(i, noise)
	}
}

// counting adds up a series.
func counting(rate series) series {
	sum := 0.0
	return func(i int, noise float64) float64 {
		sum += rate(i, noise)
		return sum
	}
}
