package manager

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/database/agents"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/ndb/lifecycle"
	"bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/ndb/v1"
)

const anyHost = "%"

// passwordSecrets are those that the SQL nodes are configured from.
func passwordSecrets(n *api.Ndb) []string {
	secrets := []string{names.RootSecret(n)}
	for _, user := range n.Spec.Mysqld.Users {
		secrets = append(secrets, user.PasswordSecret.Name)
	}
	if replication := n.Spec.Mysqld.Replication; replication != nil {
		secrets = append(secrets, replication.Secret.Name)
	}
	return secrets
}

func secretsOf(n *api.Ndb) []string {
	return append(passwordSecrets(n), names.OperatorSecret(n), names.TLSSecret(n))
}

// generateSecrets makes those that are missing and ours to make.
func (m *manager) generateSecrets(ctx context.Context, n *api.Ndb, now time.Time) error {
	const title = "Bitflow NDB authority"
	generators := map[string]func() (map[string][]byte, error){
		names.OperatorSecret(n): func() (map[string][]byte, error) { return agents.NewIdentities(title, now) },
	}
	if n.Spec.Mysqld.RootPasswordSecret == nil {
		generators[names.RootSecret(n)] = agents.Generated("root")
	}
	if n.Spec.Mysqld.SSLSecret == nil {
		generators[names.TLSSecret(n)] = func() (map[string][]byte, error) {
			services, nodes := "*."+n.Namespace+".svc", "*."+names.Domain(n)
			return agents.NewCertificate(title, now, services, services+".cluster.local", nodes, nodes+".cluster.local")
		}
	}
	for name, generate := range generators {
		if key := service.Beside(n, name); !m.secrets.Has(key) {
			_, err := m.secrets.ReadOrCreate(ctx, key, names.Labels(n.Name, "secret"), generate)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// configure gives each SQL node that is up its accounts, and the first its channel. It reads no Secret while they have them.
func (m *manager) configure(ctx context.Context, c *cluster) error {
	n, servers := c.object, c.Servers()
	version := m.accountsVersion(n)
	behind := slices.DeleteFunc(slices.Clone(servers), func(s *lifecycle.Node) bool { return !s.Up() || s.Agent.GetServer().GetConfigured() == version })
	if len(behind) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	secrets := &secretReader{ctx: ctx, secrets: m.secrets, cluster: n}
	accounts, replication := accountsOf(n, secrets), replicationFor(n, secrets)
	fault, err := conditions.FaultOf(firstFault(secrets.failures...))
	if err != nil {
		return err
	} else if !fault.None() {
		version += "-in-part" // So the Secrets are read again, and the fault stays in the status.
	}
	err = worklist.Parallel(behind, func(s *lifecycle.Node) error {
		if s.Agent.GetServer().GetConfigured() == version {
			return nil
		}
		request := &pb.ConfigureRequest{Version: version, Accounts: accounts}
		if s == servers[0] {
			request.Replication = replication
		}
		return c.call(s.Name, func(agent pb.AgentServiceClient) error {
			_, err := agent.Configure(ctx, request)
			return err
		})
	})
	if err != nil && fault.None() {
		fault = conditions.Faultf(reasonConfiguring, "the SQL nodes cannot be configured: %v", err)
	}
	return fault.Err()
}

func (m *manager) accountsVersion(n *api.Ndb) string {
	spec := n.Spec.Mysqld
	text, _ := json.Marshal([]any{spec.RootHost, spec.Users, spec.Roles, spec.Replication}) // it has only strings and numbers
	for _, name := range passwordSecrets(n) {
		if secret := m.secrets.Get(service.Beside(n, name)); secret != nil {
			text = append(text, agents.VersionOf(secret)...)
		}
	}
	return naming.Hash(string(text))
}

// secretReader goes on past a Secret that cannot be used, so that it holds up no other account.
type secretReader struct {
	ctx      context.Context
	secrets  agents.Secrets
	cluster  *api.Ndb
	failures []error
}

// read returns nil unless the Secret has all these keys.
func (r *secretReader) read(name string, keys ...string) map[string][]byte {
	secret, err := r.secrets.Read(r.ctx, service.Beside(r.cluster, name))
	if err == nil {
		err = agents.BadSecret(checkKeys(secret, keys))
	}
	if err != nil {
		r.failures = append(r.failures, err)
		return nil
	}
	return secret.Data
}

func checkKeys(secret *corev1.Secret, keys []string) (all error) {
	for _, key := range keys {
		_, err := agents.Value(secret, key)
		all = errors.Join(all, err)
	}
	return all
}

func accountsOf(n *api.Ndb, secrets *secretReader) (accounts []*pb.Account) {
	spec := n.Spec.Mysqld
	user := func(name, host, secret string) *pb.Account {
		data := secrets.read(secret, agent.KeyPassword)
		return &pb.Account{Name: name, Host: cmp.Or(host, anyHost), Password: string(data[agent.KeyPassword]), Keep: data == nil}
	}
	root := user("root", spec.RootHost, names.RootSecret(n))
	root.Superuser = true
	accounts = append(accounts, root)
	for _, role := range spec.Roles {
		accounts = append(accounts, &pb.Account{Name: role.Name, Host: anyHost, Role: true, Grants: grantsOf(role.Grants)})
	}
	for _, declared := range spec.Users {
		account := user(declared.Name, declared.Host, declared.PasswordSecret.Name)
		account.Grants, account.Roles = grantsOf(declared.Grants), declared.Roles
		accounts = append(accounts, account)
	}
	return accounts
}

func grantsOf(declared []api.Grant) (grants []*pb.Grant) {
	for _, grant := range declared {
		grants = append(grants, &pb.Grant{Privileges: grant.Privileges, Database: grant.Database, Table: grant.Table})
	}
	return grants
}

func replicationFor(n *api.Ndb, secrets *secretReader) *pb.Replication {
	declared := n.Spec.Mysqld.Replication
	if declared == nil {
		return nil
	}
	data := secrets.read(declared.Secret.Name, agent.KeyUsername, agent.KeyPassword)
	replication := &pb.Replication{Username: string(data[agent.KeyUsername]), Password: string(data[agent.KeyPassword]), Authority: data[agent.KeyAuthority], Keep: data == nil}
	for _, source := range declared.Sources {
		replication.Sources = append(replication.Sources, net.JoinHostPort(source.Host, fmt.Sprint(source.Port)))
	}
	return replication
}
