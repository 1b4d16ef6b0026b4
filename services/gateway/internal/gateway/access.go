package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	authentication "k8s.io/api/authentication/v1"
	authorization "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// A token or a right that is withdrawn goes on working for this long.
	remembered        = 10 * time.Second
	rememberedCallers = 1024
	// newTokensPerSecond keeps callers with made-up tokens from loading the API server.
	newTokensPerSecond = 50
)

// grpc-gateway repeats these messages in WWW-Authenticate, whose first word has to be the scheme.
var (
	errNoToken  = status.Error(codes.Unauthenticated, "Bearer token required: send a Kubernetes token to the gateway's TLS port")
	errBadToken = status.Error(codes.Unauthenticated, "Bearer token not accepted by Kubernetes")
)

// right is what Kubernetes has to allow a caller. An empty namespace stands for all.
type right struct{ verb, group, resource, namespace string }

func toRead(namespace string) []right {
	return []right{{"list", apiv1.GroupVersion.Group, "bitflow-sources", namespace}, {"list", apiv1.GroupVersion.Group, "bitflow-steps", namespace}}
}

func toListRegions(namespace string) []right {
	return []right{{"list", apiv1.GroupVersion.Group, "bitflow-regions", namespace}}
}

func toListWorkflows(namespace string) []right {
	return []right{{"list", serverless.GroupVersion.Group, "workflows", namespace}}
}

func toListFunctions(namespace string) []right {
	return []right{{"list", serverless.GroupVersion.Group, "functions", namespace}}
}

// toInvoke names a subresource that exists only in roles, so that running a workflow can be granted apart from changing it.
func toInvoke(namespace string) []right {
	return []right{{"create", serverless.GroupVersion.Group, "workflows/invoke", namespace}}
}

var toListNodes = []right{{verb: "list", resource: "nodes"}}

// rightsFor returns what a call needs. One that is not listed needs the right to read everything.
func rightsFor(method, served string) (rights []right, open bool) {
	switch method {
	case pb.GatewayService_GetIP_FullMethodName, pb.GatewayService_GetDataSources_FullMethodName, pb.GatewayService_GetHealth_FullMethodName:
		return nil, true // existing collectors and images send no credentials
	case pb.GatewayService_GetPodSources_FullMethodName:
		return nil, true // it tells no more than GetDataSources
	case pb.GatewayService_SetConnectivity_FullMethodName, pb.GatewayService_SyncRegion_FullMethodName, pb.GatewayService_GetLabeledSources_FullMethodName:
		return nil, true // these start with podTokens.require
	case pb.GatewayService_GetStatus_FullMethodName, pb.GatewayService_ListMatchingSources_FullMethodName, pb.GatewayService_GetMatchingSources_FullMethodName,
		pb.GatewayService_GetSummary_FullMethodName, pb.GatewayService_GetSources_FullMethodName, pb.GatewayService_GetSteps_FullMethodName, pb.GatewayService_GetPods_FullMethodName,
		pb.GatewayService_GetGraph_FullMethodName, pb.GatewayService_GetRegions_FullMethodName,
		pb.GatewayService_GetWorkflows_FullMethodName, pb.GatewayService_GetFunctions_FullMethodName, pb.GatewayService_ListIncidents_FullMethodName,
		pb.GatewayService_GetDatabases_FullMethodName:
		return nil, false // these show what access.readable returns
	case pb.GatewayService_Explain_FullMethodName, pb.GatewayService_TailSource_FullMethodName, pb.GatewayService_GetInstallation_FullMethodName,
		pb.GatewayService_GetIncident_FullMethodName, pb.GatewayService_GetSourceHistory_FullMethodName, pb.GatewayService_GetPodLog_FullMethodName:
		return nil, false // these start with gateway.enter
	case pb.GatewayService_ListNodes_FullMethodName:
		return toListNodes, false
	case pb.GatewayService_TriggerUpdate_FullMethodName:
		return []right{{"update", apiv1.GroupVersion.Group, "bitflow-steps", served}}, false
	default:
		return toRead(served), !isPublic(method)
	}
}

// isPublic tells the gateway's own calls from health, reflection and those between services.
func isPublic(method string) bool {
	return strings.HasPrefix(method, "/"+pb.GatewayService_ServiceDesc.ServiceName+"/")
}

// access has Kubernetes say who a caller is, and what they may do. A nil one allows everything.
type access struct {
	reviews   client.Writer
	served    string
	callers   *cache.LRUExpireCache // by the digest of their token
	newTokens *rate.Limiter
}

type caller struct {
	authentication.UserInfo
	verdicts sync.Map // by right
}

func newAccess(reviews client.Writer, served string) *access {
	return &access{
		reviews: reviews, served: served,
		callers: cache.NewLRUExpireCache(rememberedCallers), newTokens: perSecond(newTokensPerSecond),
	}
}

func (a *access) admit(ctx context.Context, method string) error {
	rights, open := rightsFor(method, a.served)
	if open {
		return nil
	}
	return a.allow(ctx, rights)
}

func (a *access) allow(ctx context.Context, rights []right) error {
	if a == nil {
		return nil
	}
	who, err := a.identify(ctx, credentialsOf(ctx))
	if err != nil {
		return err
	}
	return a.require(ctx, who, rights)
}

// readable returns those of the present namespaces where the caller has the rights. It fails if that
// is none, or not the one that they asked for.
func (a *access) readable(ctx context.Context, asked string, present sets.Set[string], rightsIn func(string) []right) (sets.Set[string], error) {
	if a == nil {
		return present, nil
	}
	who, err := a.identify(ctx, credentialsOf(ctx))
	if err != nil {
		return nil, err
	}
	scope := cmp.Or(asked, a.served)
	refusal := a.require(ctx, who, rightsIn(scope))
	if scope != "" || status.Code(refusal) != codes.PermissionDenied {
		return present, refusal
	}

	var mu sync.Mutex
	allowed := sets.New[string]()
	err = worklist.Parallel(present.UnsortedList(), func(namespace string) error {
		err := a.require(ctx, who, rightsIn(namespace))
		if status.Code(err) == codes.PermissionDenied {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		allowed.Insert(namespace)
		return err
	})
	if err == nil && len(allowed) == 0 {
		err = refusal
	}
	return allowed, err
}

func credentialsOf(ctx context.Context) string {
	return strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ",")
}

// bearerToken takes the value of an Authorization header.
func bearerToken(credentials string) (token string, ok bool) {
	scheme, token, _ := strings.Cut(credentials, " ")
	token = strings.TrimSpace(token)
	return token, strings.EqualFold(scheme, "Bearer") && token != ""
}

func (a *access) identify(ctx context.Context, credentials string) (*caller, error) {
	token, ok := bearerToken(credentials)
	if !ok {
		return nil, errNoToken
	}
	digest := sha256.Sum256([]byte(token))
	if known, ok := a.callers.Get(digest); ok {
		return known.(*caller), nil
	}
	if !a.newTokens.Allow() {
		return nil, status.Errorf(codes.ResourceExhausted, "this gateway checks at most %d new tokens a second", newTokensPerSecond)
	}
	review := &authentication.TokenReview{Spec: authentication.TokenReviewSpec{Token: token}}
	err := a.reviews.Create(ctx, review)
	if err != nil {
		return nil, unavailable("API server", err)
	}
	if !review.Status.Authenticated {
		return nil, errBadToken
	}
	who := &caller{UserInfo: review.Status.User}
	a.callers.Add(digest, who, remembered)
	return who, nil
}

func (a *access) require(ctx context.Context, who *caller, rights []right) error {
	for _, r := range rights {
		allowed, known := who.verdicts.Load(r)
		if !known {
			review := who.review(r)
			err := a.reviews.Create(ctx, review)
			if err != nil {
				return unavailable("API server", err)
			}
			allowed = review.Status.Allowed
			who.verdicts.Store(r, allowed)
		}
		if !allowed.(bool) {
			where := "cluster-wide"
			if r.namespace != "" {
				where = fmt.Sprintf("in namespace %.80q", r.namespace)
			}
			return status.Errorf(codes.PermissionDenied, "user %q may not %s %s %s", who.Username, r.verb, r.resource, where)
		}
	}
	return nil
}

func (c *caller) review(r right) *authorization.SubjectAccessReview {
	extra := map[string]authorization.ExtraValue{}
	for key, values := range c.Extra {
		extra[key] = authorization.ExtraValue(values)
	}
	resource, subresource, _ := strings.Cut(r.resource, "/")
	return &authorization.SubjectAccessReview{Spec: authorization.SubjectAccessReviewSpec{
		User: c.Username, UID: c.UID, Groups: c.Groups, Extra: extra,
		ResourceAttributes: &authorization.ResourceAttributes{Verb: r.verb, Group: r.group, Resource: resource, Subresource: subresource, Namespace: r.namespace},
	}}
}
