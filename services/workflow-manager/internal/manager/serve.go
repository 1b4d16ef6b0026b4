package manager

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
	"bitflow.com/bitflow/services/workflow-manager/internal/plan"
)

// server answers from the watches, on every replica.
type server struct {
	pb.UnimplementedWorkflowManagerServiceServer
	service *service.Service
	*caches
}

func (s *server) LocateWorkflow(_ context.Context, request *pb.LocateWorkflowRequest) (*pb.LocateWorkflowResponse, error) {
	if !s.service.Ready() {
		return nil, service.ErrUnsynced
	}
	name := key{Namespace: request.GetWorkflow().GetNamespace(), Name: request.GetWorkflow().GetName()}
	declared := s.workflows.Get(name)
	if s.namespaces.Taken(name.Namespace) {
		return nil, status.Errorf(codes.NotFound, "namespace %s is served by the installation %s", name.Namespace, s.namespaces.Holder(name.Namespace))
	} else if declared == nil {
		return nil, status.Errorf(codes.NotFound, "there is no workflow %.80q in namespace %.80q", name.Name, name.Namespace)
	}
	located := &pb.LocateWorkflowResponse{}
	for _, pod := range s.podsOf(name) {
		if pod.Ready {
			located.Addresses = append(located.Addresses, pod.Address())
		}
	}
	if len(located.Addresses) == 0 {
		located.Message = cmp.Or(plan.FaultIn(declared.Status.Conditions).Message, "its status is not up to date yet")
	}
	return located, nil
}

func (s *server) ListWorkflows(_ *pb.ListWorkflowsRequest, stream pb.WorkflowManagerService_ListWorkflowsServer) error {
	if !s.service.Ready() {
		return service.ErrUnsynced
	}
	whole := &pb.ListWorkflowsResponse{}
	for _, declared := range s.workflows.In(metav1.NamespaceAll) {
		if !s.namespaces.Taken(declared.Namespace) {
			whole.Workflows = append(whole.Workflows, s.describeWorkflow(declared))
		}
	}
	return service.SendSplit(whole, stream.Send)
}

func (s *server) ListFunctions(_ *pb.ListFunctionsRequest, stream pb.WorkflowManagerService_ListFunctionsServer) error {
	if !s.service.Ready() {
		return service.ErrUnsynced
	}
	whole := &pb.ListFunctionsResponse{}
	for _, function := range s.functions.In(metav1.NamespaceAll) {
		if spec := function.Spec; !s.namespaces.Taken(function.Namespace) {
			noCode := plan.ReadFunction(function, s.stored(function)).Fault
			whole.Functions = append(whole.Functions, &pb.Function{
				Namespace: function.Namespace, Name: function.Name, Environment: string(spec.Environment),
				Cpu: text(spec.Resource.CPU), Memory: text(spec.Resource.Memory), Digest: spec.Digest,
				HasCode: noCode.None(), Trouble: cmp.Or(noCode.Message, loadError(function)),
				Workflows: flatten(s.callers(service.KeyOf(function)), controller.Name),
			})
		}
	}
	return service.SendSplit(whole, stream.Send)
}

func loadError(function *serverless.Function) string {
	if fault := plan.FaultIn(function.Status.Conditions); fault.Reason == plan.ReasonFunctionBroken && function.Status.ObservedGeneration == function.Generation {
		return fault.Message
	}
	return ""
}

func text(quantity *resource.Quantity) string {
	if quantity == nil {
		return ""
	}
	return new(quantity.DeepCopy()).String() // which writes to its receiver
}

func (s *server) describeWorkflow(declared *serverless.Workflow) *pb.Workflow {
	described := &pb.Workflow{
		Namespace: declared.Namespace, Name: declared.Name, Replicas: declared.Status.Replicas,
		Reason: plan.ReasonStarting, Message: "its status is not up to date yet",
	}
	if ready := meta.FindStatusCondition(declared.Status.Conditions, serverless.ConditionReady); ready != nil && ready.ObservedGeneration == declared.Generation {
		described.Ready, described.Reason, described.Message = ready.Status == metav1.ConditionTrue, ready.Reason, ready.Message
	}
	for _, flow := range declared.Spec.Flows {
		described.Flows = append(described.Flows, &pb.WorkflowFlow{
			Name: flow.Name, Function: flow.Function, Statement: string(cmp.Or(flow.Statement, serverless.Direct)), Role: string(flow.Role),
			Outputs: flow.Outputs, Branches: branches(flow.Conditions),
		})
	}
	reports := map[string]report{}
	if runtime := s.runtimes.Get(service.KeyOf(declared)); runtime != nil {
		for _, pod := range runtime.Status.Pods {
			reports[pod.Name] = pod.Functions
		}
	}
	for _, pod := range s.podsOf(service.KeyOf(declared)) {
		described.Pods = append(described.Pods, describePod(pod, reports[pod.Name]))
	}
	described.Health = health(described)
	return described
}

func describePod(pod *plan.Pod, functions report) *pb.WorkflowPod {
	described := &pb.WorkflowPod{Name: pod.Name, Node: pod.Node, Ready: pod.Ready, Processes: map[string]int32{}, Errors: map[string]string{}}
	for _, function := range functions {
		described.Processes[function.Name] = function.Processes
		if function.Error != "" {
			described.Errors[function.Name] = function.Error
		}
	}
	return described
}

func health(workflow *pb.Workflow) pb.Health {
	switch {
	case workflow.Ready:
		return pb.Health_HEALTH_OK
	case workflow.Reason == plan.ReasonScaledToZero:
		return pb.Health_HEALTH_IDLE
	case plan.NeedsAttention(workflow.Reason):
		return pb.Health_HEALTH_FAILING
	}
	return pb.Health_HEALTH_WAITING
}

// branches returns the flows that conditions can pick, with those that are written inside them.
func branches(conditions []serverless.Condition) (flows []string) {
	for _, condition := range conditions {
		for _, branch := range []serverless.Branch{condition.Destination.IsTrue, condition.Destination.IsFalse} {
			flows = append(flows, branch.Flows...)
			for _, nested := range branch.Conditions {
				if inline := make([]serverless.Condition, 1); json.Unmarshal(nested.Raw, &inline[0]) == nil {
					flows = append(flows, branches(inline)...)
				}
			}
		}
	}
	slices.Sort(flows)
	return slices.Compact(flows)
}
