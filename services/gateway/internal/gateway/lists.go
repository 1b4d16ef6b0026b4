package gateway

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// visible returns those of the items that were asked for, and that the caller has the rights to, sorted.
func visible[T named](ctx context.Context, a *access, asked string, items []T, rightsIn func(string) []right) ([]T, error) {
	present := sets.New(asked)
	if asked == "" {
		present = namespacesOf(items)
	}
	shown, err := a.readable(ctx, asked, present, rightsIn)
	if err != nil {
		return nil, err
	}
	return within(items, shown), nil
}

func (g *gateway) GetRegions(ctx context.Context, request *pb.GetRegionsRequest) (*pb.GetRegionsResponse, error) {
	regions, err := g.listRegions(ctx, request.GetNamespace())
	return &pb.GetRegionsResponse{Regions: regions}, err
}

func (g *gateway) listRegions(ctx context.Context, namespace string) ([]*pb.Region, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := service.Collect(g.regions.ListRegions(ctx, &pb.ListRegionsRequest{}))
	if err != nil {
		return nil, unavailable("coordinator", err)
	}
	return visible(ctx, g.access, namespace, list.GetRegions(), toListRegions)
}

// regionOf returns the region that a step belongs to, or nil. A valid region has its start step even before it has members.
func regionOf(step key, regions []*pb.Region) *pb.Region {
	for _, region := range regions {
		starts := region.GetStartStep() == step.name && region.GetValidationError() == ""
		if region.GetNamespace() == step.namespace && (starts || slices.Contains(region.GetSteps(), step.name)) {
			return region
		}
	}
	return nil
}

func (g *gateway) GetWorkflows(ctx context.Context, request *pb.GetWorkflowsRequest) (*pb.GetWorkflowsResponse, error) {
	if g.workflows == nil {
		return &pb.GetWorkflowsResponse{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	list, err := service.Collect(g.workflows.ListWorkflows(ctx, &pb.ListWorkflowsRequest{}))
	if err != nil {
		return nil, unavailable("workflow manager", err)
	}
	workflows, err := visible(ctx, g.access, request.GetNamespace(), list.GetWorkflows(), toListWorkflows)
	return &pb.GetWorkflowsResponse{Enabled: true, Workflows: workflows}, err
}

func (g *gateway) GetFunctions(ctx context.Context, request *pb.GetFunctionsRequest) (*pb.GetFunctionsResponse, error) {
	if g.workflows == nil {
		return &pb.GetFunctionsResponse{}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	list, err := service.Collect(g.workflows.ListFunctions(ctx, &pb.ListFunctionsRequest{}))
	if err != nil {
		return nil, unavailable("workflow manager", err)
	}
	functions, err := visible(ctx, g.access, request.GetNamespace(), list.GetFunctions(), toListFunctions)
	return &pb.GetFunctionsResponse{Enabled: true, Functions: functions}, err
}
