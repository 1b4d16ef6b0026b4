package manager

import (
	"cmp"
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cassandra "bitflow.com/bitflow/libs/api/cassandra/v1beta1"
	api "bitflow.com/bitflow/libs/api/k8ssandra/v1alpha1"
	"bitflow.com/bitflow/libs/cassandra/names"
	"bitflow.com/bitflow/libs/cassandra/node"
	"bitflow.com/bitflow/libs/database/control"
	"bitflow.com/bitflow/libs/database/monitoring"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/services/k8ssandra-manager/internal/plan"
)

func (m *manager) watchStargates() {
	beside := m.stargates.Index(func(s *api.Stargate) []string { return []string{s.Spec.CassandraDatacenter.Name} })
	control.Add(m.Service, "stargates", m.stargates.Cache, func(s *api.Stargate) *[]metav1.Condition { return &s.Status.Conditions }, polling(m.keepStargate),
		controller.Owns(m.deployments.Cache), controller.Owns(m.services.Cache),
		controller.Follows(m.datacenters.Cache, control.NamesIn[*cassandra.CassandraDatacenter](beside)))
}

// polling looks again soon at what is not Ready, as neither its pods nor its programs are watched.
func polling[T client.Object](keep func(context.Context, T) error) control.Reconciler[T] {
	return func(ctx context.Context, object T) (time.Duration, error) {
		ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
		defer cancel()
		err := keep(ctx, object)
		if err != nil {
			return control.AfterFault, err
		}
		return control.Resync, nil
	}
}

func (m *manager) keepStargate(ctx context.Context, s *api.Stargate) error {
	err := m.services.Ensure(ctx, s, plan.StargateService(s))
	if err != nil {
		return err
	}
	_, err = monitoring.Keep(ctx, m.Service, s, plan.StargateMonitor(s))
	if err != nil {
		return err
	}
	dc, err := m.datacenterOf(s, s.Spec.CassandraDatacenter.Name)
	if err != nil {
		return err
	}
	if node.Release(string(dc.Spec.ServerVersion)) >= "5" || dc.Spec.TLS.Nodes {
		return conditions.Faultf(control.ReasonInvalid, "Stargate works neither with Cassandra 5 nor with tls.nodes, and CassandraDatacenter %s has one of them", dc.Name).Err()
	}
	wanted := plan.StargateDeployment(s, dc, plan.SchemaVersion(dc))
	if !m.prepared(wanted) {
		err = m.execute(ctx, dc, plan.StargateSchema(dc))
		if err != nil {
			return err
		}
	}
	_, err = m.keepDeployment(ctx, s, wanted)
	return err
}

func (m *manager) datacenterOf(object metav1.Object, name string) (*cassandra.CassandraDatacenter, error) {
	dc := m.datacenters.Get(service.Beside(object, name))
	if dc == nil || dc.DeletionTimestamp != nil {
		return nil, control.Waiting("there is no CassandraDatacenter %s", name)
	}
	return dc, nil
}

// prepared reports whether the stored Deployment was made for the same schema.
func (m *manager) prepared(wanted *appsv1.Deployment) bool {
	stored := m.deployments.Get(service.KeyOf(wanted))
	return stored != nil && stored.Annotations[plan.AnnotationSchema] == wanted.Annotations[plan.AnnotationSchema]
}

// execute waits for a datacenter to be Ready, as a change of the schema can upset a node that is joining.
func (m *manager) execute(ctx context.Context, dc *cassandra.CassandraDatacenter, statements []string) error {
	if err := readyDatacenter(dc); err != nil {
		return err
	}
	nodes, err := m.nodesOf(ctx, dc)
	if err != nil {
		return err
	}
	err = nodes.Execute(ctx, nodes.pods[names.Pods(dc)[0]], nodes.Login, statements...)
	if err != nil {
		return control.Waiting("cannot prepare its keyspace: %v", err)
	}
	return nil
}

// keepDeployment returns a pod that is Ready once all are. There is none if it has no replicas.
func (m *manager) keepDeployment(ctx context.Context, owner client.Object, wanted *appsv1.Deployment) (*corev1.Pod, error) {
	stored, fault, err := m.deployments.Keep(ctx, owner, wanted)
	if err != nil || !fault.None() {
		return nil, cmp.Or(err, fault.Err())
	}
	ready, trouble, err := control.PodsOf(ctx, m.Client, stored.Namespace, stored.Spec.Selector.MatchLabels)
	status, replicas := stored.Status, *stored.Spec.Replicas
	if err == nil && (status.ObservedGeneration < stored.Generation || status.Replicas != replicas || status.UpdatedReplicas != replicas || status.AvailableReplicas != replicas) {
		err = control.Waiting("%d of %d pods of Deployment %s are updated and available%s", min(status.UpdatedReplicas, status.AvailableReplicas), replicas, stored.Name, trouble)
	}
	return ready, err
}
