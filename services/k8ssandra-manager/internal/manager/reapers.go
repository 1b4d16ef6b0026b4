package manager

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	"bitflow.com/bitflow/libs/api/database"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/access"
	"bitflow.com/bitflow/libs/cassandra/cql"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/cassandra/render"
	"bitflow.com/bitflow/libs/database/agents"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/tunnel"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/plan"
)

func datacenterName(r *api.Reaper) string {
	return cmp.Or(r.Spec.ServerConfig.CassandraBackend.CassandraDatacenter, &database.Reference{}).Name
}

func (m *manager) watchReapers() {
	beside := m.reapers.Index(func(r *api.Reaper) []string { return []string{datacenterName(r)} })
	using := m.reapers.Index(func(r *api.Reaper) []string {
		secrets := plan.SecretsOf(r)
		return []string{secrets.CQL, secrets.JMX, secrets.UI}
	})
	control.Add(m.Service, "reapers", m.reapers.Cache, func(r *api.Reaper) *[]metav1.Condition { return &r.Status.Conditions }, polling(m.keepReaper),
		controller.Owns(m.deployments.Cache), controller.Owns(m.services.Cache), controller.Owns(m.runner.Jobs),
		controller.Follows(m.datacenters.Cache, control.NamesIn[*cassandra.CassandraDatacenter](beside)),
		controller.Follows(m.secrets.Cache, control.NamesIn[*metav1.PartialObjectMetadata](using)))
}

func (m *manager) keepReaper(ctx context.Context, r *api.Reaper) error {
	if datacenterName(r) == "" {
		return conditions.Faultf(control.ReasonInvalid, "spec.serverConfig.cassandraBackend.cassandraDatacenter.name is needed").Err()
	}
	err := m.services.Ensure(ctx, r, plan.ReaperService(r))
	if err != nil {
		return err
	}
	dc, err := m.datacenterOf(r, datacenterName(r))
	if err != nil {
		return err
	}
	logins, err := m.reaperLogins(ctx, r, dc)
	if err != nil {
		return err
	}
	err = m.admitToJMX(ctx, r, dc, logins.jmx)
	if err != nil {
		return err
	}
	schema := plan.SchemaVersion(dc, plan.ReaperKeyspace(&r.Spec), plan.ReaperImage(r), logins.versions)
	wanted := plan.ReaperDeployment(r, dc, schema)
	if !m.prepared(wanted) {
		err = m.migrateReaper(ctx, r, dc, schema, logins.cql)
		if err != nil {
			return err
		}
	}
	pod, err := m.keepDeployment(ctx, r, wanted)
	if err != nil || pod == nil {
		return err
	}
	err = m.register(ctx, pod, dc, logins.ui)
	if err != nil {
		return control.Waiting("cannot register the cluster with Reaper: %v", err)
	}
	return nil
}

type reaperLogins struct {
	cql, jmx, ui cql.Login
	versions     []string
}

func (m *manager) reaperLogins(ctx context.Context, r *api.Reaper, dc *cassandra.CassandraDatacenter) (logins reaperLogins, _ error) {
	secrets := plan.SecretsOf(r)
	for _, one := range []struct {
		secret string
		login  *cql.Login
	}{{secrets.CQL, &logins.cql}, {secrets.JMX, &logins.jmx}, {secrets.UI, &logins.ui}} {
		generate := agents.Generated(one.secret)
		if one.secret == r.Spec.ServerConfig.JMXUserSecretName {
			generate = nil
		}
		secret, err := m.secrets.ReadOrCreate(ctx, service.Beside(r, one.secret), names.ClusterOf(dc).SecretLabels(), generate)
		if err != nil {
			return logins, err
		}
		if *one.login, err = access.LoginIn(secret); err != nil {
			return logins, agents.BadSecret(err)
		}
		logins.versions = append(logins.versions, string(secret.UID)+secret.ResourceVersion)
	}
	// Java's file of JMX users has no way to quote these.
	if strings.ContainsFunc(logins.jmx.Username+logins.jmx.Password, func(c rune) bool { return c > unicode.MaxASCII || c <= ' ' || c == '\\' }) ||
		strings.ContainsAny(logins.jmx.Username, "#!:=") {
		return logins, agents.BadSecret(fmt.Errorf("the JMX login in Secret %s may have only printable ASCII without spaces or backslashes, and its username none of #!:=", secrets.JMX))
	}
	return logins, nil
}

// admitToJMX adds a login to the Secret that every node mounts. It has a key for each Reaper, and goes with the last.
func (m *manager) admitToJMX(ctx context.Context, r *api.Reaper, dc *cassandra.CassandraDatacenter, login cql.Login) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: names.ClusterOf(dc).JMXSecret()}}
	_, err := controllerutil.CreateOrUpdate(ctx, m.Client, secret, func() error {
		if secret.UID != "" && secret.Labels[names.LabelPart] != "jmx" {
			return conditions.Faultf(conditions.ReasonNameTaken, "Secret %s is someone else's, and the nodes need that name", secret.Name).Err()
		}
		data := map[string][]byte{r.Name: []byte(login.Username + " " + login.Password + "\n")}
		var users [][]byte
		for _, other := range m.reapers.In(r.Namespace) {
			if line := secret.Data[other.Name]; other.Name != r.Name && line != nil {
				data[other.Name] = line
			}
			users = append(users, data[other.Name])
		}
		data[node.KeyJMXUsers] = bytes.Join(users, nil)
		secret.Data, secret.Labels = data, map[string]string{names.LabelPart: "jmx"}
		return controllerutil.SetOwnerReference(r, secret, m.Client.Scheme())
	})
	return err
}

// migrateReaper returns nil once the keyspace has Reaper's tables.
func (m *manager) migrateReaper(ctx context.Context, r *api.Reaper, dc *cassandra.CassandraDatacenter, schema string, login cql.Login) error {
	job := plan.ReaperJob(r, dc, schema)
	if !m.runner.Jobs.Has(service.KeyOf(job)) {
		role := &login
		if !render.AsksForLogin(dc) {
			role = nil
		}
		err := m.execute(ctx, dc, plan.ReaperSchema(r, dc, role))
		if err != nil {
			return err
		}
	}
	phase, trouble, err := m.runner.RunJob(ctx, r, job)
	if err != nil || phase == database.PhaseSucceeded {
		return err
	}
	return control.Waiting("waiting for Job %s to create Reaper's tables%s", job.Name, trouble)
}

// register adds the cluster to Reaper, unless it is there.
func (m *manager) register(ctx context.Context, pod *corev1.Pod, dc *cassandra.CassandraDatacenter, login cql.Login) error {
	transport := &http.Transport{DisableKeepAlives: true}
	if m.options.PortForward {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return tunnel.Dial(ctx, m.RESTConfig(), pod.Namespace, pod.Name, plan.ReaperPort)
		}
	}
	cookies, _ := cookiejar.New(nil) // it cannot fail
	reaper := reaperAPI{
		Client: http.Client{Transport: transport, Jar: cookies, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		base:   "http://" + net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(plan.ReaperPort)),
	}
	// Version 4 answers with a token, and earlier ones with a cookie.
	reply, err := reaper.call(ctx, http.MethodPost, "/login", url.Values{"username": {login.Username}, "password": {login.Password}})
	if err != nil {
		return err
	}
	_ = json.Unmarshal(reply, &reaper.session)
	var known []string
	reply, err = reaper.call(ctx, http.MethodGet, "/cluster", nil)
	if err := cmp.Or(err, json.Unmarshal(reply, &known)); err != nil {
		return err
	}
	for _, name := range known {
		if names.Clean(name) == string(names.ClusterOf(dc)) {
			return nil
		}
	}
	query := url.Values{"seedHost": {names.Of(dc).Service()}, "jmxPort": {strconv.Itoa(node.JMXPort)}}
	_, err = reaper.call(ctx, http.MethodPost, "/cluster?"+query.Encode(), nil)
	return err
}

type reaperAPI struct {
	http.Client
	base    string
	session struct{ Token string }
}

func (r *reaperAPI) call(ctx context.Context, method, path string, form url.Values) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.base+path, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	if form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if r.session.Token != "" {
		request.Header.Set("Authorization", "Bearer "+r.session.Token)
	}
	response, err := r.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s %s: %s: %.200s", method, request.URL.Path, response.Status, reply)
	}
	return reply, err
}
