package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"bitflow.com/bitflow/libs/analysis/names"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/shareddata"
)

const (
	source = `apiVersion: bitflow.com/v1
kind: BitflowSource
metadata: {name: a, labels: {stage: raw, bitflow-nodename: n2}}
spec: {url: "tcp://a.invalid:1"}
`
	sourceJSON = `{"apiVersion": "bitflow.com/v1", "kind": "BitflowSource", "metadata": {"name": "a", "labels": {"stage": "raw", "bitflow-nodename": "n2"}}, "spec": {"url": "tcp://a.invalid:1"}}`
	stepJSON   = `{"apiVersion": "bitflow.com/v1", "kind": "BitflowStep", "metadata": {"name": "s"}, "spec": {"template": {"spec": {"containers": [{"name": "c", "image": "i"}]}}}}`
)

func step(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: bitflow.com/v1\nkind: BitflowStep\nmetadata: {name: %s}\nspec: {template: {spec: {containers: [{name: c, image: i}]}}, %s}\n", name, spec)
}

func run(t *testing.T, stdin string, paths ...string) (plan Plan) {
	t.Helper()
	args := []string{"-o", "json"}
	if stdin != "" {
		paths = append(paths, "-")
	}
	for _, path := range paths {
		args = append(args, "-f", path)
	}
	var out bytes.Buffer
	command := Command()
	command.SetArgs(args)
	command.SetIn(strings.NewReader(stdin))
	command.SetOut(&out)
	command.SilenceErrors, command.SilenceUsage = true, true
	err := command.Execute()
	if decodeErr := json.Unmarshal(out.Bytes(), &plan); decodeErr != nil {
		t.Fatal(err, decodeErr)
	}
	if errors.Is(err, exit.ErrReported) != (len(plan.Errors) > 0) || plan.Pods == nil || plan.Sources == nil || plan.Errors == nil {
		t.Fatalf("error %v with %.300s", err, &out)
	}
	return plan
}

func TestEveryFormOfAManifestGivesTheSamePlan(t *testing.T) {
	clean := source + step("s", "")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	want := run(t, clean)
	if len(want.Pods) != 1 {
		t.Fatalf("got %+v, want one pod", want)
	}
	for name, input := range map[string]string{
		"a BOM and CRLF":               "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":                       utf16,
		"comments and empty documents": "# top\n---\n--- # next\n" + clean + "...\n---\n",
		"other kinds":                  clean + "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: s}}",
		"a region":                     clean + "---\n{apiVersion: bitflow.com/v1, kind: BitflowRegion, metadata: {name: r}, spec: {startStep: s}}",
		"an object given twice":        step("s", "suspend: true") + "---\n" + clean,
		"JSON values in a row":         sourceJSON + "\n" + stepJSON,
		"a bare array":                 "[" + sourceJSON + "," + stepJSON + "]",
		"a List":                       `{"kind": "List", "items": [` + sourceJSON + "," + stepJSON + "]}",
		"a typed list":                 stepJSON + `{"apiVersion": "bitflow.com/v1", "kind": "BitflowSourceList", "items": [` + strings.Replace(sourceJSON, `"kind": "BitflowSource",`, "", 1) + "]}",
	} {
		if diff := cmp.Diff(want, run(t, input)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestABadObjectIsReportedAndTheRestStillPlanned(t *testing.T) {
	for input, want := range map[string]Error{
		step("bad", `ingest: [{key: k}, {key: k, value: 8080}]`):                                                 {"BitflowStep/bad", "spec.ingest[1].value", "not 8080 (standard input:14)"},
		step("bad", `ingest: [{key: k, value: "(", check: regex}]`):                                              {"BitflowStep/bad", "spec.ingest[0].value", "missing closing )"},
		step("bad", `ingests: []`):                                                                               {"BitflowStep/bad", "spec.ingests", "not a known field"},
		step("bad", `where: "labels.a =="`):                                                                      {"BitflowStep/bad", "spec.where", "line 1, column 12"},
		strings.Replace(step("bad", `suspend: true`), "image: i", `image: i, args: ["{BITFLOW_DATA_SORCE}"]`, 1): {"BitflowStep/bad", "spec.template.spec.containers[0].args[0]", "{BITFLOW_DATA_SORCE} is not filled in"},
		step("Bad", ``):           {"BitflowStep/Bad", "metadata.name", "invalid"},
		step("bad", `maxPods: 0`): {"BitflowStep/bad", "spec.maxPods", "would wait"},
		"---\n" + strings.Replace(source, "{name: a, l", "{name: b, x: 1, l", 1): {"BitflowSource/b", "metadata.x", "not a known field"},
		"---\n{apiVersion: bitflow.com/v1, kind: Step, metadata: {name: b}}":     {"Step/b", "kind", "none of"},
		"---\na: 1\nb: c: d\n":         {"standard input:12", "", "invalid YAML"},
		"---\n{\"a\": 1}\n{\"b\":\n]}": {"standard input:11", "", "has no kind"},
		"---\n{kind: ConfigMap, metadata: {name: bitflow-config}, data: {scheduler: x}}": {"ConfigMap/bitflow-config", "data[scheduler]", "not one of"},
	} {
		plan := run(t, source+step("s", "")+input)
		if len(plan.Pods) != 1 || len(plan.Errors) == 0 {
			t.Errorf("%s: got %d pods and errors %v", input, len(plan.Pods), plan.Errors)
		} else if got := plan.Errors[0]; got.Object != want.Object || got.Field != want.Field || !strings.Contains(got.Message, want.Message) {
			t.Errorf("%s: got %+v, want %+v", input, got, want)
		}
	}
}

func TestWithNodesPodsArePlacedAndSizedForTheWholePipeline(t *testing.T) {
	input := source
	for _, name := range []string{"n1", "n2"} {
		input += "---\n{apiVersion: v1, kind: Node, metadata: {name: " + name + "}, status: {allocatable: {cpu: 4, memory: 16Gi}}}\n"
	}
	for i, from := range []string{"raw", "s0", "s1"} {
		input += step(fmt.Sprint("s", i), fmt.Sprintf(`ingest: [{key: stage, value: %s}], outputs: [{name: o, url: "tcp://:1", labels: {stage: s%d}}]`, from, i))
	}
	var got []string
	for _, pod := range run(t, input).Pods {
		got = append(got, pod.Annotations[names.AnnotationNode]+" "+pod.Spec.Containers[0].Resources.Limits.Cpu().String())
	}
	if diff := cmp.Diff([]string{"n2 100m", "n2 100m", "n2 100m"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAFolderWithTheDumpOfARealCluster(t *testing.T) {
	plan := run(t, "", shareddata.Path(t, "cluster-2020"))
	if len(plan.Pods) != 39 || len(plan.Sources) != 37 || len(plan.Errors) != 0 {
		t.Errorf("got %d pods, %d outputs and errors %v; want 39, 37 and none", len(plan.Pods), len(plan.Sources), plan.Errors)
	}
}

func TestWhatIsTooMuchIsRefused(t *testing.T) {
	large := filepath.Join(t.TempDir(), "large.yaml")
	if err := errors.Join(os.WriteFile(large, nil, 0o600), os.Truncate(large, 65<<20)); err != nil {
		t.Fatal(err)
	}
	explosion := source
	for i := range 40 {
		explosion += step(fmt.Sprint("s", i), `outputs: [{name: o, url: "tcp://:1", labels: {a: b}}]`)
	}
	for want, plan := range map[string]Plan{
		"limit of 64 MiB":        run(t, "", large),
		"more than plan expands": run(t, explosion),
		"no such file":           run(t, "", large+".missing"),
	} {
		if len(plan.Errors) != 1 || !strings.Contains(plan.Errors[0].Message, want) {
			t.Errorf("got %v, want an error with %q", plan.Errors, want)
		}
	}
}
