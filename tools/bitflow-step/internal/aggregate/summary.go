package aggregate

import (
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// What a metric and a column of the last header take in memory, beside their names.
const metricMemory, columnMemory = 128, 32

// Summary is the content of a window: every metric that its samples had, in the order of first appearance.
type Summary struct {
	Metrics []Metric

	header *stream.Header // of the last sample
	places []int          // of its metrics in Metrics
	// known has the place of each name. It is kept only once the header has changed, as in most windows it never does.
	known map[string]int

	measured                    int // how many of Metrics count in metricsMemory
	metricsMemory, headerMemory int
}

// Add takes in a sample. Any fits, since the result may be several samples.
func (s *Summary) Add(sample *stream.Sample) (fits bool) {
	if !sample.Header.Equal(s.header) {
		s.changeHeader(sample.Header)
	}
	for column, value := range sample.Values {
		s.Metrics[s.places[column]].add(value)
	}
	return true
}

func (s *Summary) changeHeader(header *stream.Header) {
	known := s.known
	if known == nil {
		known = make(map[string]int, max(len(s.Metrics), header.Len()))
		for place, m := range s.Metrics {
			known[m.Name] = place
		}
	}
	if s.header != nil {
		s.known = known
	}
	if len(s.Metrics) == 0 {
		s.Metrics = slices.Grow(s.Metrics, header.Len())
	}
	s.header, s.places, s.headerMemory = header, make([]int, header.Len()), 0
	for column, name := range header.Metrics() {
		place, ok := known[name]
		if !ok {
			place, known[name] = len(s.Metrics), len(s.Metrics)
			s.Metrics = append(s.Metrics, Metric{Name: name})
		}
		s.places[column] = place
		s.headerMemory += columnMemory + len(name)
	}
}

// Memory returns about how many bytes the summary takes.
func (s *Summary) Memory() int {
	for ; s.measured < len(s.Metrics); s.measured++ {
		s.metricsMemory += metricMemory + len(s.Metrics[s.measured].Name)
	}
	return s.metricsMemory + s.headerMemory
}

// A result leaves room in its header for what later steps add, as detect does.
const maxPartSize, maxPartMetrics = stream.MaxHeaderSize - 4096, stream.MaxMetrics - 64

// Part is as much of a result as one sample holds.
type Part struct {
	Names  []string
	Values []float64
	size   int
}

// Figures returns each function of each metric, in at least one part. A metric's figures stay together.
// It also counts the metrics that are left out, as their names are too long for that.
func (s *Summary) Figures(functions []Function) (parts []Part, leftOut int) {
	suffixesSize := 0
	for _, f := range functions {
		suffixesSize += len("_" + f + ",")
	}
	var part Part
	for _, m := range s.Metrics {
		size := len(functions)*len(m.Name) + suffixesSize
		if size > maxPartSize {
			leftOut++
			continue
		}
		if part.size+size > maxPartSize || len(part.Names)+len(functions) > maxPartMetrics {
			parts, part = append(parts, part), Part{}
		}
		part.size += size
		base, labels := cutLabels(m.Name)
		for _, f := range functions {
			part.Names, part.Values = append(part.Names, base+"_"+string(f)+labels), append(part.Values, m.figure(f))
		}
	}
	return append(parts, part), leftOut
}

// cutLabels finds where [series.WithSuffix] puts a suffix, which is too slow to ask for each figure.
func cutLabels(name string) (base, labels string) {
	if _, pairs := series.Split(name); pairs != nil {
		at := strings.IndexByte(name, '{')
		return name[:at], name[at:]
	}
	return name, ""
}
