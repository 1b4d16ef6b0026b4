package lifecycle

import (
	"fmt"
	"time"

	pb "bitflow.com/bitflow/proto/bitflow/cassandra/v1"
)

// Action is what a step does.
type Action int

// The actions. Of two datacenters' steps, the earlier here is taken: statements may fail until something else has been mended.
const (
	// None waits, or has nothing to wait for.
	None Action = iota
	// DeletePod has the node drained, and started again from the current template.
	DeletePod
	DeleteClaim
	Join
	Mark
	StartTask
	// ResetLogin writes the manager's own role through Node, which asks for no login, and then gives Marks to Nodes.
	ResetLogin
	// Execute runs Statements on Node.
	Execute
	// SetLogins creates the roles through Node, and then gives Marks to Nodes.
	SetLogins
)

// Why a datacenter is not Ready.
const (
	ReasonStarting        = "Starting"
	ReasonNodeDown        = "NodeDown"
	ReasonUpdating        = "Updating"
	ReasonScalingUp       = "ScalingUp"
	ReasonScalingDown     = "ScalingDown"
	ReasonReplacing       = "ReplacingNodes"
	ReasonRepairing       = "Repairing"
	ReasonRebuilding      = "Rebuilding"
	ReasonCleaningUp      = "CleaningUp"
	ReasonSettingLogins   = "SettingLogins"
	ReasonRestoring       = "Restoring"
	ReasonStopping        = "Stopping"
	ReasonStopped         = "Stopped"
	ReasonDecommissioned  = "Decommissioned"
	ReasonNeedsOperator   = "ActionRequired"
	ReasonAddressConflict = "AddressConflict"
)

const (
	// settleTime lets clients connect to a node that has come up, before they lose another.
	settleTime = 10 * time.Second
	// retryTaskAfter keeps a task's error in the status long enough to be read.
	retryTaskAfter = 20 * time.Second
	// lockedOutAfter is how long a new node may take to create the default role.
	lockedOutAfter = 20 * time.Second

	shortPatience = 15 * time.Minute
	// longPatience is for what takes longer the more data there is.
	longPatience = 24 * time.Hour
)

// Step is the next thing that a datacenter needs. The zero value says that it is Ready.
type Step struct {
	Action Action
	// Node is the one that the step is about.
	Node       *Node
	Nodes      []*Node
	Marks      map[string]string
	Join       *pb.JoinRequest
	Task       *pb.Task
	Statements []string
	// MayRescue allows Node to be marked for a rescue, should it refuse every login that the manager has.
	MayRescue bool

	Reason, Message string
	// Patience is how long the step may take before the datacenter counts as stalled.
	Patience time.Duration

	needs need
}

// need is what has to hold of the whole cluster before a step is taken.
type need int

const (
	needsNothing need = iota
	// needsSurvivors is needsWhole but for the hosts whose disks are lost.
	needsSurvivors
	// needsWhole is that every node is up, and that each sees all the others.
	needsWhole
	// needsSchema is that they agree on the schema too. Nodes of different releases may never do so.
	needsSchema
	// needsSpare is needsWhole, for long enough that a node can be spared.
	needsSpare
)

// AtRest reports whether nothing more will happen until the spec changes.
func (s Step) AtRest() bool {
	return s.Reason == "" || s.Reason == ReasonStopped || s.Reason == ReasonDecommissioned
}

func wait(reason string, n *Node, format string, args ...any) *Step {
	return &Step{Reason: reason, Node: n, Message: fmt.Sprintf(format, args...), Patience: shortPatience}
}

// askUser is a wait that only a person can end.
func askUser(format string, args ...any) *Step {
	return &Step{Reason: ReasonNeedsOperator, Message: fmt.Sprintf(format, args...)}
}

func (s *Step) do(action Action, needs need) *Step {
	s.Action, s.needs = action, needs
	return s
}

func (s *Step) slowly() *Step {
	s.Patience = longPatience
	return s
}

func (s *Step) marking(nodes []*Node, marks map[string]string) *Step {
	s.Nodes, s.Marks = nodes, marks
	return s
}

// heldBy turns a step into a wait.
func (s *Step) heldBy(obstacle string) *Step {
	return &Step{Reason: s.Reason, Node: s.Node, Message: s.Message + ", but " + obstacle, Patience: shortPatience}
}

var taskWords = map[pb.Task_Kind]struct{ reason, doing string }{
	pb.Task_KIND_REPAIR:       {ReasonRepairing, "repairing"},
	pb.Task_KIND_CLEANUP:      {ReasonCleaningUp, "removing the data that now belongs to other nodes from"},
	pb.Task_KIND_REBUILD:      {ReasonRebuilding, "streaming another datacenter's data to"},
	pb.Task_KIND_DECOMMISSION: {ReasonScalingDown, "decommissioning"},
}

func awaitTask(n *Node, kind pb.Task_Kind) *Step {
	return wait(taskWords[kind].reason, n, "%s %s", taskWords[kind].doing, n.Name).slowly()
}

func startTask(n *Node, task *pb.Task, needs need) *Step {
	step, last := awaitTask(n, task.GetKind()), n.Agent.GetTask()
	if last.GetError() != "" && last.GetKind() == task.GetKind() && last.GetEndedFor().AsDuration() < retryTaskAfter {
		return step.heldBy("that failed, and will be tried again: " + last.GetError())
	}
	step.Task = task
	return step.do(StartTask, needs)
}
