package nab

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

// Series is one of the benchmark's files.
type Series struct {
	Name    string
	Samples []stream.Sample
	Windows []Window
	// Published has the points that the benchmark's authors give for each of their detectors.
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

// Load reads, from the folder nab under data, every series that nab-labels/windows.json names.
func Load(data string) ([]Series, error) {
	text, err := os.ReadFile(filepath.Join(data, "nab-labels", "windows.json"))
	if err != nil {
		return nil, err
	}
	var labels map[string][][2]string
	if err := json.Unmarshal(text, &labels); err != nil {
		return nil, fmt.Errorf("windows.json: %w", err)
	}
	published, err := readPublished(filepath.Join(data, "nab-labels", "published-scores.csv"))
	if err != nil {
		return nil, fmt.Errorf("published scores: %w", err)
	}
	var corpus []Series
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		s := Series{Name: path.Base(name), Published: published[name]}
		if err := s.read(filepath.Join(data, "nab", s.Name), labels[name]); err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
		corpus = append(corpus, s)
	}
	return corpus, nil
}

func (s *Series) read(name string, labels [][2]string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	for reader := stream.NewReader(file); ; {
		var sample stream.Sample
		if err := reader.Read(&sample); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		s.Samples = append(s.Samples, sample)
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
