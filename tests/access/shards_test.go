package access_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

func TestOnlyTheShardsOfAStepShareItsKey(t *testing.T) {
	s, elsewhere := cluster.Space(t), cluster.Space(t)
	s.Node("a", 4)
	s.Source("a", "stage=0")
	s.Step("s", "0", "", "{type: all-to-one, agent: true, shards: 2}")
	s.Step("other", "0", "", "{type: all-to-one, agent: true}")
	s.WaitReady("s", 2)
	shards, other := s.Pods("s"), s.WaitPods(1, "other")[0]
	kubectlIn(t, elsewhere)("run %s --image i", shards[0].Name)

	type sharding struct {
		Key       []byte
		Addresses map[string]string
	}
	locate := func(pod corev1.Pod, token string) (int, sharding) {
		var reply struct{ Sharding sharding }
		code, body := call(nil, cluster.GatewayURL(), "GET /v1/pods/"+pod.Name+"/sources?locate=true", token)
		rig.Must(t, json.Unmarshal([]byte(body), &reply))
		return code, reply.Sharding
	}
	const forAgents = "--audience " + apiv1.AgentAudience
	ownToken, otherToken := tokenOf(t, s, shards[0], forAgents), tokenOf(t, s, other, forAgents)
	var own sharding
	rig.Eventually(t, func() error {
		_, own = locate(shards[0], ownToken)
		return rig.Equal("addresses", map[string]string{shards[0].Name: shards[0].Status.PodIP, shards[1].Name: shards[1].Status.PodIP}, own.Addresses)
	})
	rig.Must(t, rig.Equal("bytes in the key", 32, len(own.Key)))
	for name, c := range map[string]struct {
		pod   corev1.Pod
		token string
		code  int
		same  bool
	}{
		"its peer":                             {shards[1], tokenOf(t, s, shards[1], forAgents), http.StatusOK, true},
		"a pod of another step":                {other, otherToken, http.StatusOK, false},
		"that pod, asking in the shard's name": {shards[0], otherToken, http.StatusForbidden, false},
		"its namesake in another namespace":    {shards[0], tokenOf(t, elsewhere, shards[0], forAgents), http.StatusOK, false},
		"a caller without a token":             {shards[0], "", http.StatusUnauthorized, false},
	} {
		code, got := locate(c.pod, c.token)
		rig.Must(t, rig.Equal(fmt.Sprintf("the status for %s, and whether it gets the same key", name), []any{c.code, c.same}, []any{code, string(got.Key) == string(own.Key)}))
	}
}
