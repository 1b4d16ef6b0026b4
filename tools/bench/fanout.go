package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/tools/localcluster"
)

const (
	fanoutPods  = 2000
	fanoutNodes = fanoutPods / podsPerNode
	// shippedPods is fewer, as all of them would take the controller 100 s a round.
	shippedPods = 200
	// closeRounds multiplies the rounds against the ReplicaSet controller, as single ones differ by more than the two do.
	closeRounds = 5

	// The contenders' namespaces.
	ours, theirs = localcluster.Namespace, "peers"
)

// race is Bitflow, direct creation and the ReplicaSet controller, making the same pod.
type race struct {
	*cluster
	template corev1.PodTemplateSpec
	// cpu is the seconds of each round, by contender and process.
	cpu map[string]map[string][]float64
}

func fanout(ctx context.Context, c *cluster, r *report) error {
	if err := errors.Join(c.addNodes(ctx, fanoutNodes), c.addNamespace(ctx, theirs), c.addSources(ctx, ours, 0, fanoutPods, fanoutNodes, true)); err != nil {
		return err
	}
	g := &race{cluster: c, cpu: map[string]map[string][]float64{}}
	// The first step also warms up the API server, and shows what pod the others have to make.
	if err := g.countWrites(ctx, r); err != nil {
		return err
	}
	if err := errors.Join(g.copyTemplate(ctx), g.clear(ctx)); err != nil {
		return err
	}
	bitflow, replicaSet := g.rate("Bitflow", ours, fanoutPods, g.addStep), g.rate("ReplicaSet", theirs, fanoutPods, g.addReplicaSet)
	scores, err := alternate(ctx, *rounds, bitflow, g.rate("direct", theirs, fanoutPods, g.addPods), replicaSet)
	if err != nil {
		return err
	}
	r.compare("fanout-vs-direct", "pods/s", atLeast(0.85), scores[0], scores[1])
	more, err := alternate(ctx, (closeRounds-1)**rounds, bitflow, replicaSet)
	if err != nil {
		return err
	}
	r.compareClosely("fanout-vs-replicaset", "pods/s", atLeast(1), slices.Concat(scores[0], more[0]), slices.Concat(scores[2], more[1]))
	g.noteCPU(r)

	if err := errors.Join(g.profile(ctx, g.rate("Bitflow, profiled,", ours, fanoutPods, g.addStep)), g.react(ctx, r)); err != nil {
		return err
	}

	if err := errors.Join(g.clear(ctx), c.ReplaceControllerManager(ctx, replicaSetsOnly, "--kube-api-qps=20", "--kube-api-burst=30")); err != nil {
		return err
	}
	shipped, err := alternate(ctx, *rounds, g.rate("ReplicaSet as shipped", theirs, shippedPods, g.addReplicaSet))
	if err == nil {
		r.compare("fanout-vs-replicaset-as-shipped", "pods/s", target{}, scores[0], shipped[0])
	}
	return err
}

// copyTemplate takes one of our pods, less what the API server would add to it again.
func (g *race) copyTemplate(ctx context.Context) error {
	var pods corev1.PodList
	if err := g.client.List(ctx, &pods, client.InNamespace(ours), client.Limit(1)); err != nil {
		return err
	}
	pod := pods.Items[0]
	pod.Spec.Volumes, pod.Spec.Containers[0].VolumeMounts, pod.Spec.Tolerations, pod.Spec.Priority = nil, nil, nil, nil
	g.template = corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels, Annotations: pod.Annotations}, Spec: pod.Spec}
	return nil
}

func (g *race) rate(name, namespace string, pods int, start func(context.Context, int) error) contender {
	g.cpu[name] = map[string][]float64{}
	return func(ctx context.Context) (float64, error) {
		before, beforeErr := g.cpuSeconds(ctx)
		took, err := g.timePods(ctx, namespace, pods, func() error { return start(ctx, pods) })
		after, afterErr := g.cpuSeconds(ctx)
		if err := errors.Join(beforeErr, err, afterErr); err != nil {
			return 0, err
		}
		for process := range after {
			g.cpu[name][process] = append(g.cpu[name][process], after[process]-before[process])
		}
		log.Printf("%s made %d pods in %.2f s", name, pods, took.Seconds())
		return float64(pods) / took.Seconds(), g.clear(ctx)
	}
}

func (g *race) addStep(ctx context.Context, _ int) error { return g.client.Create(ctx, newStep(ours)) }

func (g *race) addPods(ctx context.Context, count int) error {
	// An owner that no controller looks after, so that the pod is as large as the others'.
	owner := metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: "detect", UID: "00000000-0000-0000-0000-000000000000", Controller: new(true)}
	return inParallel(0, count, func(n int) error {
		template := g.template.DeepCopy()
		template.Namespace, template.Name, template.OwnerReferences = theirs, fmt.Sprintf("detect-%012d", n), []metav1.OwnerReference{owner}
		return g.client.Create(ctx, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
	})
}

func (g *race) replicaSet(count int) *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: theirs, Name: "detect"}, Spec: appsv1.ReplicaSetSpec{
		Replicas: new(int32(count)), Selector: &metav1.LabelSelector{MatchLabels: g.template.Labels}, Template: g.template,
	}}
}

func (g *race) addReplicaSet(ctx context.Context, count int) error {
	return g.client.Create(ctx, g.replicaSet(count))
}

// clear removes every pod, and waits for the control plane to be idle again.
func (g *race) clear(ctx context.Context) error {
	_, err := g.timePods(ctx, ours, 0, func() error { return client.IgnoreNotFound(g.client.Delete(ctx, newStep(ours))) })
	if err != nil {
		return err
	}
	_, err = g.timePods(ctx, theirs, 0, func() error {
		if err := client.IgnoreNotFound(g.client.Delete(ctx, g.replicaSet(0))); err != nil {
			return err
		}
		return g.client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(theirs))
	})
	return errors.Join(err, g.waitIdle(ctx))
}

func (g *race) react(ctx context.Context, r *report) error {
	for namespace, start := range map[string]func(context.Context, int) error{ours: g.addStep, theirs: g.addReplicaSet} {
		if _, err := g.timePods(ctx, namespace, fanoutPods, func() error { return start(ctx, fanoutPods) }); err != nil {
			return err
		}
	}
	scores, err := g.reactions(ctx, g.oneMoreSource(ours, fanoutPods, fanoutNodes), g.oneMore(theirs, fanoutPods, func(ctx context.Context, pods int) error {
		patch := fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, pods)
		return g.client.SubResource("scale").Patch(ctx, g.replicaSet(0), client.RawPatch(types.MergePatchType, patch), client.WithSubResourceBody(&autoscalingv1.Scale{}))
	}))
	if err == nil {
		r.compare("reaction-vs-replicaset", "ms", atMost(1), scores[0], scores[1])
	}
	return err
}
