package operator_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/match"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
)

func TestKubectlScaleDividesTheSourcesAndRestartsNoPod(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	sources := s.Sources("s", 12, "stage=0")
	s.Step("merge", "0", "1", `type: all-to-one`)
	s.Step("next", "1", "", "")
	s.WaitReady("next", 1)
	first := s.WaitPods(2)

	_, err := s.RunKubectl("", "scale", "--namespace", s.Name, "bitflow-steps/merge", "--replicas=3")
	rig.Must(t, err)
	s.WaitReady("next", 3)
	for _, pod := range s.WaitPods(3, "merge") {
		shard, _ := strconv.Atoi(pod.Labels[apiv1.LabelShard])
		var want, got []string
		for _, source := range sources {
			if match.ShardOf(source.GetName(), 3) == shard {
				want = append(want, source.(*apiv1.BitflowSource).Spec.URL)
			}
		}
		slices.Sort(want)
		rig.Eventually(t, func() error {
			_, list := s.DataSources(pod.Name)
			_ = json.Unmarshal([]byte(list), &got) // anything else differs
			return rig.Equal(fmt.Sprint("the sources of shard ", shard), want, slices.Sorted(slices.Values(got)))
		})
	}

	moved := 0
	for _, source := range sources {
		moved += match.ShardOf(source.GetName(), 3) / 2
	}
	manifest, err := s.RunKubectl("", "get", "--namespace", s.Name, "bitflow-steps/merge", "-o", "yaml")
	rig.Must(t, err)
	_, printed := s.Ctl(strings.Replace(manifest, "shards: 3", "shards: 2", 1), "plan", "--live", "-f", "-")
	for _, want := range []string{"(shard 2)", "its shard is surplus", fmt.Sprintf("from 3 to 2 shards: %d of 12 sources move", moved), "restart: 0, delete: 2"} {
		if !strings.Contains(printed, want) {
			t.Errorf("the plan lacks %q:\n%s", want, printed)
		}
	}
	_, err = s.RunKubectl("", "scale", "--namespace", s.Name, "bitflow-steps/merge", "--replicas=1")
	rig.Must(t, err)
	s.WaitPods(2)
	rig.Must(t, s.Kept(first))

	for step, replicas := range map[string]string{"next": "2", "merge": "0"} {
		if _, err := s.RunKubectl("", "scale", "--namespace", s.Name, "bitflow-steps/"+step, "--replicas="+replicas); err == nil || !strings.Contains(err.Error(), "shards") {
			t.Errorf("scaling %s to %s: got %v, want a refusal that names the field", step, replicas, err)
		}
	}
}

// Such a step is what an upgrade finds.
func TestAStepThatWasStoredWithoutShardsHasOne(t *testing.T) {
	s := cluster.Space(t)
	s.Node("a", 4)
	s.Source("a", "stage=0")
	setDefault := func(op string, want bool) {
		_, err := s.RunKubectl("", "patch", "crd/bitflow-steps.bitflow.com", "--type=json", "-p",
			`[{"op": "`+op+`", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/shards/default", "value": 1}]`)
		rig.Must(t, err)
		rig.Eventually(t, func() error {
			probe := s.NewStep("probe", "", "", "")
			return errors.Join(s.Client.Create(t.Context(), probe, client.DryRunAll), rig.Equal("the default applies", want, probe.Spec.Shards != nil))
		})
	}
	restore := sync.OnceFunc(func() { setDefault("add", true) })
	defer restore()
	setDefault("remove", false)
	step := s.Step("merge", "0", "1", `type: all-to-one`)
	s.WaitReady("merge", 1)
	pods := s.Pods()

	restore()
	rig.Must(t, rig.Equal("spec.replicas", 1, scaleOf(t, s, "merge").Spec.Replicas))
	s.Patch(step, `metadata: {labels: {written: again}}`)
	rig.Must(t, rig.Equal("generation", 1, step.Generation), rig.Equal("changes", fates{}, preview(t, s, "apply", s.NewStep("merge", "0", "1", `type: all-to-one`))))
	_, err := s.RunKubectl("", "scale", "--namespace", s.Name, "bitflow-steps/merge", "--current-replicas=1", "--replicas=2")
	rig.Must(t, err)
	s.WaitReady("merge", 2)
	rig.Must(t, s.Kept(pods))
}

func scaleOf(t *testing.T, s *rig.Space, step string) (scale autoscalingv1.Scale) {
	t.Helper()
	text, err := s.RunKubectl("", "get", "--raw", fmt.Sprintf("/apis/bitflow.com/v1/namespaces/%s/bitflow-steps/%s/scale", s.Name, step))
	rig.Must(t, err)
	rig.Must(t, json.Unmarshal([]byte(text), &scale))
	return scale
}
