// Package outputs keeps a source for each output of each assignment, and deletes the orphans.
package outputs

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/analysis/assignments"
	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/podstate"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/readback"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// manager is what every replica keeps up to date, so that it is ready to lead.
type manager struct {
	service *analysis.Service
	work    worklist.Relay
	mirror  *assignments.Mirror
	pods    *readback.Store[*podstate.Pod]
	outputs *readback.Store[*apiv1.BitflowSource]
}

// Setup makes a service the pipeline manager.
func Setup(s *analysis.Service) (err error) {
	m := &manager{service: s}
	if m.mirror, err = assignments.Follow(s, &pb.WatchAssignmentsRequest{OmitSourceLabels: true}, m.work.Add); err != nil {
		return err
	}
	// To its outputs, a pod without an address is the same as none.
	m.pods = s.WatchPods(fields.OneTermNotEqualSelector("status.podIP", ""), m.work.Add)
	m.outputs = readback.New(ownerOf, m.getSource, m.work.Add)
	ours := cache.Options{DefaultLabelSelector: service.WithLabel(labels.Everything(), apiv1.LabelPod)}
	service.WatchMany(s.Service, &apiv1.BitflowSource{}, ours, m.outputs.Watched)
	s.Lead(m.lead)
	s.OnRecheck(m.recheck)
	return nil
}

func ownerOf(source *apiv1.BitflowSource) readback.Owner {
	if !lineage.IsOutput(source) && !lineage.IsOrphanedOutput(source) {
		return readback.Owner{}
	}
	return readback.Owner{
		Subject: types.NamespacedName{Namespace: source.Namespace, Name: source.Annotations[apiv1.AnnotationStep]},
		Part:    source.Annotations[apiv1.AnnotationPod],
	}
}

func (m *manager) getSource(ctx context.Context, key types.NamespacedName) (*apiv1.BitflowSource, error) {
	source := &apiv1.BitflowSource{}
	return source, m.service.Client.Get(ctx, key, source)
}

func (m *manager) recheck() {
	m.mirror.Announce()
	m.outputs.Announce()
}

// leader is what a replica remembers while it leads. None of it is needed by the next one.
type leader struct {
	*manager
	list *worklist.List
	// versions holds, by step, the *spec.Step with which all its outputs were last looked at.
	versions sync.Map
	// taken holds the keys of the outputs whose name is in use by a source that is not ours.
	taken sync.Map
}

func (m *manager) lead(ctx context.Context) error {
	l := &leader{manager: m, list: m.work.Open(m.service.Service, "outputs")}
	m.recheck()
	return l.list.Run(ctx, l.reconcile)
}
