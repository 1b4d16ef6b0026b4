package manager

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/controller"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/libs/operator/worklist"
	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/services/workflow-manager/internal/plan"
)

const (
	pollEvery, pollTimeout = 5 * time.Second, 2 * time.Second
	// Users' code runs in the pod that answers, so a report is cut to size.
	maxReportBytes, maxReportedFunctions, maxReportedText = 4 << 20, 256, 512
)

type report = []serverless.FunctionProcesses

// processes asks the pods what they run. They have no credentials with which to tell.
type processes struct {
	*caches
	workflowWork *controller.Controller
	// podChanged is nudged for a pod that can be asked.
	podChanged chan struct{}
	// transport uses no proxy, and follows no redirect.
	transport http.Transport

	mu      sync.Mutex
	reports map[types.UID]report
}

func newProcesses(c *caches, workflowWork *controller.Controller) *processes {
	p := &processes{
		caches: c, workflowWork: workflowWork, podChanged: make(chan struct{}, 1),
		transport: http.Transport{DisableKeepAlives: true}, reports: map[types.UID]report{},
	}
	c.pods.OnChange(func(pod *plan.Pod, deleted bool) {
		if pod.IP != "" && !deleted {
			service.Nudge(p.podChanged)
		}
	})
	return p
}

// of returns the reports that there are of these pods.
func (p *processes) of(pods []*plan.Pod) map[types.UID]report {
	p.mu.Lock()
	defer p.mu.Unlock()
	found := map[types.UID]report{}
	for _, pod := range pods {
		if reported, ok := p.reports[pod.UID]; ok {
			found[pod.UID] = reported
		}
	}
	return found
}

// poll asks all pods in turn, and one that has turned ready at once.
func (p *processes) poll(ctx context.Context) {
	ticks := time.NewTicker(pollEvery)
	defer ticks.Stop()
	defer p.keepOnly(nil) // They are out of date by the time that this replica leads again.
	for asked := map[types.UID]bool{}; ; {
		running := p.runningPods()
		p.keepOnly(running)

		var due []*plan.Pod
		for _, pod := range running {
			if wasReady, again := asked[pod.UID]; !again || pod.Ready && !wasReady {
				due, asked[pod.UID] = append(due, pod), pod.Ready
			}
		}
		// A pod that does not answer keeps its last report, and its probes tell the rest.
		_ = worklist.Parallel(due, func(pod *plan.Pod) error { return p.refresh(ctx, pod) })

		select {
		case <-ticks.C:
			clear(asked)
		case <-p.podChanged:
		case <-ctx.Done():
			return
		}
	}
}

func (p *processes) keepOnly(pods map[types.UID]*plan.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.reports, func(pod types.UID, _ report) bool { return pods[pod] == nil })
}

func (p *processes) runningPods() map[types.UID]*plan.Pod {
	running := map[types.UID]*plan.Pod{}
	for _, pod := range p.pods.In(metav1.NamespaceAll) {
		if pod.IP != "" && p.workflows.Has(service.Beside(pod, pod.Workflow)) && p.namespaces.Ours(pod.Namespace) {
			running[pod.UID] = pod
		}
	}
	return running
}

func (p *processes) refresh(ctx context.Context, pod *plan.Pod) error {
	reported, err := p.ask(ctx, pod.Address())
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if earlier, had := p.reports[pod.UID]; !had || !slices.Equal(earlier, reported) {
		p.reports[pod.UID] = reported
		p.workflowWork.Add(service.Beside(pod, pod.Workflow))
	}
	return nil
}

func (p *processes) ask(ctx context.Context, address string) (report, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+workflow.ProcessesPath, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", request.URL, response.Status)
	}
	var reply workflow.Processes
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReportBytes)).Decode(&reply); err != nil {
		return nil, err
	}
	functions := slices.Clone(reply.Functions[:min(len(reply.Functions), maxReportedFunctions)])
	for i, function := range functions {
		functions[i].Name, functions[i].Error = conditions.Clip(function.Name, maxReportedText), conditions.Clip(function.Error, maxReportedText)
	}
	// The API server would refuse a name that comes twice.
	slices.SortFunc(functions, func(a, b serverless.FunctionProcesses) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(functions, func(a, b serverless.FunctionProcesses) bool { return a.Name == b.Name }), nil
}
