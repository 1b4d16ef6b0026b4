package steps

import (
	"context"
	"encoding/json"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/podstate"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	// maxReports is how many are recorded at once. Thousands would share the API server until all their agents
	// had given up, and then come again.
	maxReports = 32
	// reportWait leaves a report that gets its turn half of the agent's timeout.
	reportWait = 5 * time.Second
)

// ReportConnectivity needs no leader: the pod's own agent is the only source of these conditions.
func (m *manager) ReportConnectivity(ctx context.Context, report *pb.ReportConnectivityRequest) (*pb.ReportConnectivityResponse, error) {
	connectivity := apiv1.Connectivity(report.GetConnectivity())
	if !connectivity.Valid() {
		return nil, status.Errorf(codes.InvalidArgument, "connectivity: %.80q is not one of Full, Partial, None", connectivity)
	}
	waiting, cancel := context.WithTimeout(ctx, reportWait)
	defer cancel()
	if m.reports.Acquire(waiting, 1) != nil {
		return nil, status.Error(codes.Unavailable, "it is busy with the reports of other pods")
	}
	defer m.reports.Release(1)
	pod, err := m.reportingPod(ctx, report)
	if err != nil {
		return nil, err
	}
	var conditions []map[string]any
	add := func(condition corev1.PodCondition, changed bool) {
		if changed { // A PodCondition would leave out an empty message, and so keep the last.
			conditions = append(conditions, map[string]any{
				"type": condition.Type, "status": condition.Status, "reason": condition.Reason,
				"message": condition.Message, "lastTransitionTime": condition.LastTransitionTime,
			})
		}
	}
	add(podstate.NextConnected(pod, connectivity, report.GetMessage(), metav1.Now()))
	add(podstate.NextDegraded(pod, podstate.Trouble{Reason: report.GetDegradedReason(), Message: report.GetDegradedMessage()}, metav1.Now()))
	if len(conditions) == 0 {
		return &pb.ReportConnectivityResponse{}, nil
	}
	// A strategic patch leaves the kubelet's conditions alone, and the UID keeps it off a replacement.
	patch, _ := json.Marshal(map[string]any{ // our own types
		"metadata": map[string]any{"uid": pod.UID},
		"status":   map[string]any{"conditions": conditions},
	})
	err = m.service.Delegate.Status().Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, patch))
	if err != nil {
		return nil, status.Errorf(codes.Unavailable, "write the condition of pod %q: %v", pod.Name, err)
	}
	return &pb.ReportConnectivityResponse{}, nil
}

// reportingPod reads without a cache. One that was behind would take the second of two quick
// changes for a repetition, and the condition would stay wrong.
func (m *manager) reportingPod(ctx context.Context, report *pb.ReportConnectivityRequest) (*corev1.Pod, error) {
	key := types.NamespacedName{Namespace: report.GetNamespace(), Name: report.GetPod()}
	unknown := status.Errorf(codes.NotFound, "there is no analysis pod %.300q with that UID in namespace %.80q", key.Name, key.Namespace)
	if served := m.service.WatchNamespace; key.Name == "" || key.Namespace == "" || served != "" && served != key.Namespace {
		return nil, unknown
	}
	pod := &corev1.Pod{}
	if err := m.service.Client.Get(ctx, key, pod); apierrors.IsNotFound(err) {
		return nil, unknown
	} else if err != nil {
		return nil, status.Errorf(codes.Unavailable, "read pod %.300q: %v", key.Name, err)
	}
	switch state := podstate.Read(pod); {
	case string(pod.UID) != report.GetPodUid() || state.Step == "" || !m.service.PodSelector().Matches(labels.Set(pod.Labels)):
		return nil, unknown
	case state.Step != report.GetStep():
		return nil, status.Errorf(codes.PermissionDenied, "pod %q does not belong to step %.300q", pod.Name, report.GetStep())
	case !state.Agent:
		return nil, status.Errorf(codes.FailedPrecondition, "pod %q was made without spec.agent", pod.Name)
	}
	return pod, nil
}
