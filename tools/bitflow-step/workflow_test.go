package main_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/libs/workflow/trigger"
)

// standIn is a simulated runtime; tests/executing has the real one. It answers with the given
// statuses and then with 200, and notes each request.
func standIn(t *testing.T, result string, statuses ...int) (url string, requests *output) {
	requests = new(output)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _, err := trigger.Read(r.Body)
		if err != nil {
			t.Error(err)
		}
		earlier := strings.Count(requests.String(), "\n")
		fmt.Fprintf(requests, "%s %s/%s %s\n", r.URL, request.WorkflowName, request.FlowName, request.Parameters)
		if earlier < len(statuses) {
			trigger.Refuse(w, statuses[earlier], `flow "f": broken`)
		} else {
			trigger.Write(w, http.StatusOK, trigger.Reply{Success: true, Result: json.RawMessage(result)})
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestWorkflow(t *testing.T) {
	t.Parallel()
	const (
		input  = "time,tags,flag\n2024-01-01,k=v,NaN\n2024-01-02,k=v,1\n2024-01-03,k=v,0\n"
		second = `/v1/workflow/ w/ {"time":"2024-01-02T00:00:00Z","tags":{"k":"v"},"metrics":{"flag":1}}` + "\n"
	)
	for name, tc := range map[string]struct {
		args                      []string
		result                    string
		statuses                  []int
		requests, output, failure string
	}{
		"a result becomes metrics and tags": {
			args: []string{"--when", "flag"}, result: `{"a":{"b,c":[1.5,true,null],"d":{"$":"x y"}}}`, requests: second,
			output: "time,tags,a.b_c.0,a.b_c.1,a.b_c.2\n2024-01-02 00:00:00,a.d=x_y k=v,1.5,1,NaN\n",
		},
		"a window is passed whole if any of it is flagged": {
			args: []string{"--when", "flag", "--count", "2", "--flow", "f"}, result: `{"$":5}`,
			requests: `/v1/workflow/ w/f {"time":"2024-01-01T00:00:00Z","tags":{"k":"v"},"samples":[` +
				`{"time":"2024-01-01T00:00:00Z","metrics":{"flag":null}},{"time":"2024-01-02T00:00:00Z","metrics":{"flag":1}}]}` + "\n",
			output: "time,tags,result\n2024-01-01 00:00:00,k=v,5\n",
		},
		"an unavailable workflow is waited for": {
			args: []string{"--when", "flag"}, result: `{}`, statuses: []int{503}, requests: second + second,
			output: "time,tags\n2024-01-02 00:00:00,k=v\n",
		},
		"a failed call costs only its sample": {
			result: `{"$":5}`, statuses: []int{500, 504}, failure: "2 of the calls failed",
			output: "time,tags,result\n2024-01-03 00:00:00,k=v,5\n",
		},
		"an unknown workflow ends the work on a file": {statuses: []int{404}, failure: `404 Not Found: flow "f": broken`},
	} {
		t.Run(name, func(t *testing.T) {
			url, requests := standIn(t, tc.result, tc.statuses...)
			step := command(t, append([]string{"workflow", "w", "--url", url}, tc.args...)...)
			step.Env = append(step.Env, "BITFLOW_DATA_SOURCE="+fileWith(t, input))
			if err := step.Run(); (err != nil) != (tc.failure != "") || !strings.Contains(step.stderr.String(), tc.failure) {
				t.Errorf("got %v, want %q\n%s", err, tc.failure, &step.stderr)
			}
			if diff := cmp.Diff(tc.output, step.stdout.String()); diff != "" {
				t.Errorf("output (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(tc.requests, requests.String()); diff != "" && tc.failure == "" {
				t.Errorf("requests (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAStreamWaitsForAWorkflowThatIsNotAppliedYet(t *testing.T) {
	t.Parallel()
	url, requests := standIn(t, `{"$":5}`, http.StatusNotFound)
	replay := command(t, "replay", "--in", fileWith(t, twoSamples), "--out", "listen://:0").start()
	step := command(t, "workflow", "w", "--in", "tcp://"+replay.address())
	step.Env = append(step.Env, "BITFLOW_WORKFLOW_URL="+url+"/v1/workflow/?namespace=n")
	step.start().awaitOutput(",5\n", 2)
	if got := strings.Count(requests.String(), "/v1/workflow/?namespace=n w/"); got != 3 {
		t.Errorf("want three requests:\n%s", requests)
	}
}
