package rollout_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/rollout"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/fixture"
)

func findings(reasons ...string) []rollout.Finding {
	troubles := map[string]podstate.Trouble{}
	for i, reason := range reasons {
		troubles[fmt.Sprint("pod-", i)] = podstate.Trouble{Reason: reason, Message: strings.ToLower(reason)}
	}
	return rollout.Findings(troubles)
}

func TestConditions(t *testing.T) {
	type counts = rollout.Counts
	valid := fixture.Step("a")
	for name, c := range map[string]struct {
		step    *fixture.StepBuilder
		counts  counts
		trouble []string
		// want is Valid, Progressing and Ready.
		want string
	}{
		"an invalid step is stopped":        {fixture.Step("a").Type("bad"), counts{}, nil, "False/Invalid False/Invalid False/Invalid"},
		"a suspended step is not Ready":     {fixture.Step("a").Edit(func(s *apiv1.StepSpec) { s.Suspend = true }), counts{}, nil, "True/Valid False/Suspended False/Suspended"},
		"a step without sources is":         {valid, counts{}, nil, "True/Valid False/Settled True/NoSources"},
		"so is one whose pods all are":      {valid, counts{Desired: 4, Ready: 4, Updated: 4}, []string{"OOMKilled"}, "True/Valid False/Settled True/PodsReady"},
		"starting is progress":              {valid, counts{Desired: 4, Ready: 1, Updated: 4}, nil, "True/Valid True/Starting False/Starting"},
		"so is waiting for a source":        {valid, counts{Desired: 1, Waiting: 1}, []string{"WaitingForSource"}, "True/Valid True/WaitingForSource False/WaitingForSource"},
		"waiting for room is not":           {valid, counts{Desired: 3, Waiting: 3}, []string{"WaitingForSource", "WaitingForSource", "NoRoom"}, "True/Valid False/NoRoom False/NoRoom"},
		"outdated pods are a rollout":       {valid, counts{Desired: 8, Ready: 8, Outdated: 8}, nil, "True/Valid True/RollingOut False/RollingOut"},
		"it goes on past one failure":       {valid, counts{Desired: 8, Ready: 6, Updated: 2, Outdated: 6, Unavailable: 2, Stuck: 1}, []string{"ContainerExited"}, "True/Valid True/RollingOut False/RollingOut"},
		"it halts when all its turns fail":  {valid, counts{Desired: 8, Ready: 6, Updated: 2, Outdated: 6, Unavailable: 2, Stuck: 2}, []string{"ContainerExited"}, "True/Valid False/RolloutHalted False/ContainerExited"},
		"it halts when creation is refused": {valid, counts{Desired: 8, Ready: 8, Outdated: 8}, []string{"CreationRefused"}, "True/Valid False/RolloutHalted False/CreationRefused"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, condition := range rollout.Status(c.step.Read(), 0, c.counts, findings(c.trouble...), apiv1.StepStatus{}, now).Conditions {
				got = append(got, string(condition.Status)+"/"+condition.Reason)
			}
			if diff := cmp.Diff(strings.Fields(c.want), got); diff != "" {
				t.Errorf("conditions (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAStatusIsShortAndTheSameUntilSomethingChanges(t *testing.T) {
	step, counts := fixture.Step("a").Read(), rollout.Counts{Desired: 9, Ready: 2, Updated: 5, Waiting: 4}
	reasons := []string{"D", "C", "B", "C", "A", "C"}
	first := rollout.Status(step, 9, counts, findings(reasons...), apiv1.StepStatus{}, now)
	if got, want := first.Conditions[2].Message, "2 of 9 pods are ready; pod pod-1: c (and 2 more); pod pod-4: a; pod pod-2: b"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if diff := cmp.Diff(first, rollout.Status(step, 9, counts, findings(reasons...), first, now.Add(time.Hour))); diff != "" {
		t.Errorf("an hour later (-before +after):\n%s", diff)
	}
}
