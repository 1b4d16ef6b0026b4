// Package agents is the managers' way to the agents of a cluster.
package agents

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"bitflow.com/bitflow/libs/cassandra/cql"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/operator/tunnel"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
)

// Options are the flags of both managers.
type Options struct {
	// Image is the agent's.
	Image       string
	PortForward bool
}

// AddFlags adds them.
func (o *Options) AddFlags(flags *flag.FlagSet) {
	flags.StringVar(&o.Image, "agent-image", "bitflow-cassandra-agent", "`image` from which pods get their agent; changing it restarts none")
	flags.BoolVar(&o.PortForward, "port-forward", os.Getenv("KUBERNETES_SERVICE_HOST") == "",
		"reach pods through the API server, which is the default outside a cluster")
}

// Cluster calls the agents of one. It keeps no connection, as a manager may look after thousands of pods.
type Cluster struct {
	// Login is the managers' own.
	Login cql.Login

	tls *tls.Config
	// forward leads to the API server, if calls go through that.
	forward *rest.Config
}

// Open reads a cluster's operator Secret.
func (o *Options) Open(secret *corev1.Secret, config *rest.Config) (c *Cluster, err error) {
	c = &Cluster{}
	if o.PortForward {
		c.forward = config
	}
	c.tls, err = node.MutualTLS(secret.Data[node.KeyAuthority], secret.Data[keyManagerCertificate], secret.Data[keyManagerPrivate], node.AgentName)
	if err != nil {
		return nil, fmt.Errorf("the Secret %s is damaged, and is made anew if you delete it: %w", secret.Name, err)
	}
	c.Login, err = LoginIn(secret)
	c.Login.Superuser = true
	return c, err
}

// ErrLoginRefused is the result of Execute with a wrong password, or a role that is gone.
var ErrLoginRefused = errors.New("the login is refused")

// Call connects to a pod's agent for as long as call takes.
func (c *Cluster) Call(pod *corev1.Pod, call func(pb.AgentServiceClient) error) error {
	if pod == nil || pod.Status.PodIP == "" {
		return errors.New("the pod has no address")
	}
	options := []grpc.DialOption{grpc.WithTransportCredentials(credentials.NewTLS(c.tls)), grpc.WithNoProxy(), grpc.WithAuthority(node.AgentName)}
	if c.forward != nil {
		options = append(options, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return tunnel.Dial(ctx, c.forward, pod.Namespace, pod.Name, node.AgentPort)
		}))
	}
	connection, err := grpc.NewClient("passthrough:///"+net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(node.AgentPort)), options...)
	if err != nil {
		return err
	}
	defer connection.Close()
	switch err := call(pb.NewAgentServiceClient(connection)); status.Code(err) {
	case codes.OK:
		return nil
	case codes.Unauthenticated:
		return ErrLoginRefused
	default:
		return errors.New(status.Convert(err).Message())
	}
}

// Node asks a pod's agent what it knows.
func (c *Cluster) Node(ctx context.Context, pod *corev1.Pod) (n *pb.Node, err error) {
	err = c.Call(pod, func(agent pb.AgentServiceClient) error {
		reply, err := agent.GetNode(ctx, &pb.GetNodeRequest{})
		n = reply.GetNode()
		return err
	})
	return n, err
}

// Execute runs statements through a pod's agent.
func (c *Cluster) Execute(ctx context.Context, pod *corev1.Pod, as cql.Login, statements ...string) error {
	return c.Call(pod, func(agent pb.AgentServiceClient) error {
		_, err := agent.Execute(ctx, &pb.ExecuteRequest{Username: as.Username, Password: as.Password, Statements: statements})
		return err
	})
}
