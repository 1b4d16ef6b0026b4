package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/validation"

	"bitflow.com/bitflow/libs/workflow/trigger"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// invokeTimeout is for a pod that hangs. One that works answers by the workflow's deadline.
	invokeTimeout = trigger.MaxTimeout + 10*time.Second
	dialTimeout   = 2 * time.Second

	// The requests in progress hold at most invokeBytes, each counted as its body and invokeOverhead.
	invokeBytes, invokeOverhead = 32 << 20, 32 << 10
)

// forwarder passes the workflow trigger on to a pod of the workflow. It is no RPC, as protobuf's
// JSON would round large numbers, and could not give a failure the trigger's shape.
type forwarder struct {
	*gateway
	transport http.RoundTripper
	held      *semaphore.Weighted
}

func newForwarder(g *gateway) *forwarder {
	return &forwarder{g, &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		MaxIdleConnsPerHost: 64, MaxIdleConns: 1024, IdleConnTimeout: 30 * time.Second,
		DisableCompression: true, MaxResponseHeaderBytes: maxRequestBytes,
	}, semaphore.NewWeighted(invokeBytes)}
}

func (f *forwarder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		trigger.Refuse(w, http.StatusMethodNotAllowed, "a workflow is run by POST")
		return
	}
	ctx, cancel := context.WithTimeout(request.Context(), invokeTimeout)
	defer cancel()
	namespace, release, err := f.admit(ctx, request)
	if err != nil {
		refuse(w, err)
		return
	}
	defer release()

	var body bytes.Buffer
	asked, code, err := trigger.Read(io.TeeReader(request.Body, &body))
	if err != nil {
		trigger.Refuse(w, code, err.Error())
		return
	}
	reply, err := f.send(ctx, &pb.Ref{Namespace: namespace, Name: asked.WorkflowName}, body.Bytes())
	if err != nil {
		refuse(w, err)
		return
	}
	defer reply.Body.Close()
	// Users' code runs in that pod, so none of its headers is passed on.
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(reply.StatusCode)
	if _, err := io.Copy(w, http.MaxBytesReader(nil, reply.Body, trigger.MaxReplyBytes)); err != nil {
		panic(http.ErrAbortHandler) // half a reply must not look like a whole one
	}
}

// admit checks the caller's right, and makes room for the request.
func (f *forwarder) admit(ctx context.Context, request *http.Request) (namespace string, release func(), err error) {
	if f.workflows == nil {
		return "", nil, status.Error(codes.NotFound, "this installation has workflows turned off: set workflows.enabled in its chart")
	}
	asked := request.URL.Query().Get("namespace")
	if len(asked) > validation.DNS1123LabelMaxLength {
		return "", nil, status.Errorf(codes.InvalidArgument, "%.80q is too long for a namespace", asked)
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	ctx = metadata.NewIncomingContext(ctx, metadata.Pairs("authorization", request.Header.Get("Authorization")))
	if namespace, err = f.enter(ctx, asked, toInvoke); status.Code(err) == codes.FailedPrecondition {
		return "", nil, status.Error(codes.NotFound, status.Convert(err).Message())
	} else if err != nil {
		return "", nil, err
	}
	size := int64(invokeOverhead + trigger.MaxRequestBytes)
	if request.ContentLength >= 0 {
		size = min(size, invokeOverhead+request.ContentLength)
	}
	if f.held.Acquire(ctx, size) != nil {
		return "", nil, status.Error(codes.ResourceExhausted, "this gateway is busy with other workflows' requests")
	}
	return namespace, func() { f.held.Release(size) }, nil
}

// send tries the ready pods in a random order. Once one may have had the request, it tries no
// other: functions have effects, which must not happen twice.
func (f *forwarder) send(ctx context.Context, workflow *pb.Ref, body []byte) (*http.Response, error) {
	addresses, err := f.locate(ctx, workflow)
	if err != nil {
		return nil, err
	}
	authorization, err := f.tokenFor(ctx, workflow.GetNamespace())
	if err != nil {
		return nil, err
	}
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	for i, address := range addresses {
		var reply *http.Response
		reply, err = f.post(ctx, address, workflow.GetNamespace(), authorization, body)
		switch failed, _ := errors.AsType[*net.OpError](err); {
		case failed != nil && failed.Op == "dial":
		case err != nil:
			return nil, lost(ctx, workflow, err)
		case reply.StatusCode == http.StatusTooManyRequests && i < len(addresses)-1:
			_ = reply.Body.Close() // a busy pod has run nothing
		default:
			return reply, nil
		}
	}
	return nil, status.Errorf(codes.Unavailable, "no pod of workflow %q takes the request: %v", workflow.GetName(), err)
}

// tokenFor returns the Authorization header that a namespace's workflows ask for, if they do.
func (f *forwarder) tokenFor(ctx context.Context, namespace string) (string, error) {
	if f.workflowSecret == "" {
		return "", nil
	}
	secret, err := f.secrets.get(ctx, namespace, f.workflowSecret)
	if err != nil {
		return "", status.Error(codes.Unavailable, status.Convert(err).Message())
	}
	return "Bearer " + string(bytes.TrimSpace(secret.Data["token"])), nil
}

func (f *forwarder) post(ctx context.Context, address, namespace, authorization string, body []byte) (*http.Response, error) {
	// The pod checks the namespace, as another tenant's may have that address by now.
	target := url.URL{Scheme: "http", Host: address, Path: trigger.Path, RawQuery: url.Values{"namespace": {namespace}}.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	return f.transport.RoundTrip(request)
}

func lost(ctx context.Context, workflow *pb.Ref, cause error) error {
	if ctx.Err() != nil {
		return status.Errorf(codes.DeadlineExceeded, "the pod of workflow %q did not answer within %v", workflow.GetName(), invokeTimeout)
	}
	return status.Errorf(codes.Internal, "the pod of workflow %q was lost, and may have run the request: %v", workflow.GetName(), cause)
}

func (f *forwarder) locate(ctx context.Context, workflow *pb.Ref) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	found, err := f.workflows.LocateWorkflow(ctx, &pb.LocateWorkflowRequest{Workflow: workflow}, grpc.WaitForReady(true))
	switch {
	case err != nil:
		return nil, relay("workflow manager", err)
	case len(found.GetAddresses()) == 0:
		return nil, status.Errorf(codes.Unavailable, "workflow %q has no ready pod: %s", workflow.GetName(), found.GetMessage())
	default:
		return found.GetAddresses(), nil
	}
}

func refuse(w http.ResponseWriter, err error) {
	refusal := status.Convert(err)
	if refusal.Code() == codes.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	trigger.Refuse(w, runtime.HTTPStatusFromCode(refusal.Code()), refusal.Message())
}
