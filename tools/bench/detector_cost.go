package main

import (
	"context"
	"math/rand/v2"
	"runtime"
	"strconv"
	"time"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/stream"
)

func detectorCost(ctx context.Context, r *report, release, river peer) error {
	const narrow, wide, long, short = 44, 5000, 20_000, 2000
	samples := noisySamples(narrow, long)
	theirs := func(p peer, samples []stream.Sample) contender {
		return func(ctx context.Context) (float64, error) {
			_, seconds, err := p.score(ctx, samples)
			return float64(len(samples)) / seconds, err
		}
	}
	ours := func(context.Context) (float64, error) { return long / timeDetector(samples), nil }
	rates, err := alternate(ctx, 3**rounds, ours, theirs(release, samples), theirs(river, samples[:short]))
	if err != nil {
		return err
	}
	r.comparePairs("detector-rate-vs-release", "samples/s", atLeast(0.7), rates[0], rates[1])
	r.comparePairs("detector-rate-vs-river", "samples/s", atLeast(50), rates[0], rates[2])

	// A young model costs more than an old one, so both get as many samples.
	wideSamples := noisySamples(wide, short)
	perValue := func(samples []stream.Sample, times int) contender {
		return func(context.Context) (float64, error) {
			seconds := 0.0
			for range times {
				seconds += timeDetector(samples)
			}
			return 1e9 * seconds / float64(times*len(samples)*samples[0].Header.Len()), nil
		}
	}
	costs, err := alternate(ctx, *rounds, perValue(wideSamples, 1), perValue(samples[:short], 50))
	if err != nil {
		return err
	}
	r.comparePairs("detector-5000-series-vs-44", "ns/value", atMost(1.5), costs[0], costs[1])
	return detectorSize(r, wideSamples)
}

func detectorSize(r *report, samples []stream.Sample) error {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before, series := heap(), float64(samples[0].Header.Len())
	streams := runDetector(samples)
	r.limit("detector-heap-per-series", "KiB", (heap()-before)/series/1024, 8)
	runtime.KeepAlive(samples)
	state, err := streams.AppendBinary(nil)
	r.limit("detector-checkpoint-per-series", "KiB", float64(len(state))/series/1024, 8)
	return err
}

func runDetector(samples []stream.Sample) *anomaly.Streams {
	streams := anomaly.NewStreams(new(anomaly.Tuning))
	for i := range samples {
		streams.Observe(0, &samples[i])
	}
	return streams
}

func timeDetector(samples []stream.Sample) (seconds float64) {
	start := time.Now()
	runDetector(samples)
	return time.Since(start).Seconds()
}

// noisySamples come every five minutes, so that the calendars are at work. Half of the series have a cause in common, and so have peers.
func noisySamples(series, count int) []stream.Sample {
	names := make([]string, series)
	for i := range names {
		names[i] = "m" + strconv.Itoa(i)
	}
	header, _ := stream.NewHeader(names...) // The names are valid.
	random := rand.New(rand.NewPCG(1, 1))
	samples := make([]stream.Sample, count)
	for row := range samples {
		values, common := make([]float64, series), random.NormFloat64()
		for i := range values {
			values[i] = 50 + random.NormFloat64() + common*float64(i%2)
		}
		samples[row] = stream.Sample{Time: time.Unix(1_700_000_000+300*int64(row), 0), Header: header, Values: values}
	}
	return samples
}
