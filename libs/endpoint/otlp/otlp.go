// Package otlp is the endpoints otlp:// and otlp+http://, for OpenTelemetry's metrics over gRPC and HTTP.
package otlp

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	colmetricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/gather"
	"bitflow.com/bitflow/libs/endpoint/internal/push"
)

// The protocols, for [endpoint.Register].
var (
	GRPC = endpoint.Protocol{Scheme: "otlp", Input: parseGRPCInput, Output: parseGRPCOutput}
	HTTP = endpoint.Protocol{Scheme: "otlp+http", Input: parseHTTPInput, Output: parseHTTPOutput}
)

// A sender cuts one collection into requests only when they are full, and sends those at once. But it reads the clock
// anew for each instrument or scraper.
var defaults = gather.Options{Wait: 2 * time.Second, Tolerance: 250 * time.Millisecond}

func parseCompression(query url.Values) (gzipped bool, err error) {
	if choice := query.Get("compression"); query.Has("compression") && choice != gzipName && choice != "none" {
		return false, errors.New("compression is gzip or none")
	}
	return query.Get("compression") != "none", nil
}

func responseFor(outcome push.Outcome) *colmetricspb.ExportMetricsServiceResponse {
	response := new(colmetricspb.ExportMetricsServiceResponse)
	if outcome.Count > 0 {
		response.PartialSuccess = &colmetricspb.ExportMetricsPartialSuccess{RejectedDataPoints: int64(outcome.Count), ErrorMessage: outcome.Cause.Error()}
	}
	return response
}

// verdicts reads a receiver's responses.
type verdicts struct {
	log     *zap.Logger
	warning rate.Sometimes
}

func newVerdicts(out *endpoint.Outlet) *verdicts {
	return &verdicts{log: out.Log, warning: rate.Sometimes{Interval: 10 * time.Minute}}
}

func (v *verdicts) of(response *colmetricspb.ExportMetricsServiceResponse) error {
	partial := response.GetPartialSuccess()
	if rejected := partial.GetRejectedDataPoints(); rejected > 0 {
		return push.Final{Cause: fmt.Errorf("%d points were rejected: %.300q", rejected, partial.GetErrorMessage())}
	}
	if partial.GetErrorMessage() != "" {
		v.warning.Do(func() { v.log.Warn(fmt.Sprintf("The receiver warns: %.300q", partial.GetErrorMessage())) })
	}
	return nil
}
