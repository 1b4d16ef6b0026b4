package capacity

import (
	"context"

	"bitflow.com/bitflow/libs/analysis/budget"
	"bitflow.com/bitflow/libs/analysis/placement"
	"bitflow.com/bitflow/libs/analysis/podstate"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// Ask puts one request to the scheduler, with that occupancy. It needs no ledger, so any replica can.
func Ask(ctx context.Context, scheduler pb.SchedulerServiceClient, request *pb.PlaceRequest, occupancy map[string][]*pb.Occupant) (*pb.PlaceResponse, error) {
	for node, occupants := range occupancy {
		request.Occupancy = append(request.Occupancy, &pb.Occupancy{Node: node, Occupants: occupants})
	}
	session, err := openSession(ctx, scheduler, func(*pb.Notice) {})
	if err != nil {
		return nil, err
	}
	defer session.close()
	return session.exchange(request)
}

// Budgets returns the budget of every node, given every pod.
func Budgets(ctx context.Context, scheduler pb.SchedulerServiceClient, pods []*podstate.Pod) ([]*pb.NodeBudget, error) {
	asTheyAre := placement.Occupancy(pods, func(*podstate.Pod) *pb.Demand { return nil })
	response, err := Ask(ctx, scheduler, &pb.PlaceRequest{AllNodes: true}, asTheyAre)
	if err != nil {
		return nil, err
	}
	return Tally(response.GetLayouts(), pods), nil
}

// Tally sets what the pods take now against the budget of each node that is laid out.
func Tally(layouts []*pb.Layout, pods []*podstate.Pod) []*pb.NodeBudget {
	use, containers := map[string]budget.Size{}, map[string]int{}
	for _, pod := range pods {
		if !pod.Ended() {
			use[pod.Node] = use[pod.Node].Plus(pod.Use())
			containers[pod.Node] += len(pod.Containers)
		}
	}
	var nodes []*pb.NodeBudget
	for _, layout := range layouts {
		name := layout.GetNode()
		node := &pb.NodeBudget{
			Node: name, Ready: layout.GetReady(), Budget: layout.GetBudget(), Slots: layout.GetSlots(), Share: layout.GetShare(),
			Containers: int32(containers[name]), Use: use[name].Proto(),
		}
		if layout.GetBudget() != nil {
			node.Excess = use[name].Beyond(budget.FromProto(layout.GetBudget())).Proto()
		}
		nodes = append(nodes, node)
	}
	return nodes
}
