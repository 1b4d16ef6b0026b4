//go:build linux

package pod

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/trigger"
	"bitflow.com/bitflow/tools/shareddata"
	"bitflow.com/bitflow/tools/testbin"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func request(flow, parameters string) string {
	return fmt.Sprintf(`{"workflowName":"w","flowName":%q,"parameters":%s}`, flow, parameters)
}

func TestTheSamplesOfTass(t *testing.T) {
	t.Parallel()
	files := map[string]string{
		"function1.py": `def handler(p): return {**p, "function1": "function1"}`,
		"function2.js": `exports.handler = (p) => p.n ?? { ...p, function2: "function2" }`,
		"function3.go": "package main\nfunc Handler(p map[string]any) (any, error) { p[\"function3\"] = \"function3\"; return p, nil }",
		"function4.py": `def handler(p): return {**p, "function4": "function4"}`,
	}
	s := serveReady(t, readFile(t, shareddata.Path(t, "tass/workflow-sample.yaml")), files)
	s.expect(`{"workflowName":"workflow-sample","flowName":"","parameters":{"a":"b"}}`, 200,
		`{"next":{"end":{"a":"b","function1":"function1","function2":"function2","function3":"function3"}}}`)

	s = serveReady(t, readFile(t, shareddata.Path(t, "tass/workflow-switch.yaml")), files)
	s.expect(`{"workflowName":"workflow-sample","parameters":{"n":5}}`, 200,
		`{"next":{"flows":{"left":{"end":{"$":5,"function3":"function3","function4":"function4"}}}}}`)
	s.expect(`{"workflowName":"workflow-sample","parameters":{"n":6}}`, 200,
		`{"next":{"flows":{"right":{"$":6,"function1":"function1"}}}}`)
}

func TestAFailingFunctionFailsOnlyItsRequest(t *testing.T) {
	t.Parallel()
	const manifest = `
metadata: {name: w}
spec:
  timeoutSeconds: 4
  spec:
  - {name: first, function: echo, role: start, outputs: [second]}
  - {name: second, function: misbehave}
  - {name: third, function: broken}`

	for extension, test := range map[string]struct{ broken, whyBroken, thrown string }{
		".go": {"package main\n\nfunc Handler(", "does not compile: function.go:3:", "boom"},
		".py": {"\ndef handler(:", "does not load: SyntaxError: invalid syntax (function.py, line 2)", "ValueError: boom (function.py, line 15)"},
		".js": {"\nexports.handler = )", "does not load: SyntaxError: Unexpected token ')' (function.js, line 2)", "Error: boom (function.js, line 9)"},
	} {
		t.Run(extension[1:], func(t *testing.T) {
			t.Parallel()
			s := serveReady(t, manifest, map[string]string{
				"echo.py":               "def handler(p): return p",
				"misbehave" + extension: readFile(t, filepath.Join(testbin.Root(), "libs", "workflow", "function", "testdata", "misbehave"+extension)),
				"broken" + extension:    test.broken,
			})
			const culprit = `flow "second": function "misbehave": `
			for _, step := range []struct {
				request string
				status  int
				want    string
			}{
				{request("", `{"do":"throw"}`), 500, culprit + test.thrown},
				{request("", `{"do":"exit"}`), 500, culprit + "exited with status 3"},
				{request("", `{"do":"hang"}`), 504, culprit + "no answer within the request's deadline of 4s"},
				{request("", `{"do":"print"}`), 200, `{"second":{"do":"print"}}`},
				{request("", `{"do":"hoard"}`), 500, culprit + "overran its memory of 128 MiB"},
				{request("third", `{}`), 500, `flow "third": function "broken": ` + test.whyBroken},
			} {
				s.expect(step.request, step.status, step.want)
				s.expect(request("", `{"a":1}`), 200, `{"second":{"a":1}}`)
			}

			s.expectAt(workflow.ProcessesPath, `{"name":"broken","processes":0,"error":"`+test.whyBroken, `{"name":"misbehave","processes":1}`)
			s.expectAt("/metrics",
				`bitflow_workflow_requests_total{code="504",workflow="w"} 1`,
				`bitflow_function_calls_total{function="misbehave",result="failed",workflow="w"} 4`,
				`bitflow_function_process_failures_total{function="misbehave",workflow="w"} 3`,
				`bitflow_function_processes{function="broken",workflow="w"} 0`)
		})
	}
}

func (s *served) expectAt(path string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		eventually(s.t, path+" has "+part, func() bool {
			_, body := s.send(http.MethodGet, path, "")
			return strings.Contains(body, part)
		})
	}
}

func TestLoopsAndBadRequests(t *testing.T) {
	t.Parallel()
	s := serveReady(t, `
metadata: {name: w, namespace: ours}
spec:
  spec:
  - name: count
    function: decrement
    role: start
    statement: switch
    conditions:
    - {name: more, type: int, operator: ne, target: $.n, comparison: 0, destination: {isTrue: {flows: [count]}}}`,
		map[string]string{"decrement.py": `def handler(p): return {"n": p.get("n", 1) - 1}`})

	s.expect(request("", `{"n":3}`), 200, `{"flows":{"count":{"flows":{"count":{}}}}}`)
	s.expect(request("", `{"n":-1}`), 500, `flow "count": the request has used up its budget of 1000 calls`)
	s.expect(request("", `{"n":0.5}`), 500, `flow "count": condition "more": $.n is -0.5, which is not an int`)

	s.expect(``, 400, "not a JSON object")
	s.expect(`[]`, 400, "not a JSON object")
	s.expect(`{}`, 400, "workflowName is missing")
	s.expect(`{"workflowName":"w","params":{}}`, 400, `unknown field "params"`)
	s.expect(`{"workflowName":"w"} {}`, 400, "goes on after")
	s.expect(request("", `[1]`), 400, "parameters: must be a JSON object")
	s.expect(`{"workflowName":"other"}`, 404, `unknown workflow "other"`)
	s.expect(request("other", `{}`), 404, `unknown flow "other"`)

	fill := trigger.MaxRequestBytes - len(request("", `{"a":""}`))
	s.expect(request("", `{"a":"`+strings.Repeat("x", fill+1)+`"}`), 413, "larger than 1 MiB")
	s.expect(request("", `{"a":"`+strings.Repeat("x", fill)+`"}`), 200, `{}`)
	s.expect(`{"workflowName":"w","parameters":null}`, 200, `{}`)

	for namespace, want := range map[string]int{"ours": 200, "theirs": 404} {
		if status, body := s.send(http.MethodPost, trigger.Path+"?namespace="+namespace, request("", `{}`)); status != want {
			t.Errorf("a request for the namespace %s got %d %s", namespace, status, body)
		}
	}
	if status, _ := s.send(http.MethodGet, trigger.Path, ""); status != http.StatusMethodNotAllowed {
		t.Errorf("GET is answered with %d", status)
	}
}

// gated loads, and answers each call, only once the file of that name exists in $GATES.
const gated = `
import os, time
def wait(name):
    path = os.path.join(os.environ["GATES"], name)
    open(path + ".reached", "w").close()
    while not os.path.exists(path): time.sleep(0.005)
wait("load")
def handler(p):
    wait(p["gate"])
    return p["gate"]
`

func serveGated(t *testing.T, config Config) (s *served, reached, open func(gate string)) {
	gates := t.TempDir()
	manifest := fmt.Sprintf("metadata: {name: w}\nspec: {env: {GATES: %q}, spec: [{name: a, function: f, role: orphan}]}", gates)
	config.Dir = writeBundle(t, manifest, map[string]string{"f.py": gated})
	reached = func(gate string) {
		eventually(t, "the function has reached "+gate, func() bool {
			_, err := os.Stat(filepath.Join(gates, gate+".reached"))
			return err == nil
		})
	}
	return serve(t, config), reached, func(gate string) { writeFile(t, filepath.Join(gates, gate), "") }
}

func TestAPodIsReadyOnlyWhileWarmAndLosesNoRequestWhenStopped(t *testing.T) {
	t.Parallel()
	s, reached, open := serveGated(t, Config{Drain: 3 * time.Second})
	reached("load")
	s.expectAt("/livez", "ok")
	s.awaitReadyz(http.StatusServiceUnavailable)
	open("load")
	s.awaitReadyz(http.StatusOK)

	var slow sync.WaitGroup
	slow.Go(func() { s.expect(request("", `{"gate":"slow"}`), 200, `{"$":"slow"}`) })
	reached("slow")
	s.terminate()
	s.awaitReadyz(http.StatusServiceUnavailable)
	s.expect(request("", `{"gate":"load"}`), 200, `{"$":"load"}`)

	s.awaitReadyz(0) // The port is closed.
	open("slow")
	slow.Wait()
}

func TestAFullPodTurnsRequestsAway(t *testing.T) {
	t.Parallel()
	s, _, open := serveGated(t, Config{MaxProcesses: 1})
	open("load")
	s.awaitReadyz(http.StatusOK)

	statuses := make(chan int)
	for range maxRequests + 1 {
		go func() {
			status, _ := s.send(http.MethodPost, trigger.Path, request("", `{"gate":"all"}`))
			statuses <- status
		}()
	}
	if status := <-statuses; status != http.StatusTooManyRequests {
		t.Errorf("the one request too many got %d", status)
	}
	open("all")
	for range maxRequests {
		if status := <-statuses; status != http.StatusOK {
			t.Errorf("a request that was let in got %d", status)
		}
	}
}

func TestCodeThatDoesNotMatchItsDigestIsNotRun(t *testing.T) {
	t.Parallel()
	dir := writeBundle(t, "metadata: {name: w}\nspec: {spec: [{name: a, function: f, role: orphan}]}", map[string]string{"f.py": "x = 1"})
	stored, _ := filepath.Glob(filepath.Join(dir, workflow.CodeDir, "*"))
	writeFile(t, stored[0], "x = 2")
	if err := Serve(t.Context(), listen(t), Config{Dir: dir}); err == nil || !strings.Contains(err.Error(), `function "f": the code stored as`) {
		t.Errorf("the pod ended with %v", err)
	}
}
