package rig

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// History watches every event of every analysis pod. It reads pods without the product's code, so
// that a mistake there cannot hide itself.
type History struct {
	pods core.PodsGetter

	mu    sync.Mutex
	lives []*Life
	byUID map[types.UID]*Life
	// present is the pods that exist, by node.
	present map[string]map[types.UID]*Life
	rises   []Rise
}

// Life is one pod.
type Life struct {
	// Pod is the last version.
	*corev1.Pod
	Step, Source, Node string
	// Began and Deleted are when the watch saw it created and deleted. Gone is set once it no longer exists.
	Began, Deleted time.Time
	Gone           bool
	// Grace is the seconds that its deletion gave it.
	Grace int64
	// Duplicate is set if another pod of its step and source existed at its creation.
	Duplicate bool
}

// Use is a sum of limits.
type Use struct{ Millis, Bytes int64 }

// Rise is an event that added to the limits on a node, and their sum after it.
type Rise struct {
	At        time.Time
	Node, Pod string
	// Added tells which resources rose.
	Added, Sum Use
}

func watchHistory(ctx context.Context, config *rest.Config) (*History, error) {
	pods, err := core.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	h := &History{pods: pods, byUID: map[types.UID]*Life{}, present: map[string]map[types.UID]*Life{}}
	source := cache.NewFilteredListWatchFromClient(pods.RESTClient(), "pods", "", func(options *metav1.ListOptions) {
		options.LabelSelector, options.FieldSelector = apiv1.LabelStep, fields.Everything().String()
	})
	// It tries again at once, as what happens before it is back is seen only in its sum.
	reflector := cache.NewReflectorWithOptions(source, &corev1.Pod{}, recorder{h}, cache.ReflectorOptions{Backoff: &wait.Backoff{Duration: 200 * time.Millisecond}})
	go reflector.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), func() bool { return reflector.LastSyncResourceVersion() != "" }) {
		return nil, errors.New("the watch of pods did not start")
	}
	return h, nil
}

// recorder takes a reflector's events. An informer would hand over a new list pod by pod, and so
// show states that never were: a newcomer beside a neighbour that has in truth shrunk for it.
type recorder struct{ *History }

func (r recorder) Add(pod any) error { return r.Update(pod) }
func (recorder) Resync() error       { return nil }

func (r recorder) Update(pod any) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.record(pod)
	return nil
}

func (r recorder) Delete(pod any) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.see(pod.(*corev1.Pod), true)
	return nil
}

func (r recorder) Replace(pods []any, _ string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, life := range r.lives {
		if !life.Gone && !slices.ContainsFunc(pods, func(pod any) bool { return pod.(*corev1.Pod).UID == life.UID }) {
			r.see(life.Pod, true)
		}
	}
	r.record(pods...)
	return nil
}

// record takes in pods as they all were at one moment.
func (h *History) record(pods ...any) {
	first := len(h.rises)
	for _, pod := range pods {
		h.see(pod.(*corev1.Pod), false)
	}
	for i := first; i < len(h.rises); i++ {
		rise := &h.rises[i]
		for _, neighbour := range h.present[rise.Node] {
			use := UseOf(neighbour.Pod)
			rise.Sum = Use{rise.Sum.Millis + use.Millis, rise.Sum.Bytes + use.Bytes}
		}
	}
}

func (h *History) see(pod *corev1.Pod, gone bool) {
	now, before := time.Now(), Use{}
	life := h.byUID[pod.UID]
	if life == nil {
		life = &Life{Step: pod.Annotations[apiv1.AnnotationStep], Source: pod.Annotations[apiv1.AnnotationSource] + pod.Annotations[apiv1.AnnotationGroup], Node: NodeOf(pod), Began: now}
		life.Duplicate = slices.ContainsFunc(h.lives, func(other *Life) bool {
			return !other.Gone && other.Source == life.Source && other.Step == life.Step && other.Namespace == pod.Namespace &&
				other.Labels[apiv1.LabelShard] == pod.Labels[apiv1.LabelShard]
		})
		h.byUID[pod.UID], h.lives = life, append(h.lives, life)
		if h.present[life.Node] == nil {
			h.present[life.Node] = map[types.UID]*Life{}
		}
		h.present[life.Node][pod.UID] = life
	} else {
		before = UseOf(life.Pod)
	}
	if life.Pod, life.Gone = pod, gone; life.Deleted.IsZero() && (gone || pod.DeletionTimestamp != nil) {
		life.Deleted, life.Grace = now, ptr.Deref(pod.DeletionGracePeriodSeconds, 0)
	}
	if gone {
		delete(h.present[life.Node], pod.UID)
		return
	}
	after := UseOf(pod)
	if added := (Use{max(after.Millis-before.Millis, 0), max(after.Bytes-before.Bytes, 0)}); added != (Use{}) {
		h.rises = append(h.rises, Rise{At: now, Node: life.Node, Pod: pod.Name, Added: added})
	}
}

// NodeOf returns the node that a pod runs on or is pinned to.
func NodeOf(pod *corev1.Pod) string {
	if pod.Spec.NodeName != "" || pod.Spec.Affinity == nil {
		return pod.Spec.NodeName
	}
	return pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchFields[0].Values[0]
}

// UseOf returns the limits that a pod may be running with: the greater of its spec's and its status's.
func UseOf(pod *corev1.Pod) Use {
	var use Use
	if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return use
	}
	for _, container := range pod.Spec.Containers {
		if container.Name == Sidecar {
			continue
		}
		var shown corev1.ResourceList
		for _, status := range pod.Status.ContainerStatuses {
			if status.Name == container.Name && status.Resources != nil {
				shown = status.Resources.Limits
			}
		}
		use.Millis += max(container.Resources.Limits.Cpu().MilliValue(), shown.Cpu().MilliValue())
		use.Bytes += max(container.Resources.Limits.Memory().Value(), shown.Memory().Value())
	}
	return use
}

// Lives returns every pod that a namespace has had, in the order of their creation. It first lets
// the watch catch up with the API server, unless that takes longer than [Patience].
func (h *History) Lives(namespace string) []Life {
	var now *corev1.PodList
	_ = wait.PollUntilContextTimeout(context.Background(), firstPoll, Patience, true, func(ctx context.Context) (bool, error) {
		if now == nil {
			list, err := h.pods.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: apiv1.LabelStep})
			if err != nil {
				return false, nil //nolint:nilerr // a test may have taken the API server away
			}
			now = list
		}
		return h.hasSeen(namespace, now), nil
	})

	h.mu.Lock()
	defer h.mu.Unlock()
	var lives []Life
	for _, life := range h.lives {
		if life.Namespace == namespace {
			lives = append(lives, *life)
		}
	}
	return lives
}

// hasSeen reports whether the history has each pod of a namespace as the list does, or newer.
func (h *History) hasSeen(namespace string, list *corev1.PodList) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	older := func(a, b string) bool {
		order, _ := resourceversion.CompareResourceVersion(a, b) // both are the API server's
		return order < 0
	}
	listed := sets.New[types.UID]()
	for _, pod := range list.Items {
		listed.Insert(pod.UID)
		if life := h.byUID[pod.UID]; life == nil || !life.Gone && older(life.ResourceVersion, pod.ResourceVersion) {
			return false
		}
	}
	return !slices.ContainsFunc(h.lives, func(life *Life) bool {
		return life.Namespace == namespace && !life.Gone && !listed.Has(life.UID) && older(life.ResourceVersion, list.ResourceVersion)
	})
}

// Overruns returns the events since that time which took a node past the budget, and how many rises there were.
func (h *History) Overruns(node string, since time.Time, budget Use) (overruns []Rise, checked int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, rise := range h.rises {
		if rise.Node != node || rise.At.Before(since) {
			continue
		}
		checked++
		if rise.Added.Millis > 0 && rise.Sum.Millis > budget.Millis || rise.Added.Bytes > 0 && rise.Sum.Bytes > budget.Bytes {
			overruns = append(overruns, rise)
		}
	}
	return overruns, checked
}
