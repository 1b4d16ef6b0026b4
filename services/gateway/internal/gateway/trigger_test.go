package gateway

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/workflow/trigger"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// simulatedManager knows one workflow, w.
type simulatedManager struct {
	pb.WorkflowManagerServiceClient
	addresses []string
}

func (m simulatedManager) LocateWorkflow(_ context.Context, request *pb.LocateWorkflowRequest, _ ...grpc.CallOption) (*pb.LocateWorkflowResponse, error) {
	if request.GetWorkflow().GetName() != "w" {
		return nil, status.Error(codes.NotFound, "another installation has it")
	}
	return &pb.LocateWorkflowResponse{Addresses: slices.Clone(m.addresses), Message: "they are starting"}, nil
}

func forwarderTo(addresses ...string) *forwarder {
	s := &service.Service{Config: &service.Config{WatchNamespace: "tenant"}}
	return newForwarder(&gateway{service: &analysis.Service{Service: s}, workflows: simulatedManager{addresses: addresses}})
}

func simulatedPod(t *testing.T, serve http.HandlerFunc) string {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func goneAddress() string {
	server := httptest.NewServer(nil)
	server.Close()
	return server.Listener.Addr().String()
}

func invoke(f *forwarder, query, body string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodPost, trigger.Path+query, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer secret")
	f.ServeHTTP(reply, request)
	return reply
}

func TestTheTriggerIsForwardedAsItIsButForCredentials(t *testing.T) {
	const body = `{"workflowName": "w", "parameters": {"id": 12345678901234567890123, "ratio": 1.10, "text": "<&>"}}`
	for _, code := range []int{200, 400, 404, 429, 500, 504} {
		reply := invoke(forwarderTo(simulatedPod(t, func(w http.ResponseWriter, request *http.Request) {
			if token := request.Header.Get("Authorization"); token != "" || request.RequestURI != "/v1/workflow/?namespace=tenant" {
				t.Errorf("the pod got %s with the credentials %q", request.RequestURI, token)
			}
			sent, _ := io.ReadAll(request.Body)
			w.Header().Set("Content-Type", "text/html")
			w.WriteHeader(code)
			_, _ = w.Write(sent)
		})), "", body)
		if reply.Code != code || reply.Body.String() != body || reply.Header().Get("Content-Type") != "application/json" {
			t.Errorf("%d came back as %d %v: %s", code, reply.Code, reply.Header(), reply.Body)
		}
	}
}

func TestTheGatewaysOwnRefusalsHaveTheTriggersShape(t *testing.T) {
	const run = `{"workflowName": "w"}`
	for name, test := range map[string]struct {
		to                *forwarder
		query, body, says string
		code              int
	}{
		"no JSON":              {forwarderTo(), "", "{", "not a JSON object", 400},
		"an unknown workflow":  {forwarderTo(), "", `{"workflowName": "x"}`, "another installation has it", 404},
		"another namespace":    {forwarderTo(), "?namespace=other", run, `not "other"`, 404},
		"workflows are off":    {newForwarder(&gateway{}), "", run, "workflows.enabled", 404},
		"an oversized request": {forwarderTo(), "", run + strings.Repeat(" ", trigger.MaxRequestBytes), "larger than 1 MiB", 413},
		"no ready pod":         {forwarderTo(), "", run, "they are starting", 503},
		"no pod that listens":  {forwarderTo(goneAddress()), "", run, "refused", 503},
	} {
		var got trigger.Reply
		reply := invoke(test.to, test.query, test.body)
		if err := json.Unmarshal(reply.Body.Bytes(), &got); err != nil || reply.Code != test.code || got.Success || got.Time == "" || !strings.Contains(got.Message, test.says) {
			t.Errorf("%s: got %d: %s", name, reply.Code, reply.Body)
		}
		if !test.to.held.TryAcquire(invokeBytes) {
			t.Errorf("%s: the request still holds room", name)
		}
	}
}

func TestAnotherPodIsTriedOnlyIfNothingHasRun(t *testing.T) {
	busy := simulatedPod(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) })
	working := simulatedPod(t, func(http.ResponseWriter, *http.Request) {})
	f := forwarderTo(goneAddress(), busy, working)
	for range 30 {
		if reply := invoke(f, "", `{"workflowName": "w"}`); reply.Code != http.StatusOK {
			t.Fatalf("with one pod that works: %d %s", reply.Code, reply.Body)
		}
	}

	var runs atomic.Int32
	crash := func(http.ResponseWriter, *http.Request) {
		runs.Add(1)
		panic(http.ErrAbortHandler)
	}
	reply := invoke(forwarderTo(simulatedPod(t, crash), simulatedPod(t, crash)), "", `{"workflowName": "w"}`)
	if runs.Load() != 1 || reply.Code != http.StatusInternalServerError || !strings.Contains(reply.Body.String(), "may have run") {
		t.Errorf("with pods that crash: %d runs, and %d %s", runs.Load(), reply.Code, reply.Body)
	}
}
