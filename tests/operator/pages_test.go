package operator_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/match"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

func TestListsComeInPagesAndShowWhoHasWhat(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	s.Node("b", 16)
	inShardOne := 0
	for _, source := range s.Sources("s", 10, "stage=0") {
		if match.ShardOf(source.GetName(), 2) == 1 {
			inShardOne++
		}
	}
	s.Source("other", "stage=none")
	s.Step("merge", "0", "", `{type: all-to-one, shards: 2}`)
	s.WaitReady("merge", 2)

	type page struct {
		Sources, Nodes []struct{ Name string }
		NextPageToken  string
		HiddenNodes    int
	}
	get := func(route string, wantStatus int) (reply page, err error) {
		status, body := rig.Get(s.GatewayURL() + route)
		return reply, errors.Join(rig.Equal("the status of "+route+", with "+body, wantStatus, status), json.Unmarshal([]byte(body), &reply))
	}
	rig.Eventually(t, func() error {
		route := "/v1/sources?limit=7&step=merge&namespace=" + s.Name
		first, err := get(route, http.StatusOK)
		second, secondErr := get(route+"&pageToken="+first.NextPageToken, http.StatusOK)
		_, refused := get(route+"&selector=a%3D%3D%3Db", http.StatusBadRequest)
		nodes, nodesErr := get("/v1/nodes?limit=1", http.StatusOK)
		return errors.Join(err, secondErr, refused, nodesErr,
			rig.Equal("the pages", "7 [{s-7} {s-8} {s-9}]", fmt.Sprint(len(first.Sources), " ", second.Sources, second.NextPageToken)),
			rig.Equal("one node, and a count of the rest", true, len(nodes.Nodes) == 1 && nodes.HiddenNodes > 0),
			s.Prints("get sources --limit 2 --step merge", 0, "LABELS s-0 Ready", "s-1.invalid:9000 - merge stage=0 There are more sources than --limit 2."),
			s.Prints("get steps", 0, "merge all-to-one 10 2/2"),
			s.Prints("get steps -o yaml", 0, "sources: - s-0 - s-1"),
			s.Prints("get pods --step merge", 0, "READS SHARD", fmt.Sprintf(" %d sources 1", inShardOne), fmt.Sprintf(" %d sources 0", 10-inShardOne)),
			s.Prints("graph --pods", 0, fmt.Sprintf("shard 1 with %d sources", inShardOne)))
	})

	complete := exec.Command(s.Program("bitflowctl"), "__complete", "explain", "-n", s.Name, "merge", "ot")
	complete.Env = []string{"KUBECONFIG=" + s.Kubeconfig()}
	offered, err := complete.Output()
	rig.Must(t, err, rig.Equal("the completions", []string{"other", ":4"}, strings.Fields(string(offered))))
}

// It runs alone, as its nodes would crowd the others' out of their explanations.
func TestAnExplanationHasOnlySomeOfManyNodes(t *testing.T) {
	s := cluster.Space(t)
	var names []string
	for i := range 53 {
		names = append(names, fmt.Sprintf("%s-%02d", s.Name, i))
	}
	s.Nodes(4, names...)
	s.Sources("s", len(names), "stage=0")
	s.Step("wide", "0", "", `minResources: {cpu: 300m}`) // one to a node
	s.WaitReady("wide", len(names))
	pods := s.Pods()
	last := pods[slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName == names[52] })]

	// Without a source it is about one more pod, which none has room for.
	for source, first := range map[string]string{last.Annotations[apiv1.AnnotationSource]: names[52], "": names[0]} {
		rig.Eventually(t, func() error {
			var all, some struct {
				Nodes       []struct{ Node, Rejection string }
				HiddenNodes int
			}
			s.CtlJSON(&all, "", "explain", "wide", "--source="+source)
			_, body := rig.Get(s.GatewayURL() + "/v1/steps/wide/explanation?maxNodes=50&namespace=" + s.Name + "&source=" + source)
			if err := json.Unmarshal([]byte(body), &some); err != nil || len(some.Nodes) != 50 {
				return fmt.Errorf("want 50 nodes, got %s", body)
			}
			return errors.Join(rig.Equal("the first node", first, some.Nodes[0].Node), rig.Equal("the last rejects it", true, some.Nodes[49].Rejection != ""),
				rig.Equal("all nodes, in JSON", 50+some.HiddenNodes, len(all.Nodes)), rig.Equal("there are more", true, len(all.Nodes) >= len(names)))
		})
	}
}
