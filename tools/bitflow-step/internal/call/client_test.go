package call_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/libs/workflow/trigger"
	"bitflow.com/bitflow/tools/bitflow-step/internal/call"
)

func TestWhereAWorkflowIsCalled(t *testing.T) {
	for address, want := range map[string]string{
		"": "http://alert:8080/v1/workflow/",
		"https://user:secret@localhost:1/?namespace=n": "https://localhost:1/v1/workflow/",
	} {
		if client, err := call.NewClient(http.DefaultClient, address, "alert", ""); err != nil || client.String() != want {
			t.Errorf("%q gives %v, %v; want %s", address, client, err, want)
		}
	}
}

func TestABatchStaysWithinARequest(t *testing.T) {
	header, _ := stream.NewHeader(strings.Repeat("x", 1000))
	var batch call.Batch
	for batch.Add(&stream.Sample{Header: header, Values: []float64{1}}) {
		if len(batch.Samples)*1000 > trigger.MaxRequestBytes {
			t.Fatalf("the batch has taken %d samples", len(batch.Samples))
		}
	}
}

func TestAResultThatNoStreamCanCarryIsRefused(t *testing.T) {
	for _, result := range []string{
		`{"$":"` + strings.Repeat("x", stream.MaxTagsSize) + `"}`,
		`{"` + strings.Repeat("x", stream.MaxHeaderSize/30) + `":[0` + strings.Repeat(",0", 30) + `]}`,
	} {
		if _, err := call.ToSample(time.Now(), nil, []byte(result)); err == nil {
			t.Errorf("%.20s… became a sample", result)
		}
	}
}
