// Command smooth is a step that replaces each metric by its moving average, which outlives the pod.
package main

import (
	"encoding/json"
	"math"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
)

type smooth struct {
	rt    *sdk.Runtime
	means map[string]float64
}

func (s *smooth) Process(_ sdk.Source, sample *stream.Sample) error {
	for i, name := range sample.Header.Metrics() {
		if value := sample.Values[i]; !math.IsNaN(value) && !math.IsInf(value, 0) {
			if mean, known := s.means[name]; known {
				value = 0.75*mean + 0.25*value
			}
			s.means[name], sample.Values[i] = value, value
		}
	}
	return s.rt.Emit(sample)
}

func (s *smooth) Save() ([]byte, error)      { return json.Marshal(s.means) }
func (s *smooth) Restore(state []byte) error { return json.Unmarshal(state, &s.means) }

func main() {
	sdk.Main(func(rt *sdk.Runtime) (sdk.Step, error) { return &smooth{rt, map[string]float64{}}, nil })
}
