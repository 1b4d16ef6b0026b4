package access_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

// tokenOf returns what the kubelet would give the pod's agent, if the audience is the agents'.
func tokenOf(t *testing.T, s *rig.Space, pod corev1.Pod, audience string) string {
	return kubectlIn(t, s)("create token default --bound-object-kind Pod --bound-object-name %s %s", pod.Name, audience)
}

func connectivityOf(s *rig.Space) map[string]string {
	all := map[string]string{}
	for _, pod := range s.Pods() {
		for _, condition := range pod.Status.Conditions {
			if condition.Type == apiv1.PodConnected {
				all[pod.Name] = condition.Reason
			}
		}
	}
	return all
}

func TestAPodReportsOnlyForItself(t *testing.T) {
	s, elsewhere := cluster.Space(t), cluster.Space(t)
	for _, each := range []*rig.Space{s, elsewhere} {
		each.Node("a", 4)
		each.Sources("in", 2, "stage=0")
		each.Step("s", "0", "", "agent: true")
	}
	s.WaitReady("s", 2)
	elsewhere.WaitReady("s", 2)
	const forAgents = "--audience " + apiv1.AgentAudience
	pod, neighbour, stranger := s.Pods()[0], s.Pods()[1], elsewhere.Pods()[0]
	own := tokenOf(t, s, pod, forAgents)
	trust, secure := trusting(secret(t, s)), "https://"+cluster.SecureAddress()
	report := func(step, connectivity string) string {
		return fmt.Sprintf(`PUT /state/job/%s/pe/%s/connectivity {"connectivity": %q, "message": "input a is down"}`, step, pod.Name, connectivity)
	}
	sync := "PUT /state/job/s/pe/" + pod.Name + `/region {"instance": "1", "sequence": "1"}`
	answers := func(route, token string, want int) error {
		plain, body := call(nil, cluster.GatewayURL(), route, token)
		overTLS, _ := call(trust, secure, route, token)
		return rig.Equal(route+" on both ports, which said "+body, []int{want, want}, []int{plain, overTLS})
	}

	for name, test := range map[string]struct {
		token string
		want  int
	}{
		"no token":                           {"", 401},
		"a made-up token":                    {"made-up", 401},
		"its own token for the API server":   {tokenOf(t, s, pod, ""), 401},
		"an agent's token bound to no pod":   {kubectlIn(t, s)("create token default " + forAgents), 401},
		"the token of another pod":           {tokenOf(t, s, neighbour, forAgents), 403},
		"that of a pod in another namespace": {tokenOf(t, elsewhere, stranger, forAgents), 403},
	} {
		t.Run("not with "+name, func(t *testing.T) {
			rig.Must(t, answers(report("s", "None"), test.token, test.want), answers(sync, test.token, test.want))
		})
	}
	asUser, _ := call(trust, secure, "GET /status", own)
	rig.Must(t,
		answers(report("another", "None"), own, 403),
		answers(report("s", "Some"), own, 400),
		rig.Equal("a pod's token, taken for a user's", http.StatusUnauthorized, asUser),
		rig.Equal("what the refused reports have left", map[string]string{}, connectivityOf(s)),

		answers(report("s", "Partial"), own, 200),
		answers(sync, own, 200),
		rig.Equal("conditions", map[string]string{pod.Name: "Partial"}, connectivityOf(s)),
		rig.Equal("conditions elsewhere", map[string]string{}, connectivityOf(elsewhere)))

	t.Run("and not for its replacement", func(t *testing.T) {
		s := s.For(t)
		s.Delete(&pod)
		s.WaitReplaced(pod)
		// The gateway still remembers the token, so it is the pod manager that tells the two apart.
		rig.Eventually(t, func() error { return answers(report("s", "None"), own, 404) })
		rig.Must(t, rig.Equal("conditions", map[string]string{}, connectivityOf(s)))
	})
}

func TestOnlyAPodIsToldTheLabelsOfItsSources(t *testing.T) {
	s, elsewhere := cluster.Space(t), cluster.Space(t)
	s.Node("a", 4)
	s.Source("a", "stage=0")
	s.Step("s", "0", "", "type: all-to-one\nagent: true")
	pod := s.WaitPods(1)[0]
	kubectlIn(t, elsewhere)("run %s --image i", pod.Name)
	const forAgents = "--audience " + apiv1.AgentAudience
	route := "GET /v1/pods/" + pod.Name + "/labeledSources"
	lists := func(token, want string) error {
		var got, wanted any
		code, body := call(nil, cluster.GatewayURL(), route, token)
		return errors.Join(json.Unmarshal([]byte(body), &got), json.Unmarshal([]byte(want), &wanted), rig.Equal("the list", []any{200, wanted}, []any{code, got}))
	}
	withoutToken, _ := call(nil, cluster.GatewayURL(), route, "")
	rig.Must(t,
		rig.Equal("without a token", http.StatusUnauthorized, withoutToken),
		lists(tokenOf(t, s, pod, forAgents), `{"sources": [{"name": "a", "url": "tcp://a.invalid:9000", "labels": {"stage": "0"}}]}`),
		lists(tokenOf(t, elsewhere, pod, forAgents), `{"sources": []}`))
}

func TestAnAgentsListNeedsNoToken(t *testing.T) {
	s := cluster.Space(t)
	s.Node("a", 4)
	s.Source("b", "stage=0")
	s.Source("a", "stage=0")
	s.Step("s", "0", "", "type: all-to-one")
	pod := s.WaitPods(1)[0]
	lists := func(pod, want string) error {
		var got, wanted any
		code, body := call(nil, cluster.GatewayURL(), "GET /v1/pods/"+pod+"/sources", "")
		return errors.Join(json.Unmarshal([]byte(body), &got), json.Unmarshal([]byte(want), &wanted), rig.Equal("the list", []any{200, wanted}, []any{code, got}))
	}
	rig.Must(t, lists("nobody", `{"sources": []}`), lists(pod.Name,
		`{"sources": [{"name": "a", "url": "tcp://a.invalid:9000", "ready": true}, {"name": "b", "url": "tcp://b.invalid:9000", "ready": true}]}`))
}
