package otlp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	colmetricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/internal/push"
)

var retryableStatuses = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

type httpOutput struct {
	target  push.Target
	gzipped bool
}

func parseHTTPOutput(address endpoint.Address) (endpoint.Sink, error) {
	target, query, err := push.ParseOutput(address, defaultPath, "compression")
	gzipped, wrong := parseCompression(query)
	return httpOutput{target, gzipped}, cmp.Or(err, wrong)
}

func (o httpOutput) Open(_ context.Context, out *endpoint.Outlet) (endpoint.Sender, error) {
	return push.NewSender(&httpExporter{Client: push.NewClient(o.target, out), gzipped: o.gzipped, verdicts: newVerdicts(out)}, out), nil
}

type httpExporter struct {
	encoder
	*push.Client
	gzipped  bool
	verdicts *verdicts
}

func (e *httpExporter) Export(ctx context.Context) error {
	header, body := http.Header{"Content-Type": {protobufType}}, e.request
	if e.gzipped {
		var packed bytes.Buffer
		w, _ := gzipper{}.Compress(&packed)
		_, err := w.Write(body)
		if err := errors.Join(err, w.Close()); err != nil {
			return err
		}
		header["Content-Encoding"], body = []string{gzipName}, packed.Bytes()
	}
	answer, err := e.Post(ctx, header, body)
	e.lent = e.lent || answer.Status/100 != 2
	if err != nil {
		return err
	}
	if answer.Status/100 != 2 {
		var status statuspb.Status
		if proto.Unmarshal(answer.Body, &status) != nil || status.GetMessage() == "" { // A proxy answers in its own way.
			status.Message = string(bytes.TrimSpace(answer.Body))
		}
		return answer.Failure(status.GetMessage(), slices.Contains(retryableStatuses, answer.Status))
	}
	var response colmetricspb.ExportMetricsServiceResponse
	if answer.Header.Get("Content-Type") == protobufType {
		_ = proto.Unmarshal(answer.Body, &response) // The status has said that the request was taken.
	}
	return e.verdicts.of(&response)
}
