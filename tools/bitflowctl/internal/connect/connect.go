// Package connect reaches a cluster and its Bitflow gateway, with nothing but a kubeconfig.
package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/localcluster"
)

const (
	timeout    = 30 * time.Second
	largeReply = 256 << 20
)

// Flags are kubectl's, and the one that picks an installation.
type Flags struct {
	rules        *clientcmd.ClientConfigLoadingRules
	overrides    clientcmd.ConfigOverrides
	installation string
}

// AddFlags adds them to a command.
func AddFlags(command *cobra.Command) *Flags {
	f := &Flags{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	flags, kubectl := command.Flags(), clientcmd.RecommendedConfigOverrideFlags("")
	kubectl.ClusterOverrideFlags.APIServer.ShortName = "s"
	flags.StringVar(&f.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "kubeconfig `file`; kubectl's other flags, such as --token and --as, work too")
	flags.StringVar(&f.installation, "installation", "", "`NAMESPACE/NAME` of the Bitflow installation, if there are several")

	rare := &cobra.Command{}
	clientcmd.BindOverrideFlags(&f.overrides, rare.Flags(), kubectl)
	rare.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Name != clientcmd.FlagNamespace && flag.Name != clientcmd.FlagContext
		flags.AddFlag(flag)
	})
	return f
}

// Namespace returns the one that -n names, or "".
func (f *Flags) Namespace() string { return f.overrides.Context.Namespace }

// KubectlNamespace returns the one that kubectl would use.
func (f *Flags) KubectlNamespace() string {
	namespace, _, _ := f.kubeconfig().Namespace() // Config reports what is wrong with the file.
	return namespace
}

// Session is a connection to a cluster and its gateway.
type Session struct {
	pb.GatewayServiceClient
	Config     *rest.Config
	Kubernetes kubernetes.Interface
	// Namespace is the one of -n, or else the only one that is served, or else the context's.
	Namespace string
	// KubectlNamespace is the one that kubectl would use, and Served the installation's, or "" for all.
	KubectlNamespace, Served string
	// Web leads to the gateway's REST API and pages, which are at WebURL.
	Web    http.RoundTripper
	WebURL *url.URL
	// Invoker is Web with a token that may run workflows, which the viewer's may not.
	Invoker http.RoundTripper

	connection *grpc.ClientConn
}

func (f *Flags) kubeconfig() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(f.rules, &f.overrides)
}

// Config leads to Kubernetes, for a command that needs no gateway.
func (f *Flags) Config() (*rest.Config, error) {
	config, err := f.kubeconfig().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, exit.Unreachable.Errorf("there is no kubeconfig: give --kubeconfig, or set KUBECONFIG")
	} else if err != nil {
		return nil, exit.Usage.Errorf("%w", err)
	}
	config.QPS = -1
	return config, nil
}

// Open finds the gateway, and connects to it.
func (f *Flags) Open(ctx context.Context) (_ *Session, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	kubeconfig, s := f.kubeconfig(), &Session{}
	if s.Config, err = f.Config(); err != nil {
		return nil, err
	}
	if s.KubectlNamespace, _, err = kubeconfig.Namespace(); err != nil {
		return nil, err
	}
	if s.Kubernetes, err = kubernetes.NewForConfig(s.Config); err != nil {
		return nil, err
	}

	if local := f.localGateway(kubeconfig); local != nil {
		err = s.dialDirectly(local)
	} else {
		err = s.dialThroughKubernetes(ctx, f)
	}
	if err != nil {
		return nil, err
	}
	s.GatewayServiceClient = pb.NewGatewayServiceClient(s.connection)
	about, err := s.GetInstallation(ctx, &pb.GetInstallationRequest{})
	if err != nil {
		s.Close()
		code, message := exit.Of(err)
		return nil, code.Errorf("ask the gateway of the cluster at %s: %s", s.Config.Host, message)
	}
	s.Served = about.GetInstallation().GetWatchNamespace()
	s.Namespace = cmp.Or(f.Namespace(), s.Served, s.KubectlNamespace)
	return s, nil
}

// Close ends the session.
func (s *Session) Close() { _ = s.connection.Close() } // nothing was written

// localGateway reads what `local up` notes in its kubeconfig. That cluster forwards no ports.
func (f *Flags) localGateway(kubeconfig clientcmd.ClientConfig) *localcluster.Gateway {
	raw, err := kubeconfig.RawConfig()
	current := raw.Contexts[cmp.Or(f.overrides.CurrentContext, raw.CurrentContext)]
	if err != nil || current == nil || f.overrides.ClusterInfo.Server != "" {
		return nil
	}
	gateway := &localcluster.Gateway{}
	if cluster := raw.Clusters[cmp.Or(f.overrides.Context.Cluster, current.Cluster)]; cluster != nil {
		if note, ok := cluster.Extensions[localcluster.GatewayExtension].(*runtime.Unknown); ok && json.Unmarshal(note.Raw, gateway) == nil {
			return gateway
		}
	}
	return nil
}

func (s *Session) dialDirectly(gateway *localcluster.Gateway) error {
	s.Web, s.WebURL = &http.Transport{}, &url.URL{Scheme: "http", Host: gateway.HTTP}
	s.Invoker = s.Web
	return s.dial(gateway.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
}

func (s *Session) dialThroughKubernetes(ctx context.Context, f *Flags) error {
	gateway, err := s.findGateway(ctx, f.installation)
	if err != nil {
		return err
	}
	bearer := &tokens{session: s, gateway: gateway, account: "viewer", given: f.overrides.AuthInfo.Token}
	if _, err := bearer.get(ctx); err != nil {
		return err
	}
	// Through gRPC, a refusal to forward would pass for a gateway that is down.
	trial, err := s.tunnel(ctx, gateway)
	if err != nil {
		return err
	}
	_ = trial.Close()

	dial := func(ctx context.Context, _ string) (net.Conn, error) { return s.tunnel(ctx, gateway) }
	// The API server vouches for the pod at the end of the tunnel. Its authority is in a Secret that users cannot read.
	unverified := &tls.Config{InsecureSkipVerify: true}
	s.WebURL = &url.URL{Scheme: "https", Host: "localhost"}
	transport := &http.Transport{
		TLSClientConfig: unverified.Clone(), ForceAttemptHTTP2: true,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return dial(ctx, address) },
	}
	s.Web = withTokens{bearer, transport}
	s.Invoker = withTokens{&tokens{session: s, gateway: gateway, account: "invoker", given: bearer.given}, transport}
	return s.dial("localhost", grpc.WithContextDialer(dial), grpc.WithTransportCredentials(credentials.NewTLS(unverified)), grpc.WithPerRPCCredentials(bearer))
}

func (s *Session) dial(address string, options ...grpc.DialOption) (err error) {
	s.connection, err = grpc.NewClient("passthrough:///"+address,
		append(options, grpc.WithNoProxy(), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(largeReply)))...)
	return err
}
