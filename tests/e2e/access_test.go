//go:build e2e && linux

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/localcluster/testbed"
)

func TestTheGatewayChecksCallersOverRESTAndGRPC(t *testing.T) {
	token := func(account string) string { return strings.TrimSpace(kubectl(t, "create", "token", account)) }
	kubectl(t, "create", "serviceaccount", "editor")
	kubectl(t, "create", "rolebinding", "editor", "--clusterrole="+release+"-editor."+namespace, "--serviceaccount="+namespace+":editor")

	trust, _ := releaseTLS(t)
	address := gatewayHost(t) + ":8443"
	web := &http.Client{Timeout: patience, Transport: &http.Transport{TLSClientConfig: trust.Clone()}}
	gateway := pb.NewGatewayServiceClient(dial(t, address, trust))
	overREST := map[codes.Code]int{codes.OK: http.StatusOK, codes.Unauthenticated: http.StatusUnauthorized, codes.PermissionDenied: http.StatusForbidden}

	for caller, tc := range map[string]struct {
		token       string
		read, write codes.Code
	}{
		"no token":          {"", codes.Unauthenticated, codes.Unauthenticated},
		"a made-up token":   {"made-up", codes.Unauthenticated, codes.Unauthenticated},
		"any pod's account": {token("default"), codes.PermissionDenied, codes.PermissionDenied},
		"a viewer":          {token(release + "-viewer"), codes.OK, codes.PermissionDenied},
		"an editor":         {token("editor"), codes.OK, codes.OK},
	} {
		ctx, header := t.Context(), http.Header{}
		if tc.token != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+tc.token)
			header.Set("Authorization", "Bearer "+tc.token)
		}
		_, readErr := gateway.GetStatus(ctx, &pb.GetStatusRequest{})
		_, writeErr := gateway.TriggerUpdate(ctx, &pb.TriggerUpdateRequest{})
		if status.Code(readErr) != tc.read || status.Code(writeErr) != tc.write {
			t.Errorf("%s over gRPC: reading gave %v and writing %v, want %s and %s", caller, readErr, writeErr, tc.read, tc.write)
		}
		read := statusOf(t, web, http.MethodGet, "https://"+address+"/status", header)
		write := statusOf(t, web, http.MethodPost, "https://"+address+"/triggerUpdate", header)
		if read != overREST[tc.read] || write != overREST[tc.write] {
			t.Errorf("%s over REST: reading gave %d and writing %d, want %d and %d", caller, read, write, overREST[tc.read], overREST[tc.write])
		}
	}

	for path, want := range map[string]int{"/ip": http.StatusOK, "/health": http.StatusOK, "/status": http.StatusUnauthorized} {
		if got := statusOf(t, web, http.MethodGet, "http://"+gatewayHost(t)+":8888"+path, http.Header{}); got != want {
			t.Errorf("%s on the open port gave %d, want %d", path, got, want)
		}
	}
}

// Nothing enforces a NetworkPolicy here, so this is the work of mTLS alone.
func TestAnAnalysisPodCannotCallTheInternalServices(t *testing.T) {
	useNode(t)
	_, identity := releaseTLS(t)
	secure := gatewayHost(t) + ":8443"
	addresses := []string{secure}
	want := map[string]map[string]string{secure: {"tcp": "OK", "plain": "Unavailable", "tls": "Unimplemented"}}
	for _, service := range services {
		for _, pod := range servicePods(t, service) {
			address := pod.Status.PodIP + ":9090"
			addresses, want[address] = append(addresses, address), map[string]string{"tcp": "OK", "plain": "Unavailable", "tls": "Unavailable"}
			if _, err := pb.NewAdminServiceClient(dial(t, address, identity)).GetActivity(t.Context(), &pb.GetActivityRequest{}); err != nil {
				t.Errorf("%s refuses the same call with the release's own certificate: %v", pod.Name, err)
			}
		}
	}
	if len(addresses) != 2*len(services) {
		t.Fatalf("got the addresses %v, want the gateway's Service, the history, and two replicas of each other service", addresses)
	}

	singleton := func(name, account string) string {
		return fmt.Sprintf(`{apiVersion: bitflow.com/v1, kind: BitflowStep, metadata: {name: %s}, spec: {type: singleton, template: {spec: {
			serviceAccountName: %s, containers: [{name: main, image: %q, args: ["%s"]}]}}}}`, name, account, testbed.Image("caller"), strings.Join(addresses, `", "`))
	}
	apply(t, singleton("caller", "default"), singleton("borrower", release+"-matcher"))
	var got map[string]map[string]string
	check(t, json.Unmarshal([]byte(waitForLines(t, onlyPodOf(t, "caller").Name, 1)), &got))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the pod's calls (-want +got):\n%s", diff)
	}

	// A service's account could read the certificate.
	waitForOutput(t, "operator's own", "get", "bitflow-steps", "borrower", "--output=jsonpath={.status.validationError}")
	if pods := podsOf(t, "borrower"); len(pods) > 0 {
		t.Errorf("pod %s runs under the matcher's account", pods[0].Name)
	}
}

// releaseTLS returns the configuration of a client that trusts the release, and of one that is part of it.
func releaseTLS(t *testing.T) (trust, identity *tls.Config) {
	t.Helper()
	secret, err := client.CoreV1().Secrets(namespace).Get(t.Context(), release+"-tls", metav1.GetOptions{})
	check(t, err)
	pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
	check(t, err)
	trust = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: release + "-gateway." + namespace + ".svc"}
	trust.RootCAs.AppendCertsFromPEM(secret.Data["ca.crt"])
	identity = trust.Clone()
	identity.Certificates = []tls.Certificate{pair}
	return trust, identity
}

func dial(t *testing.T, address string, config *tls.Config) *grpc.ClientConn {
	t.Helper()
	connection, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(credentials.NewTLS(config)), grpc.WithNoProxy())
	check(t, err)
	t.Cleanup(func() { connection.Close() })
	return connection
}

func statusOf(t *testing.T, web *http.Client, method, url string, header http.Header) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, http.NoBody)
	check(t, err)
	request.Header = header
	response, err := web.Do(request)
	check(t, err)
	defer response.Body.Close()
	return response.StatusCode
}
