package manager

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	"bitflow.com/bitflow/libs/workflow/codestore"
	"bitflow.com/bitflow/libs/workflow/names"
	"bitflow.com/bitflow/services/workflow-manager/internal/plan"
)

// world is what the watches have shown. Its objects are never changed in place.
type world struct {
	// self is the installation, as a Lease names it.
	self string

	workflowWork, functionWork, codeWork worklist.Relay
	// podReady is nudged for a pod that is ready.
	podReady chan struct{}

	mu          sync.RWMutex
	workflows   table[*serverless.Workflow]
	runtimes    table[*serverless.WorkflowRuntime]
	functions   table[*serverless.Function]
	code        table[*code]
	deployments table[*appsv1.Deployment]
	services    table[*corev1.Service]
	pods        table[*plan.Pod]
	leases      table[*coordinationv1.Lease]
	// callers leads from a function to the workflows that declare a call of it, and deployedCallers
	// to those whose pods make one. referrers leads from a ConfigMap of code to its functions, and
	// podsOf from a workflow to its pods.
	callers, deployedCallers, referrers, podsOf links
}

// code is a ConfigMap of code, without its content.
type code struct {
	metav1.ObjectMeta
	problem string
}

func readCode(object *corev1.ConfigMap) *code {
	c := &code{ObjectMeta: metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name, UID: object.UID, ResourceVersion: object.ResourceVersion}}
	if _, err := codestore.Read(object); err != nil {
		c.problem = err.Error()
	}
	return c
}

// watch selects by label wherever others have objects of the kind, which keeps those out of memory.
func watch(s *service.Service) (*world, error) {
	w := &world{self: s.Identity(), podReady: make(chan struct{}, 1), callers: links{}, deployedCallers: links{}, referrers: links{}, podsOf: links{}}
	ours := cache.Options{DefaultLabelSelector: service.WithLabel(labels.Everything(), names.LabelWorkflow)}
	ourPods := cache.Options{DefaultLabelSelector: ours.DefaultLabelSelector, DefaultTransform: service.Reduce(plan.ReadPod)}
	ourCode := cache.Options{DefaultLabelSelector: service.WithLabel(labels.Everything(), codestore.Label), DefaultTransform: service.Reduce(readCode)}
	return w, errors.Join(
		service.Watch(s, &serverless.Workflow{}, cache.Options{}, w.workflows.track(&w.mu, w.onWorkflow)),
		service.Watch(s, &serverless.WorkflowRuntime{}, cache.Options{}, w.runtimes.track(&w.mu, w.onRuntime)),
		service.Watch(s, &serverless.Function{}, cache.Options{}, w.functions.track(&w.mu, w.onFunction)),
		service.Watch(s, &corev1.ConfigMap{}, ourCode, w.code.track(&w.mu, w.onCode)),
		service.Watch(s, &appsv1.Deployment{}, ours, w.deployments.track(&w.mu, w.onDeployment)),
		service.Watch(s, &corev1.Service{}, ours, w.services.track(&w.mu, w.onService)),
		service.Watch(s, &corev1.Pod{}, ourPods, w.pods.track(&w.mu, w.onPod)),
		service.Watch(s, &coordinationv1.Lease{}, service.Named(s.WatchNamespace, naming.TenancyLease), w.leases.track(&w.mu, w.onLease)),
	)
}

func (w *world) onWorkflow(workflow *serverless.Workflow, present bool) {
	for _, function := range workflow.Spec.Functions() {
		w.callers.Set(beside(workflow, function), workflow.Name, present)
	}
	w.workflowWork.Add(keyOf(workflow))
}

func (w *world) onRuntime(runtime *serverless.WorkflowRuntime, _ bool) {
	w.workflowWork.Add(keyOf(runtime))
}

func (w *world) onFunction(function *serverless.Function, present bool) {
	w.referrers.Set(codeOf(function), function.Name, present)
	w.codeWork.Add(codeOf(function))
	w.functionChanged(keyOf(function))
}

func (w *world) onCode(c *code, _ bool) {
	w.codeWork.Add(keyOf(c))
	for function := range w.referrers[keyOf(c)] {
		w.functionChanged(beside(c, function))
	}
}

func (w *world) functionChanged(function key) {
	w.functionWork.Add(function)
	for workflow := range w.callers[function].Union(w.deployedCallers[function]) {
		w.workflowWork.Add(key{Namespace: function.Namespace, Name: workflow})
	}
}

func (w *world) onDeployment(deployment *appsv1.Deployment, present bool) {
	owner := metav1.GetControllerOf(deployment)
	if owner == nil {
		return
	}
	if bundle := plan.Deployed(deployment); bundle != nil {
		for function := range bundle.Functions {
			w.deployedCallers.Set(beside(deployment, function), owner.Name, present)
		}
	}
	w.workflowWork.Add(beside(deployment, owner.Name))
}

func (w *world) onService(object *corev1.Service, _ bool) {
	if owner := metav1.GetControllerOf(object); owner != nil {
		w.workflowWork.Add(beside(object, owner.Name))
	}
}

func (w *world) onPod(pod *plan.Pod, present bool) {
	if pod.Workflow == "" {
		return
	}
	w.podsOf.Set(beside(pod, pod.Workflow), pod.Name, present)
	w.workflowWork.Add(beside(pod, pod.Workflow))
	if present && pod.Ready {
		service.Nudge(w.podReady)
	}
}

func (w *world) onLease(lease *coordinationv1.Lease, _ bool) { w.enqueue(lease.Namespace) }

// recheck asks for all the work of a namespace, or of all.
func (w *world) recheck(namespace string) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	w.enqueue(namespace)
}

func (w *world) enqueue(namespace string) {
	for workflow := range w.workflows.in(namespace) {
		w.workflowWork.Add(keyOf(workflow))
	}
	for function := range w.functions.in(namespace) {
		w.functionWork.Add(keyOf(function))
	}
	for c := range w.code.in(namespace) {
		w.codeWork.Add(keyOf(c))
	}
}

// claim returns the installation that serves a namespace, if any does, and whether there is work in it.
func (w *world) claim(namespace string) (holder string, inUse bool) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.holder(namespace), w.workflows[namespace] != nil || w.functions[namespace] != nil || w.code[namespace] != nil
}

func (w *world) holder(namespace string) string {
	if lease := w.leases[namespace][naming.TenancyLease]; lease != nil {
		return cmp.Or(ptr.Deref(lease.Spec.HolderIdentity, ""), "unknown")
	}
	return ""
}

func codeOf(function *serverless.Function) key {
	return beside(function, codestore.Name(function.Spec.Digest))
}

// The methods below are called with the lock held.

func (w *world) stored(function *serverless.Function) plan.Code {
	if c := w.code.get(codeOf(function)); c != nil {
		return plan.Code{Found: true, Problem: c.problem}
	}
	return plan.Code{}
}

// functionsIn returns those of the named functions that a namespace has.
func (w *world) functionsIn(namespace string, wanted []string) map[string]plan.Function {
	found := map[string]plan.Function{}
	for _, name := range wanted {
		if function := w.functions[namespace][name]; function != nil {
			found[name] = plan.ReadFunction(function, w.stored(function))
		}
	}
	return found
}

func (w *world) podsOfWorkflow(workflow key) (pods []*plan.Pod) {
	for _, name := range slices.Sorted(maps.Keys(w.podsOf[workflow])) {
		pods = append(pods, w.pods[workflow.Namespace][name])
	}
	return pods
}
