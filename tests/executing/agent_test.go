package executing_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/fixture"
	"bitflow.com/bitflow/tests/rig"
)

func agents(t *testing.T, cluster *rig.Rig) {
	for name, test := range map[string]func(*testing.T, *rig.Space){
		"a cut input shows as Partial, and restarts nothing":         cutInput,
		"a step with too many streams is degraded until it restarts": tooManyStreams,
		"a sample of 100,000 series can be tailed":                   wideTail,
		"the source list converges without hints":                    listWithoutHints,
		"a detector goes on from its folder in a shared claim": func(t *testing.T, s *rig.Space) {
			s.Claim("state", corev1.ReadWriteMany)
			detectorGoesOn(t, s, "claimName: state")
		},
		"a detector goes on from a claim of its own": func(t *testing.T, s *rig.Space) {
			detectorGoesOn(t, s, "claimTemplate: {spec: {resources: {requests: {storage: 1Mi}}}}")
		},
		"an expired folder is removed, and no other":         folderExpires,
		"a crash shows with its log, also after the restart": crashShowsAfterTheRestart,
		"tail takes nothing that is held for a step":         tailTakesNothing,
		"a source names a Secret, which may rotate":          sourceNamesASecret,
		"scrape tags samples with their source":              scrapeKnowsItsSources,
		"shards come and go, and change no score":            shardsKeepTheirModels,
		"an autoscaler adds shards by what agents export":    anAutoscalerAddsShards,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cluster.Space(t))
		})
	}
}

// bundled returns a template that runs bitflow-step, as YAML.
func bundled(args ...string) string {
	return fmt.Sprintf(`template: {spec: {containers: [{name: main, image: bitflow-step, args: ["%s"]}]}}`, strings.Join(args, `", "`))
}

func sourceAt(s *rig.Space, name, url string) *apiv1.BitflowSource {
	source := s.NewSource(name, "stage=0")
	source.Spec.URL = url
	s.Create(source)
	return source
}

// waitConnectivity waits until the step's only pod reports that, and the step has counted it.
func waitConnectivity(t *testing.T, s *rig.Space, step string, want apiv1.Connectivity, message string) {
	t.Helper()
	counts := map[apiv1.Connectivity]*apiv1.ConnectivityCounts{
		apiv1.ConnectivityFull: {Full: 1}, apiv1.ConnectivityPartial: {Partial: 1}, apiv1.ConnectivityNone: {None: 1},
	}
	began := time.Now()
	rig.Eventually(t, func() error {
		var got []string
		for _, pod := range s.Pods(step) {
			for _, condition := range pod.Status.Conditions {
				if condition.Type == apiv1.PodConnected {
					got = append(got, condition.Reason, condition.Message)
				}
			}
		}
		status, err := s.Status(step)
		return errors.Join(err, rig.Equal("condition", []string{string(want), message}, got), rig.Equal("counts", counts[want], status.Connectivity))
	})
	t.Logf("%s showed after %v", want, time.Since(began).Round(time.Millisecond))
}

// undisturbed checks that the step has had one pod, and that its process was started once.
func undisturbed(s *rig.Space, step string) error {
	var restarts []int32
	for _, life := range s.History.Lives(s.Name) {
		if life.Step == step {
			restarts = append(restarts, life.Status.ContainerStatuses[0].RestartCount)
		}
	}
	return rig.Equal("restarts of each pod", []int32{0}, restarts)
}

func cutInput(t *testing.T, s *rig.Space) {
	s.Node("a", 16)
	a, b, sink := newFeed(t), newFeed(t), newCollector(t)
	sourceAt(s, "a", a.url())
	sourceAt(s, "b", b.url())
	s.Step("merge", "0", "", `{type: all-to-one, agent: true, `+bundled("merge", "--out", sink.url())+`}`)
	waitConnectivity(t, s, "merge", apiv1.ConnectivityFull, "")

	b.cut()
	waitConnectivity(t, s, "merge", apiv1.ConnectivityPartial, "not connected: b")
	s.WaitReady("merge", 1)
	a.send(t, 1, rows(0, 10))
	sink.wait(t, 10)

	b.restore(t)
	waitConnectivity(t, s, "merge", apiv1.ConnectivityFull, "")
	b.send(t, 2, rows(10, 20))
	sink.wait(t, 20)
	rig.Must(t, undisturbed(s, "merge"), rig.Equal("connections to the other input", 1, a.connections()))
}

func tooManyStreams(t *testing.T, s *rig.Space) {
	s.Node("a", 16)
	in, sink, pidFile := newFeed(t), newCollector(t), filepath.Join(t.TempDir(), "pid")
	sourceAt(s, "a", in.url())
	s.Step("aggregate", "0", "", `
agent: true
template:
  spec:
    containers:
      - name: main
        image: bitflow-step
        command: [sh, -c, 'echo $$$$ >"$0" && exec "$@"', "`+pidFile+`", "`+s.Program("bitflow-step")+`"]
        args: [aggregate, --window, 1h, --out, "`+sink.url()+`"]
        env: [{name: GOMEMLIMIT, value: 20MiB}]`)
	var hosts []string
	for i := range 2000 {
		hosts = append(hosts, fmt.Sprintf("2024-01-01 00:00:00,host=%d,1", i))
	}
	in.send(t, 1, hosts)
	s.WaitCondition("aggregate", apiv1.ConditionDegraded, "TooManyStreams", "raise its memory limit")
	s.WaitReady("aggregate", 1)
	rig.Must(t, undisturbed(s, "aggregate"))

	text, err := os.ReadFile(pidFile)
	rig.Must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	rig.Must(t, err)
	rig.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	s.WaitCondition("aggregate", apiv1.ConditionDegraded, "ContainerCrashed", "code 137")
	in.send(t, 2, hosts[:1])
	waitConnectivity(t, s, "aggregate", apiv1.ConnectivityFull, "")
	s.WaitCondition("aggregate", apiv1.ConditionDegraded, "ContainerCrashed", "code 137")
}

func wideTail(t *testing.T, s *rig.Space) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer listener.Close()
	sample := fixture.WideSample(100_000)
	go serve(listener, func(conn net.Conn) { _ = stream.NewWriter(conn, stream.Binary).Write(sample) }) // A failure shows below.
	sourceAt(s, "wide", "tcp://"+listener.Addr().String())
	rig.Eventually(t, func() error { return s.Prints("get sources wide", 0, "Ready") })
	// Together they take more than the gateway has room for, so each has to give its share back.
	for range 4 {
		if code, printed := s.Ctl("", "tail", "wide", "--count", "1", "-o", "csv"); code != 0 || strings.Count(printed, "{") != len(sample.Values) {
			t.Fatalf("exit code %d: %.300s", code, printed)
		}
	}
}

// The agent binds the address of an idle pod here, so the hints for its own reach the test in its place.
func listWithoutHints(t *testing.T, s *rig.Space) {
	s.Node("a", 16)
	s.Step("idle", "", "", `{type: singleton, template: {spec: {containers: [{name: main, image: i, command: [sleep, "600"]}]}}}`)
	a, b, sink := newFeed(t), newFeed(t), newCollector(t)
	sourceAt(s, "a", a.url())
	s.Step("merge", "0", "", `
type: all-to-one
agent: true
template:
  spec:
    containers:
      - name: main
        image: bitflow-step
        args: [merge, --out, "`+sink.url()+`"]
        env: [{name: BITFLOW_BIND_ADDRESS, value: "`+s.WaitPods(1, "idle")[0].Status.PodIP+`"}]
        startupProbe: &healthy {failureThreshold: 60, exec: {command: [sh, -c, 'test -e "$BITFLOW_HEALTH_FILE"']}}
        readinessProbe: *healthy
        livenessProbe: *healthy`)
	waitConnectivity(t, s, "merge", apiv1.ConnectivityFull, "")
	s.WaitReady("merge", 1)
	hints, err := net.ListenPacket("udp", net.JoinHostPort(s.Pods("merge")[0].Status.PodIP, "10000"))
	rig.Must(t, err)
	defer hints.Close()

	// The first input is kept busy for as long as the list takes to change, one way and then the other.
	sent := 0
	busyUntil := func(what string, done func() bool) {
		t.Helper()
		began := time.Now()
		rig.Eventually(t, func() error {
			a.send(t, 1, rows(sent, sent+10))
			sent += 10
			return rig.Equal(what, true, done())
		})
		t.Logf("%s after %v", what, time.Since(began).Round(time.Millisecond))
	}
	added := sourceAt(s, "b", b.url())
	busyUntil("the new source is read", func() bool { return b.open() == 1 })
	s.Delete(added)
	busyUntil("it is let go", func() bool { return b.open() == 0 })

	want := rows(0, sent)
	for i, row := range want {
		want[i] = strings.Replace(row, ",,", ",source=a,", 1)
	}
	rig.Must(t, hints.SetReadDeadline(time.Now().Add(rig.Patience)))
	_, _, err = hints.ReadFrom(make([]byte, 1))
	rig.Must(t, err, rig.Equal("samples", want, sink.wait(t, sent)), rig.Equal("connections to the first input", 1, a.connections()), undisturbed(s, "merge"))
}

// scores returns what one run of the detector makes of the rows.
func scores(t *testing.T, s *rig.Space, rows []string) []string {
	t.Helper()
	detect := exec.Command(s.Program("bitflow-step"), "detect", "--in", "-")
	detect.Stdin = strings.NewReader(header + "\n" + strings.Join(rows, "\n") + "\n")
	out, err := detect.Output()
	rig.Must(t, err)
	return strings.Split(strings.TrimSpace(string(out)), "\n")[1:]
}

// The interval is so long that only the planned stops save anything.
func detectorGoesOn(t *testing.T, s *rig.Space, storage string) {
	const part = 1500
	first := s.Node("a", 16)
	source, sink := newFeed(t), newCollector(t)
	sourceAt(s, "a", source.url())
	step := s.Step("detect", "0", "", `{agent: true, checkpoint: {interval: 1h, `+storage+`}, `+bundled("detect", "--out", sink.url())+`}`)
	run := func(n int) corev1.Pod {
		t.Helper()
		source.send(t, n, rows((n-1)*part, n*part))
		sink.wait(t, n*part)
		return s.WaitPods(1)[0]
	}

	pod := run(1)
	s.Patch(step, `spec: {template: {metadata: {labels: {version: "2"}}}}`)
	s.WaitReplaced(pod)
	pod = run(2)

	second := s.Node("b", 16)
	_, err := s.RunKubectl("", "drain", first.Name, "--force", "--pod-selector", apiv1.LabelStep)
	rig.Must(t, err)
	s.WaitReplaced(pod)
	pod = run(3)

	want := scores(t, s, rows(0, 3*part))
	rig.Must(t, rig.Equal("node", second.Name, pod.Spec.NodeName), rig.Equal("scores", want, sink.wait(t, 3*part)))
	if slices.Equal(want[2*part:], scores(t, s, rows(2*part, 3*part))) {
		t.Error("a detector without its state gives the same scores, so this test shows nothing")
	}
}

func folderExpires(t *testing.T, s *rig.Space) {
	s.Node("a", 16)
	s.Claim("state", corev1.ReadWriteMany)
	claim := s.ClaimDir("state")
	rig.Must(t, os.MkdirAll(filepath.Join(claim, "somebody-else"), 0o750))
	goes := s.Source("goes", "stage=0")
	s.Source("stays", "stage=0")
	step := s.Step("s", "0", "", `
checkpoint: {claimName: state, retention: 1s}
template:
  spec:
    nodeSelector: `+s.NodeSelector()+`
    containers:
      - {name: main, image: i, command: [sh, -c, 'touch "$BITFLOW_CHECKPOINT_DIR/$BITFLOW_DATA_SOURCE_NAME"; exec sleep 600']}`)
	holds := func(folders int, files ...string) {
		t.Helper()
		rig.Eventually(t, func() error {
			entries, err := os.ReadDir(claim)
			found, _ := filepath.Glob(filepath.Join(claim, "*", "*"))
			for i := range found {
				found[i] = filepath.Base(found[i])
			}
			slices.Sort(found)
			return errors.Join(err, rig.Equal("folders", folders, len(entries)), rig.Equal("files", files, found))
		})
	}

	holds(3, "goes", "stays")
	s.Delete(goes)
	holds(2, "stays")
	s.Delete(step)
	holds(1)
	rig.Eventually(t, func() error {
		left, err := s.RunKubectl("", "-n", s.Name, "get", "pods,configmaps", "-o", "name")
		return errors.Join(err, rig.Equal("whether a record or a remover is left", false, strings.Contains(left, "checkpoint")))
	})
}
