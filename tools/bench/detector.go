package main

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/asd"
	"bitflow.com/bitflow/tools/nab"
	"bitflow.com/bitflow/tools/testbin"
)

// detection measures what the detector finds, and what it costs, beside that of the last release and river's HalfSpaceTrees.
func detection(ctx context.Context, r *report) error {
	release, err := releasedDetector(ctx)
	if err != nil {
		return err
	}
	river, err := halfSpaceTrees(ctx)
	if err != nil {
		return err
	}
	if err := detectorCost(ctx, r, release, river); err != nil {
		return err
	}
	data := filepath.Join(testbin.Root(), "..", "shared", "data")
	err = errors.Join(scoreOnServers(ctx, r, data, release, river), scoreOnNAB(ctx, r, data, release, river))
	if errors.Is(err, fs.ErrNotExist) {
		r.note("The detector was not scored: %v", err)
		return nil
	}
	return err
}

func scoreOnServers(ctx context.Context, r *report, data string, release, river peer) error {
	servers, err := asd.Load(data)
	if err != nil {
		return err
	}
	var ours asd.Tally
	var files [][]stream.Sample
	for _, server := range servers {
		streams := anomaly.NewStreams(new(anomaly.Tuning))
		ours = ours.Plus(server.Judge(server.Alarms(func(s *stream.Sample) string { return streams.Observe(0, s).Metric })))
		files = append(files, server.Samples)
	}
	r.floor("detector-on-asd", "F1", ours.F1(), 0.65)
	r.floor("detector-blame-on-asd", "share", float64(ours.Blamed)/float64(ours.Found), 0.9)
	r.note("On %d servers the detector found %d of %d incidents, %d with a right metric first, and raised %d false alarms.",
		len(servers), ours.Found, ours.Incidents, ours.Blamed, ours.FalseAlarms)

	return comparePeers(ctx, r, "asd", "F1", ours.F1(), files, release, river, func(rows [][]int) float64 {
		var total asd.Tally
		for i, server := range servers {
			var alarms []asd.Alarm
			for _, row := range rows[i] {
				alarms = append(alarms, asd.Alarm{Row: row})
			}
			total = total.Plus(server.Judge(alarms))
		}
		return total.F1()
	})
}

func scoreOnNAB(ctx context.Context, r *report, data string, release, river peer) error {
	corpus, err := nab.Load(data)
	if err != nil {
		return err
	}
	var ours nab.Tally
	var files [][]stream.Sample
	for _, series := range corpus {
		streams := anomaly.NewStreams(new(anomaly.Tuning))
		ours = ours.Plus(series.Judge(func(s *stream.Sample) bool { return streams.Observe(0, s).Anomaly }))
		files = append(files, series.Samples)
	}
	r.floor("detector-on-nab", "NAB score", ours.Score(), 76)
	r.note("In %d NAB series it found %d of %d anomalies, with %d false alarms in %d samples.",
		len(corpus), ours.Found, ours.Windows, ours.FalseAlarms, ours.Rows)

	return comparePeers(ctx, r, "nab", "NAB score", ours.Score(), files, release, river, func(rows [][]int) float64 {
		var total nab.Tally
		for i, series := range corpus {
			total = total.Plus(nab.Judge(rows[i], series.Windows, len(series.Samples)))
		}
		return total.Score()
	})
}

// comparePeers adds a row for each peer. Judge is given the rows of each file that have an alarm.
// River has no flag, so it gets the threshold and the pause after an alarm that turn out best on the whole data set.
func comparePeers(ctx context.Context, r *report, data, unit string, ours float64, files [][]stream.Sample, release, river peer, judge func([][]int) float64) error {
	var flags, scores [][]float64
	for _, samples := range files {
		flagged, _, releaseErr := release.score(ctx, samples)
		scored, _, err := river.score(ctx, samples)
		if err := errors.Join(releaseErr, err); err != nil {
			return err
		}
		flags, scores = append(flags, flagged), append(scores, scored)
	}
	r.compare("detector-vs-release-on-"+data, unit, target{}, []float64{ours}, []float64{judge(alarmsFrom(flags, 1, 0))})

	ranked, best := slices.Sorted(slices.Values(slices.Concat(scores...))), 0.0
	for rank := 1; rank < len(ranked); rank += 1 + rank/50 {
		for _, pause := range []int{1, 8, 32, 128} {
			best = max(best, judge(alarmsFrom(scores, ranked[len(ranked)-rank], pause)))
		}
	}
	r.compare("detector-vs-river-on-"+data, unit, target{}, []float64{ours}, []float64{best})
	return nil
}

// alarmsFrom returns the rows that reach the threshold after a pause in which none has.
func alarmsFrom(files [][]float64, threshold float64, pause int) [][]int {
	alarms := make([][]int, len(files))
	for i, scores := range files {
		last := -1 - pause
		for row, score := range scores {
			if score >= threshold {
				if row-last > pause {
					alarms[i] = append(alarms[i], row)
				}
				last = row
			}
		}
	}
	return alarms
}
