package agents

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/cassandra/cql"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/operator/certificate"
)

const (
	// OperatorRole is the managers' own. With it, they need not know a user's old password to set the new one.
	OperatorRole = "bitflow-operator"

	// No pod mounts these keys.
	keyManagerCertificate = "manager.crt"
	keyManagerPrivate     = "manager.key"
)

// NewSecret returns the data of a cluster's operator Secret. Its certificates last as long as their authority,
// since the database has to run on without a manager to renew them. The authority's key is not kept.
func NewSecret(namespace string, now time.Time) (map[string][]byte, error) {
	authorityCertificate, authorityKey, err := certificate.NewAuthority("Bitflow Cassandra authority", now)
	if err != nil {
		return nil, err
	}
	authority, err := tls.X509KeyPair(authorityCertificate, authorityKey)
	if err != nil {
		return nil, err
	}
	data := NewLogin(OperatorRole)
	data[node.KeyAuthority] = authorityCertificate
	// Any Service of the namespace may lead to the nodes: datacenters come and go, and users add their own.
	nodeNames := []string{node.AgentName, "*." + namespace + ".svc", "*." + namespace + ".svc.cluster.local"}
	var nodeErr error
	data[node.KeyCertificate], data[node.KeyPrivate], nodeErr = certificate.Sign(authority, node.AgentName, nodeNames, now, authority.Leaf.NotAfter)
	data[keyManagerCertificate], data[keyManagerPrivate], err = certificate.Sign(authority, node.ManagerName, []string{node.ManagerName}, now, authority.Leaf.NotAfter)
	return data, errors.Join(nodeErr, err)
}

// NewLogin returns the data of a Secret with a new password.
func NewLogin(username string) map[string][]byte {
	return map[string][]byte{node.KeyUsername: []byte(username), node.KeyPassword: []byte(rand.Text())}
}

// maxPassword is what bcrypt takes. Cassandra would ignore the rest in silence.
const maxPassword = 72

// LoginIn reads a Secret. Its errors quote no value.
func LoginIn(secret *corev1.Secret) (cql.Login, error) {
	login := cql.Login{Username: string(secret.Data[node.KeyUsername]), Password: string(secret.Data[node.KeyPassword])}
	for key, value := range map[string]string{node.KeyUsername: login.Username, node.KeyPassword: login.Password} {
		if value == "" {
			return login, fmt.Errorf("the Secret %s needs the keys username and password", secret.Name)
		} else if last := value[len(value)-1]; last == '\n' || last == '\r' {
			return login, fmt.Errorf("the %s in Secret %s ends with a line break, as echo without -n adds", key, secret.Name)
		}
	}
	if len(login.Password) > maxPassword {
		return login, fmt.Errorf("the password in Secret %s is longer than %d bytes", secret.Name, maxPassword)
	}
	return login, nil
}
