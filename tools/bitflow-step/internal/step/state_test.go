package step

import (
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/tools/bitflow-step/internal/aggregate"
	"bitflow.com/bitflow/tools/bitflow-step/internal/call"
	"bitflow.com/bitflow/tools/bitflow-step/internal/database"
	"bitflow.com/bitflow/tools/bitflow-step/internal/state"
	"bitflow.com/bitflow/tools/bitflow-step/internal/window"
)

// A field that is renamed would be left empty without any error. Users' checkpoints hold
// states like those in testdata, so these files are never written again.
func TestReleasedStatesAreReadInFull(t *testing.T) {
	at, tags := time.Unix(1, 0).UTC(), map[string]string{"k": "v"}
	for kind, want := range map[string]any{
		detectStateV1: []savedStreamV1{{streamKeyV1{1, "a"}, detectorV1("\x01\x02\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xb8\x1c\x33\xc1")}},
		aggregateState: []*window.Window[aggregate.Summary]{{
			Input: 1, Tags: tags, Start: at, Samples: 2,
			Content: aggregate.Summary{Metrics: []aggregate.Metric{{Name: "a", Min: 1, Max: 2, Sum: 3, Count: 2}}},
		}},
		workflowState: []*window.Window[call.Batch]{{
			Input: 1, Tags: tags, Start: at, Samples: 1,
			Content: call.Batch{Samples: []json.RawMessage{[]byte("{}")}, Bytes: 2, Flagged: map[string]bool{"a": true}},
		}},
		sinkState: savedSink{
			[]database.Position{{Stream: [16]byte{1}, Time: 1, Repeats: 2}},
			[]database.Row{{Time: at, ID: [16]byte{1}, Tags: "{}", Metric: "a", Value: sql.NullFloat64{Float64: 1, Valid: true}}},
		},
	} {
		file := filepath.Join("testdata", strings.ReplaceAll(kind, "/", "-v")+".bin")
		saved, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		got := reflect.New(reflect.TypeOf(want))
		if err := state.Decode(kind, saved, got.Interface()); err != nil || !reflect.DeepEqual(got.Elem().Interface(), want) {
			t.Errorf("%s: got %+v, %v; want %+v", kind, got.Elem(), err, want)
		}
	}
}
