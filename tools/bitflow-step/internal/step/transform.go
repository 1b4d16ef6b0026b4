package step

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/libs/transform"
	"bitflow.com/bitflow/tools/bitflow-step/internal/capacity"
)

// transformNotes are logged only once for each flag. Among streams with different metrics, they are normal.
var transformNotes = map[transform.NoteKind]struct{ metric, what string }{
	transform.Missing:   {"bitflow_transform_missing_metrics_total", "Expressions that read a metric which the sample lacks"},
	transform.NameTaken: {"bitflow_transform_name_conflicts_total", "Renames left undone as the new name is taken"},
	transform.Failed:    {"bitflow_transform_failed_expressions_total", "Expressions that failed"},
	transform.Emptied:   {"bitflow_transform_emptied_samples_total", "Samples dropped as no metric is left"},
}

type transformer struct {
	*transform.Transformer
	rt       *sdk.Runtime
	counters map[transform.NoteKind]prometheus.Counter
	logged   map[transform.Note]bool
	tooLarge *tally
}

// Transform keeps, drops, renames and derives metrics and tags.
func Transform(rules *transform.Rules) sdk.Factory {
	return func(rt *sdk.Runtime) (_ sdk.Step, err error) {
		t := &transformer{
			Transformer: transform.NewTransformer(rules, capacity.Bytes), rt: rt,
			counters: map[transform.NoteKind]prometheus.Counter{}, logged: map[transform.Note]bool{},
		}
		for kind, note := range transformNotes {
			if t.counters[kind], err = rt.Counter(note.metric, note.what+"."); err != nil {
				return nil, err
			}
		}
		t.tooLarge, err = newLossTally(rt, "SampleTooLarge", "bitflow_transform_oversized_samples_total", "Samples dropped as the result fits no stream")
		return t, err
	}
}

func (t *transformer) Process(_ sdk.Source, in *stream.Sample) error {
	out, notes := t.Apply(in)
	for _, note := range notes {
		t.report(note, in.Tags)
	}
	if out == nil {
		return nil
	}
	return t.rt.Emit(out)
}

func (t *transformer) report(note transform.Note, tags stream.Tags) {
	if note.Kind == transform.TooLarge {
		t.tooLarge.add(1, tagsField(tags), zap.Error(errors.New(note.Detail)))
		return
	}
	t.counters[note.Kind].Inc()
	cause := transform.Note{Kind: note.Kind, Flag: note.Flag}
	if t.logged[cause] {
		return
	}
	t.logged[cause] = true
	about := transformNotes[note.Kind]
	fields := []zap.Field{tagsField(tags)}
	if note.Detail != "" {
		fields = append(fields, zap.Stringer("flag", note.Flag), zap.String("cause", note.Detail))
	}
	t.rt.Log().Warn(about.what+" are counted in "+about.metric+"; this is the first", fields...)
}

func (t *transformer) Close() error { return t.tooLarge.Close() }
