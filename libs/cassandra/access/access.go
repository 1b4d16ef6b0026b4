// Package access has the managers' login to a cluster, and their calls to its agents.
package access

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"bitflow.com/bitflow/libs/cassandra/cql"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/database/agents"
	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
)

// OperatorRole is the managers' own. With it, they need not know a user's old password to set the new one.
const OperatorRole = "bitflow-operator"

// maxPassword is what bcrypt takes. Cassandra would ignore the rest in silence.
const maxPassword = 72

// NewSecret returns the data of a cluster's operator Secret.
func NewSecret(namespace string, now time.Time) (map[string][]byte, error) {
	// Any Service of the namespace may lead to the nodes: datacenters come and go, and users add their own.
	identities, err := agents.NewIdentities("Bitflow Cassandra authority", now, "*."+namespace+".svc", "*."+namespace+".svc.cluster.local")
	data := agents.NewLogin(OperatorRole)
	maps.Copy(data, identities)
	return data, err
}

// LoginIn reads a Secret. Its errors quote no value.
func LoginIn(secret *corev1.Secret) (cql.Login, error) {
	username, usernameErr := agents.Value(secret, agent.KeyUsername)
	password, err := agents.Value(secret, agent.KeyPassword)
	if len(password) > maxPassword {
		err = fmt.Errorf("the password in Secret %s is longer than %d bytes", secret.Name, maxPassword)
	}
	return cql.Login{Username: username, Password: password}, cmp.Or(usernameErr, err)
}

// Cluster calls the agents of one.
type Cluster struct {
	*agents.Caller[pb.AgentServiceClient]
	// Login is the managers' own.
	Login cql.Login
}

// Open reads a cluster's operator Secret. Its error is a fault.
func Open(options *agents.Options, secret *corev1.Secret, config *rest.Config) (*Cluster, error) {
	caller, err := agents.Open(options, secret, config, pb.NewAgentServiceClient)
	login, loginErr := LoginIn(secret)
	login.Superuser = true
	return &Cluster{caller, login}, cmp.Or(err, agents.BadSecret(loginErr))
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
