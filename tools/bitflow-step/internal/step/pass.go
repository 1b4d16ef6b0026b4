// Package step holds the bundled steps, as the SDK runs them.
package step

import (
	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
)

// sourceTag tells apart the streams that have been joined.
const sourceTag = "source"

type pass struct{ rt *sdk.Runtime }

// Pass emits samples as they are.
func Pass(rt *sdk.Runtime) (sdk.Step, error) { return pass{rt}, nil }

func (p pass) Process(_ sdk.Source, s *stream.Sample) error { return p.rt.Emit(s) }

type merge struct {
	rt       *sdk.Runtime
	untagged *tally
}

// Merge tags each sample with the source that it came from.
func Merge(rt *sdk.Runtime) (sdk.Step, error) {
	untagged, err := newTally(rt, "bitflow_merge_untagged_samples_total", "Samples passed on without the tag source, as their tags are at the limit")
	return merge{rt, untagged}, err
}

func (m merge) Process(from sdk.Source, s *stream.Sample) error {
	// Overwriting the tag of an earlier merge would make its streams indistinguishable.
	if _, tagged := s.Tags.Get(sourceTag); !tagged {
		if tags := s.Tags.With(sourceTag, from.Name); len(tags.String()) <= stream.MaxTagsSize {
			s.Tags = tags
		} else {
			m.untagged.add(1, zap.String("source", from.Name))
		}
	}
	return m.rt.Emit(s)
}

func (m merge) Close() error { return m.untagged.Close() }
