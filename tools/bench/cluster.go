package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/worklist"
	"bitflow.com/bitflow/tests/fixture"
	"bitflow.com/bitflow/tools/localcluster"
)

const (
	podsPerNode = 20
	// patience ends a run in which something never happens.
	patience = 15 * time.Minute
	// replicaSetsOnly leaves out the controllers that would add work for every contender's pods.
	replicaSetsOnly = "--controllers=replicaset,serviceaccount"
)

// cluster is a real control plane with no kubelets and no kube-scheduler, so that a pod costs
// nothing once it exists.
type cluster struct {
	*localcluster.Cluster
	client client.Client

	mu sync.Mutex
	// pods counts them by namespace, and changed is closed when a count changes.
	pods    map[string]int
	changed chan struct{}
	// latest is the pod that changed a count last.
	latest types.NamespacedName
}

func onCluster(bin string, measure func(context.Context, *cluster, *report) error, changes ...func(*localcluster.Config)) func(context.Context, *report) error {
	return func(ctx context.Context, r *report) error {
		ctrllog.SetLogger(logr.Discard())
		klog.SetLogger(logr.Discard())
		// The cluster's programs would inherit it, and a value meant for the compiler would double their memory.
		if err := os.Unsetenv("GOGC"); err != nil {
			return err
		}
		dir, err := os.MkdirTemp("", "bitflow-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		c := &cluster{pods: map[string]int{}, changed: make(chan struct{})}
		config := localcluster.Config{Dir: dir, BinDir: bin, NoKubelets: true, ServiceArgs: []string{"-profiling", "-q"}}
		for _, change := range changes {
			change(&config)
		}
		if c.Cluster, err = localcluster.Start(ctx, config); err != nil {
			return err
		}
		defer c.Stop()
		c.Process("kube-scheduler").Stop()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if err := errors.Join(c.ReplaceControllerManager(ctx, replicaSetsOnly), c.connect(ctx)); err != nil {
			return err
		}
		return measure(ctx, c, r)
	}
}

func (c *cluster) connect(ctx context.Context) (err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiv1.AddToScheme(scheme)); err != nil {
		return err
	}
	if c.client, err = client.New(c.RESTConfig(), client.Options{Scheme: scheme}); err != nil {
		return err
	}
	watcher, err := metadata.NewForConfig(c.RESTConfig())
	if err != nil {
		return err
	}
	count := func(delta int) func(any) {
		return func(pod any) {
			name, _ := cache.DeletionHandlingObjectToName(pod) // an informer's objects have one
			c.mu.Lock()
			defer c.mu.Unlock()
			c.pods[name.Namespace] += delta
			c.latest = name.AsNamespacedName()
			close(c.changed)
			c.changed = make(chan struct{})
		}
	}
	informer := metadatainformer.NewFilteredMetadataInformer(watcher, corev1.SchemeGroupVersion.WithResource("pods"), "", 0, nil, nil).Informer()
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: count(1), DeleteFunc: count(-1)})
	go informer.RunWithContext(ctx)
	return err
}

func (c *cluster) podCount(namespace string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pods[namespace]
}

// timePods does something, and returns how long it took until the namespace had that many pods.
func (c *cluster) timePods(ctx context.Context, namespace string, want int, act func() error) (time.Duration, error) {
	began, timeout := time.Now(), time.After(patience)
	if err := act(); err != nil {
		return 0, err
	}
	for {
		c.mu.Lock()
		have, changed := c.pods[namespace], c.changed
		c.mu.Unlock()
		if have == want {
			return time.Since(began), nil
		}
		select {
		case <-changed:
		case <-timeout:
			return 0, fmt.Errorf("namespace %s has %d pods, not %d", namespace, have, want)
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// eventually repeats a check until it passes.
func eventually(ctx context.Context, check func() error) (err error) {
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, patience, true, func(context.Context) (bool, error) { // err says more
		err = check()
		return err == nil, nil
	})
	return err
}

// inParallel calls do for the numbers from first up to end, 32 at a time.
func inParallel(first, end int, do func(n int) error) error {
	numbers := make([]int, end-first)
	for i := range numbers {
		numbers[i] = first + i
	}
	return worklist.Parallel(numbers, do)
}

func (c *cluster) addNamespace(ctx context.Context, name string) error {
	if err := c.client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
		return err
	}
	return eventually(ctx, func() error {
		return c.client.Get(ctx, types.NamespacedName{Namespace: name, Name: "default"}, &corev1.ServiceAccount{})
	})
}

func nodeName(n int) string { return fmt.Sprintf("node-%03d", n) }

func (c *cluster) addNodes(ctx context.Context, count int) error {
	size := fixture.Resources("32", "128Gi")
	size[corev1.ResourcePods] = resource.MustParse("110")
	return inParallel(0, count, func(n int) error {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(n)}, Status: corev1.NodeStatus{
			Capacity: size, Allocatable: size, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}}
		if err := c.client.Create(ctx, node); err != nil {
			return err
		}
		node.Spec.Taints = nil // the API server adds one, for the node controller to remove
		return c.client.Update(ctx, node)
	})
}

// newSource returns a collector's source on one of that many nodes. The step takes it if it is wanted.
func newSource(namespace string, n, nodes int, wanted bool) *apiv1.BitflowSource {
	node := nodeName(n % nodes)
	labels := append(collectorLabels(n, node), "bitflow-nodename", node, "wanted", fmt.Sprint(wanted))
	return &fixture.Source(fmt.Sprintf("collector-%s-%v", machine(n), wanted), labels...).In(namespace).BitflowSource
}

func (c *cluster) addSources(ctx context.Context, namespace string, first, end, nodes int, wanted bool) error {
	return inParallel(first, end, func(n int) error { return c.client.Create(ctx, newSource(namespace, n, nodes, wanted)) })
}

func newStep(namespace string) *apiv1.BitflowStep {
	step := &fixture.Step("detect").In(namespace).Takes("wanted", "true").Output("scored", "wanted", "false").
		Container(func(c *corev1.Container) {
			c.Args = []string{"detect", "--in", "{BITFLOW_DATA_SOURCE}", "--out", "listen://:9000"}
		}).BitflowStep
	step.UID, step.Spec.MaxPods = "", new(int32(20000))
	return step
}
