package service

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const requestTimeout = 30 * time.Second

// Kubernetes is a service's access to the API server.
type Kubernetes struct {
	// Client reads without a cache, and writes only while this replica holds the Lease.
	Client client.Client
	// Delegate writes whoever holds the Lease: for another service's leader, or what needs no leader.
	Delegate client.Client
	Events   record.EventRecorder

	rest   *rest.Config
	scheme *runtime.Scheme
	mapper *meta.DefaultRESTMapper
}

func (s *Service) connect() (err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = s.Kubeconfig
	if s.rest, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig(); err != nil {
		return fmt.Errorf("find the cluster: %w", err)
	}
	s.rest.UserAgent = s.Component() + "/" + s.Replica
	s.rest.QPS = -1 // the API server's priority and fairness knows better

	leases := rest.CopyConfig(s.rest)
	leases.Timeout = renewDeadline / 2 // so that one hung request does not cost the Lease
	leaseClient, err := coordination.NewForConfig(leases)
	if err != nil {
		return err
	}
	s.lease.use(leaseClient, s.Namespace, s.Name+"-"+s.name, s.Replica)

	s.rest.Wrap(intercept(func(*http.Request) error { s.activity.lastRequest.mark(); return nil }))
	s.scheme, s.mapper = runtime.NewScheme(), meta.NewDefaultRESTMapper(nil)
	s.Use(corev1.SchemeGroupVersion, corev1.AddToScheme, Kinds{"Secret": "secrets"}, nil)
	s.Use(coordinationv1.SchemeGroupVersion, coordinationv1.AddToScheme, Kinds{"Lease": "leases"}, nil)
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

// RESTConfig returns a copy of what leads to the API server, for what the clients cannot do.
func (k *Kubernetes) RESTConfig() *rest.Config { return rest.CopyConfig(k.rest) }

// Kinds maps kinds of objects to their resources, as in "Pod": "pods".
type Kinds map[string]string

// Use lets the service read and write these kinds of an API group. Listing them spares it
// discovery, which costs memory and fails while the API server is unreachable.
func (s *Service) Use(version schema.GroupVersion, addToScheme func(*runtime.Scheme) error, namespaced, clusterWide Kinds) {
	utilruntime.Must(addToScheme(s.scheme)) // it fails only if two types claim one kind
	for scope, kinds := range map[meta.RESTScope]Kinds{meta.RESTScopeNamespace: namespaced, meta.RESTScopeRoot: clusterWide} {
		for kind, plural := range kinds {
			s.mapper.AddSpecific(version.WithKind(kind), version.WithResource(plural), version.WithResource(plural), scope)
		}
	}
}

func (s *Service) recordEvents(config *rest.Config) error {
	events, err := core.NewForConfig(config)
	if err != nil {
		return err
	}
	broadcaster := record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{
		// By default the routine Events of a busy object would use up the allowance of its warnings.
		SpamKeyFunc: func(event *corev1.Event) string {
			about := event.InvolvedObject
			return fmt.Sprint(about.Kind, "/", about.Namespace, "/", about.Name, "/", about.UID, "/", event.Reason)
		},
	}))
	broadcaster.StartRecordingToSink(&core.EventSinkImpl{Interface: events.Events("")})
	s.Events = broadcaster.NewRecorder(s.scheme, corev1.EventSource{Component: s.Component()})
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

// IsRefusal reports whether the API server has certainly not made a write, and would not if it were sent again.
func IsRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) ||
		// An admission webhook that is down gives this, as does one that denies without a code.
		apierrors.IsInternalError(err) && strings.Contains(err.Error(), "webhook")
}
