package capacity

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/settings"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func cpu(millis int64) budget.Size { return budget.Size{millis, 1} }

func sized(millis int64) []*pb.ContainerSize {
	return []*pb.ContainerSize{{Name: "main", Limit: cpu(millis).Proto()}}
}

func resident(name string, spec, applied int64, changes ...func(*tracked)) *tracked {
	t := &tracked{Entry: Entry{Name: name, Pod: &podstate.Pod{Containers: []podstate.Container{{
		Name: "main", Own: &budget.Own{}, Spec: podstate.Resources{Limit: cpu(spec)}, Applied: podstate.Resources{Limit: cpu(applied)},
	}}}}}
	for _, change := range changes {
		change(t)
	}
	return t
}

func newcomer(name string) *tracked { return &tracked{Entry: Entry{Name: name, Want: &Want{}}} }

// nodeOf has a budget of 400m, and a layout that gives everyone who stays the share.
func siteOf(share int64, quietFor time.Duration, pods ...*tracked) *nodeState {
	s := &nodeState{
		name: "node", residents: sets.New[*tracked](), reserved: sets.New[*tracked](),
		layout: &pb.Layout{Budget: budget.Size{400, 100}.Proto()}, changed: now.Add(-quietFor),
	}
	for _, t := range pods {
		if t.Pod != nil {
			s.residents.Insert(t)
		} else {
			t.node = s
			s.reserved.Insert(t)
		}
		if t.Pod == nil || !t.leaving(now) {
			s.layout.Pods = append(s.layout.Pods, &pb.PodSize{Pod: t.Name, Containers: sized(share)})
		}
	}
	return s
}

func TestDecide(t *testing.T) {
	terminating := func(t *tracked) { t.Pod.DeletionTimestamp = &metav1.Time{Time: now} }
	inFlight := newcomer("in-flight")
	inFlight.stage, inFlight.sizes = taken, sized(200)
	for name, test := range map[string]struct {
		node *nodeState
		want []string
	}{
		"neighbours shrink before a newcomer is admitted": {
			siteOf(100, 0, resident("a", 200, 200), resident("b", 200, 200), newcomer("c")), []string{"resize a to 100", "resize b to 100"}},
		"a resize counts only once the status shows it": {
			siteOf(100, 0, resident("a", 100, 100), resident("b", 100, 200), newcomer("c")), nil},
		"and then the newcomer is admitted": {
			siteOf(100, 0, resident("a", 100, 100), resident("b", 100, 100), newcomer("c")), []string{"admit c"}},
		"a terminating pod holds its room": {
			siteOf(200, 0, resident("a", 200, 200), resident("b", 200, 200, terminating), newcomer("c")), nil},
		"so does a creation on its way": {
			siteOf(100, 0, resident("a", 100, 100), inFlight, newcomer("c"), newcomer("d")), []string{"admit c"}},
		"and a growth on its way": {
			siteOf(100, 0, resident("a", 100, 100, func(t *tracked) { t.asked = sized(400) }), newcomer("c")), nil},
		"pods do not grow back at once": {
			siteOf(200, time.Second, resident("a", 100, 100)), nil},
		"but after the quiet period": {
			siteOf(200, time.Minute, resident("a", 100, 100)), []string{"resize a to 200"}},
		"and only into room that is free": {
			siteOf(200, time.Minute, resident("a", 100, 100), resident("b", 100, 100), resident("c", 100, 100, terminating)), []string{"resize a to 200"}},
		"a resize that is not applied in time is undone": {
			siteOf(100, 0, resident("a", 100, 200, func(t *tracked) { t.pendingSince = now.Add(-applyTimeout) })), []string{"give up on a", "resize a to 200"}},
		"waiting in vain for an init container raises no limit": {
			siteOf(100, 0, resident("a", 100, 100, func(t *tracked) { t.Pod.Containers[0].Init, t.pendingSince = cpu(300), now.Add(-applyTimeout) })), []string{"give up on a"}},
		"a pod is not resized before its kubelet has reported": {
			siteOf(100, 0, resident("a", 200, 200, func(t *tracked) { t.Pod.Unreported = true }), newcomer("c")), nil},
	} {
		t.Run(name, func(t *testing.T) {
			d := decide(test.node, settings.Default(), now)
			var got []string
			for tracked, sizes := range d.resize {
				got = append(got, fmt.Sprintf("resize %s to %d", tracked.Name, total(sizes)[budget.CPU]))
			}
			for tracked := range d.admit {
				got = append(got, "admit "+tracked.Name)
			}
			for _, tracked := range d.timedOut {
				got = append(got, "give up on "+tracked.Name)
			}
			slices.Sort(got)
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
