package remotewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/prometheus/common/model"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/endpoint/internal/push"
)

// defaultWait is twice what Prometheus lets a shard wait for a full request.
const defaultWait = 10 * time.Second

type input struct {
	path    string
	by      []string
	options gather.Options
}

func parseInput(address endpoint.Address) (endpoint.Source, error) {
	in := &input{path: cmp.Or(address.URL.Path, defaultPath), by: []string{model.InstanceLabel, model.JobLabel}}
	in.options.Wait = defaultWait
	query, err := push.ParseInput(address, &in.options, "by")
	if err != nil {
		return nil, err
	}
	if query.Has("by") {
		in.by = strings.Split(strings.Join(query["by"], ","), ",")
	}
	if slices.Contains(in.by, "") || slices.Contains(in.by, model.MetricNameLabel) {
		return nil, errors.New("by is names of labels, such as instance,job")
	}
	return in, nil
}

func (in *input) Receive(ctx context.Context, inlet *endpoint.Inlet) error {
	return push.Run(ctx, inlet, in.options, func(ctx context.Context, intake *push.Intake) error {
		return intake.Serve(ctx, in.path, (&receiver{intake, decoder{by: in.by}}).serve)
	})
}

type receiver struct {
	*push.Intake
	decoder decoder
}

func (r *receiver) serve(w http.ResponseWriter, request *http.Request, body func() ([]byte, error)) {
	outcome, err := r.take(request, body)
	w.Header().Set(samplesWritten, strconv.Itoa(outcome.Taken))
	w.Header().Set(histogramsWritten, "0")
	w.Header().Set(exemplarsWritten, "0")
	switch {
	case err != nil:
		http.Error(w, err.Error(), r.Status(w, err))
	case outcome.Count > 0: // Only a request that was written whole may be answered with success.
		http.Error(w, fmt.Sprintf("%d samples were taken, and %d rejected: %v", outcome.Taken, outcome.Count, outcome.Cause), http.StatusBadRequest)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}

func (r *receiver) take(request *http.Request, body func() ([]byte, error)) (push.Outcome, error) {
	message, err := messageOf(request.Header)
	if err != nil {
		return push.Outcome{}, err
	}
	packed, err := body()
	if err != nil {
		return push.Outcome{}, err
	}
	return r.Take(request.Context(), func(b *gather.Batch) error {
		size, err := s2.DecodedLen(packed)
		if size > push.MaxBody {
			return push.ErrLargeBody
		}
		var unpacked []byte
		if err == nil {
			buffer := push.Buffer()
			defer push.Recycle(buffer)
			buffer.Grow(size)
			unpacked, err = s2.Decode(buffer.AvailableBuffer()[:size], packed)
		}
		if err != nil {
			return errors.New("the body is not in snappy's block format")
		}
		return r.decoder.decode(message, unpacked, b)
	})
}

// messageOf takes a header that is missing for that of version 1.0, as Prometheus does.
func messageOf(header http.Header) (string, error) {
	if encoding := header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "snappy") {
		return "", fmt.Errorf("%w: the Content-Encoding is %.40q, and not snappy", push.ErrUnsupported, encoding)
	}
	contentType := cmp.Or(header.Get("Content-Type"), protobuf)
	kind, parameters, err := mime.ParseMediaType(contentType)
	message := cmp.Or(parameters["proto"], messageV1)
	if err != nil || kind != protobuf || message != messageV1 && message != messageV2 {
		return "", fmt.Errorf("%w: the Content-Type is %.100q, and not %s with proto=%s or %s", push.ErrUnsupported, contentType, protobuf, messageV1, messageV2)
	}
	return message, nil
}
