package manager

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/workflow/codestore"
	"bitflow.com/bitflow/libs/workflow/names"
	"bitflow.com/bitflow/services/workflow-manager/internal/plan"
)

// caches is what the watches have shown.
type caches struct {
	namespaces  *service.Namespaces
	workflows   *service.Cache[*serverless.Workflow]
	functions   *service.Cache[*serverless.Function]
	code        *service.Cache[*code]
	pods        *service.Cache[*plan.Pod]
	runtimes    *controller.Owned[serverless.WorkflowRuntime, *serverless.WorkflowRuntime]
	deployments *controller.Owned[appsv1.Deployment, *appsv1.Deployment]
	services    *controller.Owned[corev1.Service, *corev1.Service]

	// callers leads from a function to the workflows that declare a call of it, and deployedCallers
	// to the Deployments whose pods make one. referrers leads from a ConfigMap of code to its functions,
	// podsOf from a workflow to its pods, and podsWith from a ConfigMap of code to the pods that run it.
	callers          service.Index[*serverless.Workflow]
	deployedCallers  service.Index[*appsv1.Deployment]
	referrers        service.Index[*serverless.Function]
	podsOf, podsWith service.Index[*plan.Pod]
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
func watch(s *service.Service) *caches {
	ours := cache.Options{DefaultLabelSelector: service.WithLabel(labels.Everything(), names.LabelWorkflow)}
	ourPods := cache.Options{DefaultLabelSelector: ours.DefaultLabelSelector, DefaultTransform: service.Reduce(plan.ReadPod)}
	ourCode := cache.Options{DefaultLabelSelector: service.WithLabel(labels.Everything(), codestore.Label), DefaultTransform: service.Reduce(readCode)}
	c := &caches{
		namespaces:  s.Namespaces(),
		workflows:   service.NewCache[*serverless.Workflow](s, &serverless.Workflow{}, cache.Options{}),
		functions:   service.NewCache[*serverless.Function](s, &serverless.Function{}, cache.Options{}),
		code:        service.NewCache[*code](s, &corev1.ConfigMap{}, ourCode),
		pods:        service.NewCache[*plan.Pod](s, &corev1.Pod{}, ourPods),
		runtimes:    controller.Own[serverless.WorkflowRuntime](s, cache.Options{}),
		deployments: controller.Own[appsv1.Deployment](s, ours),
		services:    controller.Own[corev1.Service](s, ours),
	}
	c.runtimes.Adopt = true // Users may declare one along with the workflow.
	c.callers = c.workflows.Index(func(w *serverless.Workflow) []string { return w.Spec.Functions() })
	c.deployedCallers, c.referrers, c.podsOf = c.deployments.Index(deployedFunctions), c.functions.Index(codeName), c.pods.Index(workflowOf)
	c.podsWith = c.pods.Index(codeNames)
	return c
}

func codeNames(pod *plan.Pod) (all []string) {
	for _, digest := range pod.Digests {
		if pod.Workflow != "" {
			all = append(all, codestore.Name(digest))
		}
	}
	return all
}

func reportedFunctions(runtime *serverless.WorkflowRuntime) (all []string) {
	for _, pod := range runtime.Status.Pods {
		for _, function := range pod.Functions {
			all = append(all, function.Name)
		}
	}
	return all
}

func deployedFunctions(deployment *appsv1.Deployment) []string {
	if bundle := plan.Deployed(deployment); bundle != nil {
		return slices.Collect(maps.Keys(bundle.Functions))
	}
	return nil
}

func codeName(function *serverless.Function) []string {
	return []string{codeOf(function).Name}
}

func codeOf(function *serverless.Function) key {
	return service.Beside(function, codestore.Name(function.Spec.Digest))
}

func workflowOf(pod *plan.Pod) []string {
	if pod.Workflow == "" {
		return nil
	}
	return []string{pod.Workflow}
}

func (c *caches) workflowsCalling(function *serverless.Function) []string {
	return slices.Concat(flatten(c.callers(service.KeyOf(function)), controller.Name), flatten(c.deployedCallers(service.KeyOf(function)), controller.Owner))
}

func (c *caches) workflowsRunning(stored *code) []string {
	return flatten(c.referrers(service.KeyOf(stored)), c.workflowsCalling)
}

func (c *caches) functionsWith(stored *code) []string {
	return flatten(c.referrers(service.KeyOf(stored)), controller.Name)
}

func flatten[T any](objects []T, leadsTo func(T) []string) (all []string) {
	for _, object := range objects {
		all = append(all, leadsTo(object)...)
	}
	return all
}

func (c *caches) stored(function *serverless.Function) plan.Code {
	if found := c.code.Get(codeOf(function)); found != nil {
		return plan.Code{Found: true, Problem: found.problem}
	}
	return plan.Code{}
}
