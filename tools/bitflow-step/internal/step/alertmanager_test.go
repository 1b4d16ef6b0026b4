package step

import (
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bitflow.com/bitflow/tools/bitflow-step/internal/alert"
)

// Users' checkpoints hold states like that in testdata, so the file is never written again.
func TestSavedAlertsAreReadInFull(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0).UTC() }
	want := []alert.Entry{{
		Alert: alert.Alert{
			Labels: map[string]string{"host": "a"}, Annotations: map[string]string{"summary": "s"}, StartsAt: at(1), EndsAt: at(2), GeneratorURL: "u",
		},
		Stage: alert.Resolved, Open: []string{"o"}, Ended: []string{"e"}, Opened: at(3), Closed: at(4), Expires: at(5), Fired: at(6), Settled: at(7),
	}}
	saved, err := os.ReadFile("testdata/sink-alertmanager-v1.bin")
	if err != nil {
		t.Fatal(err)
	}
	var sink alertmanagerSink
	if err := sink.Restore(saved); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, sink.restored, cmpopts.IgnoreUnexported(alert.Entry{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
