// These tests run the services with mTLS, and call the gateway with the tokens of real ServiceAccounts.
package access_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster"
)

const secretName = "bitflow-tls"

var cluster *rig.Rig

func TestMain(m *testing.M) {
	rig.Main(m, localcluster.Config{
		Simulate: true, Enable: []string{"workflows", "history"}, ServiceArgs: []string{"-tls-secret", secretName, "-tls-issue", "-service-accounts", "operator"},
		ArgsOf: map[string][]string{rig.Matcher: {"-olm"}},
	}, nil, &cluster)
}

func secret(t *testing.T, s *rig.Space) *corev1.Secret {
	stored := &corev1.Secret{}
	rig.Must(t, s.Client.Get(t.Context(), s.In(localcluster.Namespace).Key(secretName), stored))
	return stored
}

func trusting(secret *corev1.Secret) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(secret.Data["ca.crt"])
	return &tls.Config{RootCAs: roots, ServerName: "bitflow-gateway.default.svc", MinVersion: tls.VersionTLS12}
}

func kubectlIn(t *testing.T, s *rig.Space) func(format string, args ...any) string {
	return func(format string, args ...any) string {
		out, err := s.RunKubectl("", strings.Fields("-n "+s.Name+" "+fmt.Sprintf(format, args...))...)
		rig.Must(t, err)
		return strings.TrimSpace(out)
	}
}

// account returns the token of a new ServiceAccount, which may do that to sources, steps and nodes:
// in the space, or everywhere.
func account(t *testing.T, s *rig.Space, name, verbs string, everywhere bool) string {
	kubectl := kubectlIn(t, s)
	binding := "rolebinding"
	if everywhere {
		binding = "clusterrolebinding"
	}
	kubectl("create serviceaccount %s", name)
	kubectl("create clusterrole %s --verb %s --resource bitflow-sources,bitflow-steps,nodes", name, verbs)
	kubectl("create %s %s --clusterrole %[2]s --serviceaccount %s:%[2]s", binding, name, s.Name)
	return kubectl("create token %s", name)
}

// call takes a route as "METHOD PATH", or "METHOD PATH BODY".
func call(trust *tls.Config, url, route, token string) (code int, body string) {
	method, path, _ := strings.Cut(route, " ")
	path, sent, _ := strings.Cut(path, " ")
	request, err := http.NewRequest(method, url+path, strings.NewReader(sent))
	if err != nil {
		return 0, err.Error()
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func dial(t *testing.T, address string, with credentials.TransportCredentials) *grpc.ClientConn {
	connection, err := grpc.NewClient(address, grpc.WithTransportCredentials(with))
	rig.Must(t, err)
	t.Cleanup(func() { connection.Close() })
	return connection
}

func TestCallersOfTheGateway(t *testing.T) {
	mine, theirs := cluster.Space(t), cluster.Space(t)
	for _, s := range []*rig.Space{mine, theirs} {
		s.Node("a", 4)
		s.Source("a", "stage=0")
		s.Step("s", "0", "", "")
		s.WaitReady("s", 1)
	}
	nobody, tenant := account(t, mine, "nobody", "get", true), account(t, mine, "tenant", "list,update", false)
	viewer, editor := account(t, mine, "viewer", "list", true), account(t, mine, "editor", "list,update", true)
	trust, url := trusting(secret(t, mine)), "https://"+cluster.SecureAddress()
	tokens := []string{"", "made-up", nobody, tenant, viewer, editor}

	t.Run("over REST", func(t *testing.T) {
		for route, want := range map[string][]int{
			"GET /health": {200, 200, 200, 200, 200, 200},
			"GET /ip":     {200, 200, 200, 200, 200, 200},
			"GET /dataSources/" + mine.Pods()[0].Name:               {200, 200, 200, 200, 200, 200},
			"GET /v1/openapi.json":                                  {401, 401, 200, 200, 200, 200},
			"GET /status":                                           {401, 401, 403, 200, 200, 200},
			"GET /matchingSources?namespace=" + mine.Name:           {401, 401, 403, 200, 200, 200},
			"GET /status?namespace=" + theirs.Name:                  {401, 401, 403, 403, 200, 200},
			"GET /matchingSources/s?namespace=" + theirs.Name:       {401, 401, 403, 403, 200, 200},
			"GET /dashboard/":                                       {401, 401, 200, 200, 200, 200},
			"GET /v1/summary":                                       {401, 401, 403, 200, 200, 200},
			"GET /v1/sources":                                       {401, 401, 403, 200, 200, 200},
			"GET /v1/steps?namespace=" + mine.Name:                  {401, 401, 403, 200, 200, 200},
			"GET /v1/summary?namespace=" + theirs.Name:              {401, 401, 403, 403, 200, 200},
			"GET /v1/sources?namespace=" + theirs.Name:              {401, 401, 403, 403, 200, 200},
			"GET /v1/steps?namespace=" + theirs.Name:                {401, 401, 403, 403, 200, 200},
			"GET /v1/pods?namespace=" + theirs.Name:                 {401, 401, 403, 403, 200, 200},
			"GET /v1/graph":                                         {401, 401, 403, 200, 200, 200},
			"GET /v1/graph?namespace=" + theirs.Name:                {401, 401, 403, 403, 200, 200},
			"GET /v1/steps/s/explanation?namespace=" + mine.Name:    {401, 401, 403, 200, 200, 200},
			"GET /v1/steps/s/explanation?namespace=" + theirs.Name:  {401, 401, 403, 403, 200, 200},
			"GET /v1/sources/none/samples?namespace=" + theirs.Name: {401, 401, 403, 403, 404, 404},
			"GET /v1/installation?namespace=" + theirs.Name:         {401, 401, 403, 403, 200, 200},
			"GET /statistics":                                       {401, 401, 403, 403, 200, 200},
			"GET /v1/nodes":                                         {401, 401, 403, 403, 200, 200},
			"POST /triggerUpdate":                                   {401, 401, 403, 403, 403, 200},
		} {
			var got []int
			for _, token := range tokens {
				code, _ := call(trust, url, route, token)
				got = append(got, code)
			}
			inTheClear, _ := call(nil, cluster.GatewayURL(), route, editor)
			rig.Must(t, rig.Equal(route, want, got), rig.Equal(route+" on the open port", want[0], inTheClear))
		}
	})

	t.Run("over gRPC", func(t *testing.T) {
		connection := dial(t, cluster.SecureAddress(), credentials.NewTLS(trust))
		var reads, writes []codes.Code
		for _, token := range tokens {
			ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
			_, read := pb.NewGatewayServiceClient(connection).GetStatus(ctx, &pb.GetStatusRequest{})
			_, write := pb.NewGatewayServiceClient(connection).TriggerUpdate(ctx, &pb.TriggerUpdateRequest{})
			reads, writes = append(reads, status.Code(read)), append(writes, status.Code(write))
		}
		const who, no, ok = codes.Unauthenticated, codes.PermissionDenied, codes.OK
		_, internal := pb.NewAdminServiceClient(connection).Recheck(t.Context(), &pb.RecheckRequest{})
		rig.Must(t,
			rig.Equal("reads", []codes.Code{who, who, no, ok, ok, ok}, reads),
			rig.Equal("writes", []codes.Code{who, who, no, no, no, ok}, writes),
			rig.Equal("a call between services", codes.Unimplemented, status.Code(internal)))
	})

	t.Run("see nodes in an explanation only if they may list them", func(t *testing.T) {
		for token, want := range map[string]bool{tenant: false, viewer: true} {
			_, body := call(trust, url, "GET /v1/steps/s/explanation?namespace="+mine.Name, token)
			rig.Must(t, rig.Equal("another's node in "+body, want, strings.Contains(body, theirs.Name+"-a")))
		}
	})

	t.Run("see only the namespaces that they may read", func(t *testing.T) {
		for token, want := range map[string][]string{tenant: {mine.Name}, viewer: {mine.Name, theirs.Name}} {
			var lists struct{ Sources, Steps, Pods []struct{ Namespace string } }
			_, body := call(trust, url, "GET /status", token)
			rig.Must(t, json.Unmarshal([]byte(body), &lists))
			for _, list := range [][]struct{ Namespace string }{lists.Sources, lists.Steps, lists.Pods} {
				var got []string
				for _, item := range list {
					got = append(got, item.Namespace)
				}
				rig.Must(t, rig.Equal("namespaces", want, got))
			}
		}
	})
}

func TestTheServicesAnswerOnlyEachOther(t *testing.T) {
	stored := secret(t, cluster.Space(t))
	pair, err := tls.X509KeyPair(stored.Data["tls.crt"], stored.Data["tls.key"])
	rig.Must(t, err)
	own := trusting(stored)
	own.Certificates = []tls.Certificate{pair}
	for _, service := range rig.Services {
		var got []codes.Code
		for _, with := range []credentials.TransportCredentials{insecure.NewCredentials(), credentials.NewTLS(trusting(stored)), credentials.NewTLS(own)} {
			_, err := pb.NewAdminServiceClient(dial(t, cluster.GRPCAddress(service), with)).GetActivity(t.Context(), &pb.GetActivityRequest{})
			got = append(got, status.Code(err))
		}
		rig.Must(t, rig.Equal(service+" without TLS, without the certificate, and with it", []codes.Code{codes.Unavailable, codes.Unavailable, codes.OK}, got))
	}
}

func TestANewAuthorityIsTakenUpWithoutARestart(t *testing.T) {
	s := cluster.Space(t)
	s.Node("a", 4)
	s.Step("before", "", "", `type: singleton`)
	pods, old := s.WaitPods(1), secret(t, s)
	pids := func() (all []int) {
		for _, service := range rig.Services {
			all = append(all, s.Process(service).PID())
		}
		return all
	}
	before := pids()

	s.Patch(old.DeepCopy(), `data: null`)
	rig.Eventually(t, func() error {
		renewed := secret(t, s)
		code, body := call(trusting(renewed), "https://"+s.SecureAddress(), "GET /health", "")
		return rig.Equal(body, []any{false, 200}, []any{bytes.Equal(old.Data["ca.crt"], renewed.Data["ca.crt"]), code})
	})
	for _, service := range []string{rig.Matcher, rig.Scheduler} {
		s.Links(service)[0].Cut(-1)
	}
	s.Step("after", "", "", `type: singleton`)
	s.WaitReady("after", 1)
	rig.Must(t, s.Kept(pods), rig.Equal("the services' processes", before, pids()))
}

func TestAStepCannotBorrowTheOperatorsRights(t *testing.T) {
	s := cluster.Space(t).In(localcluster.Namespace)
	const container = "containers: [{name: main, image: i}]"
	for name, test := range map[string]struct{ template, want string }{
		"account": {"spec: {serviceAccountName: operator, " + container + "}", "serviceAccountName"},
		"secret":  {"spec: {volumes: [{name: v, secret: {secretName: " + secretName + "}}], " + container + "}", "volumes[0].secret.secretName"},
		"callee":  {"metadata: {labels: {bitflow.com/workflow: w}}, spec: {" + container + "}", "labels[bitflow.com/workflow]"},
		"label":   {"metadata: {labels: {bitflow.com/service: bitflow-gateway}}, spec: {" + container + "}", "labels[bitflow.com/service]"},
	} {
		step := s.Step(name, "", "", "{type: singleton, template: {"+test.template+"}}")
		s.WaitCondition(name, apiv1.ConditionValid, "Invalid", test.want)
		s.Delete(step)
	}
	rig.Must(t, rig.Equal("pods", nil, s.History.Lives(s.Name)))
}
