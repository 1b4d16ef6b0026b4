package python

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tests/fixture"
)

func command(t *testing.T, env []string, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Dir, cmd.Stderr = env, t.TempDir(), t.Output()
	return cmd
}

func encoded(t *testing.T, samples []stream.Sample) []byte {
	var all bytes.Buffer
	writer := stream.NewWriter(&all, stream.Binary)
	for i := range samples {
		check(t, writer.Write(&samples[i]))
	}
	return all.Bytes()
}

func sampleOf(t *testing.T, nanoseconds int64, tags map[string]string, names []string, values ...float64) stream.Sample {
	header, err := stream.NewHeader(names...)
	check(t, err)
	return stream.Sample{Time: time.Unix(0, nanoseconds), Tags: stream.NewTags(tags), Header: header, Values: values}
}

func TestTheSDKsOwnTests(t *testing.T) {
	env := append(needVenv(t), "PYTHONDONTWRITEBYTECODE=1")
	pytest := command(t, env, venvProgram("python"), "-m", "pytest", "-q", "-p", "no:cacheprovider", inCheckout("sdk/python/tests"))
	pytest.Stdout = t.Output()
	check(t, pytest.Run())
}

func TestTheSDKIsInstalledWithItsTypes(t *testing.T) {
	const script = "import bitflow, pathlib, sys; file = pathlib.Path(bitflow.__file__).with_name('py.typed'); assert file.exists() and sys.prefix in str(file)"
	check(t, command(t, needVenv(t), venvProgram("python"), "-c", script).Run())
}

func TestEveryBitOfAStreamPassesThroughAStep(t *testing.T) {
	env := needVenv(t)
	staleMarker := math.Float64frombits(0x7ff0000000000002)
	input := encoded(t, []stream.Sample{
		sampleOf(t, math.MinInt64, nil, nil),
		sampleOf(t, math.MaxInt64, map[string]string{"": "", "\x00": `\"`, "a\tb": "\u00a0\u2028\u0085😀"}, []string{"a", "b", "a", "c", "d", "e", "f"},
			math.NaN(), staleMarker, math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 5e-324, math.MaxFloat64),
		sampleOf(t, -1, map[string]string{"bitflow-mark": "x"}, []string{"finish"}, 1),
		sampleOf(t, 1, nil, []string{"tags", "time", "timB", "X", " ", `"`, "\x00", "\ufeff", "a{b=c d=%2C}", "\v\u2028"}, make([]float64, 10)...),
		sampleOf(t, 1, map[string]string{"h": strings.Repeat("x", stream.MaxTagsSize-2)}, []string{"a"}, 1),
		*fixture.WideSample(100_000),
	})
	step := command(t, env, venvProgram("python"), "same.py", "--in", "-", "--out", "bin+std://-")
	check(t, os.WriteFile(step.Dir+"/same.py", []byte("import bitflow\nbitflow.run(lambda sample: sample)\n"), 0o600))
	step.Stdin = bytes.NewReader(input)
	output, err := step.Output()
	check(t, err)
	if !bytes.Equal(output, input) {
		t.Errorf("got %.500q, want %.500q", output, input)
	}
}

// scores runs the river example with its manifest's command, and stops it as the kubelet would.
func scores(t *testing.T, env []string, checkpoints string, samples []stream.Sample) (scores []float64) {
	manifest, err := os.ReadFile(inCheckout("examples/river/step.yaml"))
	check(t, err)
	var declared apiv1.BitflowStep
	check(t, yaml.UnmarshalStrict(manifest, &declared))
	words := declared.Spec.Template.Spec.Containers[0].Command
	step := command(t, append(slices.Clone(env), "BITFLOW_DATA_SOURCE=std://-", "BITFLOW_CHECKPOINT_DIR="+checkpoints),
		venvProgram(words[0]), append(words[1:], "--out", "-")...)
	step.Dir = inCheckout("examples/river")
	input, err := step.StdinPipe()
	check(t, err)
	output, err := step.StdoutPipe()
	check(t, errors.Join(err, step.Start()))
	go func() { _, _ = io.Copy(input, bytes.NewReader(encoded(t, samples))) }() // If this fails, so does a read.

	reader, sample := stream.NewReader(output), new(stream.Sample)
	for range samples {
		check(t, reader.Read(sample))
		scores = append(scores, sample.Values[sample.Header.Index("score")])
	}
	check(t, errors.Join(step.Process.Signal(syscall.SIGTERM), step.Wait()))
	return scores
}

func TestTheRiverExampleKeepsItsModelsThroughARestart(t *testing.T) {
	env, random := needVenv(t), rand.New(rand.NewPCG(1, 2))
	// Two hosts take turns, and a request costs one of them twice as much. The outlier is an ordinary value, but not for its load.
	const restart, outlier, length = 1200, 1300, 1400
	var samples []stream.Sample
	for i := range length {
		requests := 40 * random.Float64()
		cpu := 5 + float64(1+i%2)*requests + random.NormFloat64()
		switch i {
		case 10:
			requests = math.Inf(1)
		case 11:
			cpu = math.NaN()
		case outlier:
			requests, cpu = 5, 30
		}
		samples = append(samples, sampleOf(t, int64(i)*1e9, map[string]string{"host": fmt.Sprint(i % 2)}, []string{"cpu_percent", "requests"}, cpu, requests))
	}

	want, checkpoints := scores(t, env, t.TempDir(), samples)[restart:], t.TempDir()
	scores(t, env, checkpoints, samples[:restart])
	got := scores(t, env, checkpoints, samples[restart:])
	if !slices.Equal(got, want) {
		t.Errorf("after a restart the scores are %v, and without one %v", got, want)
	}
	if highest := slices.Index(got, slices.Max(got)); highest != outlier-restart {
		t.Errorf("sample %d has the highest score, and not the outlier: %v", restart+highest, got)
	}
}

var (
	listing = regexp.MustCompile("(?s)```python\n(# (\\w+\\.py)\n.*?)```")
	session = regexp.MustCompile("(?s)```sh\n([^`]*)```\n\n```text\n(.*?)```")
)

// A listing that starts with a file's name is saved, and commands that show their output are run.
func TestThePagesExamplesPrintWhatItShows(t *testing.T) {
	env, dir := needVenv(t), t.TempDir()
	page, err := os.ReadFile(inCheckout("docs/python.md"))
	check(t, err)
	for _, match := range listing.FindAllStringSubmatch(string(page), -1) {
		check(t, os.WriteFile(dir+"/"+match[2], []byte(match[1]), 0o600))
	}
	sessions := session.FindAllStringSubmatch(string(page), -1)
	if len(sessions) == 0 {
		t.Fatal("the page shows no output")
	}
	for _, match := range sessions {
		shell := command(t, env, "bash", "-ec", match[1])
		shell.Dir = dir
		if got, err := shell.Output(); err != nil || string(got) != match[2] {
			t.Errorf("%sgave %v and\n%swant\n%s", match[1], err, got, match[2])
		}
	}
}
