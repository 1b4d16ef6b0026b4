//go:build e2e && linux

package e2e

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/keyutil"

	"bitflow.com/bitflow/tools/localcluster/testbed"
)

// kubeconfigOf returns one that has these credentials and nothing else, and whose namespace is default.
func kubeconfigOf(t *testing.T, user *clientcmdapi.AuthInfo) string {
	config, err := clientcmd.LoadFromFile(bed.Kubeconfig())
	check(t, err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = user
	path := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, clientcmd.WriteToFile(*config, path))
	return path
}

func certificateOf(t *testing.T, user string) *clientcmdapi.AuthInfo {
	authority, err := tls.LoadX509KeyPair(bed.KubeletKeyPair())
	check(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	signed, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{CommonName: user}, NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, authority.Leaf, key.Public(), authority.PrivateKey)
	check(t, err)
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	check(t, err)
	return &clientcmdapi.AuthInfo{ClientCertificateData: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), ClientKeyData: keyPEM}
}

func bitflowctl(t *testing.T, kubeconfig, line string) *exec.Cmd {
	command := bed.Command(t.Context(), testbed.Program("bitflowctl"), strings.Fields(line)...)
	command.Env = []string{"KUBECONFIG=" + kubeconfig}
	return command
}

func wantPrinted(t *testing.T, kubeconfig, line string, code int, text string) {
	t.Helper()
	eventually(t, func() error {
		command := bitflowctl(t, kubeconfig, line)
		if printed, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != code || !strings.Contains(string(printed), text) {
			return fmt.Errorf("bitflowctl %s: %s, want code %d and %q:\n%s", line, command.ProcessState, code, text, printed)
		}
		return nil
	})
}

func TestBitflowctlNeedsOnlyAKubeconfig(t *testing.T) {
	p := usePipeline(t)
	grant := func(role, whom string) {
		kubectl(t, "create", "rolebinding", role+"-"+whom[2:6], "--role="+release+"-"+role, whom)
	}
	ada := kubeconfigOf(t, certificateOf(t, "ada"))
	wantPrinted(t, ada, "status", 5, "ask for the Role NAME-connect")
	grant("connect", "--user=ada")
	wantPrinted(t, ada, "status", 5, "ask for the Role bitflow-viewer-token")
	grant("viewer-token", "--user=ada")

	wantPrinted(t, ada, "status", 0, "3 of 3 ready")
	wantPrinted(t, ada, "explain detect "+collectorSource, 0, "runs on "+testbed.NodeName)
	wantPrinted(t, ada, "tail --count 3 "+collectorSource, 0, "cpu_percent=")
	wantPrinted(t, ada, "tail --count 3 output."+p.detect.Name+".scores", 0, "anomaly_score=")
	wantPrinted(t, bed.Kubeconfig(), "logs sink", 0, p.sink.Name)
	wantPrinted(t, bed.Kubeconfig(), "plan -n bitflow --live --delete -f testdata/pipeline.yaml", 0, "delete: 3")

	// The gateway's own port, which is outside the chart's ranges.
	apply(t, source("inside", "nobody", "http://127.0.0.1:8080/metrics"))
	wantPrinted(t, ada, "tail inside", 5, "outside the allowed ranges")

	// Someone who has a token, and may not borrow the viewer's, is judged by their own rights.
	kubectl(t, "create", "serviceaccount", "bob")
	grant("connect", "--serviceaccount="+namespace+":bob")
	bob := kubeconfigOf(t, &clientcmdapi.AuthInfo{Token: strings.TrimSpace(kubectl(t, "create", "token", "bob"))})
	wantPrinted(t, bob, "status", 5, `bob" may not list bitflow-sources`)

	dashboard := bitflowctl(t, ada, "dashboard --open=false")
	printed, err := dashboard.StdoutPipe()
	check(t, err)
	check(t, dashboard.Start())
	t.Cleanup(func() { _ = dashboard.Wait() }) // the end of the test's context has killed it
	line, err := bufio.NewReader(printed).ReadString('\n')
	check(t, err)
	address := regexp.MustCompile(`http://[\d.:]+`).FindString(line)
	for path, want := range map[string]string{"/dashboard/": "<title>Bitflow", "/v1/graph": "step/bitflow/detect"} {
		if got, err := fetch(http.DefaultClient, address+path); !strings.Contains(got, want) {
			t.Errorf("the dashboard's %s gives %v and %.200s", path, err, got)
		}
	}

	socket, _, err := websocket.Dial(t.Context(), address+"/v1/watch", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {address}}}) //nolint:bodyclose // The library does.
	check(t, err)
	defer socket.Close(websocket.StatusNormalClosure, "")
	check(t, wsjson.Write(t.Context(), socket, map[string]any{"id": 1, "path": "/v1/incidents"}))
	var message struct {
		ID    int
		Value struct{ Enabled bool }
		Error any
	}
	for message.ID == 0 {
		check(t, wsjson.Read(t.Context(), socket, &message))
	}
	if !message.Value.Enabled {
		t.Errorf("a watch of the incidents gives %+v", message)
	}
}

func TestAnAnnotatedServiceIsDiscovered(t *testing.T) {
	useNode(t)
	apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: measured, annotations: {bitflow.com/source-url: "tcp://:9000"}},
  spec: {selector: {bitflow.com/service: %s-collector}, ports: [{port: 9000, targetPort: 5011}]}}`, release))
	wantPrinted(t, bed.Kubeconfig(), "tail --count 1 service.measured", 0, "cpu_percent=")
	kubectl(t, "delete", "service", "measured")
	waitUntilNone(t, "bitflow-sources", "--selector=bitflow-discovered")
}
