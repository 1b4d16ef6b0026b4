package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	colmetricspb "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/internal/push"
)

var retryableCodes = []codes.Code{codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.Unavailable, codes.DataLoss}

type grpcOutput struct {
	target       push.Target
	gzipped, tls bool
}

func parseGRPCOutput(address endpoint.Address) (endpoint.Sink, error) {
	if strings.Trim(address.URL.Path, "/") != "" {
		return nil, errPath
	} else if address.URL.Port() == "" {
		return nil, errors.New("it needs a port, which for OTLP is usually 4317")
	}
	target, query, err := push.ParseOutput(address, "", "compression")
	gzipped, wrong := parseCompression(query)
	return grpcOutput{target, gzipped, address.TLS}, cmp.Or(err, wrong)
}

func (o grpcOutput) Open(_ context.Context, out *endpoint.Outlet) (endpoint.Sender, error) {
	calls := []grpc.CallOption{grpc.ForceCodecV2(codec{})}
	if o.gzipped {
		calls = append(calls, grpc.UseCompressor(gzipName))
	}
	security := insecure.NewCredentials()
	if o.tls {
		security = dialedTLS{security}
	}
	pauses := backoff.DefaultConfig
	pauses.BaseDelay, pauses.MaxDelay = 100*time.Millisecond, 5*time.Second
	conn, err := grpc.NewClient("passthrough:///"+o.target.URL.Host,
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return out.Dial(ctx, o.target.URL.Host, "h2") }),
		grpc.WithTransportCredentials(security), grpc.WithConnectParams(grpc.ConnectParams{Backoff: pauses, MinConnectTimeout: push.Timeout}),
		grpc.WithDefaultCallOptions(calls...), grpc.WithUserAgent(push.UserAgent()))
	if err != nil {
		return nil, err
	}
	return push.NewSender(&grpcExporter{conn: conn, out: out, tenant: o.target.Tenant, verdicts: newVerdicts(out)}, out), nil
}

// dialedTLS is for connections that come with TLS, so that their requests have the scheme https.
type dialedTLS struct {
	credentials.TransportCredentials
}

func (dialedTLS) Info() credentials.ProtocolInfo {
	return credentials.ProtocolInfo{SecurityProtocol: "tls"}
}

func (d dialedTLS) Clone() credentials.TransportCredentials { return d }

type grpcExporter struct {
	encoder
	conn     *grpc.ClientConn
	out      *endpoint.Outlet
	tenant   string
	verdicts *verdicts
}

func (e *grpcExporter) Export(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, push.Timeout)
	defer cancel()
	secret, err := e.out.Credentials(ctx)
	if err != nil {
		return err
	}
	for key, value := range map[string]string{"authorization": secret.Authorization(), push.TenantHeader: e.tenant} {
		if value != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, key, value)
		}
	}
	var response colmetricspb.ExportMetricsServiceResponse
	if err := e.conn.Invoke(ctx, "/"+service+"/"+method, e.request, &response); err != nil {
		e.lent = true
		return failureOf(status.Convert(err))
	}
	e.out.Sent(len(e.request))
	return e.verdicts.of(&response)
}

func failureOf(s *status.Status) error {
	err := fmt.Errorf("%v: %.300q", s.Code(), s.Message())
	retryable := slices.Contains(retryableCodes, s.Code())
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok && (retryable || s.Code() == codes.ResourceExhausted) {
			return endpoint.RetryAfter(err, info.GetRetryDelay().AsDuration())
		}
	}
	if retryable {
		return err
	}
	return push.Final{Cause: err}
}

func (e *grpcExporter) Close() { _ = e.conn.Close() }
