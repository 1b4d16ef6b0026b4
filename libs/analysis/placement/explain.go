package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/analysis/budget"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// explain sums up why no node takes the newcomer.
func (p *Placer) explain(newcomer *pb.Newcomer, d *demand) *pb.Placement {
	refusal := &pb.Placement{Pod: newcomer.GetPod(), Reason: ReasonNoNode, Message: "the cluster has no nodes"}
	counts, allowed := map[string]int{}, 0
	for _, node := range p.cluster.Nodes {
		why, room := d.refuses(p.nodeState(node.Name), newcomer, nil)
		switch why {
		case notAllowed:
			// These are not counted, or each node that joins another pool would rewrite the step's status.
			refusal.Message = "no node is allowed by nodeLabels and the template"
			continue
		case "":
			why, room = d.refuses(p.nodeState(node.Name), newcomer, newcomer.GetAvoid())
		}
		allowed++
		counts[why]++
		if room {
			refusal.Reason = ReasonNoRoom
		}
	}
	var parts []string
	for _, why := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[why], why))
	}
	if len(parts) > 0 {
		refusal.Message = fmt.Sprintf("0 of %d allowed nodes can take the pod: %.400s", allowed, strings.Join(parts, ", "))
	}
	return refusal
}

// verdicts returns what each node would make of the newcomer. One that has a node is counted there once.
func (p *Placer) verdicts(newcomer *pb.Newcomer, d *demand) []*pb.NodeVerdict {
	previous := p.nodeState(newcomer.GetPreviousNode())
	if present, ok := p.remove(previous, newcomer.GetPod()); ok {
		defer p.add(previous, present)
	}
	var verdicts []*pb.NodeVerdict
	for _, node := range p.cluster.Nodes {
		s := p.nodeState(node.Name)
		why, eligible := d.refuses(s, newcomer, nil)
		verdict := &pb.NodeVerdict{Node: node.Name, Rejection: why}
		switch {
		case d.impossible != nil:
			verdict.Rejection = d.impossible.Error()
		case why == notAllowed:
			verdict.Rejection = "not allowed by nodeLabels or the template"
		case eligible && s.limited:
			s.reckon(verdict, d.bounds, s == previous)
		case eligible:
			verdict.Arithmetic = "it has no budget"
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts
}

func (s *nodeState) reckon(verdict *pb.NodeVerdict, newcomer []budget.Bounds, returns bool) {
	slots, containers := s.slotsFor(newcomer, returns), s.containers+len(newcomer)
	share := budget.Share(s.total, slots)
	use := s.use(newcomer, share)
	limit := use.Beyond(s.use(nil, share))
	verdict.Limit = limit.Proto()
	verdict.Budget = &pb.NodeBudget{
		Node: s.name, Ready: true, Budget: s.total.Proto(), Slots: int32(slots), Share: share.Proto(),
		Containers: int32(containers), Use: use.Proto(), Excess: use.Beyond(s.total).Proto(),
	}
	verdict.Arithmetic = fmt.Sprintf("budget %s / %d slots = share %s; this pod gets %s; with %d of the slots taken, that makes %s",
		s.total, slots, share, limit, containers, use)
}
