package sandbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bitflow.com/bitflow/tools/localcluster/internal/host"
)

// The kubelet's timings.
const (
	retryDelay   = time.Second
	firstBackoff = 10 * time.Second
	maxBackoff   = 5 * time.Minute
	healthyLife  = 10 * time.Minute
)

// startErrorCode is the exit code that container runtimes report for a command that cannot be run.
const startErrorCode = 128

// A container runs one container of a pod. Its status belongs to the prober while a process runs,
// and to keepRunning otherwise.
type container struct {
	sandbox *Sandbox
	spec    *corev1.Container
	status  corev1.ContainerStatus
	runs    int32
	started chan struct{} // closed once a process has run
	onStart func()
}

func (s *Sandbox) newContainer(spec *corev1.Container) *container {
	started := make(chan struct{})
	return &container{
		sandbox: s,
		spec:    spec,
		status:  corev1.ContainerStatus{Name: spec.Name},
		started: started,
		onStart: sync.OnceFunc(func() { close(started) }),
	}
}

// keepRunning runs the container until policy lets it rest or ctx ends, and tells whether it
// ended by succeeding.
func (c *container) keepRunning(ctx context.Context, policy corev1.RestartPolicy) bool {
	var backoff time.Duration
	for ctx.Err() == nil {
		command, err := c.sandbox.prepare(ctx, c.spec)
		if err != nil {
			reason := "CreateContainerConfigError"
			if errors.Is(err, errNoCommand) {
				reason = "ErrImageNeverPull"
			}
			c.setWaiting(reason, err.Error())
			sleep(ctx, retryDelay)
			continue
		}

		exit := c.runOnce(ctx, command)
		c.setState(corev1.ContainerState{Terminated: exit})
		if ctx.Err() != nil {
			break
		}
		if !restarts(policy, exit.ExitCode) {
			return exit.ExitCode == 0
		}

		if exit.FinishedAt.Sub(exit.StartedAt.Time) > healthyLife {
			backoff = 0
		}
		if backoff > 0 {
			c.setWaiting("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container %s", backoff, c.spec.Name))
		}
		sleep(ctx, max(backoff, retryDelay))
		backoff = min(max(2*backoff, firstBackoff), maxBackoff)
	}
	return false
}

func restarts(policy corev1.RestartPolicy, exitCode int32) bool {
	return policy == corev1.RestartPolicyAlways || policy == corev1.RestartPolicyOnFailure && exitCode != 0
}

func (c *container) runOnce(ctx context.Context, command *command) *corev1.ContainerStateTerminated {
	c.status.RestartCount = c.runs
	c.runs++
	exit := &corev1.ContainerStateTerminated{StartedAt: Now(), Reason: "Completed"}

	group, closeLog, err := c.start(command)
	if err != nil {
		exit.Reason, exit.Message = "StartError", err.Error()
		exit.ExitCode, exit.FinishedAt = startErrorCode, exit.StartedAt
		return exit
	}
	defer closeLog()
	defer context.AfterFunc(ctx, group.Terminate)()
	defer context.AfterFunc(c.sandbox.killing, group.Kill)()

	c.status.ContainerID = fmt.Sprintf("process://%d", group.PID())
	c.setState(corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: exit.StartedAt}})
	c.onStart()

	probing, stopProbing := context.WithCancel(ctx)
	var prober sync.WaitGroup
	prober.Go(func() { c.runProbes(probing, command, group) })
	exit.ExitCode = int32(group.Wait())
	stopProbing()
	prober.Wait()

	exit.FinishedAt, exit.ContainerID = Now(), c.status.ContainerID
	if exit.ExitCode != 0 {
		exit.Reason = "Error"
		if c.spec.TerminationMessagePolicy == corev1.TerminationMessageFallbackToLogsOnError {
			exit.Message = c.sandbox.endOfLog(c.spec.Name)
		}
	}
	return exit
}

func (c *container) start(command *command) (_ *host.Group, closeLog func(), _ error) {
	log, closeLog, err := c.sandbox.openLog(c.spec.Name)
	if err != nil {
		return nil, nil, err
	}
	group, err := command.start(command.argv, log)
	if err != nil {
		closeLog()
		return nil, nil, err
	}
	return group, closeLog, nil
}

func (c *container) setWaiting(reason, message string) {
	c.setState(corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
}

func (c *container) setState(state corev1.ContainerState) {
	if c.status.State.Terminated != nil {
		c.status.LastTerminationState = c.status.State
	}
	c.status.State = state
	c.status.Started = new(state.Running != nil && c.spec.StartupProbe == nil)
	c.setReady(*c.status.Started && c.spec.ReadinessProbe == nil)
}

func (c *container) setReady(ready bool) {
	c.status.Ready = ready
	c.sandbox.publish(c.status)
}

// Now returns the time as the API server will store it. With finer times, a status would never
// equal the one that was written.
func Now() metav1.Time {
	return metav1.Now().Rfc3339Copy()
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
