// Package agents is a manager's way to the agents of a cluster, and to its Secrets.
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
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/operator/certificate"
	"bitflow.com/bitflow/libs/operator/tunnel"
)

// No pod mounts these keys of the operator Secret.
const (
	keyManagerCertificate = "manager.crt"
	keyManagerPrivate     = "manager.key"
)

// Options are the flags of a database's manager.
type Options struct {
	// Image is the agent's.
	Image       string
	PortForward bool
}

// NewOptions returns them, and the flags that set them.
func NewOptions(image string) (*Options, *flag.FlagSet) {
	o, flags := &Options{}, &flag.FlagSet{}
	flags.StringVar(&o.Image, "agent-image", image, "`image` from which pods get their agent; changing it restarts none")
	flags.BoolVar(&o.PortForward, "port-forward", os.Getenv("KUBERNETES_SERVICE_HOST") == "",
		"reach pods through the API server, which is the default outside a cluster")
	return o, flags
}

// NewIdentities returns the certificates of a cluster's operator Secret. The nodes' is good for these names too. They last as
// long as their authority, since the database has to run on without a manager to renew them. The authority's key is not kept.
func NewIdentities(title string, now time.Time, nodeNames ...string) (map[string][]byte, error) {
	authorityCertificate, authorityKey, err := certificate.NewAuthority(title, now)
	if err != nil {
		return nil, err
	}
	authority, err := tls.X509KeyPair(authorityCertificate, authorityKey)
	if err != nil {
		return nil, err
	}
	data, expires := map[string][]byte{agent.KeyAuthority: authorityCertificate}, authority.Leaf.NotAfter
	var nodeErr error
	data[agent.KeyCertificate], data[agent.KeyPrivate], nodeErr = certificate.Sign(authority, agent.Name, append([]string{agent.Name}, nodeNames...), now, expires)
	data[keyManagerCertificate], data[keyManagerPrivate], err = certificate.Sign(authority, agent.ManagerName, []string{agent.ManagerName}, now, expires)
	return data, errors.Join(nodeErr, err)
}

// NewCertificate returns the data of a Secret with just a server's certificate, and its authority's.
func NewCertificate(title string, now time.Time, names ...string) (map[string][]byte, error) {
	data, err := NewIdentities(title, now, names...)
	delete(data, keyManagerCertificate)
	delete(data, keyManagerPrivate)
	return data, err
}

// Caller calls the agents of one cluster, through a client of type C. It keeps no connection, as a manager may look after thousands of pods.
type Caller[C any] struct {
	newClient func(grpc.ClientConnInterface) C
	tls       *tls.Config
	// forward leads to the API server, if calls go through that.
	forward *rest.Config
}

// Open reads a cluster's operator Secret. Its error is a fault.
func Open[C any](o *Options, secret *corev1.Secret, config *rest.Config, newClient func(grpc.ClientConnInterface) C) (c *Caller[C], err error) {
	c = &Caller[C]{newClient: newClient}
	if o.PortForward {
		c.forward = config
	}
	c.tls, err = agent.MutualTLS(secret.Data[agent.KeyAuthority], secret.Data[keyManagerCertificate], secret.Data[keyManagerPrivate], agent.Name)
	if err != nil {
		return nil, BadSecret(fmt.Errorf("the Secret %s is damaged, and is made anew if you delete it: %w", secret.Name, err))
	}
	return c, nil
}

// ErrLoginRefused is the result of a call with a password that the database does not take.
var ErrLoginRefused = errors.New("the login is refused")

// Call connects to a pod's agent for as long as call takes.
func (c *Caller[C]) Call(pod *corev1.Pod, call func(C) error) error {
	if pod == nil || pod.Status.PodIP == "" {
		return errors.New("the pod has no address")
	}
	options := []grpc.DialOption{grpc.WithTransportCredentials(credentials.NewTLS(c.tls)), grpc.WithNoProxy(), grpc.WithAuthority(agent.Name)}
	if c.forward != nil {
		options = append(options, grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return tunnel.Dial(ctx, c.forward, pod.Namespace, pod.Name, agent.Port)
		}))
	}
	connection, err := grpc.NewClient("passthrough:///"+net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(agent.Port)), options...)
	if err != nil {
		return err
	}
	defer connection.Close()
	switch err := call(c.newClient(connection)); status.Code(err) {
	case codes.OK:
		return nil
	case codes.Unauthenticated:
		return ErrLoginRefused
	default:
		return errors.New(status.Convert(err).Message())
	}
}
