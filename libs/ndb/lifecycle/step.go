package lifecycle

import (
	"fmt"
	"time"
)

// Action is what a step does.
type Action int

// The actions.
const (
	// None waits, or has nothing to wait for.
	None Action = iota
	// DeletePod has Node start again from the current template.
	DeletePod
	// Start and Wipe are orders to Node's own agent.
	Start
	Wipe
	// Stop, StopDataNodes and CreateNodeGroup go to MGM, through the management node Via.
	Stop
	StopDataNodes
	CreateNodeGroup
	// AddDataNodes grows the StatefulSet.
	AddDataNodes
	// Reorganize has Node begin to spread the tables, and NoteReorganized puts into the status that it has ended.
	Reorganize
	NoteReorganized
)

// Why a cluster is not Ready.
const (
	ReasonStarting         = "Starting"
	ReasonNodeDown         = "NodeDown"
	ReasonUpdating         = "Updating"
	ReasonScalingUp        = "ScalingUp"
	ReasonReorganizing     = "Reorganizing"
	ReasonReorganizeFailed = "ReorganizationFailed"
	ReasonNeedsFullRestart = "NeedsFullRestart"
)

const (
	// Patience is how long a step may take before the cluster counts as stalled.
	Patience = 15 * time.Minute
	// longPatience is for what takes longer the more data there is.
	longPatience = 24 * time.Hour
	// retryAfter keeps a failure in the status long enough to be read.
	retryAfter = 20 * time.Second
)

// Step is the next thing that a cluster needs. The zero value says that it is Ready.
type Step struct {
	Action Action
	// Node is the one that the step is about.
	Node, Via *Node
	// IDs are those of a new node group.
	IDs []int32
	// Healthy is set if the step stops a node that serves, or wipes one.
	Healthy bool
	// Warning is the reason of its Event, if it mends what should not have happened.
	Warning string

	Reason, Message string
	Patience        time.Duration
}

func wait(reason string, n *Node, format string, args ...any) *Step {
	return &Step{Reason: reason, Node: n, Message: fmt.Sprintf(format, args...), Patience: Patience}
}

func (s *Step) do(action Action, via *Node) *Step {
	s.Action, s.Via = action, via
	return s
}

func (s *Step) carefully() *Step {
	s.Healthy = true
	return s
}

// stalled is for a wait that may need a person.
func (s *Step) stalled() *Step {
	s.Patience = 0
	return s
}

func (s *Step) slowly() *Step {
	s.Patience = longPatience
	return s
}
