//go:build e2e && linux

package ndb

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/ndb/node"
	"bitflow.com/bitflow/libs/operator/podhealth"
)

// eviction is what a drain does.
func (c cluster) eviction(t *testing.T) {
	evict := func(pod string) error {
		return suite.Client.CoreV1().Pods(namespace).EvictV1(t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod}})
	}
	c.whileServing(t, func() {
		awaitField(t, "pdb/"+c.own("ndbd"), "{.status.disruptionsAllowed}", "1")
		first := getPod(t, c.pod(node.Data, 0))
		check(t, evict(first.Name))
		err := evict(c.pod(node.Data, 1))
		if !apierrors.IsTooManyRequests(err) {
			t.Errorf("evicting the second node of the group: got %v, want a refusal", err)
		}
		awaitSuccessor(t, first)
	})
}

// dns takes the nodes' names away. A new node has to wait for its own, and the others have to stay Ready.
func (c cluster) dns(t *testing.T) {
	old, others := getPod(t, c.pod(node.Management, 0)), c.lives(t, node.Data)+c.lives(t, node.SQL)
	suite.Unmanaged(t, func() {
		suite.Kubectl(t, "delete", "service", c.own("nodes"))
		suite.Kubectl(t, "delete", "pod", old.Name, "--wait=false")
		suite.Eventually(t, func() error {
			pod := getPod(t, old.Name)
			if pod.UID == old.UID || readyz(t.Context(), pod) != http.StatusServiceUnavailable {
				return fmt.Errorf("no new agent in %s says that it is not ready", old.Name)
			}
			return nil
		})
		for _, pod := range c.pods(t, "") {
			same(t, pod.Name+" is Ready", podhealth.Ready(&pod), pod.Name != old.Name)
		}
	})
	awaitSuccessor(t, old)
	c.awaitReady(t)
	same(t, "the failed starts", metric(t, old.Name, "ndb_process_restarts_total"), 0)
	same(t, "the other nodes", c.lives(t, node.Data)+c.lives(t, node.SQL), others)
	if !official {
		named, err := time.Parse(time.RFC3339, suite.Field(t, "service/"+c.own("nodes"), "{.metadata.creationTimestamp}"))
		check(t, err)
		same(t, "the nodes that started once they had a name", c.history(t, named).named("mgmd-start").values("id"), "1")
	}
}

// readyz returns the status with which a pod's agent answers the probe, or 0.
func readyz(ctx context.Context, pod *corev1.Pod) int {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://%s:%d/readyz", pod.Status.PodIP, agent.MetricsPort), nil)
	if err != nil || pod.Status.PodIP == "" {
		return 0
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	response.Body.Close()
	return response.StatusCode
}

// outage has every data node run, and none start. mysqld still answers then, but nothing may count as Ready.
func (c cluster) outage(t *testing.T) {
	needFaults(t)
	began, pods := time.Now(), slices.Sorted(maps.Keys(c.uids(t, node.Data)))
	for _, pod := range pods {
		hangNextStart(t, pod)
	}
	suite.Kubectl(t, append([]string{"delete", "pod", "--wait=false"}, pods...)...)
	suite.Eventually(t, func() error {
		if hung := c.history(t, began).named("ndbd-hang"); len(hung) < len(pods) {
			return fmt.Errorf("only these hang:\n%s", hung)
		}
		return nil
	})
	server := c.pod(node.SQL, 0)
	suite.Kubectl(t, "wait", "--for=condition=Ready=false", "pod/"+server, "--timeout=2m")
	same(t, "mysqld's answer", value(t, c.rootOn(t, server), "SELECT 1"), "1")
	c.follow(t, "not Ready, with no data node up", func(now state) bool {
		return now.ready.Status == metav1.ConditionFalse && strings.HasPrefix(now.Status.DataNodes, "0/")
	})

	c.edit(t, `{ndbd: {startTimeoutSeconds: 8}}`)
	c.awaitReady(t)
	c.edit(t, `{ndbd: {startTimeoutSeconds: null}}`)
	c.mustHaveOrders(t)
}
