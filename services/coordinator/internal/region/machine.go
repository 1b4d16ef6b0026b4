package region

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"bitflow.com/bitflow/libs/analysis/settings"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const (
	defaultPeriod   = 30 * time.Second
	defaultTimeout  = 180 * time.Second
	defaultAttempts = 5

	causeRewired = "its members have changed"
)

// Pod is what is known of a member's pod. The zero value is one that does not run.
type Pod struct {
	// Address is empty unless the pod is Running.
	Address                       string
	Ready, Terminating, Restarted bool
	// Report is the agent's latest, if it has sent any to this replica.
	Report *pb.MemberReport
	// Silent is set once it has missed several polls.
	Silent bool
}

// machine is a region's status on its way to the next.
type machine struct {
	apiv1.RegionStatus
	region  *apiv1.BitflowRegion
	desired []apiv1.RegionMember
	podOf   func(name string) Pod
	now     time.Time
	// due is when to look again, and waiting what for.
	due     time.Time
	waiting string
}

// Next takes at most one step from a region's status. It also returns when the next could be due if nothing else happens.
func Next(r *apiv1.BitflowRegion, membership Membership, podOf func(name string) Pod, now time.Time) (apiv1.RegionStatus, time.Time) {
	m := &machine{RegionStatus: *r.Status.DeepCopy(), region: r, desired: membership.Members, podOf: podOf, now: now}
	request := r.Annotations[apiv1.AnnotationReset]
	switch {
	case m.State == "":
		m.CompleteCheckpoints, m.HandledReset = []int64{0}, request
		m.enter(apiv1.RegionStarted)
	case request != "" && request != m.HandledReset:
		m.HandledReset, m.ResetAttempts = request, 0
		m.reset("a reset was requested")
	case m.State == apiv1.RegionFailed && len(m.desired) > 0:
	case !working(&m.RegionStatus):
		m.callRoll()
	default:
		if cause := m.loss(); cause != "" {
			m.ResetCause = cause
			m.enter(apiv1.RegionUnhealthy)
		} else {
			m.advance()
		}
	}
	m.ObservedGeneration = r.Generation
	m.setConditions(membership)
	return m.RegionStatus, m.due
}

// working reports whether the members are in an epoch.
func working(status *apiv1.RegionStatus) bool {
	return len(status.Members) > 0 && status.State != apiv1.RegionUnhealthy && status.State != apiv1.RegionFailed
}

func (m *machine) enter(state apiv1.RegionState) {
	m.State, m.Since = state, metav1.NewMicroTime(m.now.Truncate(time.Microsecond))
	m.Sequence++
}

// callRoll starts an epoch once every member has answered since the region stopped. A pod's status
// cannot show that: it says Ready for a while after its process has died.
func (m *machine) callRoll() {
	if len(m.desired) == 0 {
		m.waiting = fmt.Sprintf("step %q to have a pod", m.region.Spec.StartStep)
		if m.State != apiv1.RegionStarted {
			m.Members, m.ResetAttempts = nil, 0
			m.enter(apiv1.RegionStarted)
		}
		return
	}
	m.waiting = m.absentee(m.Sequence)
	if m.waiting != "" {
		return
	}
	restarted := slices.IndexFunc(m.desired, func(member apiv1.RegionMember) bool { return m.podOf(member.Pod).Restarted })
	switch {
	case m.State != apiv1.RegionStarted:
		m.reset(m.withRestart(m.ResetCause))
	case restarted >= 0:
		m.reset(fmt.Sprintf("pod %s has restarted", m.desired[restarted].Pod))
	default:
		m.beginEpoch(apiv1.RegionStarted)
	}
}

// absentee describes a desired member that is not there, or has not followed the directive with that sequence.
func (m *machine) absentee(sequence int64) string {
	for _, member := range m.desired {
		switch pod := m.podOf(member.Pod); {
		case pod.Address == "" || pod.Terminating:
			return fmt.Sprintf("pod %s to run", member.Pod)
		case pod.Silent || pod.Report.GetRegionUid() != string(m.region.UID) || pod.Report.GetDirectiveSequence() < sequence:
			return fmt.Sprintf("the agent of pod %s to answer", member.Pod)
		}
	}
	return ""
}

func (m *machine) reset(cause string) {
	switch m.ResetCause = cause; {
	case m.ResetAttempts >= ptr.Deref(m.region.Spec.MaxResetAttempts, defaultAttempts):
		m.enter(apiv1.RegionFailed)
	case len(m.desired) == 0 || m.absentee(0) != "":
		m.enter(apiv1.RegionUnhealthy)
	default:
		m.ResetAttempts++
		m.noteReset()
		m.beginEpoch(apiv1.RegionResetting)
	}
}

// noteReset keeps the cause of the first attempt, as those of later ones only follow from it.
func (m *machine) noteReset() {
	if m.ResetAttempts == 1 || m.LastReset == nil {
		m.LastReset = &apiv1.RegionReset{Number: ptr.Deref(m.LastReset, apiv1.RegionReset{}).Number + 1, Cause: m.ResetCause}
	}
	m.LastReset.Time, m.LastReset.Checkpoint = metav1.NewTime(m.now.Truncate(time.Second)), completeOf(&m.RegionStatus)
}

// withRestart puts the member that has restarted before a cause that does not name it. Its neighbours
// usually report their broken streams sooner than it is back.
func (m *machine) withRestart(cause string) string {
	for _, member := range m.Members {
		if m.podOf(member.Pod).Report.GetInstance() > member.Instance && !strings.HasPrefix(cause, "pod "+member.Pod+" ") {
			return fmt.Sprintf("pod %s has restarted; %s", member.Pod, cause)
		}
	}
	return cause
}

// beginEpoch freezes who the members are, and where.
func (m *machine) beginEpoch(state apiv1.RegionState) {
	joined := map[string]int64{}
	for _, member := range m.Members {
		joined[member.Pod] = member.Joined
	}
	m.Members = slices.Clone(m.desired)
	for i := range m.Members {
		member, pod := &m.Members[i], m.podOf(m.Members[i].Pod)
		member.Address, member.Instance, member.Joined = pod.Address, pod.Report.GetInstance(), m.LastCheckpoint
		if earlier, ok := joined[member.Pod]; ok {
			member.Joined = earlier
		}
	}
	m.Epoch++
	m.enter(state)
}

// reportOf returns a member's report if that is about this epoch. Any other is late, and means nothing.
func (m *machine) reportOf(member apiv1.RegionMember) *pb.MemberReport {
	report := m.podOf(member.Pod).Report
	if report.GetInstance() != member.Instance || report.GetRegionUid() != string(m.region.UID) || report.GetEpoch() != m.Epoch {
		return nil
	}
	return report
}

// loss says why the epoch cannot go on, if it cannot. What happened to a pod comes before what its neighbours noticed.
func (m *machine) loss() (cause string) {
	for _, member := range m.Members {
		switch pod := m.podOf(member.Pod); {
		case pod.Address != member.Address:
			return fmt.Sprintf("pod %s is gone", member.Pod)
		case pod.Report.GetInstance() > member.Instance:
			return fmt.Sprintf("pod %s has restarted", member.Pod)
		case pod.Silent && !pod.Ready: // Silence alone may be an outage of the gateway.
			return fmt.Sprintf("pod %s is not Ready, and its agent does not answer", member.Pod)
		}
	}
	for _, member := range m.Members {
		report := m.reportOf(member)
		if report.GetProblem() == "" {
			continue
		}
		problem := fmt.Sprintf("pod %s: %.500s", member.Pod, report.GetProblem())
		if complete := m.CompleteCheckpoints; report.GetUnreadable() && len(complete) > 1 && member.Joined < complete[0] {
			m.CompleteCheckpoints = complete[1:]
			return fmt.Sprintf("%s; falling back from checkpoint %d to %d", problem, complete[0], complete[1])
		}
		if cause == "" || !report.GetLoaded() { // One that never connected has not merely lost a neighbour.
			cause = problem
		}
	}
	return cause
}

func (m *machine) advance() {
	rewired := !sameWiring(m.Members, m.desired) && len(m.desired) > 0 && m.absentee(0) == ""
	stalled := m.stalled() != ""
	if rewired && stalled { // No checkpoint can be had, and the newcomer may be the very reader that is missing.
		m.reset(causeRewired)
		return
	}
	switch spec := &m.region.Spec; m.State {
	case apiv1.RegionStarted:
		if m.await("to connect", func(r *pb.MemberReport) bool { return r.GetLoaded() && r.GetConnected() }) {
			m.enter(apiv1.RegionProcessing)
		} else if rewired {
			m.beginEpoch(apiv1.RegionStarted)
		}
	case apiv1.RegionResetting:
		if m.await("to load its checkpoint", (*pb.MemberReport).GetLoaded) {
			m.ResetAttempts = 0
			m.enter(apiv1.RegionProcessing)
		} else {
			m.limit(spec.ResetTimeout)
		}
	case apiv1.RegionProcessing:
		if !stalled && (rewired || m.requested() || spec.Trigger != apiv1.TriggerStep && m.elapsed(duration(spec.Period, defaultPeriod))) {
			m.LastCheckpoint++
			m.enter(apiv1.RegionDraining)
		}
	case apiv1.RegionDraining:
		if !m.await("to save", func(r *pb.MemberReport) bool { return r.GetSaved() == m.LastCheckpoint }) {
			m.limit(spec.DrainTimeout)
			return
		}
		m.CompleteCheckpoints = []int64{m.LastCheckpoint, completeOf(&m.RegionStatus)}
		// Members change only here, where a rollback costs next to nothing.
		if rewired {
			m.reset(causeRewired)
		} else {
			m.enter(apiv1.RegionProcessing)
		}
	}
}

// await reports whether all members have done something, and otherwise notes the first that has not.
func (m *machine) await(what string, done func(*pb.MemberReport) bool) bool {
	for _, member := range m.Members {
		if !done(m.reportOf(member)) {
			m.waiting = fmt.Sprintf("pod %s %s", member.Pod, what)
			return false
		}
	}
	return true
}

func (m *machine) requested() bool {
	return slices.ContainsFunc(m.Members, func(member apiv1.RegionMember) bool { return m.reportOf(member).GetWanted() > m.LastCheckpoint })
}

// stalled names a member that waits for a reader outside the region, if any does.
func (m *machine) stalled() string {
	for _, member := range m.Members {
		if m.reportOf(member).GetStalled() {
			return member.Pod
		}
	}
	return ""
}

func (m *machine) elapsed(d time.Duration) bool {
	m.due = m.Since.Add(d)
	return !m.now.Before(m.due)
}

// limit resets a region that has waited too long. A coordinator that has just started listens first.
func (m *machine) limit(timeout *intstr.IntOrString) {
	unheard := slices.ContainsFunc(m.Members, func(member apiv1.RegionMember) bool {
		pod := m.podOf(member.Pod)
		return pod.Report == nil && !pod.Silent
	})
	if limit := duration(timeout, defaultTimeout); !unheard && m.elapsed(limit) {
		cause := fmt.Sprintf("it waited %v for %s", limit, m.waiting)
		m.waiting = ""
		m.reset(cause)
	}
}

// duration reads a time that the schema has checked.
func duration(given *intstr.IntOrString, otherwise time.Duration) time.Duration {
	if given == nil {
		return otherwise
	}
	d, _ := settings.ParseDuration(given.String())
	return cmp.Or(d, otherwise)
}

// completeOf returns the checkpoint that a reset returns to.
func completeOf(status *apiv1.RegionStatus) int64 {
	if len(status.CompleteCheckpoints) == 0 {
		return 0
	}
	return status.CompleteCheckpoints[0]
}
