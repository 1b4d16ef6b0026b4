// Package managed finds a database's address and credentials in Kubernetes.
package managed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/api/database"
	k8ssandra "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	ndb "bitflow.com/bitflow/libs/api/ndb/v1alpha1"
	cassandranames "bitflow.com/bitflow/libs/cassandra/names"
	ndbnames "bitflow.com/bitflow/libs/ndb/names"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/history/internal/store"
)

const (
	// schema is the MySQL database or the keyspace, in a managed database.
	schema      = "/bitflow_history"
	maxReplicas = 3
	keyCA       = corev1.ServiceAccountRootCAKey
)

// Choice has a URL or the name of a managed database.
type Choice struct {
	URL                   string
	Ndb, K8ssandraCluster types.NamespacedName
	// Secret, if it has a name, has keys that replace those of the database's own Secrets.
	Secret types.NamespacedName
}

// Use lets a service read the databases' kinds.
func Use(s *service.Service) {
	s.Use(ndb.GroupVersion, ndb.AddToScheme, service.Kinds{"Ndb": "ndbs"}, nil)
	s.Use(k8ssandra.GroupVersion, k8ssandra.AddToScheme, service.Kinds{"K8ssandraCluster": "k8ssandraclusters"}, nil)
}

// place is where a database is. Its Secrets are unset where it needs none.
type place struct {
	url              *url.URL
	login, authority types.NamespacedName
	replication      map[string]int
}

// Find reads everything anew, so it follows a changed password or datacenter.
func (c Choice) Find(ctx context.Context, reader client.Reader) (found store.Database, _ error) {
	p, err := c.place(ctx, reader)
	if err != nil {
		return found, err
	}
	own, err := read(ctx, reader, c.Secret)
	if err != nil {
		return found, err
	}
	login, authority := own, own
	if own[corev1.BasicAuthPasswordKey] == nil {
		login, err = read(ctx, reader, p.login)
	}
	if err == nil && own[keyCA] == nil {
		authority, err = read(ctx, reader, p.authority)
	}
	if err != nil {
		return found, err
	}
	user := string(own[corev1.BasicAuthUsernameKey])
	if c.Ndb.Name == "" { // An Ndb's Secret has root's password, whatever else it says.
		user = cmp.Or(user, string(login[corev1.BasicAuthUsernameKey]))
	}
	inURL, _ := p.url.User.Password()
	if user = cmp.Or(user, p.url.User.Username()); user != "" {
		p.url.User = url.UserPassword(user, cmp.Or(string(login[corev1.BasicAuthPasswordKey]), inURL))
	}
	return store.Database{URL: p.url.String(), CA: authority[keyCA], Replication: p.replication}, nil
}

func (c Choice) place(ctx context.Context, reader client.Reader) (place, error) {
	switch {
	case c.Ndb.Name != "":
		n := &ndb.Ndb{}
		if err := reader.Get(ctx, c.Ndb, n); err != nil {
			return place{}, fmt.Errorf("read Ndb %s: %w", c.Ndb, err)
		}
		return placeOfNdb(n), nil
	case c.K8ssandraCluster.Name != "":
		cluster := &k8ssandra.K8ssandraCluster{}
		if err := reader.Get(ctx, c.K8ssandraCluster, cluster); err != nil {
			return place{}, fmt.Errorf("read K8ssandraCluster %s: %w", c.K8ssandraCluster, err)
		}
		return placeOfCassandra(cluster)
	}
	address, err := url.Parse(c.URL)
	return place{url: address}, errors.Unwrap(err) // The wrapper quotes the URL.
}

func placeOfNdb(n *ndb.Ndb) place {
	return place{
		url:   &url.URL{Scheme: "mysql", User: url.User("root"), Host: host(ndbnames.Servers(n)[0].Name, n.Namespace), Path: schema},
		login: service.Beside(n, ndbnames.RootSecret(n)), authority: service.Beside(n, ndbnames.TLSSecret(n)),
	}
}

func placeOfCassandra(cluster *k8ssandra.K8ssandraCluster) (place, error) {
	spec := &cluster.Spec.Cassandra
	// Going to another would lose data: this one would come back with an old manifest, and a local quorum would accept it.
	first := spec.Datacenters[0]
	if first.Stopped {
		return place{}, fmt.Errorf("datacenter %s of K8ssandraCluster %s is stopped", first.Name, service.KeyOf(cluster))
	}
	name := cassandranames.Cluster(cassandranames.Clean(cmp.Or(string(spec.ClusterName), cluster.Name)))
	local := cassandranames.Datacenter{Cluster: name, Name: string(first.Name)}
	query := url.Values{"dc": {local.Name}}
	p := place{replication: map[string]int{}}
	for _, dc := range spec.Datacenters {
		p.replication[string(dc.Name)] = min(int(dc.Size), maxReplicas)
	}
	if ptr.Deref(spec.Auth.Enabled, true) {
		p.login = service.Beside(cluster, cmp.Or(ptr.Deref(spec.SuperuserSecretRef, database.Reference{}).Name, name.SuperuserSecret()))
	}
	if spec.TLS.Clients {
		p.authority = service.Beside(cluster, cmp.Or(spec.TLS.SecretName, name.OperatorSecret()))
		query.Set("tls", "true")
	}
	p.url = &url.URL{Scheme: "cassandra", Host: host(local.Service(), cluster.Namespace), Path: schema, RawQuery: query.Encode()}
	return p, nil
}

func host(service, namespace string) string { return service + "." + namespace + ".svc" }

func read(ctx context.Context, reader client.Reader, name types.NamespacedName) (map[string][]byte, error) {
	secret := &corev1.Secret{}
	if name.Name == "" {
		return nil, nil
	}
	if err := reader.Get(ctx, name, secret); err != nil {
		return nil, fmt.Errorf("read Secret %s: %w", name, err)
	}
	return secret.Data, nil
}
