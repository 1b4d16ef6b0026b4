package sandbox

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"bitflow.com/bitflow/tools/localcluster/internal/host"
)

// A process is up long before the usual ten-second period has passed, so the first probes come
// faster, each after twice the wait of the last.
const firstProbeInterval = 100 * time.Millisecond

// As on a real node, certificates are not checked. Nothing but the pod is dialled: no proxy, no redirect.
var probeTransport = &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}

// runProbes probes a container's process until ctx ends, and stops one that does not start or stay alive.
func (c *container) runProbes(ctx context.Context, command *command, process *host.Group) {
	if probe := c.spec.StartupProbe; probe != nil {
		if !c.awaitStartup(ctx, command) {
			c.stopUnhealthy(ctx, probe, process)
			return
		}
		c.status.Started = new(true)
		c.setReady(c.spec.ReadinessProbe == nil)
	}
	var readiness sync.WaitGroup
	defer readiness.Wait()
	if c.spec.ReadinessProbe != nil {
		readiness.Go(func() { c.watchReadiness(ctx, command) })
	}
	if probe := c.spec.LivenessProbe; probe != nil {
		c.awaitDeath(ctx, command)
		c.stopUnhealthy(ctx, probe, process)
	}
}

// awaitStartup allows the time that the probe's failures would take at its own period.
func (c *container) awaitStartup(ctx context.Context, command *command) bool {
	probe := c.spec.StartupProbe
	sleep(ctx, seconds(probe.InitialDelaySeconds))
	deadline := time.Now().Add(seconds(probe.PeriodSeconds) * time.Duration(probe.FailureThreshold))
	for interval := firstProbeInterval; ctx.Err() == nil && time.Now().Before(deadline); interval = min(2*interval, seconds(probe.PeriodSeconds)) {
		if c.probe(ctx, command, probe) {
			return true
		}
		sleep(ctx, interval)
	}
	return false
}

// awaitDeath returns once the liveness probe has failed often enough in a row, or ctx has ended.
func (c *container) awaitDeath(ctx context.Context, command *command) {
	probe := c.spec.LivenessProbe
	sleep(ctx, seconds(probe.InitialDelaySeconds))
	for failures := int32(0); failures < probe.FailureThreshold && ctx.Err() == nil; {
		sleep(ctx, seconds(probe.PeriodSeconds))
		failures++
		if c.probe(ctx, command, probe) {
			failures = 0
		}
	}
}

// stopUnhealthy sends SIGTERM, and SIGKILL after the grace period. ctx ends when the process has, or
// when the pod is being stopped anyway.
func (c *container) stopUnhealthy(ctx context.Context, probe *corev1.Probe, process *host.Group) {
	if ctx.Err() != nil {
		return
	}
	process.Terminate()
	grace := ptr.Deref(cmp.Or(probe.TerminationGracePeriodSeconds, c.sandbox.pod.Spec.TerminationGracePeriodSeconds), 0)
	sleep(ctx, time.Duration(grace)*time.Second)
	if ctx.Err() == nil {
		process.Kill()
	}
}

func (c *container) watchReadiness(ctx context.Context, command *command) {
	probe := c.spec.ReadinessProbe
	sleep(ctx, seconds(probe.InitialDelaySeconds))

	interval := firstProbeInterval
	var contrary int32 // results in a row that contradict the status
	for ; ctx.Err() == nil; sleep(ctx, interval) {
		passed := c.probe(ctx, command, probe)
		threshold := probe.FailureThreshold
		if passed {
			threshold = probe.SuccessThreshold
		}
		if passed == c.status.Ready {
			contrary = 0
		} else if contrary++; contrary >= threshold && ctx.Err() == nil {
			contrary = 0
			c.setReady(passed)
		}

		interval = min(2*interval, seconds(probe.PeriodSeconds))
		if passed {
			interval = seconds(probe.PeriodSeconds)
		}
	}
}

// probe ignores a handler's host: a manifest must not make this machine dial elsewhere.
func (c *container) probe(ctx context.Context, command *command, probe *corev1.Probe) bool {
	ctx, cancel := context.WithTimeout(ctx, seconds(probe.TimeoutSeconds))
	defer cancel()

	switch {
	case probe.Exec != nil:
		return probeExec(ctx, command, probe.Exec)
	case probe.TCPSocket != nil:
		return probeTCP(ctx, c.address(probe.TCPSocket.Port))
	case probe.HTTPGet != nil:
		return probeHTTP(ctx, c.address(probe.HTTPGet.Port), probe.HTTPGet)
	case probe.GRPC != nil:
		return probeGRPC(ctx, c.address(intstr.FromInt32(probe.GRPC.Port)), probe.GRPC)
	}
	return false
}

func (c *container) address(port intstr.IntOrString) string {
	number := port.IntValue()
	for _, named := range c.spec.Ports {
		if port.Type == intstr.String && named.Name == port.StrVal {
			number = int(named.ContainerPort)
		}
	}
	return net.JoinHostPort(c.sandbox.pod.Status.PodIP, strconv.Itoa(number))
}

func probeExec(ctx context.Context, command *command, action *corev1.ExecAction) bool {
	group, err := command.start(command.arguments(action.Command), nil)
	if err != nil {
		return false
	}
	defer context.AfterFunc(ctx, group.Kill)()
	return group.Wait() == 0
}

func probeTCP(ctx context.Context, address string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	return err == nil && conn.Close() == nil
}

func probeHTTP(ctx context.Context, address string, action *corev1.HTTPGetAction) bool {
	url := strings.ToLower(string(action.Scheme)) + "://" + address + "/" + strings.TrimPrefix(action.Path, "/")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return false
	}
	for _, header := range action.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response, err := probeTransport.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode < http.StatusBadRequest
}

func probeGRPC(ctx context.Context, address string, action *corev1.GRPCAction) bool {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return false
	}
	defer conn.Close()
	health, err := healthpb.NewHealthClient(conn).Check(ctx, &healthpb.HealthCheckRequest{Service: ptr.Deref(action.Service, "")})
	return err == nil && health.GetStatus() == healthpb.HealthCheckResponse_SERVING
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }
