package remotewrite

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/s2"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/internal/push"
)

type output struct {
	target push.Target
	v2     bool
}

func parseOutput(address endpoint.Address) (endpoint.Sink, error) {
	target, query, err := push.ParseOutput(address, defaultPath, "version")
	if err != nil {
		return nil, err
	}
	version := strings.TrimSuffix(query.Get("version"), ".0")
	if query.Has("version") && version != "1" && version != "2" {
		return nil, errors.New("version is 1 or 2")
	}
	return output{target, version == "2"}, nil
}

func (o output) Open(_ context.Context, out *endpoint.Outlet) (endpoint.Sender, error) {
	return push.NewSender(&exporter{Client: push.NewClient(o.target, out), v2: o.v2}, out), nil
}

type exporter struct {
	encoder
	*push.Client
	v2 bool
}

func (e *exporter) Export(ctx context.Context) error {
	marshal, contentType, version := e.marshalV1, protobuf, "0.1.0"
	if e.v2 {
		marshal, contentType, version = e.marshalV2, protobuf+";proto="+messageV2, "2.0.0"
	}
	request, err := marshal()
	if err != nil {
		return push.Final{Cause: err}
	}
	header := http.Header{"Content-Type": {contentType}, "Content-Encoding": {"snappy"}, versionHeader: {version}}
	answer, err := e.Post(ctx, header, s2.EncodeSnappy(nil, request))
	if err != nil {
		return err
	}
	if answer.Status/100 != 2 {
		return answer.Failure(strings.TrimSpace(string(answer.Body)), answer.Status/100 == 5 || answer.Status == http.StatusTooManyRequests)
	}
	// A receiver that knows only 1.0 may find nothing in the request, and call that a success.
	if written, _ := strconv.Atoi(answer.Header.Get(samplesWritten)); e.v2 && written < len(e.series) {
		return push.Final{Cause: fmt.Errorf("it has confirmed %d of %d values; if it lacks remote write 2.0, use version=1", written, len(e.series))}
	}
	return nil
}
