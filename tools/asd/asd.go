// Package asd scores a detector on the Application Server Dataset, by the incidents that it finds and the alarms that are false.
package asd

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/shareddata"
)

// Server is one of the data set's files.
type Server struct {
	Name    string
	Samples []stream.Sample
	// JudgedFrom is the first row at which alarms count.
	JudgedFrom int
	Incidents  []Incident
}

// Incident has the first and the last row that are labelled, and the metrics that it touched.
type Incident struct {
	First, Last int
	Metrics     []string
}

// Alarm is a row that a detector has flagged, and the metric that it blames.
type Alarm struct {
	Row    int
	Metric string
}

// Tally is how a detector did on some servers. Blamed counts the incidents whose first alarm names one of their metrics.
type Tally struct{ Incidents, Found, Blamed, FalseAlarms int }

// Plus returns the tally of the servers of both.
func (t Tally) Plus(o Tally) Tally {
	return Tally{t.Incidents + o.Incidents, t.Found + o.Found, t.Blamed + o.Blamed, t.FalseAlarms + o.FalseAlarms}
}

// F1 counts incidents and alarms, and not rows: one alarm in a long incident earns no more than one in a short one.
func (t Tally) F1() float64 { return 2 * float64(t.Found) / float64(t.Incidents+t.Found+t.FalseAlarms) }

// Alarms shows every sample to a detector, which names a metric if it raises an alarm.
func (s *Server) Alarms(blame func(*stream.Sample) string) (alarms []Alarm) {
	for row := range s.Samples {
		if metric := blame(&s.Samples[row]); metric != "" {
			alarms = append(alarms, Alarm{row, metric})
		}
	}
	return alarms
}

// Judge takes alarms in ascending order. One that comes up to two rows after an incident still finds it.
func (s *Server) Judge(alarms []Alarm) Tally {
	tally := Tally{Incidents: len(s.Incidents)}
	found := make([]bool, len(s.Incidents))
	for _, alarm := range alarms {
		inside := false
		for i, incident := range s.Incidents {
			if alarm.Row < incident.First || alarm.Row > incident.Last+2 {
				continue
			}
			inside = true
			if !found[i] {
				found[i] = true
				tally.Found++
				if slices.Contains(incident.Metrics, alarm.Metric) {
					tally.Blamed++
				}
			}
		}
		if !inside && alarm.Row >= s.JudgedFrom {
			tally.FalseAlarms++
		}
	}
	return tally
}

// Load reads every server that asd/incidents.json under data names.
func Load(data string) (servers []Server, err error) {
	text, err := os.ReadFile(filepath.Join(data, "asd", "incidents.json"))
	if err != nil {
		return nil, err
	}
	var labels map[string]serverLabels
	if err := json.Unmarshal(text, &labels); err != nil {
		return nil, fmt.Errorf("incidents.json: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		s := Server{Name: name}
		if err := s.read(filepath.Join(data, "asd", name+".csv"), labels[name]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		servers = append(servers, s)
	}
	return servers, nil
}

type serverLabels struct {
	JudgedFrom string
	Incidents  []struct {
		From, To string
		Metrics  []string
	}
}

func (s *Server) read(name string, labels serverLabels) (err error) {
	if s.Samples, err = shareddata.ReadSamples(name); err != nil {
		return err
	}
	rowAt := func(label string) int {
		row := slices.IndexFunc(s.Samples, func(sample stream.Sample) bool { return sample.Time.UTC().Format(time.DateTime) == label })
		if row < 0 {
			err = fmt.Errorf("no row has the time %s", label)
		}
		return row
	}
	s.JudgedFrom = rowAt(labels.JudgedFrom)
	for _, i := range labels.Incidents {
		s.Incidents = append(s.Incidents, Incident{rowAt(i.From), rowAt(i.To), i.Metrics})
	}
	return err
}
