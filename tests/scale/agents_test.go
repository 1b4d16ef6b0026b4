package scale_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	authentication "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster"
)

// Half of the agents are in one region, which is as large as one can be. All of them are stand-ins, on simulated
// kubelets. The services, the API server, the pods and their tokens are real.
func TestUnderLoadOfAgents(t *testing.T) {
	const count, members = 2000, 1000
	cluster := rig.New(t, localcluster.Config{Simulate: true})
	s := cluster.Space(t)
	s.Settings(t, map[string]string{"resource.limit.slots": "256"}) // so that no pod is resized
	s.Nodes(256, "a", "b", "c", "d", "e", "f", "g", "h", "i", "j")
	cluster.Process("kube-controller-manager").Stop()

	const following = "{agent: true, followSource: true}"
	s.Sources("inside", members/2, "stage=0")
	s.Sources("outside", count-members, "stage=apart")
	s.Step("first", "0", "1", following)
	s.Step("second", "1", "", following)
	s.Step("apart", "apart", "", following)
	for step, pods := range map[string]int{"first": members / 2, "second": members / 2, "apart": count - members} {
		s.WaitReady(step, pods)
	}
	region := &apiv1.BitflowRegion{ObjectMeta: s.Meta("all"), Spec: apiv1.RegionSpec{StartStep: "first"}}
	s.Create(region)
	s.Patch(region, `spec: {period: 1s}`)

	seen := &outcomes{byStatus: map[int]int{}, examples: map[int]string{}}
	var agents []*standIn
	for _, pod := range s.WaitPods(count) {
		agents = append(agents, &standIn{pod: pod, gateway: s.GatewayURL(), outcomes: seen})
	}
	rig.Must(t, worklist.Parallel(agents, func(a *standIn) (err error) {
		a.token, err = tokenOf(t.Context(), s, &a.pod)
		return err
	}))

	// They all come within one poll, and the gateway knows none of their tokens, as after its restart.
	ctx, stop := context.WithCancel(t.Context())
	var running errgroup.Group
	began := time.Now()
	for i, a := range agents {
		running.Go(func() error {
			service.Pause(ctx, poll*time.Duration(i)/count)
			return a.run(ctx)
		})
	}
	defer func() {
		stop()
		err := running.Wait()
		t.Logf("In %.0f s, requests by status: %v %v; %d writes of the region's status, for %d changes of its state",
			time.Since(began).Seconds(), seen.byStatus, seen.examples, len(s.Writes(began, "PUT", "bitflow-regions/")), region.Status.Sequence)
		rig.Must(t, err)
		for status, example := range seen.examples {
			// A machine that is too busy to answer in time refuses nothing, and an agent tries again.
			if status != 0 && status != http.StatusOK && status != http.StatusServiceUnavailable && status != http.StatusGatewayTimeout {
				t.Errorf("%d requests were refused with %d, such as %s", seen.byStatus[status], status, example)
			}
		}
	}()

	rig.EventuallyWithin(t, 3*rig.Patience, func() error { // Each takes a TokenReview and a write of its pod.
		for _, a := range agents {
			if a.polls.Load() < 2 || a.lists.Load() < 2 || a.connected.Load() == 0 {
				return fmt.Errorf("pod %s has not been answered often enough", a.pod.Name)
			}
		}
		return nil
	})
	rig.Must(t, s.Client.Get(ctx, s.Key("all"), region))
	begunBefore := region.Status.LastCheckpoint
	rig.Eventually(t, func() error {
		err := s.Client.Get(ctx, s.Key("all"), region)
		if complete := region.Status.CompleteCheckpoints; len(complete) == 0 || complete[0] <= begunBefore {
			return errors.Join(err, fmt.Errorf("no further checkpoint is complete; the region is %s: %v", region.Status.State, region.Status.Conditions))
		}
		return err
	})
	rig.Must(t, rig.Equal("members", members, len(region.Status.Members)), rig.Equal("the last reset", nil, region.Status.LastReset))
}

// tokenOf asks for the token that a kubelet would mount for the agent.
func tokenOf(ctx context.Context, s *rig.Space, pod *corev1.Pod) (string, error) {
	request := &authentication.TokenRequest{Spec: authentication.TokenRequestSpec{
		Audiences:      []string{apiv1.AgentAudience},
		BoundObjectRef: &authentication.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	err := s.Client.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: s.Meta(pod.Spec.ServiceAccountName)}, request)
	return request.Status.Token, err
}
