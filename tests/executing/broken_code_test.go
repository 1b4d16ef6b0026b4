package executing_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

func (s tenant) waitFunction(name, reason string) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		function := &serverless.Function{}
		rig.Must(s.t, s.Client.Get(s.t.Context(), s.Key(name), function))
		if ready := meta.FindStatusCondition(function.Status.Conditions, serverless.ConditionReady); ready == nil || ready.Reason != reason {
			return fmt.Errorf("function %s has %+v, want %s", name, ready, reason)
		}
		return nil
	})
}

func (s tenant) returns(workflow, want string) error {
	got, err := s.invoke(workflow, "{}")
	return errors.Join(err, rig.Equal("the result", `{"$":"`+want+`"}`, got))
}

func brokenCode(s tenant) {
	t := s.t
	s.store("create", "f", returning("good"))
	s.declare("w", "f")
	s.waitFor("w", "Serving", "2 of 2")

	s.store("update", "f", "def handler(:\n")
	s.waitFor("w", "FunctionBroken", `function "f": does not load: SyntaxError`)
	s.waitFor("w", "FunctionBroken", "the pods of the last good version go on serving")
	s.waitFunction("f", "FunctionBroken")
	// That is longer than replaced code is kept. The good pods then still have to be able to start again.
	rig.Consistently(t, 12*time.Second, func() error { return s.returns("w", "good") })
	rig.Must(t, s.Client.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace(s.Name), client.GracePeriodSeconds(0)))
	rig.Eventually(t, func() error { return rig.Equal("it answers", false, s.returns("w", "good") == nil) })
	rig.Eventually(t, func() error { return s.returns("w", "good") })

	s.store("update", "f", returning("mended"))
	s.waitFor("w", "Serving", "")
	s.waitFunction("f", "CodeStored")
	rig.Must(t, s.returns("w", "mended"))
}

func lateRuntime(s tenant) {
	s.store("create", "f", returning("x"))
	s.declare("w", "f")
	time.Sleep(time.Second) // as between two objects of a slow apply
	s.Create(&serverless.WorkflowRuntime{ObjectMeta: s.Meta("w"), Spec: serverless.WorkflowRuntimeSpec{Replicas: new(int32(1))}})
	s.waitFor("w", "Serving", "1 of 1")

	_, err := s.RunKubectl("---\n{apiVersion: serverless.tass.io/v1alpha1, kind: Function, metadata: {name: g}, spec: {environment: Python, resource: {cpu: -1}}}",
		"create", "-n", s.Name, "-f", "-")
	rig.Must(s.t, rig.Equal("a negative cpu is refused", true, err != nil && strings.Contains(err.Error(), "must not be negative")))
}

func webhookOutage(s tenant) {
	t, address, record := s.t, freeAddress(s.t), filepath.Join(s.t.TempDir(), "record")
	s.store("create", "record", fmt.Sprintf("def handler(p):\n    open(%q, 'a').write('x')\n    return p\n", record))
	s.store("create", "notify", fmt.Sprintf("import urllib.request\ndef handler(p): return urllib.request.urlopen('http://%s', b'').status\n", address))
	declared := &serverless.Workflow{ObjectMeta: s.Meta("w")}
	declared.Spec.Flows = []serverless.Flow{
		{Name: "first", Function: "record", Role: serverless.Start, Outputs: []string{"notify", "beside"}}, {Name: "notify", Function: "notify"}, {Name: "beside", Function: "record"},
	}
	s.Create(declared)
	s.waitFor("w", "Serving", "")
	in := newFeed(t)
	sourceAt(s.Space, "a", in.url())
	s.Step("call", "0", "", "{agent: true, nodeLabels: null, "+bundled("workflow", "w")+"}")
	in.send(t, 1, rows(0, 5))
	s.WaitCondition("call", apiv1.ConditionDegraded, "CallsRetried", "Connection refused")

	var posts atomic.Int64
	webhook := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posts.Add(1) }))
	listener, err := net.Listen("tcp", address)
	rig.Must(t, err, webhook.Listener.Close())
	webhook.Listener = listener
	webhook.Start()
	defer webhook.Close()
	s.WaitCondition("call", apiv1.ConditionDegraded, "Recovered", "")
	rig.Eventually(t, func() error {
		calls, _ := os.ReadFile(record)
		return rig.Equal("posts, and calls of the other function", []int64{5, 10}, []int64{posts.Load(), int64(len(calls))})
	})
}
