// This test edits sources, steps, nodes and settings at random while it harms the services, and
// compares the cluster with a model after each round.
package chaos_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/localcluster"
)

var (
	seedFlag   = flag.Uint64("seed", 1, "seed of the edits and faults; 0 draws one")
	faultsFlag = flag.Int("faults", 40, "inject at least this many faults")
	forFlag    = flag.Duration("for", 0, "go on for at least this long")
	quietFlag  = flag.Duration("quiet", 3*time.Second, "how long the services must write nothing at the end")
)

// Rounds are short, so that most pods go through one with their inputs unchanged.
const (
	editsPerRound = 10
	faultsPerEdit = 5
	pause         = 150 * time.Millisecond
)

type run struct {
	*rig.Space
	world
	t                  *testing.T
	edits, faults      *rand.Rand
	frozen             sync.WaitGroup
	invalid, suspended map[string]bool
	births             int

	// began is the pods at the start of the round. protected is the inputs of those that have had
	// no reason to restart since, and percents the highest budget that each node has had since.
	began     map[string]corev1.Pod
	protected map[string]string
	disturbed map[string]bool
	percents  map[string]int64
	// lostOutput is the steps of which the round has deleted one.
	lostOutput map[string]bool

	injected                    map[string]int
	edited, survivors, admitted int
}

func TestChaos(t *testing.T) {
	seed := *seedFlag
	for seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("seed %d; run it again with: make soak SEED=%[1]d", seed)
	r := &run{
		Space: rig.New(t, localcluster.Config{Simulate: true, Replicas: 2}).Space(t),
		world: world{sources: map[string]source{}, steps: map[string]step{}, nodes: map[string]node{}, settings: settings{percent: 10, slots: 2}},
		t:     t, edits: rand.New(rand.NewPCG(seed, 1)), faults: rand.New(rand.NewPCG(seed, 2)),
		invalid: map[string]bool{}, suspended: map[string]bool{}, percents: map[string]int64{}, injected: map[string]int{},
	}
	r.populate()
	r.converge()

	rounds, total := 0, 0
	for began := time.Now(); total < *faultsFlag || time.Since(began) < *forFlag; rounds++ {
		r.round()
		total = 0
		for _, count := range r.injected {
			total += count
		}
	}
	r.Quiet(*quietFlag)
	t.Logf("%d rounds, %d edits, %d faults %v", rounds, r.edited, total, r.injected)
	t.Logf("%d pods in all; %d times a pod with unchanged inputs survived a round; %d rises of a node's limits stayed within its budget",
		len(r.History.Lives(r.Name)), r.survivors, r.admitted)
	if r.survivors == 0 || r.admitted == 0 {
		t.Error("the run checked nothing")
	}
}

func (r *run) populate() {
	r.InjectSidecar()
	for i := range 4 {
		r.nodes[r.Node(fmt.Sprint(i), nodeMillis/1000).Name] = node{}
	}
	r.editNode(r.Name + "-0")
	r.writeSettings()
	for i := range maxSources * 2 / 3 {
		r.editSource(fmt.Sprint("src", i))
	}
	for i := range maxSteps {
		r.editStep(i)
	}
}

func (r *run) round() {
	began := time.Now()
	r.lostOutput = map[string]bool{}
	r.began, r.disturbed, r.protected, r.percents = byKey(r.Pods()), map[string]bool{}, map[string]string{}, map[string]int64{}
	for key, pod := range r.pods(nil) {
		r.protected[key] = pod.inputs
	}
	r.note()

	for range editsPerRound {
		r.edit()
		for range faultsPerEdit {
			r.inject()
			time.Sleep(pause) // this paces the faults; it waits for nothing
		}
	}
	r.heal()
	for name := range r.steps {
		if r.invalid[name] {
			r.writeStep(name, false)
		}
		if r.suspended[name] {
			r.WaitPods(0, name)
			delete(r.suspended, name)
			r.writeStep(name, false)
		}
	}
	r.converge()

	var kept []corev1.Pod
	for key := range r.protected {
		kept = append(kept, r.began[key])
	}
	r.survivors += len(kept)
	rig.Must(r.t, r.Kept(kept))
	for name, percent := range r.percents {
		overruns, checked := r.History.Overruns(name, began, rig.Use{Millis: nodeMillis * percent / 100, Bytes: nodeBytes*percent/100 + 1})
		r.admitted += checked
		rig.Must(r.t, rig.Equal("events that passed a budget", nil, overruns))
	}
}

// note takes in a change of the world.
func (r *run) note() {
	now := r.pods(r.disturbed)
	maps.DeleteFunc(r.protected, func(key, inputs string) bool { return now[key].inputs != inputs })
	for name := range r.nodes {
		r.percents[name] = max(r.percents[name], r.percentOf(name))
	}
}

// byKey names pods as the model does.
func byKey(pods []corev1.Pod) map[string]corev1.Pod {
	byName := map[string]corev1.Pod{}
	for _, pod := range pods {
		byName[pod.Name] = pod
	}
	var keyOf func(corev1.Pod) string
	keyOf = func(pod corev1.Pod) string {
		input := pod.Annotations[apiv1.AnnotationSource] + pod.Annotations[apiv1.AnnotationGroup]
		if producer, ok := strings.CutPrefix(input, "output."); ok {
			if above, ok := byName[strings.TrimSuffix(producer, ".out")]; ok {
				input = keyOf(above)
			}
		}
		return input + " > " + pod.Annotations[apiv1.AnnotationStep]
	}
	keyed := map[string]corev1.Pod{}
	for _, pod := range pods {
		keyed[keyOf(pod)] = pod
	}
	return keyed
}

// state is what the cluster and the model must agree on.
type state struct {
	Image, Source, Version string
	Millis                 int64
	Running                bool
	OutputURL, OutputReady string
	OutputLabels           map[string]string
}

func (r *run) converge() {
	r.t.Helper()
	// It has to hold for a moment, as a service that is behind may still have work to do.
	var since time.Time
	rig.EventuallyWithin(r.t, 2*rig.Patience, func() error {
		if err := r.compare(); err != nil || since.IsZero() {
			if since = (time.Time{}); err == nil {
				since = time.Now()
			}
			return errors.Join(err, fmt.Errorf("the world: %+v", r.world))
		}
		return rig.Equal("it has held", true, time.Since(since) > time.Second)
	})
}

func (r *run) compare() error {
	listed, outputs := r.Pods(), map[string]apiv1.BitflowSource{}
	for _, output := range r.Outputs() {
		outputs[output.Name] = output
	}
	pods, containers := byKey(listed), map[string]int{}
	got := map[string]state{}
	for key, pod := range pods {
		containers[pod.Spec.NodeName]++
		variables := map[string]string{}
		for _, variable := range pod.Spec.Containers[0].Env {
			variables[variable.Name] = variable.Value
		}
		output := outputs["output."+pod.Name+".out"]
		got[key] = state{
			Image: pod.Spec.Containers[0].Image, Source: variables["BITFLOW_DATA_SOURCE"], Version: variables["VERSION"],
			Millis: rig.UseOf(&pod).Millis, Running: pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil,
			OutputURL: output.Spec.URL, OutputReady: output.Annotations[apiv1.AnnotationReady], OutputLabels: output.Labels,
		}
	}

	want, perStep := map[string]state{}, map[string]int32{}
	urlOf := func(key string) string { return "tcp://" + pods[key].Status.PodIP + ":9000" }
	for key, pod := range r.pods(nil) {
		perStep[pod.step]++
		if pod.follows {
			pod.url = r.GatewayURL() + "/dataSources/" + pods[key].Name
		} else if pod.readsOutput {
			pod.url = urlOf(pod.input)
		}
		pod.outputLabels["bitflow-pod"] = pods[key].Name
		node := pods[key].Spec.NodeName
		want[key] = state{
			Image: pod.image, Source: pod.url, Version: fmt.Sprint(r.settings.env), Millis: r.limit(node, containers[node]), Running: true,
			OutputURL: urlOf(key), OutputReady: "true", OutputLabels: pod.outputLabels,
		}
	}
	err := errors.Join(rig.Equal("pods and outputs", want, got), rig.Equal("how many", []int{len(want), len(want)}, []int{len(listed), len(outputs)}))
	for name := range r.steps {
		status, stale := r.Status(name)
		count := perStep[name]
		err = errors.Join(err, stale, rig.Equal("status of "+name, []int32{count, count, count}, []int32{status.DesiredPods, status.ReadyPods, status.UpdatedPods}))
	}
	return err
}
