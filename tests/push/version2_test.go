package push_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/prometheus/client_golang/exp/api/remote"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"

	"bitflow.com/bitflow/tests/rig"
)

// storeV2 spells the points that it is sent.
type storeV2 struct{ record }

func (s *storeV2) Store(r *http.Request, _ remote.WriteMessageType) (*remote.WriteResponse, error) {
	var request writev2.Request
	response, err := remote.NewWriteResponse(), request.Unmarshal(readAll(r.Body))
	for _, series := range request.Timeseries {
		for _, reference := range series.LabelsRefs {
			fmt.Fprintf(s, "%q ", request.Symbols[reference])
		}
		fmt.Fprintln(s, series.Samples[0].Timestamp, series.Samples[0].Value)
		response.Samples += len(series.Samples)
	}
	return response, err
}

// conda-forge's Prometheus is older than remote write 2.0. The client and the handler of Prometheus' Go library stand in for it.
func TestRemoteWrite2PassesThroughAStep(t *testing.T) {
	t.Parallel()
	store := new(storeV2)
	receiver := httptest.NewServer(remote.NewWriteHandler(store, remote.MessageTypes{remote.WriteV2MessageType}))
	defer receiver.Close()
	step, address := listener(t, "remote-write://:0", "--out", fmt.Sprint("remote-write://", receiver.Listener.Addr(), "?version=2"))
	client := must(remote.NewAPI("http://" + address))

	request := &writev2.Request{
		Symbols:    []string{"", "__name__", "jobs_total", "instance", "db-1:9100", "job", "node", "path", "/a b,ü"},
		Timeseries: []writev2.TimeSeries{{LabelsRefs: []uint32{1, 2, 3, 4, 5, 6, 7, 8}, Samples: []writev2.Sample{{Timestamp: 1001, Value: 0.1}, {Timestamp: 2002, Value: 1e300}}}},
	}
	written := must(client.Write(t.Context(), remote.WriteV2MessageType, request))
	request.Timeseries[0].Samples, request.Timeseries[0].Histograms = nil, []writev2.Histogram{{Timestamp: 3003}}
	_, refusal := client.Write(t.Context(), remote.WriteV2MessageType, request)
	step.stop()

	const labels = `"__name__" "jobs_total" "instance" "db-1:9100" "job" "node" "path" "/a b,ü" `
	rig.Must(t,
		rig.Equal("samples written", 2, written.Samples), rig.Equal("whether a native histogram is refused", true, refusal != nil),
		rig.Equal("the points", labels+"1001 0.1\n"+labels+"2002 1e+300\n", store.String()),
		rig.Equal("whether samples were dropped", false, step.logs("Dropping") == nil))
}
