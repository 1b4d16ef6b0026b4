package migrate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/analysis/settings"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tools/bitflowctl/internal/plan"
	"bitflow.com/bitflow/tools/shareddata"
)

func execute(command *cobra.Command, stdin string, args ...string) (stdout, stderr string, err error) {
	var out, errs bytes.Buffer
	command.SetArgs(args)
	command.SetIn(strings.NewReader(stdin))
	command.SetOut(&out)
	command.SetErr(&errs)
	command.SilenceErrors, command.SilenceUsage = true, true
	err = command.Execute()
	return out.String(), errs.String(), err
}

// migrated migrates a text, and checks that doing so again changes nothing.
func migrated(t *testing.T, text string) (result, report string) {
	t.Helper()
	result, report, err := execute(Command(), text, "-f", "-")
	if err != nil {
		t.Fatalf("%v\n%s", err, report)
	}
	if again, second, err := execute(Command(), result, "-f", "-"); err != nil || again != result || !strings.Contains(second, "changes: 0,") {
		t.Errorf("the second run: %v\n%s%s", err, second, cmp.Diff(result, again))
	}
	return result, report
}

// checkGolden migrates testdata/NAME.yaml, and compares the outcome with NAME.migrated and NAME.report.
func checkGolden(t *testing.T, name string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	result, report := migrated(t, read(path+".yaml"))
	if diff := cmp.Diff(read(path+".migrated"), result) + cmp.Diff(read(path+".report"), report); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

func planned(t *testing.T, text string) (result plan.Plan) {
	t.Helper()
	out, _, _ := execute(plan.Command(), text, "-f", "-", "-o", "json")
	if err := json.Unmarshal([]byte(out), &result); err != nil || len(result.Errors) > 0 {
		t.Fatal(err, result.Errors)
	}
	return result
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func step(spec, container string) string {
	return fmt.Sprintf("{apiVersion: bitflow.com/v1, kind: BitflowStep, metadata: {name: s},\n spec: {%s, template: {spec: {containers: [{name: c, image: i, %s}]}}}}\n", spec, container)
}

const anyIngest = "ingest: [{key: a, value: b}]"

func TestOnlyTheOldNamesChange(t *testing.T) {
	got, report := migrated(t, read("testdata/original.yaml"))
	if diff := cmp.Diff(read("testdata/migrated.yaml"), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for _, want := range []string{
		"changed: standard input:7: ConfigMap/bitflow-config: resource.buffer.init is now resource.limit.slots\n",
		"changed: standard input:34: BitflowStep/scale: BITFLOW_SOURCE is now BITFLOW_DATA_SOURCE\n",
		"BitflowStep/scale and 1 more: an image that reads the old variables itself",
		"source.list.scheme: dynamic",
		"objects: 6, changes: 14, to do: 2\n",
	} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
}

func TestMigratedStepsGetTheValuesThatTheOriginalGave(t *testing.T) {
	result, _ := migrated(t, read("testdata/original.yaml"))
	pods := planned(t, result).Pods
	if len(pods) != 2 {
		t.Fatalf("got %d pods, want one for each step", len(pods))
	}
	scale, store := pods[0].Spec.Containers, pods[1].Spec.Containers
	if script := scale[0].Command[2]; !strings.Contains(script, "/dataSources/"+pods[0].Name+" -> :9000") {
		t.Errorf("the script has no list URL: %s", script)
	}
	if diff := cmp.Diff([]string{"layer=physical", "tcp://198.18.0.1:9000"}, []string{scale[1].Args[0], store[0].Args[1]}); diff != "" {
		t.Error(diff)
	}
}

func TestWhatCannotBeDecidedIsLeftAndReported(t *testing.T) {
	configMap := func(name, data string) string {
		return fmt.Sprintf("{kind: ConfigMap, metadata: {name: %s}, data: {%s}}", name, data)
	}
	for input, want := range map[string]string{
		step("type: one-to-one", ""):                                                           "takes every source",
		step(`ingest: [{key: "bitflow-step-*", value: a}]`, ""):                                "matches bitflow-step-name, but not",
		step(`ingest: [{key: bitflow-pod-output, value: a}]`, ""):                              "no label bitflow-pod-output",
		step("type: all-to-one, "+anyIngest, `args: [$BITFLOW_SINGLE_SOURCE_URL]`):             "no counterpart",
		step("followSource: true, "+anyIngest, `args: [$BITFLOW_SINGLE_SOURCE_URL]`):           "no counterpart",
		step(anyIngest, `args: ["BITFLOW_SOURCE=x; run $BITFLOW_SOURCE"]`):                     "BITFLOW_SOURCE is left as it is",
		step(anyIngest, `env: [{name: BITFLOW_STEP_NAME, value: x}]`):                          "the original overwrote",
		configMap("script", `run.sh: "echo $BITFLOW_STEP_TYPE"`):                               "now BITFLOW_ANALYSIS_TYPE",
		configMap("other", `reconcile.heartbeat: "5"`):                                         "only if CONFIG_MAP",
		configMap("bitflow-config", `scheduler: lowestPenalty`):                                "is not one of",
		configMap("bitflow-config", `external.source.label: a, external.source.node.label: b`): "remove one",

		"{kind: Deployment, spec: {template: {spec: {containers: [{image: 'teambitflow/bitflow-controller:1'}]}}}}": "runs the original operator",
		"{kind: Deployment, spec: {selector: {matchLabels: {bitflow-step-name: a}}}}":                               "now bitflow-analysis-step",
		"{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, spec: {group: bitflow.com}}":    "deletes all objects",
		"{kind: BitflowSource, metadata: {labels: {bitflow-step-name: a, bitflow-pod: b}}}":                         "made this output",
		"{kind: Pod, metadata: {labels: {bitflow-step-name: a}}}":                                                   "made this pod",
	} {
		if got, report := migrated(t, input); got != input || !strings.Contains(report, want) {
			t.Errorf("%s\nbecame\n%s\nwith this report, which should have %q:\n%s", input, got, want, report)
		}
	}
}

func TestNothingIsSaidAboutWhatIsInOrder(t *testing.T) {
	for _, input := range []string{
		step(`ingest: [{key: "*", value: "*"}]`, `env: [{name: BITFLOW_STEP_NAME, value: "{BITFLOW_ANALYSIS_STEP}"}]`),
		step("type: all-to-one, "+anyIngest, "") + "---\n{kind: ConfigMap, metadata: {name: bitflow-config}, data: {source.list.scheme: dynamic}}",
		"{kind: ConfigMap, metadata: {name: other}, data: {schedulers: a}}",
	} {
		if _, report := migrated(t, input); !strings.HasSuffix(report, "changes: 0, to do: 0\n") {
			t.Errorf("%s:\n%s", input, report)
		}
	}
}

func TestAStepThatReadBothURLsGetsTheSourcesOwn(t *testing.T) {
	got, report := migrated(t, step(anyIngest, `args: ["{BITFLOW_SOURCE}", "{BITFLOW_SINGLE_SOURCE_URL}"]`))
	if want := step(anyIngest, `args: ["{BITFLOW_DATA_SOURCE}", "{BITFLOW_DATA_SOURCE}"]`); got != want || !strings.Contains(report, "now the source's own URL") {
		t.Errorf("got %s%s", got, report)
	}
}

func TestTheOriginalsConfigMapsKeepTheirMeaning(t *testing.T) {
	parse := func(text string) settings.Settings {
		var configMap corev1.ConfigMap
		if err := yaml.Unmarshal([]byte(text), &configMap); err != nil {
			t.Fatal(err)
		}
		parsed, problems := settings.Read(configMap.Data, settings.Default())
		if len(problems) > 0 {
			t.Fatal(problems)
		}
		return parsed
	}
	for name, want := range map[string]string{"documented-names.yaml": "changes: 0, to do: 0", "later-names.yaml": "changes: 7, to do: 0"} {
		original := read(shareddata.Path(t, "configmaps/"+name))
		got, report := migrated(t, original)
		if diff := cmp.Diff(parse(original), parse(got)); diff != "" || !strings.Contains(report, want) {
			t.Errorf("%s, which should have %s:\n%s%s", name, want, report, diff)
		}
	}
}

func TestTheDumpOfARealClusterPlansToTheSamePods(t *testing.T) {
	folder := shareddata.Path(t, "cluster-2020")
	result, report, err := execute(Command(), "", "-f", folder)
	if err != nil {
		t.Fatal(err, report)
	}
	if want := "and 36 more: the original operator made this output"; !strings.Contains(report, want) {
		t.Errorf("the report lacks %q:\n%s", want, report)
	}
	sources, steps := read(filepath.Join(folder, "sources.json")), read(filepath.Join(folder, "steps.json"))
	want := planned(t, sources+steps)
	if diff := cmp.Diff(want, planned(t, result)); diff != "" || len(want.Pods) != 39 {
		t.Errorf("%d pods (-want +got):\n%s", len(want.Pods), diff)
	}

	// The dump is older than the renaming, so this puts the later name in.
	result, _ = migrated(t, strings.ReplaceAll(steps, apiv1.EnvSource, oldListURL))
	later := planned(t, sources+result)
	if len(later.Pods) != len(want.Pods) {
		t.Fatalf("with the later names, got %d pods", len(later.Pods))
	}
	for i, pod := range later.Pods {
		script := strings.Join(pod.Spec.Containers[0].Command, " ")
		if pod.Name != want.Pods[i].Name || script != "" && !strings.Contains(script, "/dataSources/"+pod.Name) {
			t.Errorf("%s, which should be %s and read its list URL, runs %.100s", pod.Name, want.Pods[i].Name, script)
		}
	}
}

func TestInPlaceKeepsEncodingModeAndLinks(t *testing.T) {
	windows := func(path string) string {
		return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(read(path), "\n", "\r\n")))
	}
	folder := t.TempDir()
	target, link := write(t, filepath.Join(folder, "a.yaml"), windows("testdata/original.yaml")), filepath.Join(folder, "link.yaml")
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(target, 0o640); err != nil {
		t.Fatal(err)
	}
	done := write(t, filepath.Join(folder, "done.yaml"), read("testdata/migrated.yaml"))
	before := must(os.Stat(done))

	if out, report, err := execute(Command(), "", "-i", "-f", folder); err != nil || out != "" {
		t.Fatal(err, out, report)
	}
	if read(target) != windows("testdata/migrated.yaml") || must(os.Stat(target)).Mode() != 0o640 || must(os.Readlink(link)) != target {
		t.Errorf("got mode %v and %q", must(os.Stat(target)).Mode(), read(target))
	}
	if !os.SameFile(before, must(os.Stat(done))) || len(must(os.ReadDir(folder))) != 3 {
		t.Errorf("a file with nothing to change was replaced, or one was left behind: %v", must(os.ReadDir(folder)))
	}
}

func TestOneBadFileLeavesAllAsTheyWere(t *testing.T) {
	original := read("testdata/original.yaml")
	for _, c := range []struct {
		text string
		mode os.FileMode
		want string
	}{
		{"a: 1\nb: c: d\n", 0o600, "b.yaml:2: invalid YAML"},
		{step(anyIngest, `args: ["{BITFLOW_\x53OURCE}"]`), 0o600, "b.yaml:1: the document cannot be edited"},
		{original, 0o400, "b.yaml: this is not a writable file"},
	} {
		folder := t.TempDir()
		good, bad := write(t, filepath.Join(folder, "a.yaml"), original), write(t, filepath.Join(folder, "b.yaml"), c.text)
		if err := os.Chmod(bad, c.mode); err != nil {
			t.Fatal(err)
		}
		_, report, err := execute(Command(), "", "-i", "-f", folder)
		if err == nil || !strings.Contains(report+err.Error(), c.want) || strings.Contains(report, "changed:") {
			t.Errorf("got %v and %q, want %q", err, report, c.want)
		}
		if read(good) != original || read(bad) != c.text || len(must(os.ReadDir(folder))) != 2 {
			t.Errorf("%s: the folder has changed", c.want)
		}
	}
}

func TestSeveralFilesArePrintedAsOneYAMLStream(t *testing.T) {
	folder := t.TempDir()
	write(t, filepath.Join(folder, "a.json"), `{"kind": "A"}{"kind": "B"}`)
	write(t, filepath.Join(folder, "b.yaml"), "\uFEFFkind: C")
	write(t, filepath.Join(folder, "values.yaml"), "replicas: 1\n")
	got, _, err := execute(Command(), "", "-f", folder)
	if want := "---\n{\"kind\": \"A\"}\n---\n{\"kind\": \"B\"}\n---\nkind: C"; got != want || err != nil {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func FuzzMigrate(f *testing.F) {
	for _, file := range []string{"original", "cassandra/chart", "cassandra/datacenters", "cassandra/operator", "ndb/plain", "ndb/tuned", "ndb/exported"} {
		f.Add(read("testdata/" + file + ".yaml"))
	}
	f.Add(step(anyIngest, `args: [&a "{BITFLOW_SOURCE}", *a, !!str '$BITFLOW_STEP_NAME']`))
	f.Add("kind: List\nitems:\n- &a {kind: Service, spec: {selector: {bitflow-step-type: a}}}\n- <<: *a\n  kind: PodMonitor\n")
	f.Fuzz(func(t *testing.T, text string) {
		result, report, err := execute(Command(), text, "-f", "-")
		if err != nil || result == "" {
			if result != "" {
				t.Errorf("printed %q despite %v", result, err)
			}
			return
		}
		if unmarked := strings.TrimPrefix(text, "\uFEFF"); strings.Contains(report, "changes: 0,") && text[0] < 0xFE && result != unmarked {
			t.Errorf("reported no change, but gave %q", result)
		}
		if !strings.HasPrefix(result, "\uFEFF") {
			migrated(t, result)
		}
	})
}

func TestTheEarlyKindOfASourceIsRenamed(t *testing.T) {
	const source = "apiVersion: bitflow.com/v1\nkind: %s\nmetadata: {name: db, labels: {team: ops}}\nspec: {url: 'db:5010'}\n"
	if got, report := migrated(t, fmt.Sprintf(source, "BitflowDataSource")); got != fmt.Sprintf(source, "BitflowSource") || !strings.Contains(report, "changes: 1") {
		t.Errorf("got\n%s\n%s", got, report)
	}
}
