package executing_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/workflow/names"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster"
)

func TestAnInstallationThatGivesNothingToStrangers(t *testing.T) {
	cluster := rig.New(t, localcluster.Config{Enable: []string{"workflows"}, ArgsOf: map[string][]string{
		rig.Gateway:                {"-hide-list-passwords", "-workflow-token-secret", "calls"},
		"bitflow-workflow-manager": {"-runtime-pod", `{"tokenSecret": "calls"}`},
	}})
	rig.Must(t, serverless.AddToScheme(cluster.Client.Scheme()))
	s := tenant{cluster.Space(t), t}
	s.Node("a", 16)
	s.Create(&corev1.Secret{ObjectMeta: s.Meta("calls"), StringData: map[string]string{"token": "open sesame\n"}})
	s.store("create", "f", returning("x"))
	s.declare("w", "f")

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "hunter2" {
			_, _ = io.WriteString(w, "time,secret_load\n2024-01-01,1\n")
		}
	}))
	defer server.Close()
	sourceAt(s.Space, "a", strings.Replace(server.URL, "//", "//me:hunter2@", 1))
	out := filepath.Join(t.TempDir(), "out.csv")
	s.Step("all", "0", "", "{type: all-to-one, agent: true, "+bundled("sink", "--out", out)+"}")
	rig.Eventually(t, func() error {
		written, _ := os.ReadFile(out)
		return rig.Equal("the pod has read its source", true, strings.Contains(string(written), "secret_load"))
	})
	for _, route := range []string{"/dataSources/%s", "/v1/pods/%s/sources"} {
		_, list := rig.Get(s.GatewayURL() + fmt.Sprintf(route, s.Pods("all")[0].Name))
		rig.Must(t, rig.Equal(list+" hides the password", true, strings.Contains(list, "me:REDACTED@")))
	}

	s.waitFor("w", "Serving", "")
	pods := &corev1.PodList{}
	rig.Must(t, s.Client.List(t.Context(), pods, client.InNamespace(s.Name), client.HasLabels{names.LabelWorkflow}))
	direct := func(token string, want int) error {
		request, err := http.NewRequest(http.MethodPost, "http://"+pods.Items[0].Status.PodIP+":8080/v1/workflow/", strings.NewReader(`{"workflowName": "w"}`))
		request.Header.Set("Authorization", "Bearer "+token)
		status, _ := rig.Send(request)
		return errors.Join(err, rig.Equal("status with the token "+token, want, status))
	}
	rig.Must(t, s.returns("w", "x"), direct("", http.StatusUnauthorized), direct("guess", http.StatusUnauthorized), direct("open sesame", http.StatusOK))
}
