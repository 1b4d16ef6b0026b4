package datacenters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"

	api "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/cassandra/access"
	"bitflow.com/bitflow/libs/cassandra/cql"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/render"
	"bitflow.com/bitflow/libs/database/agents"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/libs/operator/service"
)

// logins is the roles that a cluster's datacenters ask for.
type logins []cql.Login

func usersOf(dc *api.CassandraDatacenter) []api.User {
	if !render.AsksForLogin(dc) {
		return nil
	}
	superuser := api.User{SecretName: cmp.Or(dc.Spec.SuperuserSecretName, names.ClusterOf(dc).SuperuserSecret()), Superuser: true}
	return append([]api.User{superuser}, dc.Spec.Users...)
}

func secretsOf(dc *api.CassandraDatacenter) []string {
	secrets := []string{names.ClusterOf(dc).OperatorSecret()}
	for _, user := range usersOf(dc) {
		secrets = append(secrets, user.SecretName)
	}
	return secrets
}

// readSecrets makes those that are missing and ours to make. A user's that cannot be used holds up nothing else.
func (m *manager) readSecrets(ctx context.Context, c *cluster) error {
	first, cluster := c.datacenters[0].object, names.Cluster(c.key.Name)
	operator, err := m.secrets.ReadOrCreate(ctx, service.Beside(first, cluster.OperatorSecret()), cluster.SecretLabels(), func() (map[string][]byte, error) {
		return access.NewSecret(first.Namespace, time.Now())
	})
	if err != nil {
		return err
	}
	c.agents, err = access.Open(m.options, operator, m.RESTConfig())
	if err != nil {
		return err
	}

	version := agents.VersionOf(operator)
	for _, dc := range c.datacenters {
		for _, user := range usersOf(dc.object) {
			login, secret, err := m.readLogin(ctx, dc.object, user)
			fault, err := conditions.FaultOf(err)
			if err != nil {
				return err
			}
			dc.fault = cmp.Or(dc.fault, fault)
			if fault.None() && !slices.ContainsFunc(c.logins, func(other cql.Login) bool { return other.Username == login.Username }) {
				c.logins, version = append(c.logins, login), fmt.Sprint(version, agents.VersionOf(secret), user.Superuser)
			}
		}
		if render.AsksForLogin(dc.object) {
			c.Logins = naming.Hash(version)
		}
	}
	return nil
}

func (m *manager) readLogin(ctx context.Context, dc *api.CassandraDatacenter, user api.User) (cql.Login, *corev1.Secret, error) {
	var generate func() (map[string][]byte, error)
	cluster := names.ClusterOf(dc)
	if user.SecretName == cluster.SuperuserSecret() {
		generate = agents.Generated(user.SecretName)
	}
	secret, err := m.secrets.ReadOrCreate(ctx, service.Beside(dc, user.SecretName), cluster.SecretLabels(), generate)
	if err != nil {
		return cql.Login{}, nil, err
	}
	login, err := access.LoginIn(secret)
	if login.Username == access.OperatorRole {
		err = fmt.Errorf("the username in Secret %s is the manager's own: choose another", secret.Name)
	}
	login.Superuser = user.Superuser
	return login, secret, agents.BadSecret(err)
}

// execute runs statements as the manager's own role. A cluster that is new, or that runs elsewhere too, lacks
// that, and it is then created by a superuser.
func (c *cluster) execute(ctx context.Context, pod *corev1.Pod, statements ...string) error {
	err := c.agents.Execute(ctx, pod, c.agents.Login, statements...)
	for _, other := range append(slices.Clone(c.logins), cql.Default) {
		if errors.Is(err, agents.ErrLoginRefused) && other.Superuser {
			err = c.agents.Execute(ctx, pod, other, c.agents.Login.Statements()...)
			if err == nil {
				return c.agents.Execute(ctx, pod, c.agents.Login, statements...)
			}
		}
	}
	return err
}

func (c *cluster) setLogins(ctx context.Context, pod *corev1.Pod) error {
	var statements []string
	for _, login := range c.logins {
		statements = append(statements, login.Statements()...)
	}
	inUse := slices.ContainsFunc(c.logins, func(login cql.Login) bool { return login.Username == cql.Default.Username })
	// The roles of a cluster that runs elsewhere too are its owner's to disable.
	if !inUse && !slices.ContainsFunc(c.datacenters, func(dc *datacenter) bool { return len(dc.ExternalSeeds) > 0 }) {
		statements = append(cql.Disable(cql.Default.Username), statements...)
	}
	return c.execute(ctx, pod, statements...)
}

func (c *cluster) resetLogin(ctx context.Context, pod *corev1.Pod) error {
	hash, err := bcrypt.GenerateFromPassword([]byte(c.agents.Login.Password), bcrypt.DefaultCost)
	if err != nil {
		return err
	}
	return c.agents.Execute(ctx, pod, c.agents.Login, cql.ResetSuperuser(access.OperatorRole, string(hash)))
}
