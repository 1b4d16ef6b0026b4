package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/cql"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/cassandra/render"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/database/pods"
	"bitflow.com/bitflow/libs/operator/naming"
)

// The parts that run beside a datacenter, as values of names.LabelPart.
const (
	PartReaper   = "reaper"
	PartStargate = "stargate"
)

const (
	// StargateKeyspace has the tokens of Stargate's users.
	StargateKeyspace = "data_endpoint_auth"
	// AnnotationSchema on a Deployment says which keyspace and logins were prepared for it.
	AnnotationSchema = "bitflow.com/schema"

	labelOwner    = "bitflow.com/cassandra-owner"
	reaperImage   = "thelastpickle/cassandra-reaper:4.0.0"
	reaperUser    = 1001
	stargateImage = "stargateio/stargate-4_0:v1.0.77"
)

// Selector picks the objects of a Reaper, a Stargate, a backup or a restore.
func Selector(owner metav1.Object, part string) map[string]string {
	return map[string]string{names.LabelPart: part, labelOwner: naming.LabelValue(owner.GetName())}
}

// objectOf is named for the part, as the design gives a cluster's Reaper and its Stargate one name.
func objectOf(owner metav1.Object, part, suffix string) metav1.ObjectMeta {
	name := strings.TrimSuffix(names.Clean(owner.GetName()), "-"+part) + "-" + part
	return metav1.ObjectMeta{Namespace: owner.GetNamespace(), Name: naming.LabelValue(name + suffix), Labels: Selector(owner, part)}
}

func serviceOf(owner metav1.Object, part string, ports ...corev1.ServicePort) *corev1.Service {
	return &corev1.Service{ObjectMeta: objectOf(owner, part, "-service"), Spec: corev1.ServiceSpec{Selector: Selector(owner, part), Ports: ports}}
}

var dollars = strings.NewReplacer("$", "$$")

// variables escapes the values, in which the kubelet would expand $(NAME).
func variables(values map[string]string) (env []corev1.EnvVar) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, corev1.EnvVar{Name: name, Value: dollars.Replace(values[name])})
	}
	return env
}

func loginVariables(username, password, secret string) (env []corev1.EnvVar) {
	for _, pair := range [][2]string{{username, agent.KeyUsername}, {password, agent.KeyPassword}} {
		env = append(env, corev1.EnvVar{Name: pair[0], ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret}, Key: pair[1]},
		}})
	}
	return env
}

// heapOf is in MiB.
func heapOf(program api.JavaProgram) int64 {
	return cmp.Or(program.HeapSize, resource.NewQuantity(512<<20, resource.BinarySI)).Value() >> 20
}

func podOf(dc *cassandra.CassandraDatacenter, program api.JavaProgram, user int64, container corev1.Container) corev1.PodSpec {
	spec := render.Beside(dc, user)
	container.Image, container.Resources = cmp.Or(program.Image, container.Image), program.Resources
	if len(container.Resources.Limits)+len(container.Resources.Requests) == 0 {
		container.Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(2*heapOf(program)<<20, resource.BinarySI)}
	}
	// Both programs write their configuration into their own folders.
	container.SecurityContext = pods.Confined()
	container.SecurityContext.ReadOnlyRootFilesystem, container.TerminationMessagePolicy = nil, corev1.TerminationMessageFallbackToLogsOnError
	spec.Containers, spec.Tolerations = []corev1.Container{container}, append(spec.Tolerations, program.Tolerations...)
	return spec
}

func probe(path string, port int32) *corev1.Probe {
	return &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(port)}}, PeriodSeconds: 5, TimeoutSeconds: 5}
}

func deploymentOf(owner metav1.Object, part, schema string, replicas int32, spec corev1.PodSpec) *appsv1.Deployment {
	meta := objectOf(owner, part, "")
	meta.Annotations = map[string]string{AnnotationSchema: schema}
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
		// With the annotation on the pods, a new password restarts them.
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels, Annotations: meta.Annotations}, Spec: spec},
	}}
}

// ReaperKeyspace returns where a Reaper keeps its state.
func ReaperKeyspace(spec *api.ReaperSpec) string {
	return cmp.Or(spec.ServerConfig.CassandraBackend.Keyspace, "reaper_db")
}

// ReaperSecrets names the Secrets with a Reaper's logins.
type ReaperSecrets struct{ CQL, JMX, UI string }

// SecretsOf returns those of a Reaper.
func SecretsOf(r *api.Reaper) ReaperSecrets {
	named := func(suffix string) string { return objectOf(r, PartReaper, suffix).Name }
	return ReaperSecrets{named("-cql"), cmp.Or(r.Spec.ServerConfig.JMXUserSecretName, named("-jmx")), named("-ui")}
}

// The ports of Reaper's API, and of its health check.
const (
	ReaperPort      = 8080
	reaperAdminPort = 8081
)

// ReaperService leads to Reaper's API and pages.
func ReaperService(r *api.Reaper) *corev1.Service {
	return serviceOf(r, PartReaper, pods.Port("app", ReaperPort, "http"), pods.Port("admin", reaperAdminPort, "http"))
}

// ReaperSchema returns the statements that prepare for Reaper's own migration. login is nil if the cluster asks for none.
func ReaperSchema(r *api.Reaper, dc *cassandra.CassandraDatacenter, login *cql.Login) []string {
	keyspace, name := ReaperKeyspace(&r.Spec), names.Of(dc).Name
	replicas := min(dc.Spec.Size, cmp.Or(int32(r.Spec.ServerConfig.CassandraBackend.Replication.NetworkTopology[name]), 3))
	statements := []string{cql.CreateKeyspace(keyspace, map[string]int32{name: replicas})}
	if login != nil {
		statements = append(append(statements, login.Statements()...), "GRANT ALL ON KEYSPACE "+cql.Name(keyspace)+" TO "+cql.Text(login.Username))
	}
	return statements
}

func reaperPod(r *api.Reaper, dc *cassandra.CassandraDatacenter, command string) corev1.PodSpec {
	name, secrets := names.Of(dc), SecretsOf(r)
	contactPoints, _ := json.Marshal([]map[string]any{{"host": name.Service(), "port": node.CQLPort}}) // it has nothing that could fail
	env := variables(map[string]string{
		"REAPER_STORAGE_TYPE": "cassandra", "REAPER_CASS_CONTACT_POINTS": string(contactPoints), "REAPER_CASS_KEYSPACE": ReaperKeyspace(&r.Spec),
		"REAPER_CASS_CLUSTER_NAME": string(dc.Spec.ClusterName), "REAPER_CASS_LOCAL_DC": name.Name, "REAPER_DATACENTER_AVAILABILITY": "ALL",
		"REAPER_CASS_AUTH_ENABLED": strconv.FormatBool(render.AsksForLogin(dc)), "REAPER_AUTH_ENABLED": "true",
		"REAPER_AUTO_SCHEDULING_ENABLED": strconv.FormatBool(ptr.Deref(r.Spec.ServerConfig.AutoScheduling.Enabled, false)),
		"REAPER_SKIP_SCHEMA_MIGRATION":   strconv.FormatBool(command != "schema-migration"),
		"REAPER_HEAP_SIZE":               fmt.Sprint(heapOf(r.Spec.JavaProgram), "m"),
	})
	return podOf(dc, r.Spec.JavaProgram, reaperUser, corev1.Container{Name: PartReaper, Image: reaperImage, Args: []string{command}, Env: slices.Concat(env,
		loginVariables("REAPER_CASS_AUTH_USERNAME", "REAPER_CASS_AUTH_PASSWORD", secrets.CQL),
		loginVariables("REAPER_JMX_AUTH_USERNAME", "REAPER_JMX_AUTH_PASSWORD", secrets.JMX),
		loginVariables("REAPER_AUTH_USER", "REAPER_AUTH_PASSWORD", secrets.UI))})
}

// SchemaVersion changes whenever a schema has to be prepared again.
func SchemaVersion(dc *cassandra.CassandraDatacenter, inputs ...any) string {
	return naming.Hash(fmt.Sprintf("%s %s %v", dc.UID, dc.Status.Restored, inputs))
}

// ReaperImage returns the image, whose every version has its own migration.
func ReaperImage(r *api.Reaper) string { return cmp.Or(r.Spec.Image, reaperImage) }

// ReaperJob creates Reaper's tables.
func ReaperJob(r *api.Reaper, dc *cassandra.CassandraDatacenter, schema string) *batchv1.Job {
	meta, spec := objectOf(r, PartReaper, "-schema-"+schema[:6]), reaperPod(r, dc, "schema-migration")
	spec.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{
		BackoffLimit: new(int32(3)), ActiveDeadlineSeconds: new(int64(1800)), TTLSecondsAfterFinished: new(int32(600)), // after which a failed one is tried again
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pods.WithoutSidecar(Selector(r, PartReaper+"-schema"))}, Spec: spec},
	}}
}

// ReaperDeployment runs Reaper.
func ReaperDeployment(r *api.Reaper, dc *cassandra.CassandraDatacenter, schema string) *appsv1.Deployment {
	spec := reaperPod(r, dc, "cassandra-reaper")
	spec.Containers[0].ReadinessProbe = probe("/healthcheck", reaperAdminPort)
	deployment := deploymentOf(r, PartReaper, schema, replicasBeside(dc, 1), spec)
	deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	return deployment
}

func replicasBeside(dc *cassandra.CassandraDatacenter, wanted int32) int32 {
	if dc.Spec.Stopped {
		return 0
	}
	return wanted
}

const stargateHealthPort = 8084

// StargateService leads to Stargate's APIs.
func StargateService(s *api.Stargate) *corev1.Service {
	return serviceOf(s, PartStargate, pods.Port("graphql", 8080, "http"), pods.Port("authorization", 8081, "http"), pods.Port("rest", 8082, "http"),
		pods.Port("health", stargateHealthPort, "http"), pods.Port("grpc", 8090, "grpc"), pods.Port("native", node.CQLPort, "tcp"))
}

// StargateSchema returns the statements that Stargate needs before it starts. It would create the keyspace with one replica.
func StargateSchema(dc *cassandra.CassandraDatacenter) []string {
	return []string{
		cql.CreateKeyspace(StargateKeyspace, map[string]int32{names.Of(dc).Name: min(dc.Spec.Size, 3)}),
		"CREATE TABLE IF NOT EXISTS " + StargateKeyspace + `."token" (auth_token uuid PRIMARY KEY, username text, created_timestamp int)`,
	}
}

// StargateDeployment runs Stargate, whose nodes gossip with the cluster's, and hold no data.
func StargateDeployment(s *api.Stargate, dc *cassandra.CassandraDatacenter, schema string) *appsv1.Deployment {
	name := names.Of(dc)
	env := variables(map[string]string{
		"CLUSTER_NAME": string(dc.Spec.ClusterName), "CLUSTER_VERSION": "4.0", "SEED": name.Cluster.SeedService(),
		"DATACENTER_NAME": name.Name, "RACK_NAME": names.Racks(dc)[0].Name, "ENABLE_AUTH": strconv.FormatBool(render.AsksForLogin(dc)),
		"JAVA_OPTS": fmt.Sprintf("-Xms%dM -Xmx%[1]dM", heapOf(s.Spec.JavaProgram)), "DISABLE_BUNDLES_WATCH": "true",
	})
	env = append(env, corev1.EnvVar{Name: "LISTEN", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}})
	spec := podOf(dc, s.Spec.JavaProgram, 0, corev1.Container{
		Name: PartStargate, Image: stargateImage, Env: env, ReadinessProbe: probe("/checker/readiness", stargateHealthPort),
	})
	return deploymentOf(s, PartStargate, schema, replicasBeside(dc, ptr.Deref(s.Spec.Replicas, 1)), spec)
}
