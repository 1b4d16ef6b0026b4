package service

import (
	"context"
	"fmt"
	"net/http"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

const requestTimeout = 30 * time.Second

var kinds = runtime.NewSchemeBuilder(
	apiv1.AddToScheme, serverless.AddToScheme,
	corev1.AddToScheme, appsv1.AddToScheme, coordinationv1.AddToScheme, authenticationv1.AddToScheme, authorizationv1.AddToScheme,
)

// Kubernetes is a service's access to the API server.
type Kubernetes struct {
	// Client reads without a cache, and writes only while this replica holds the Lease.
	Client client.Client
	// Delegate writes whoever holds the Lease: for another service's leader, or what needs no leader.
	Delegate client.Client
	Events   record.EventRecorder

	rest   *rest.Config
	scheme *runtime.Scheme
	mapper meta.RESTMapper
}

func (s *Service) connect() (err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = s.Kubeconfig
	if s.rest, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig(); err != nil {
		return fmt.Errorf("find the cluster: %w", err)
	}
	s.rest.UserAgent = "bitflow-" + s.name + "/" + s.Replica
	s.rest.QPS = -1 // the API server's priority and fairness knows better

	leases := rest.CopyConfig(s.rest)
	leases.Timeout = renewDeadline / 2 // so that one hung request does not cost the Lease
	leaseClient, err := coordination.NewForConfig(leases)
	if err != nil {
		return err
	}
	s.lease.use(leaseClient, s.Namespace, s.Name+"-"+s.name, s.Replica)

	s.rest.Wrap(intercept(func(*http.Request) error { s.activity.lastRequest.mark(); return nil }))
	s.scheme, s.mapper = runtime.NewScheme(), staticMapper()
	if err := kinds.AddToScheme(s.scheme); err != nil {
		return err
	}
	options := client.Options{Scheme: s.scheme, Mapper: s.mapper}
	requests := rest.CopyConfig(s.rest)
	requests.Timeout = requestTimeout
	if s.Delegate, err = client.New(requests, options); err != nil {
		return err
	}
	if err := s.recordEvents(requests); err != nil {
		return err
	}
	gated := rest.CopyConfig(requests)
	gated.Wrap(intercept(func(request *http.Request) error {
		if request.Method != http.MethodGet && !s.Leading() {
			return ErrNotLeading
		}
		return nil
	}))
	s.Client, err = client.New(gated, options)
	return err
}

// staticMapper spares the services discovery, which costs memory and fails while the API server is away.
func staticMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	add := func(version schema.GroupVersion, kind, plural string, scope meta.RESTScope) {
		mapper.AddSpecific(version.WithKind(kind), version.WithResource(plural), version.WithResource(plural), scope)
	}
	add(apiv1.GroupVersion, apiv1.SourceKind, "bitflow-sources", meta.RESTScopeNamespace)
	add(apiv1.GroupVersion, apiv1.StepKind, "bitflow-steps", meta.RESTScopeNamespace)
	add(apiv1.GroupVersion, apiv1.RegionKind, "bitflow-regions", meta.RESTScopeNamespace)
	add(serverless.GroupVersion, serverless.FunctionKind, "functions", meta.RESTScopeNamespace)
	add(serverless.GroupVersion, serverless.WorkflowKind, "workflows", meta.RESTScopeNamespace)
	add(serverless.GroupVersion, serverless.WorkflowRuntimeKind, "workflowruntimes", meta.RESTScopeNamespace)
	add(appsv1.SchemeGroupVersion, "Deployment", "deployments", meta.RESTScopeNamespace)
	add(corev1.SchemeGroupVersion, "PersistentVolumeClaim", "persistentvolumeclaims", meta.RESTScopeNamespace)
	add(corev1.SchemeGroupVersion, "Pod", "pods", meta.RESTScopeNamespace)
	add(corev1.SchemeGroupVersion, "Service", "services", meta.RESTScopeNamespace)
	add(corev1.SchemeGroupVersion, "ConfigMap", "configmaps", meta.RESTScopeNamespace)
	add(corev1.SchemeGroupVersion, "LimitRange", "limitranges", meta.RESTScopeNamespace)
	add(corev1.SchemeGroupVersion, "Node", "nodes", meta.RESTScopeRoot)
	add(corev1.SchemeGroupVersion, "Secret", "secrets", meta.RESTScopeNamespace)
	add(coordinationv1.SchemeGroupVersion, "Lease", "leases", meta.RESTScopeNamespace)
	add(authenticationv1.SchemeGroupVersion, "TokenReview", "tokenreviews", meta.RESTScopeRoot)
	add(authorizationv1.SchemeGroupVersion, "SubjectAccessReview", "subjectaccessreviews", meta.RESTScopeRoot)
	return mapper
}

func (s *Service) recordEvents(config *rest.Config) error {
	events, err := core.NewForConfig(config)
	if err != nil {
		return err
	}
	broadcaster := record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{
		// By default the routine Events of a busy step would use up the allowance of its warnings.
		SpamKeyFunc: func(event *corev1.Event) string {
			about := event.InvolvedObject
			return fmt.Sprint(about.Kind, "/", about.Namespace, "/", about.Name, "/", about.UID, "/", event.Reason)
		},
	}))
	broadcaster.StartRecordingToSink(&core.EventSinkImpl{Interface: events.Events("")})
	s.Events = broadcaster.NewRecorder(s.scheme, corev1.EventSource{Component: "bitflow-" + s.name})
	s.Go(func(ctx context.Context) error {
		<-ctx.Done()
		broadcaster.Shutdown()
		return nil
	})
	return nil
}

// intercept returns a wrapper for a transport that lets a request pass if check does.
func intercept(check func(*http.Request) error) func(http.RoundTripper) http.RoundTripper {
	return func(next http.RoundTripper) http.RoundTripper { return interceptor{next, check} }
}

type interceptor struct {
	next  http.RoundTripper
	check func(*http.Request) error
}

func (i interceptor) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := i.check(request); err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	return i.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the real transport, to close its connections.
func (i interceptor) WrappedRoundTripper() http.RoundTripper { return i.next }

// UnlessBehind drops the error of a write to an object that has changed or gone. The watch brings
// that news, and with it another reconcile.
func UnlessBehind(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// ListPages lists without a cache, and calls visit after each page has been read into list.
func ListPages(ctx context.Context, reader client.Reader, list client.ObjectList, visit func(), options ...client.ListOption) error {
	for next := ""; ; {
		// A decoder would otherwise fill the maps of the last page's items again.
		if err := meta.SetList(list, nil); err != nil {
			return err
		}
		list.SetContinue("")
		if err := reader.List(ctx, list, append(options, client.Limit(1000), client.Continue(next))...); err != nil {
			return err
		}
		visit()
		if next = list.GetContinue(); next == "" {
			return nil
		}
	}
}
