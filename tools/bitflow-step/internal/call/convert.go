package call

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/libs/workflow/trigger"
)

// maxBatchBytes keeps the request for a window well within what a runtime takes.
const maxBatchBytes = trigger.MaxRequestBytes / 2

// Parameters are what a workflow is called with: the metrics of a sample, or the samples of a window.
type Parameters struct {
	Time    time.Time           `json:"time"`
	Tags    map[string]string   `json:"tags,omitzero"`
	Metrics map[string]*float64 `json:"metrics,omitzero"`
	Samples []json.RawMessage   `json:"samples,omitzero"`
}

// ForSample returns the parameters for one sample. JSON has no NaN or infinity, so they become null.
func ForSample(s *stream.Sample) Parameters {
	p := Parameters{Time: s.Time.UTC(), Tags: maps.Collect(s.Tags.All()), Metrics: map[string]*float64{}}
	for i, name := range s.Header.Metrics() {
		p.Metrics[name] = nil
		if value := s.Values[i]; !math.IsNaN(value) && !math.IsInf(value, 0) {
			p.Metrics[name] = &value
		}
	}
	return p
}

// Batch is the content of a window: its samples, as they will be sent.
type Batch struct {
	Samples []json.RawMessage
	Bytes   int
	// Flagged has the metrics that were set in any sample.
	Flagged map[string]bool
}

// Add takes in a sample, unless the request would get too large.
func (b *Batch) Add(s *stream.Sample) (fits bool) {
	p := ForSample(s)
	p.Tags = nil                  // They are the window's.
	encoded, _ := json.Marshal(p) // The numbers are finite, and a sample's year has four digits.
	if len(b.Samples) > 0 && b.Bytes+len(encoded) > maxBatchBytes {
		return false
	}
	b.Samples, b.Bytes = append(b.Samples, encoded), b.Bytes+len(encoded)
	if b.Flagged == nil {
		b.Flagged = map[string]bool{}
	}
	for i, name := range s.Header.Metrics() {
		if IsSet(s.Values[i]) {
			b.Flagged[name] = true
		}
	}
	return true
}

// Memory returns about how many bytes the batch takes.
func (b *Batch) Memory() int {
	const sampleMemory, flagMemory = 64, 192
	return b.Bytes + sampleMemory*len(b.Samples) + flagMemory*len(b.Flagged)
}

// IsSet reports whether a value, read as a flag, is raised.
func IsSet(value float64) bool { return value != 0 && !math.IsNaN(value) }

// ToSample flattens a result. Numbers, booleans and null become metrics and strings become tags, each named by its path.
func ToSample(at time.Time, tags map[string]string, result json.RawMessage) (*stream.Sample, error) {
	var decoded any
	if err := json.Unmarshal(result, &decoded); err != nil {
		return nil, err
	}
	f := flattened{tags: map[string]string{}, metrics: map[string]float64{}}
	maps.Copy(f.tags, tags)
	f.add("", decoded)
	names := slices.Sorted(maps.Keys(f.metrics))
	header, err := stream.NewHeader(names...)
	if err != nil {
		return nil, err
	}
	s := &stream.Sample{Time: at, Tags: stream.NewTags(f.tags), Header: header}
	if size := len(s.Tags.String()); size > stream.MaxTagsSize {
		return nil, fmt.Errorf("%d bytes of text are too much for a sample's tags", size)
	}
	for _, name := range names {
		s.Values = append(s.Values, f.metrics[name])
	}
	return s, nil
}

type flattened struct {
	tags    map[string]string
	metrics map[string]float64
}

var notInName = strings.NewReplacer(",", "_", "\n", "_", "\r", "_")

func (f flattened) add(path string, value any) {
	below := func(key string) string {
		switch {
		case key == "$": // the wrapping of a scalar
			return path
		case path == "":
			return key
		}
		return path + "." + key
	}
	name := notInName.Replace(cmp.Or(path, "result"))
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			f.add(below(key), value[key])
		}
	case []any:
		for i, element := range value {
			f.add(below(strconv.Itoa(i)), element)
		}
	case string:
		f.tags[name] = value
	case float64:
		f.metrics[name] = value
	case bool:
		f.metrics[name] = 0
		if value {
			f.metrics[name] = 1
		}
	default:
		f.metrics[name] = math.NaN()
	}
}
