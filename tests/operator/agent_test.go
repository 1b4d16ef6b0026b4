package operator_test

import (
	"errors"
	"net"
	"os"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/tests/rig"
)

func TestConnectivityShowsInThePodAndTheStepAndChangesNothingElse(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	s.Sources("a", 2, "stage=0")
	s.Step("s", "0", "", `agent: true`)
	s.Step("plain", "", "", `type: singleton`)
	pods, plain := s.WaitPods(2, "s"), s.WaitPods(1, "plain")[0]

	// The replicas take turns, so one that does not lead serves too.
	var replicas []pb.PodManagerServiceClient
	for _, name := range s.Processes(rig.PodManager) {
		connection, err := grpc.NewClient(s.GRPCAddress(name), grpc.WithTransportCredentials(insecure.NewCredentials()))
		rig.Must(t, err)
		defer connection.Close()
		replicas = append(replicas, pb.NewPodManagerServiceClient(connection))
	}
	report := func(pod corev1.Pod, step, connectivity, message string) error {
		replicas = append(replicas[1:], replicas[0])
		_, err := replicas[0].ReportConnectivity(t.Context(), &pb.ReportConnectivityRequest{
			Namespace: s.Name, Step: step, Pod: pod.Name, PodUid: string(pod.UID), Connectivity: connectivity, Message: message,
		})
		return err
	}
	shows := func(counts apiv1.ConnectivityCounts, condition ...string) {
		t.Helper()
		rig.Eventually(t, func() error {
			reported, err := s.Status("s")
			var got []string
			for _, c := range s.Pods("s")[0].Status.Conditions {
				if c.Type == apiv1.PodConnected {
					got = append(got, string(c.Status), c.Reason, c.Message)
				}
			}
			return errors.Join(err, rig.Equal("counts", &counts, reported.Connectivity), rig.Equal("condition", condition, got))
		})
		s.WaitReady("s", 2)
	}

	shows(apiv1.ConnectivityCounts{})
	rig.Must(t, report(pods[0], "s", "Partial", "b is down"), report(pods[0], "s", "Partial", "b is down"), report(pods[1], "s", "None", ""))
	shows(apiv1.ConnectivityCounts{Partial: 1, None: 1}, "False", "Partial", "b is down")
	rig.Must(t, report(pods[0], "s", "Full", ""))
	shows(apiv1.ConnectivityCounts{Full: 1, None: 1}, "True", "Full", "")

	earlier := pods[0]
	earlier.UID = "of-an-earlier-pod"
	rig.Must(t,
		rig.Equal("a bad value", codes.InvalidArgument, status.Code(report(pods[0], "s", "full", ""))),
		rig.Equal("an earlier pod", codes.NotFound, status.Code(report(earlier, "s", "None", ""))),
		rig.Equal("another step", codes.PermissionDenied, status.Code(report(pods[0], "plain", "None", ""))),
		rig.Equal("no agent", codes.FailedPrecondition, status.Code(report(plain, "plain", "None", ""))),
		rig.Equal("writes", 3, len(s.Writes(s.Began, "PATCH", "pods/.*/status"))),
		rig.Equal("counts without an agent", nil, s.WaitCondition("plain", apiv1.ConditionReady, "PodsReady", "").Connectivity),
		s.Kept(pods),
	)
}

func TestADegradedPodShowsInItsStepWhichStaysReady(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	s.Sources("a", 2, "stage=0")
	s.Step("s", "0", "", `agent: true`)
	pods := s.WaitPods(2, "s")
	s.WaitReady("s", 2)
	connection, err := grpc.NewClient(s.GRPCAddress(s.Processes(rig.PodManager)[0]), grpc.WithTransportCredentials(insecure.NewCredentials()))
	rig.Must(t, err)
	defer connection.Close()
	report := func(pod corev1.Pod, reason, message string) error {
		_, err := pb.NewPodManagerServiceClient(connection).ReportConnectivity(t.Context(), &pb.ReportConnectivityRequest{
			Namespace: s.Name, Step: "s", Pod: pod.Name, PodUid: string(pod.UID), Connectivity: "Full", DegradedReason: reason, DegradedMessage: message,
		})
		return err
	}

	rig.Must(t, report(pods[0], "", ""), report(pods[1], "", ""))
	rig.Eventually(t, func() error {
		reported, err := s.Status("s")
		return errors.Join(err, rig.Equal("counts", &apiv1.ConnectivityCounts{Full: 2}, reported.Connectivity), rig.Equal("conditions", 3, len(reported.Conditions)))
	})

	rig.Must(t, report(pods[0], "TooManyStreams", "no room"), report(pods[0], "TooManyStreams", "no room"), report(pods[1], "TooManyStreams", "none either"))
	s.WaitCondition("s", apiv1.ConditionDegraded, "TooManyStreams", "pod "+pods[0].Name+": no room (and 1 more)")
	s.WaitReady("s", 2)
	s.WaitEvent("TooManyStreams", "")
	rig.Eventually(t, func() error {
		return s.Prints("status", 1, "Degraded: TooManyStreams", "step s is degraded: pod "+pods[0].Name)
	})

	rig.Must(t, report(pods[0], "", ""), report(pods[1], "not one word", "odd"))
	s.WaitCondition("s", apiv1.ConditionDegraded, "Degraded", "odd")
	rig.Must(t, report(pods[1], "", ""), report(pods[1], "", ""))
	recovered := s.WaitCondition("s", apiv1.ConditionDegraded, "Recovered", "")
	rig.Must(t,
		rig.Equal("whether Degraded is false", true, meta.IsStatusConditionFalse(recovered.Conditions, apiv1.ConditionDegraded)),
		rig.Equal("writes", 7, len(s.Writes(s.Began, "PATCH", "pods/.*/status"))),
		s.Kept(pods),
	)
}

func TestAnAgentIsHintedWhenItsSourceListChanges(t *testing.T) {
	s := parallel(t)
	s.Node("a", 16)
	first := s.Source("a", "stage=0")
	s.Step("all", "0", "", `{type: all-to-one, agent: true}`)
	s.Step("one", "0", "", `{followSource: true, agent: true}`)
	s.Step("plain", "0", "", `type: all-to-one`)
	s.WaitPods(3)

	// The simulated pods have loopback addresses, on which the test listens in their place.
	sockets := map[string]net.PacketConn{}
	for _, step := range []string{"all", "one", "plain"} {
		s.WaitReady(step, 1)
		socket, err := net.ListenPacket("udp", net.JoinHostPort(s.Pods(step)[0].Status.PodIP, "10000"))
		rig.Must(t, err)
		defer socket.Close()
		sockets[step] = socket
	}
	receive := func(step string, patience time.Duration) error {
		rig.Must(t, sockets[step].SetReadDeadline(time.Now().Add(patience)))
		_, _, err := sockets[step].ReadFrom(make([]byte, 1))
		return err
	}

	second := s.Source("b", "stage=0")
	rig.Must(t, receive("all", rig.Patience))
	s.Patch(first, `spec: {url: "tcp://moved.invalid:1"}`)
	rig.Must(t, receive("all", rig.Patience), receive("one", rig.Patience))
	s.Delete(second)
	rig.Must(t, receive("all", rig.Patience))

	s.Patch(first, `metadata: {labels: {unrelated: change}}`)
	s.Settle()
	for step := range sockets {
		if err := receive(step, time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the pod of step %s got a further hint (%v)", step, err)
		}
	}
}
