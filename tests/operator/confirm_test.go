package operator_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

func confirmationsBy(s *rig.Space, evidence string) (count int) {
	for _, process := range s.Processes(rig.Matcher) {
		count += int(s.Metric(process, "bitflow_matcher_confirmations_total", evidence))
	}
	return count
}

func TestALargeNamespaceIsNotListedToEndAGroup(t *testing.T) {
	s := cluster.Space(t)
	s.Node("a", 16)
	s.Sources("idle", 510, "stage=none")
	east, west := s.Source("east", "stage=0", "zone=east"), s.Source("west", "stage=0", "zone=west")
	s.Step("zones", "0", "1", `{type: all-to-one, groupBy: [zone]}`)
	s.WaitReady("zones", 2)
	s.WaitOutputs(2)

	lists, proofs := confirmationsBy(s, "list"), confirmationsBy(s, "watch")
	began := time.Now()
	s.Delete(east)
	pods := s.WaitPods(1)
	t.Logf("the group's pod was gone after %v", time.Since(began).Round(100*time.Millisecond))
	s.WaitOutputs(1)
	rig.Must(t, rig.Equal("lists", lists, confirmationsBy(s, "list")), rig.Equal("the watch was proven fresh", true, confirmationsBy(s, "watch") > proofs))

	// The matchers hear that the last group has lost its source, but not that it has another by then.
	s.Settle()
	up := s.Down(t, slices.Concat(s.Processes(rig.PodManager), s.Processes(rig.PipelineManager))...)
	s.Delete(west)
	for range 10 { // either replica may be the one that answers
		rig.Eventually(t, func() error { return rig.Equal("the group's sources are listed", false, isListed(s, pods[0])) })
	}
	s.API.DelayWatches(rig.Forever, s.Processes(rig.Matcher)...)
	defer s.API.Heal()
	s.Source("heir", "stage=0", "zone=west")
	began, asked := time.Now(), confirmations(s)
	up()
	rig.Eventually(t, func() error {
		return rig.Equal("the managers have asked", true, len(s.Writes(began, "DELETE", "")) > 0 || confirmations(s) >= asked+2)
	})
	s.API.Heal()
	rig.Eventually(t, func() error { return rig.Equal("the group's sources are listed", true, isListed(s, pods[0])) })
	s.WaitCondition("zones", apiv1.ConditionReady, "PodsReady", "1 of 1")
	rig.Must(t, rig.Equal("deletions", nil, s.Writes(began, "DELETE", "")), s.Kept(pods))
}

func isListed(s *rig.Space, pod corev1.Pod) bool {
	status, list := s.DataSources(pod.Name)
	return status == http.StatusOK && strings.Contains(list, "tcp://")
}
