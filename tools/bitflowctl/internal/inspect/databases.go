package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	databaseapi "bitflow.com/bitflow/libs/api/database"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

// database is one line of the status: a cluster, or a backup or a restore of one. It is read from Kubernetes, with the user's own rights.
type database struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Cluster is the one that a backup or a restore is of.
	Cluster string `json:"cluster,omitempty"`
	Version string `json:"version"`
	NodesUp int32  `json:"nodesUp"`
	Nodes   int32  `json:"nodes"`
	// Reason is Ready, or why it is not. Failing tells trouble from an operation in progress.
	Reason   string   `json:"reason"`
	Message  string   `json:"message,omitempty"`
	Failing  bool     `json:"failing"`
	Warnings []string `json:"warnings,omitempty"`
}

func (d database) GetNamespace() string { return d.Namespace }
func (d database) GetName() string      { return d.Name }

func describe(kind string, object metav1.Object, status []metav1.Condition) database {
	fault := conditions.FaultIn(status, databaseapi.ConditionReady)
	return database{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), Reason: cmp.Or(fault.Reason, "Ready"), Message: fault.Message}
}

// listIfKnown leaves the list empty if the cluster lacks the kind, or the user the right to it.
func listIfKnown(ctx context.Context, client dynamic.Interface, resource schema.GroupVersionResource, namespace string, list any) error {
	found, err := client.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("list %s: %w", resource.Resource, err)
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(found.UnstructuredContent(), list) != nil {
		return meta.SetList(list.(runtime.Object), nil) // They are another operator's, with fields of other types.
	}
	return nil
}

func listDatabases(ctx context.Context, config *rest.Config, namespace string) ([]database, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	cassandra, cassandraErr := listCassandra(ctx, client, namespace)
	ndb, ndbErr := listNDB(ctx, client, namespace)
	return append(cassandra, ndb...), errors.Join(cassandraErr, ndbErr)
}

func (c *call) databaseRows(databases []database) (rows [][]any) {
	for i, d := range databases {
		if i == 0 {
			rows = append(rows, []any{"DATABASE", "KIND", "VERSION", "NODES", "STATE", "MESSAGE"})
		}
		tone := show.Waiting
		if d.Failing {
			tone = show.Bad
		} else if d.Reason == "Ready" {
			tone = show.Good
		}
		rows = append(rows, []any{c.nameOf(d), d.Kind, d.Version, fmt.Sprint(d.NodesUp, "/", d.Nodes), tone.Of(d.Reason), cmp.Or(d.Message, cmp.Or(d.Warnings...))})
	}
	return rows
}
