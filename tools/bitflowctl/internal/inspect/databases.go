package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"bitflow.com/bitflow/libs/inventory"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

// listDatabases reads Kubernetes and not the gateway, which databases are installed without. It leaves
// out a kind that the cluster lacks, or the user the right to.
func listDatabases(ctx context.Context, config *rest.Config, namespace string) (found []*pb.Database, failures error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	for _, kind := range inventory.Kinds {
		list, err := client.Resource(kind.Resource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			continue
		} else if err != nil {
			failures = errors.Join(failures, fmt.Errorf("list %s: %w", kind.Resource.Resource, err))
			continue
		}
		objects := make([]*unstructured.Unstructured, len(list.Items))
		for i := range list.Items {
			objects[i] = &list.Items[i]
		}
		found = append(found, kind.Describe(objects)...)
	}
	return found, failures
}

func (c *call) databaseRows(databases []*pb.Database) (rows [][]any) {
	for i, d := range databases {
		if i == 0 {
			rows = append(rows, []any{"DATABASE", "KIND", "VERSION", "NODES", "STATE", "MESSAGE"})
		}
		rows = append(rows, []any{
			c.nameOf(d), d.GetKind(), d.GetVersion(), fmt.Sprint(d.GetNodesUp(), "/", d.GetNodes()),
			show.ToneOf(d.GetHealth()).Of(d.GetReason()), cmp.Or(d.GetMessage(), cmp.Or(d.GetWarnings()...)),
		})
	}
	return rows
}
