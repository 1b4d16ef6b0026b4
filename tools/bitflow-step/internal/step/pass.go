// Package step holds the bundled steps, as the SDK runs them.
package step

import (
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
)

// sourceTag tells apart the streams that have been joined.
const sourceTag = "source"

type pass struct{ rt *sdk.Runtime }

// Pass emits samples as they are.
func Pass(rt *sdk.Runtime) (sdk.Step, error) { return pass{rt}, nil }

func (p pass) Process(_ sdk.Source, s *stream.Sample) error { return p.rt.Emit(s) }

type merge struct{ rt *sdk.Runtime }

// Merge tags each sample with the source that it came from.
func Merge(rt *sdk.Runtime) (sdk.Step, error) { return merge{rt}, nil }

func (m merge) Process(from sdk.Source, s *stream.Sample) error {
	// Overwriting the tag of an earlier merge would make its streams indistinguishable.
	if _, tagged := s.Tags.Get(sourceTag); !tagged {
		s.Tags = s.Tags.With(sourceTag, from.Name)
	}
	return m.rt.Emit(s)
}
