package steps

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const logLines, logBytes = 100, 32 << 10

func (m *manager) ReadLog(ctx context.Context, request *pb.ReadLogRequest) (*pb.ReadLogResponse, error) {
	if !m.service.Ready() {
		return nil, service.ErrUnsynced
	}
	namespace, step, name := request.GetStep().GetNamespace(), request.GetStep().GetName(), request.GetPod()
	missing := status.Errorf(codes.NotFound, "step %.300q has no pod %.300q", step, name)
	known := m.pods.Get(namespace, name)
	if known == nil && m.mirror.Read(types.NamespacedName{Namespace: namespace, Name: step}, name).Assignments[name] != nil {
		return &pb.ReadLogResponse{}, nil // It is due, and has printed nothing so far.
	} else if known == nil || step == "" || known.Step != step {
		return nil, missing
	}
	pods := m.core.Pods(namespace)
	pod, err := pods.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && pod.UID != known.UID {
		return nil, missing
	} else if err != nil {
		return nil, status.Errorf(codes.Unavailable, "read the pod: %v", err)
	}

	response := &pb.ReadLogResponse{}
	for _, r := range runsOf(pod, time.Now()) {
		log := &pb.ContainerLog{Container: r.container}
		if !r.ended.IsZero() {
			log.Ended = timestamppb.New(r.ended)
		}
		stream, err := pods.GetLogs(name, &corev1.PodLogOptions{Container: r.container, Previous: r.previous, TailLines: new(int64(logLines))}).Stream(ctx)
		if err == nil {
			log.Text, err = endOf(stream, logBytes)
			err = errors.Join(err, stream.Close())
		}
		if err != nil {
			log.Error = err.Error()
		}
		response.Logs = append(response.Logs, log)
	}
	return response, nil
}

// run is one run of a container.
type run struct {
	container string
	// previous is as in a request for its log.
	previous bool
	ended    time.Time
}

// runsOf picks the logs that tell most about a pod: that of its last crash, while that matters, and that of its first container now.
func runsOf(pod *corev1.Pod, now time.Time) (runs []run) {
	var crash run
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		exit := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		if exit == nil {
			continue
		}
		done := container.Ready && container.State.Terminated != nil && exit.ExitCode == 0 // an init container
		forgotten := container.Ready && now.Sub(exit.FinishedAt.Time) >= podstate.CrashShown
		if !done && !forgotten && !exit.FinishedAt.Time.Before(crash.ended) {
			crash = run{container.Name, container.State.Terminated == nil, exit.FinishedAt.Time}
		}
	}
	if crash.container != "" {
		runs = append(runs, crash)
	}
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == pod.Spec.Containers[0].Name && container.State.Running != nil {
			runs = append(runs, run{container: container.Name})
		}
	}
	return runs
}

// endOf returns the last bytes of a log. The API's own limit would keep the first, and a crash is at the end.
func endOf(log io.Reader, size int) (string, error) {
	end, chunk := []byte{}, make([]byte, size)
	for {
		n, err := log.Read(chunk)
		end = append(end, chunk[:n]...)
		end = end[max(len(end)-size, 0):]
		if errors.Is(err, io.EOF) {
			return strings.ToValidUTF8(string(end), "\uFFFD"), nil
		} else if err != nil {
			return "", err
		}
	}
}
