package nab

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/shareddata"
)

// Series is one of the benchmark's files.
type Series struct {
	Name    string
	Samples []stream.Sample
	Windows []Window
	// Published has the points that the benchmark's authors give for each of their detectors. It is nil where those are not at hand.
	Published map[string]float64
}

// Judge shows every sample to a detector, which says whether it is an anomaly.
func (s Series) Judge(detect func(*stream.Sample) bool) Tally {
	var alarms []int
	for row := range s.Samples {
		if detect(&s.Samples[row]) {
			alarms = append(alarms, row)
		}
	}
	return Judge(alarms, s.Windows, len(s.Samples))
}

// Load reads the series in the folders nab and nab-more under data, with their labels from nab-labels.
func Load(data string) ([]Series, error) {
	published, err := readPublished(filepath.Join(data, "nab-labels", "published-scores.csv"))
	if err != nil {
		return nil, fmt.Errorf("published scores: %w", err)
	}
	var corpus []Series
	for _, part := range []string{"", "-more"} {
		text, err := os.ReadFile(filepath.Join(data, "nab-labels", "windows"+part+".json"))
		if err != nil {
			return nil, err
		}
		var labels map[string][][2]string
		if err := json.Unmarshal(text, &labels); err != nil {
			return nil, fmt.Errorf("windows%s.json: %w", part, err)
		}
		for _, name := range slices.Sorted(maps.Keys(labels)) {
			s := Series{Name: path.Base(name), Published: published[name]}
			if err := s.read(filepath.Join(data, "nab"+part, s.Name), labels[name]); err != nil {
				return nil, fmt.Errorf("%s: %w", s.Name, err)
			}
			corpus = append(corpus, s)
		}
	}
	return corpus, nil
}

func (s *Series) read(name string, labels [][2]string) (err error) {
	if s.Samples, err = shareddata.ReadSamples(name); err != nil {
		return err
	}
	for _, label := range labels {
		window := Window{s.rowAt(label[0]), s.rowAt(label[1])}
		if window.First < 0 || window.Last <= window.First {
			return fmt.Errorf("no rows from %s to %s", label[0], label[1])
		}
		s.Windows = append(s.Windows, window)
	}
	return nil
}

func (s *Series) rowAt(label string) int {
	at, err := time.Parse(time.DateTime, label)
	if err != nil {
		return -1
	}
	return slices.IndexFunc(s.Samples, func(sample stream.Sample) bool { return sample.Time.Equal(at) })
}

// readPublished returns the points by file and detector.
func readPublished(name string) (map[string]map[string]float64, error) {
	const detector, profile, series, score = 0, 1, 2, 4
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, err
	}
	points := map[string]map[string]float64{}
	for _, row := range rows {
		if len(row) <= score || row[profile] != "standard" {
			continue
		}
		if points[row[series]] == nil {
			points[row[series]] = map[string]float64{}
		}
		if points[row[series]][row[detector]], err = strconv.ParseFloat(row[score], 64); err != nil {
			return nil, err
		}
	}
	return points, nil
}
