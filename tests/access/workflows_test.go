package access_test

import (
	"encoding/json"
	"errors"
	"testing"

	"bitflow.com/bitflow/tests/rig"
)

const oneOfEach = `
{apiVersion: bitflow.com/v1, kind: BitflowRegion, metadata: {name: r}, spec: {startStep: s}}
---
{apiVersion: serverless.tass.io/v1alpha1, kind: Function, metadata: {name: f}, spec: {environment: Python}}
---
{apiVersion: serverless.tass.io/v1alpha1, kind: Workflow, metadata: {name: w}, spec: {spec: [{name: only, function: f, role: orphan}]}}
`

// holder returns the token of a new ServiceAccount with that rule in the space.
func holder(t *testing.T, s *rig.Space, name, rule string) string {
	_, err := s.RunKubectl(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: `+name+`}, rules: [{apiGroups: ["*"], `+rule+`}]}`+"\n---\n",
		"-n", s.Name, "create", "-f", "-")
	rig.Must(t, err)
	kubectl := kubectlIn(t, s)
	kubectl("create serviceaccount %s", name)
	kubectl("create rolebinding %s --role %[1]s --serviceaccount %s:%[1]s", name, s.Name)
	return kubectl("create token %s", name)
}

func TestCallersOfRegionsAndWorkflows(t *testing.T) {
	mine, theirs := cluster.Space(t), cluster.Space(t)
	for _, s := range []*rig.Space{mine, theirs} {
		s.Source("a", "stage=0")
		_, err := s.RunKubectl("---"+oneOfEach, "-n", s.Name, "create", "-f", "-")
		rig.Must(t, err)
	}
	pipelines := holder(t, mine, "pipelines", "verbs: [list], resources: [bitflow-sources, bitflow-steps]")
	reader := holder(t, mine, "reader", `verbs: [list, create], resources: [bitflow-sources, bitflow-steps, bitflow-regions, workflows, functions]`)
	invoker := holder(t, mine, "invoker", "verbs: [create], resources: [workflows/invoke]")
	trust, url := trusting(secret(t, mine)), "https://"+cluster.SecureAddress()

	t.Run("see only the namespaces where they may list that kind", func(t *testing.T) {
		lists := func(route, token, field string, want []string) error {
			var reply map[string]json.RawMessage
			var items []struct{ Namespace string }
			_, body := call(trust, url, route, token)
			err := errors.Join(json.Unmarshal([]byte(body), &reply), json.Unmarshal(reply[field], &items))
			var got []string
			for _, item := range items {
				got = append(got, item.Namespace)
			}
			return errors.Join(err, rig.Equal(route+", which said "+body, want, got))
		}
		for _, kind := range []string{"regions", "workflows", "functions"} {
			rig.Eventually(t, func() error { return lists("GET /v1/"+kind, reader, kind, []string{mine.Name}) })
		}
		rig.Must(t, lists("GET /status", reader, "regions", []string{mine.Name}), lists("GET /status", pipelines, "regions", nil))
	})

	t.Run("need the right for each route", func(t *testing.T) {
		// The function has no code, so a call that is let in finds no pod.
		const run = ` {"workflowName": "w"}`
		for route, want := range map[string][]int{
			"GET /v1/regions":                                   {401, 401, 403, 200, 403},
			"GET /v1/workflows":                                 {401, 401, 403, 200, 403},
			"GET /v1/functions":                                 {401, 401, 403, 200, 403},
			"GET /v1/regions?namespace=" + theirs.Name:          {401, 401, 403, 403, 403},
			"GET /v1/workflows?namespace=" + theirs.Name:        {401, 401, 403, 403, 403},
			"GET /v1/functions?namespace=" + theirs.Name:        {401, 401, 403, 403, 403},
			"POST /v1/workflow/?namespace=" + mine.Name + run:   {401, 401, 403, 403, 503},
			"POST /v1/workflow/?namespace=" + theirs.Name + run: {401, 401, 403, 403, 403},
		} {
			var got, inTheClear []int
			for _, token := range []string{"", "made-up", pipelines, reader, invoker} {
				code, _ := call(trust, url, route, token)
				plain, _ := call(nil, cluster.GatewayURL(), route, token)
				got, inTheClear = append(got, code), append(inTheClear, plain)
			}
			rig.Must(t, rig.Equal(route, want, got), rig.Equal(route+" on the open port", []int{401, 401, 401, 401, 401}, inTheClear))
		}
	})
}
