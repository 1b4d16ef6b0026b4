// Package gateway puts together the answers of the other services. It decides nothing.
package gateway

import (
	"cmp"
	"context"
	"flag"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/version"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// listTimeout is short, since pods poll for their lists and are better served by a quick 503.
	listTimeout   = 3 * time.Second
	statusTimeout = 20 * time.Second
)

// Options are the gateway's own flags.
type Options struct {
	workflowManager string
	history         string
	listen          string
	secureListen    string
	loopbackOnly    bool
	hidePasswords   bool
	workflowSecret  string
	trustedProxies  []netip.Prefix
	streamRanges    []netip.Prefix
}

// NewOptions adds the gateway's flags.
func NewOptions(flags *flag.FlagSet) *Options {
	o := &Options{}
	flags.StringVar(&o.listen, "listen", "", "`address` of the REST API (default :$API_LISTEN_PORT, or :8888)")
	flags.StringVar(&o.secureListen, "secure-listen", ":8443", "`address` of REST and gRPC over TLS, served with -tls-secret")
	flags.StringVar(&o.workflowManager, "workflow-manager", "", "gRPC `addresses` of the workflow-manager, separated by commas; none if workflows are off")
	flags.StringVar(&o.history, "history", "", "gRPC `address` of the history; none if that is off")
	flags.BoolVar(&o.loopbackOnly, "loopback-only", false, "refuse requests whose Host or Origin is not this machine")
	flags.BoolVar(&o.hidePasswords, "hide-list-passwords", false, "give the passwords in a source list's URLs only to the pod itself, by its token")
	flags.StringVar(&o.workflowSecret, "workflow-token-secret", "", "`name` of the Secret, in each workflow's namespace, with the token that its pods ask for")
	flags.Func("trusted-proxies", "`CIDRs`, separated by commas, whose X-Forwarded-For header counts for /ip", addRanges(&o.trustedProxies))
	flags.Func("stream-ranges", "`CIDRs`, separated by commas, in which sources may be read for callers (default none)", addRanges(&o.streamRanges))
	return o
}

func addRanges(ranges *[]netip.Prefix) func(string) error {
	return func(list string) error {
		for text := range strings.SplitSeq(list, ",") {
			prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
			if err != nil {
				return err
			}
			*ranges = append(*ranges, prefix)
		}
		return nil
	}
}

type gateway struct {
	pb.UnimplementedGatewayServiceServer
	service *analysis.Service
	matcher pb.MatcherServiceClient
	pods    pb.PodManagerServiceClient
	regions pb.CoordinatorServiceClient
	// workflows is nil, and its addresses are empty, if they are turned off.
	workflows       pb.WorkflowManagerServiceClient
	workflowManager string
	// history is nil if it is turned off.
	history                   pb.HistoryServiceClient
	historyReads, recordBytes *semaphore.Weighted

	access         *access
	podTokens      *podTokens
	coordinators   *coordinators
	secrets        *secrets
	hidePasswords  bool
	workflowSecret string
	databases      *databases
	loopbackOnly   bool

	streamRanges                          []netip.Prefix
	tails, tailBytes, overviews, searches *semaphore.Weighted
}

// Setup makes a service the gateway.
func (o *Options) Setup(s *analysis.Service) error {
	s.Use(authenticationv1.SchemeGroupVersion, authenticationv1.AddToScheme, nil, service.Kinds{"TokenReview": "tokenreviews"})
	s.Use(authorizationv1.SchemeGroupVersion, authorizationv1.AddToScheme, nil, service.Kinds{"SubjectAccessReview": "subjectaccessreviews"})
	matcher, err := s.Dial(s.Matcher)
	if err != nil {
		return err
	}
	pods, err := s.Dial(s.PodManager)
	if err != nil {
		return err
	}
	coordinator, err := s.Dial(s.Coordinator)
	if err != nil {
		return err
	}
	// REST goes through our own gRPC server, and so through the same interceptors.
	self, err := s.Dial(s.GRPCListen, service.LargeReply)
	if err != nil {
		return err
	}
	g := &gateway{
		service: s, matcher: pb.NewMatcherServiceClient(matcher), pods: pb.NewPodManagerServiceClient(pods),
		regions: pb.NewCoordinatorServiceClient(coordinator), coordinators: newCoordinators(s), podTokens: newPodTokens(s.Delegate),
		streamRanges: o.streamRanges, tails: semaphore.NewWeighted(maxTails), overviews: semaphore.NewWeighted(maxOverviews),
		searches:  semaphore.NewWeighted(1),
		tailBytes: semaphore.NewWeighted(sharedTailBytes),
		secrets:   newSecrets(s.Delegate), hidePasswords: o.hidePasswords, workflowSecret: o.workflowSecret,
	}
	g.loopbackOnly = o.loopbackOnly
	if g.databases, err = newDatabases(s.Service); err != nil {
		return err
	}
	if o.workflowManager != "" {
		manager, err := s.Dial(o.workflowManager)
		if err != nil {
			return err
		}
		g.workflows, g.workflowManager = pb.NewWorkflowManagerServiceClient(manager), o.workflowManager
	}
	if o.history != "" {
		history, err := s.Dial(o.history)
		if err != nil {
			return err
		}
		g.history = pb.NewHistoryServiceClient(history)
		g.historyReads, g.recordBytes = semaphore.NewWeighted(maxHistoryReads), semaphore.NewWeighted(recordsInProgress)
	}
	pb.RegisterGatewayServiceServer(s.GRPC, g)
	if s.TLSSecret != "" {
		g.access = newAccess(s.Delegate, s.WatchNamespace)
		s.Admit(g.access.admit) // first, so that strangers cannot use up the rate of those who are let in
	}
	s.Admit(newLimits().admit)

	rest, err := o.restHandler(self, g)
	if err != nil {
		return err
	}
	if g.access != nil {
		if err := s.ListenTLS(o.secureListen, g.withGRPC(rest)); err != nil {
			return err
		}
	}
	return s.Listen(cmp.Or(o.listen, ":"+s.APIPort), withoutCredentials(rest))
}

// withGRPC serves gRPC on the same port as REST. That server lacks the calls between services.
func (g *gateway) withGRPC(rest http.Handler) http.Handler {
	public := g.service.NewGRPCServer(grpc.MaxRecvMsgSize(maxRequestBytes))
	pb.RegisterGatewayServiceServer(public, g)
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.HasPrefix(request.Header.Get("Content-Type"), "application/grpc") {
			public.ServeHTTP(w, request)
		} else {
			rest.ServeHTTP(w, request)
		}
	})
}

// withoutCredentials keeps a client that sends its token in the clear from working by accident.
// Only a pod's token may come that way, as it is good for nothing but that pod's reports and sources.
func withoutCredentials(rest http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !takesPodToken(request.URL.Path) {
			request.Header.Del("Authorization")
		}
		rest.ServeHTTP(w, request)
	})
}

func (g *gateway) GetHealth(context.Context, *pb.GetHealthRequest) (*pb.GetHealthResponse, error) {
	return &pb.GetHealthResponse{Status: "ok"}, nil
}

func (g *gateway) GetDataSources(ctx context.Context, request *pb.GetDataSourcesRequest) (*pb.GetDataSourcesResponse, error) {
	inputs, err := g.GetPodSources(ctx, &pb.GetPodSourcesRequest{Pod: request.GetPod()})
	if err != nil {
		return nil, err
	}
	var urls []string
	for _, source := range inputs.GetSources() {
		if source.GetReady() {
			urls = append(urls, source.GetUrl())
		}
	}
	slices.Sort(urls)
	return &pb.GetDataSourcesResponse{Urls: slices.Compact(urls)}, nil
}

func (g *gateway) ListNodes(ctx context.Context, request *pb.ListNodesRequest) (*pb.ListNodesResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	budgets, err := service.Collect(g.pods.ListBudgets(ctx, &pb.ListBudgetsRequest{Limit: request.GetLimit()}))
	if err != nil {
		return nil, unavailable("pod manager", err)
	}
	return &pb.ListNodesResponse{Nodes: budgets.GetNodes(), HiddenNodes: budgets.GetHiddenNodes()}, nil
}

func (g *gateway) GetInstallation(ctx context.Context, request *pb.GetInstallationRequest) (*pb.GetInstallationResponse, error) {
	s := g.service
	if request.GetNamespace() == "" {
		return &pb.GetInstallationResponse{Installation: &pb.Installation{
			Name: s.Name, Namespace: s.Namespace, WatchNamespace: s.WatchNamespace, Version: version.String(),
		}}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	if _, err := g.enter(ctx, request.GetNamespace(), toRead); err != nil {
		return nil, err
	}
	described, err := g.pods.DescribeInstallation(ctx, &pb.DescribeInstallationRequest{})
	if err != nil {
		return nil, unavailable("pod manager", err)
	}
	return &pb.GetInstallationResponse{Installation: described.GetInstallation()}, nil
}

// enter returns the one namespace that a call is about, if it is served and the caller has the rights there.
func (g *gateway) enter(ctx context.Context, asked string, rightsIn func(string) []right) (string, error) {
	switch served := g.service.WatchNamespace; {
	case asked == "" && served == "":
		return "", status.Error(codes.InvalidArgument, "this installation serves all namespaces: name one")
	case asked != "" && served != "" && asked != served:
		return "", status.Errorf(codes.FailedPrecondition, "this installation serves namespace %q, not %.80q", served, asked)
	default:
		return cmp.Or(asked, served), g.access.allow(ctx, rightsIn(cmp.Or(asked, served)))
	}
}

// relay passes on an error that is about the request.
func relay(behind string, err error) error {
	switch status.Code(err) {
	case codes.InvalidArgument, codes.NotFound, codes.FailedPrecondition, codes.PermissionDenied:
		return err
	default:
		return unavailable(behind, err)
	}
}

// unavailable makes any failure behind the gateway a 503, which tells a client to keep what it has.
func unavailable(behind string, err error) error {
	message := status.Convert(err).Message()
	switch {
	case status.Code(err) == codes.DeadlineExceeded:
		return status.Errorf(codes.Unavailable, "the %s did not answer in time", behind)
	case transportWords.MatchString(message):
		return status.Errorf(codes.Unavailable, "the %s did not answer: none of its pods can be reached, or is ready", behind)
	default:
		return status.Errorf(codes.Unavailable, "the %s did not answer: %s", behind, message)
	}
}

// transportWords are those of gRPC itself, which has the same code for a lost connection as a service has for a cause of its own.
var transportWords = regexp.MustCompile(`connection error|transport|balancer|resolver|health check|reading from server|keepalive ping|connection is (closing|draining)|^lookup `)
