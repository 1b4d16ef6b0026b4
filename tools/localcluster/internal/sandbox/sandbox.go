// Package sandbox runs a pod's containers as host processes, in the order and with the
// environment, restarts and probes that a kubelet would give them. It isolates nothing.
package sandbox

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/ptr"
)

// A Runtime holds what all sandboxes share.
type Runtime struct {
	Client     typedcorev1.CoreV1Interface
	BinDir     string // first on PATH; its programs stand in for images of the same name
	PodsDir    string // gets a folder per pod, for as long as the pod runs
	LogDir     string
	Kubeconfig string // stands in for in-cluster credentials

	Env        map[string]string // given to every container as it is
	GatewayURL func() string     // stands in for the workflows' Services; may be nil, or give ""
}

// A Sandbox is one pod's processes.
type Sandbox struct {
	runtime *Runtime
	pod     *corev1.Pod
	dir     string
	changed func()

	stopping, killing context.Context // end when it is time for SIGTERM, and for SIGKILL
	stop, kill        context.CancelFunc
	done              chan struct{}

	mu       sync.Mutex
	statuses map[string]corev1.ContainerStatus
	logs     map[string][]LogSpan   // the last two runs of each container, oldest first
	renewals map[string]*time.Timer // of tokens, by file
}

// Run starts pod, whose status must hold its addresses. It calls changed whenever [Sandbox.Observe]
// has something new.
func (r *Runtime) Run(pod *corev1.Pod, changed func()) *Sandbox {
	s := &Sandbox{
		runtime:  r,
		pod:      pod,
		dir:      filepath.Join(r.PodsDir, string(pod.UID)),
		changed:  changed,
		done:     make(chan struct{}),
		statuses: map[string]corev1.ContainerStatus{},
		logs:     map[string][]LogSpan{},
		renewals: map[string]*time.Timer{},
	}
	s.killing, s.kill = context.WithCancel(context.Background())
	s.stopping, s.stop = context.WithCancel(s.killing)
	go func() {
		s.run()
		s.kill()
		s.stopRenewals()
		_ = os.RemoveAll(s.dir) // what is left is cleared at the next start
		close(s.done)
		changed()
	}()
	return s
}

// Observe returns the status of each container that has been attempted, and whether the pod has
// ended for good.
func (s *Sandbox) Observe() (containers map[string]corev1.ContainerStatus, ended bool) {
	select {
	case <-s.done:
		ended = true
	default:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.statuses), ended
}

// Stop sends SIGTERM, and SIGKILL after grace, without waiting. A later call can bring that forward.
func (s *Sandbox) Stop(grace time.Duration) {
	s.stop()
	timer := time.AfterFunc(grace, s.kill)
	context.AfterFunc(s.killing, func() { timer.Stop() })
}

// Wait waits until no process of the pod is left.
func (s *Sandbox) Wait() { <-s.done }

// IsSidecar tells whether an init container keeps running beside the pod's main containers.
func IsSidecar(container *corev1.Container) bool {
	return ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

func (s *Sandbox) run() {
	// Sidecars serve the main containers, so they are asked to stop only once those have.
	sidecarsStopping, stopSidecars := context.WithCancel(s.killing)
	var sidecars sync.WaitGroup
	defer sidecars.Wait()
	defer stopSidecars()

	initPolicy := corev1.RestartPolicyOnFailure
	if s.pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
		initPolicy = corev1.RestartPolicyNever
	}
	for _, spec := range s.pod.Spec.InitContainers {
		c := s.newContainer(&spec)
		if !IsSidecar(&spec) {
			if !c.keepRunning(s.stopping, initPolicy) {
				return
			}
			continue
		}
		sidecars.Go(func() { c.keepRunning(sidecarsStopping, corev1.RestartPolicyAlways) })
		select {
		case <-c.started:
		case <-s.stopping.Done():
			return
		}
	}

	var main sync.WaitGroup
	for _, spec := range s.pod.Spec.Containers {
		main.Go(func() { s.newContainer(&spec).keepRunning(s.stopping, s.pod.Spec.RestartPolicy) })
	}
	main.Wait()
}

func (s *Sandbox) publish(status corev1.ContainerStatus) {
	s.mu.Lock()
	s.statuses[status.Name] = status
	s.mu.Unlock()
	s.changed()
}
