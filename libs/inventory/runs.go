package inventory

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"bitflow.com/bitflow/libs/api/database"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// run is a backup or a restore.
type run struct {
	metav1.Object
	kind, cluster string
	progress      database.Progress
}

// runs describes those in progress, and of each cluster the last that has ended. A schedule leaves many
// behind, and a failure needs no attention once a later attempt has succeeded.
func runs[T any](read func(*T) run) func([]*unstructured.Unstructured) []*pb.Database {
	return func(objects []*unstructured.Unstructured) (found []*pb.Database) {
		all := readEach(objects, read)
		slices.SortFunc(all, func(a, b run) int {
			return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()),
				b.GetCreationTimestamp().Compare(a.GetCreationTimestamp().Time), cmp.Compare(b.GetName(), a.GetName()))
		})
		shown := map[[2]string]bool{}
		for _, r := range all {
			if phase := r.progress.Phase; phase == database.PhaseSucceeded || phase == database.PhaseFailed {
				series := [2]string{r.GetNamespace(), r.cluster}
				if shown[series] {
					continue
				}
				shown[series] = true
			}
			found = append(found, r.describe())
		}
		return found
	}
}

func (r run) describe() *pb.Database {
	d := describe(r.kind, r, r.progress.Conditions, nil)
	d.Cluster = r.cluster
	failIf(d, r.progress.Phase == database.PhaseFailed)
	if at := cmp.Or(r.progress.FinishTime, r.progress.StartTime); at != nil {
		d.Since = timestamppb.New(at.Time)
	}
	for _, node := range r.progress.Nodes {
		d.Nodes++
		if node.Phase == database.PhaseSucceeded {
			d.NodesUp++
		}
	}
	return d
}
