package scheduler

import (
	"context"
	"encoding/json"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func (c *scheduler) Resize(ctx context.Context, request *pb.ResizeRequest) (*pb.ResizeResponse, error) {
	if request.GetResourceVersion() == "" {
		return nil, status.Error(codes.InvalidArgument, "resource_version is required")
	}
	pod := &corev1.Pod{}
	pod.Namespace, pod.Name = request.GetPod().GetNamespace(), request.GetPod().GetName()
	err := c.service.Delegate.SubResource("resize").Patch(ctx, pod, client.RawPatch(types.StrategicMergePatchType, resizePatch(request)))
	switch {
	case err == nil:
		return &pb.ResizeResponse{}, nil
	case apierrors.IsConflict(err):
		return nil, status.Error(codes.Aborted, err.Error())
	// A cluster that cannot resize at all has no such subresource.
	case service.IsRefusal(err), apierrors.IsNotFound(err):
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	default:
		return nil, status.Error(codes.Unavailable, err.Error())
	}
}

func resizePatch(request *pb.ResizeRequest) []byte {
	lists := map[string][]any{}
	for _, size := range request.GetContainers() {
		list := "containers"
		if size.GetSidecar() {
			list = "initContainers"
		}
		lists[list] = append(lists[list], map[string]any{
			"name": size.GetName(),
			"resources": corev1.ResourceRequirements{
				Requests: budget.FromProto(size.GetRequest()).List(),
				Limits:   budget.FromProto(size.GetLimit()).List(),
			},
		})
	}
	patch, _ := json.Marshal(map[string]any{ // strings and quantities
		"metadata": map[string]string{"resourceVersion": request.GetResourceVersion()},
		"spec":     lists,
	})
	return patch
}
