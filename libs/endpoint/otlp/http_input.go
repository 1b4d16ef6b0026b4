package otlp

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	colmetricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/endpoint/internal/push"
)

const (
	defaultPath            = "/v1/metrics"
	protobufType, jsonType = "application/x-protobuf", "application/json"
	// maxJSON is lower than the limit of protobuf, as JSON is unpacked whole, into up to forty times its size.
	maxJSON = 4 << 20
)

type httpInput struct {
	path    string
	options gather.Options
}

func parseHTTPInput(address endpoint.Address) (endpoint.Source, error) {
	in := &httpInput{cmp.Or(address.URL.Path, defaultPath), defaults}
	_, err := push.ParseInput(address, &in.options)
	return in, err
}

func (in *httpInput) Receive(ctx context.Context, inlet *endpoint.Inlet) error {
	return push.Run(ctx, inlet, in.options, func(ctx context.Context, intake *push.Intake) error {
		return intake.Serve(ctx, in.path, (&httpReceiver{Intake: intake}).serve)
	})
}

type httpReceiver struct {
	*push.Intake
	decoder decoder
}

func (r *httpReceiver) serve(w http.ResponseWriter, request *http.Request, body func() ([]byte, error)) {
	contentType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type")) // What is broken is neither of the two.
	outcome, err := r.take(request, contentType, body)
	status, response := http.StatusOK, proto.Message(responseFor(outcome))
	if err != nil {
		status, response = r.Status(w, err), &statuspb.Status{Message: validUTF8(err.Error())}
	}
	marshal := protojson.Marshal
	if contentType != jsonType {
		marshal, contentType = proto.Marshal, protobufType
	}
	answer, _ := marshal(response) // It fails only on what is not UTF-8.
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(answer)
}

func (r *httpReceiver) take(request *http.Request, contentType string, body func() ([]byte, error)) (push.Outcome, error) {
	encoding := strings.ToLower(request.Header.Get("Content-Encoding"))
	switch {
	case contentType != protobufType && contentType != jsonType:
		return push.Outcome{}, fmt.Errorf("%w: the Content-Type is %.100q, and not %s or %s", push.ErrUnsupported, contentType, protobufType, jsonType)
	case encoding != "" && encoding != "identity" && encoding != gzipName:
		return push.Outcome{}, fmt.Errorf("%w: the Content-Encoding is %.40q, and not gzip", push.ErrUnsupported, encoding)
	}
	message, err := body()
	if err != nil {
		return push.Outcome{}, err
	}
	return r.Take(request.Context(), func(b *gather.Batch) (err error) {
		if encoding == gzipName {
			buffer := push.Buffer()
			defer push.Recycle(buffer)
			message, err = gunzip(message, buffer)
		}
		if err == nil && contentType == jsonType {
			message, err = fromJSON(message)
		}
		if err != nil {
			return err
		}
		return r.decoder.decode(message, b)
	})
}

func gunzip(packed []byte, to *bytes.Buffer) ([]byte, error) {
	reader, err := gzipper{}.Decompress(bytes.NewReader(packed))
	if err == nil {
		_, err = to.ReadFrom(io.LimitReader(reader, push.MaxBody+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the body is not gzip: %w", err)
	case to.Len() > push.MaxBody:
		return nil, push.ErrLargeBody
	}
	return to.Bytes(), nil
}

// fromJSON returns the request as protobuf. OTLP spells the ids of exemplars in hex, which also passes for base64, and they are not used.
func fromJSON(text []byte) ([]byte, error) {
	if len(text) > maxJSON {
		return nil, fmt.Errorf("%w: the limit of JSON is %d MiB; send protobuf", gather.ErrTooLarge, maxJSON>>20)
	}
	var request colmetricspb.ExportMetricsServiceRequest
	if err := (protojson.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: 100}).Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &request); err != nil {
		return nil, fmt.Errorf("the request is not OTLP's JSON: %.300s", err.Error())
	}
	return proto.Marshal(&request)
}
