package gateway

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/analysis"
	"bitflow.com/bitflow/libs/analysis/installation"
	"bitflow.com/bitflow/libs/analysis/lineage"
	"bitflow.com/bitflow/libs/analysis/match"
	"bitflow.com/bitflow/libs/analysis/podstate"
	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/analysis/roster"
	"bitflow.com/bitflow/libs/analysis/settings"
	"bitflow.com/bitflow/libs/analysis/spec"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

type name = types.NamespacedName

// services stands in for the connections to the matcher and the pod manager. The index, the catalog and the roster behind them are real.
type services struct {
	grpc.ClientConnInterface
	index   *match.Index
	catalog *match.Catalog
	roster  *roster.Roster
	pods    map[name]*podstate.Pod
	// bytes counts what requests and replies have carried.
	bytes int
}

func newServices() (*services, *gateway) {
	s := &services{index: match.NewIndex(""), roster: roster.New(), pods: map[name]*podstate.Pod{}}
	s.catalog = match.NewCatalog(s.index)
	return s, &gateway{
		service: &analysis.Service{Service: &service.Service{Config: &service.Config{}}}, matcher: pb.NewMatcherServiceClient(s), pods: pb.NewPodManagerServiceClient(s),
		searches: semaphore.NewWeighted(1),
	}
}

func (s *services) Invoke(_ context.Context, method string, request, reply any, _ ...grpc.CallOption) (err error) {
	var answer proto.Message
	switch request := request.(type) {
	case *pb.PageSourcesRequest:
		answer, err = s.catalog.PageSources(request)
	case *pb.PageStepsRequest:
		answer = s.catalog.PageSteps(request)
	case *pb.FindSourcesRequest:
		answer = s.catalog.FindSources(request)
	case *pb.SearchSourcesRequest:
		answer = s.catalog.SearchSources(request)
	case *pb.CountSourcesRequest:
		answer = s.catalog.CountSources(request)
	case *pb.CountFlowsRequest:
		answer = s.catalog.CountFlows(request)
	case *pb.PagePodsRequest:
		answer = s.roster.PagePods(request)
	case *pb.FindPodsRequest:
		answer = s.roster.FindPods(request)
	case *pb.CountPodsRequest:
		answer = s.roster.CountPods(request)
	case *pb.SampleTroublesRequest:
		answer = s.roster.SampleTroubles(request)
	default:
		err = fmt.Errorf("%s is not expected", method)
	}
	if err == nil {
		s.bytes += proto.Size(request.(proto.Message)) + proto.Size(answer)
		proto.Merge(reply.(proto.Message), answer)
	}
	return err
}

func (s *services) setStep(step *spec.Step, progress *pb.Progress) {
	s.index.SetStep(step)
	s.catalog.FileStep(name{Namespace: step.Namespace, Name: step.Name}, progress)
}

// settle files what has changed, and those pods.
func (s *services) settle(pods ...name) {
	changed := s.index.Settle().Pods.Insert(pods...)
	for done := false; !done; {
		done = s.catalog.CatchUp(3)
	}
	judges := map[*spec.Step]rollout.Step{}
	for key := range changed {
		assignment := s.index.Assignment(key.Name)
		step, _ := s.index.Step(name{Namespace: key.Namespace, Name: assignment.GetStep()})
		if _, known := judges[step]; !known {
			judges[step] = rollout.NewStep(step, &installation.Installation{}, settings.Settings{})
		}
		s.roster.Set(key, judges[step], assignment, s.pods[key], time.Now())
	}
}

// start gives an assignment a pod that is Ready, and stores its outputs.
func (s *services) start(key name) *podstate.Pod {
	a := s.index.Assignment(key.Name)
	s.pods[key] = &podstate.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Step: a.GetStep(), Source: a.GetSource().GetName(), Group: a.GetGroup(),
		Origin: a.GetOrigin(), Node: "node", Phase: corev1.PodRunning, ReadySince: time.Unix(1, 0),
	}
	for _, output := range a.GetOutputs() {
		s.index.SetSource(spec.ReadSource(lineage.Source(a, output, lineage.StepOwner(a.GetStep(), "uid"), &lineage.Producer{Address: "192.0.2.1"}, nil)))
	}
	return s.pods[key]
}

// everything is the overview that /status is answered from.
func (s *services) everything(namespaces ...string) *overview {
	matches := &pb.ListMatchesResponse{Matches: slices.Collect(s.index.Matches("")), Planned: slices.Collect(s.index.Planned("")), Kept: slices.Collect(s.index.Kept(""))}
	for key := range s.index.Everything().Steps {
		matches.Steps = append(matches.Steps, s.catalog.Step(key))
	}
	return join(proto.CloneOf(matches), proto.CloneOf(s.roster.ListPods("")), sets.New(namespaces...))
}

func sorted[V any](objects map[name]V) []name {
	return slices.SortedFunc(maps.Keys(objects), func(a, b name) int { return strings.Compare(a.String(), b.String()) })
}
