package gateway

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"bitflow.com/bitflow/libs/analysis/rollout"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

func (g *gateway) Explain(ctx context.Context, request *pb.ExplainRequest) (*pb.ExplainResponse, error) {
	if request.GetMaxNodes() < 0 {
		return nil, status.Error(codes.InvalidArgument, "maxNodes: it must not be negative")
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	namespace, err := g.enter(ctx, request.GetNamespace(), toRead)
	if err != nil {
		return nil, err
	}
	step := &pb.Ref{Namespace: namespace, Name: request.GetStep()}
	match, err := g.matcher.ExplainMatch(ctx, &pb.ExplainMatchRequest{Step: step, Source: request.GetSource()}, service.LargeReply)
	if err != nil {
		return nil, relay("matcher", err)
	}
	if request.GetStep() == "" {
		return sourceExplanation(request.GetSource(), match), nil
	}
	pod := &pb.ExplainPodResponse{}
	if request.GetSource() == "" || match.GetPod() != "" {
		if pod, err = g.pods.ExplainPod(ctx, &pb.ExplainPodRequest{Step: step, Pod: match.GetPod(), MaxNodes: request.GetMaxNodes()}, service.LargeReply); err != nil {
			pod = &pb.ExplainPodResponse{State: match.GetPod() + " is due", Warning: "the pod manager does not answer"}
		}
	}
	if err := g.access.allow(ctx, toListNodes); status.Code(err) == codes.PermissionDenied {
		pod.Nodes, pod.HiddenNodes = nil, 0
	} else if err != nil {
		return nil, err
	}
	regions, _ := g.listRegions(ctx, namespace) // the rest is worth telling without them
	return explanation(request.GetSource(), match, pod, regionOf(keyOf(step), regions)), nil
}

func explanation(source string, match *pb.ExplainMatchResponse, pod *pb.ExplainPodResponse, region *pb.Region) *pb.ExplainResponse {
	e := &pb.ExplainResponse{
		Checks: match.GetChecks(), Pod: match.GetPod(), NearMisses: match.GetNearMisses(), NearMissesFound: match.GetNearMissesFound(), Nodes: pod.GetNodes(),
		HiddenNodes: pod.GetHiddenNodes(),
	}

	step, progress := match.GetStep().GetName(), match.GetStep().GetProgress()
	failed := slices.IndexFunc(e.GetChecks(), func(check *pb.Check) bool { return !check.GetHolds() })
	switch {
	case match.GetStep().GetValidationError() != "":
		e.Summary = fmt.Sprintf("Step %s is invalid, and its pods are left alone: %s", step, match.GetStep().GetValidationError())
	case source == "" && progress == nil:
		e.Summary = fmt.Sprintf("Step %s has no status yet", step)
	case source == "" && progress.GetReady() && progress.GetDesiredPods() == 0:
		e.Summary = fmt.Sprintf("Step %s takes none of the %d sources", step, match.GetSources())
	case source == "" && len(e.GetChecks()) == 0:
		e.Summary, e.Running = fmt.Sprintf("Step %s is a singleton: %s", step, progress.GetMessage()), progress.GetReady()
	case source == "":
		e.Summary = fmt.Sprintf("Step %s takes %d of %d sources: %s", step, progress.GetMatchedSources(), match.GetSources(), progress.GetMessage())
		e.Running = progress.GetReady()
	case failed >= 0:
		check := e.GetChecks()[failed]
		e.Summary = fmt.Sprintf("Step %s does not take source %s: %s fails, as %s", step, source, check.GetField(), cmp.Or(check.GetNearMiss(), check.GetEvidence()))
	default:
		e.Summary, e.Running = fmt.Sprintf("Step %s takes source %s: pod %s", step, source, pod.GetState()), pod.GetRunning()
		// Only the leader knows of quotas and of whose turn it is, and it says so in the status.
		if !e.GetRunning() && slices.Contains([]string{rollout.ReasonMaxPods, rollout.ReasonRefused, rollout.ReasonNameTaken}, progress.GetReason()) {
			e.Summary += "; the step reports: " + progress.GetMessage()
		}
	}
	if source == "" {
		e.Summary += clause("connectivity is ", connectivityOf(progress), "")
	} else {
		e.Summary += clause("its connectivity is ", pod.GetConnectivity(), pod.GetConnectivityMessage())
		if nodes := e.GetNodes(); len(nodes) > 0 {
			e.Summary += clause("node "+nodes[0].GetNode()+" is ", nodes[0].GetTrouble(), "")
		}
	}
	if failed < 0 || source == "" {
		e.Summary += clause("region "+region.GetName()+" is ", region.GetState(), region.GetMessage())
	}
	e.Summary += clause("", pod.GetWarning(), "")
	return e
}

func sourceExplanation(source string, match *pb.ExplainMatchResponse) *pb.ExplainResponse {
	e := &pb.ExplainResponse{Takers: match.GetTakers(), NearMisses: match.GetNearMisses(), NearMissesFound: match.GetNearMissesFound()}
	failed := slices.IndexFunc(match.GetChecks(), func(check *pb.Check) bool { return !check.GetHolds() })
	switch takers := e.GetTakers(); {
	case failed >= 0:
		e.Summary = fmt.Sprintf("No pod is started for source %s: %s", source, match.GetChecks()[failed].GetEvidence())
	case len(takers) == 0:
		e.Summary = "No step takes source " + source
	case len(takers) == 1:
		e.Summary, e.Running = fmt.Sprintf("Step %s takes source %s", takers[0].GetStep(), source), true
	default:
		e.Summary, e.Running = fmt.Sprintf("%d steps take source %s", len(takers), source), true
	}
	return e
}

// clause is what a summary says about a state, which is nothing if there is none.
func clause(subject, state, cause string) string {
	switch {
	case state == "":
		return ""
	case cause == "":
		return "; " + subject + state
	default:
		return "; " + subject + state + " (" + cause + ")"
	}
}
