package render_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/tests/fixture"
)

const awkwardURL = "http://h/a$$b?x=$(TOKEN)&y={BITFLOW_ANALYSIS_STEP}$"

func TestPlaceholdersReachEveryContainer(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"a value arrives byte for byte, and is not searched for more": {"<{BITFLOW_DATA_SOURCE}(TOKEN)>", "<" + awkwardURL + "(TOKEN)>"},
		"several are replaced":                   {"{BITFLOW_ANALYSIS_STEP}{BITFLOW_DATA_SOURCE_NAME}/{BITFLOW_DATA_SOURCE_LABELS}", "detectcpu/a=b, x=y"},
		"extra variables are placeholders too":   {"{EXTRA}", "$(TOKEN)"},
		"other braces are left alone":            {`{"a": {TOKEN}} {{BITFLOW_ANALYSIS_STEP}} {}`, `{"a": {TOKEN}} {detect} {}`},
		"the shell's own form is left alone":     {"${BITFLOW_DATA_SOURCE}", "${BITFLOW_DATA_SOURCE}"},
		"the template's references still expand": {"$(TOKEN) $$(TOKEN) $(BITFLOW_DATA_SOURCE)", "secret $(TOKEN) " + awkwardURL},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInputs()
			in.assignment.Source.Url, in.settings.ExtraEnv = awkwardURL, fixture.Labels("EXTRA", "$(TOKEN)")
			*in.main() = corev1.Container{
				Name: "main", Image: "i", Command: []string{c.text}, Args: []string{c.text},
				Env: []corev1.EnvVar{{Name: "TOKEN", Value: "secret"}, {Name: "TEXT", Value: c.text}},
			}
			in.step.Spec.Template.Spec.InitContainers = []corev1.Container{*in.main()}
			in.main().Name = "second"
			pod := in.pod(t)
			for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
				env, argv := start(container)
				if diff := cmp.Diff([]string{c.want, c.want, c.want, awkwardURL}, append(argv, env["TEXT"], env["BITFLOW_DATA_SOURCE"])); diff != "" {
					t.Errorf("command, argument and variables of %s (-want +got):\n%s", container.Name, diff)
				}
			}
		})
	}
}

// Whatever stands around a placeholder, the process gets the value there, or the pod is refused.
func FuzzPlaceholder(f *testing.F) {
	f.Add("", awkwardURL, "")
	f.Add("$(TOKEN)$$ ", "$", "(TOKEN)")
	f.Add("$(", "TOKEN)", "")
	f.Add("$(cat ", "a$$b", ")")
	f.Add("$$$( $$ ", "x y", "$$)")
	f.Add("$$(", ")$", "$(TOKEN)")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		const mark = "\x00"
		text := before + "{BITFLOW_DATA_SOURCE}" + after
		if around := before + " " + after; strings.HasSuffix(before, "$") || strings.Contains(around, "BITFLOW") ||
			strings.Contains(around, mark) || strings.ToValidUTF8(around, "") != around {
			t.Skip("not a template with one placeholder")
		}
		in := newInputs()
		in.assignment.Source.Url = value
		in.main().Command, in.main().Env = []string{"run", text}, []corev1.EnvVar{{Name: "TOKEN", Value: "secret"}}
		pod, problem := in.renderer().Pod(in.assignment)
		if problem != nil {
			if problem.Field != "spec.template.spec.containers[0].command[1]" || !strings.Contains(before, "$(") {
				t.Errorf("refused: %v", problem)
			}
			return
		}
		want := strings.Replace(expand(before+mark+after, fixture.Labels("TOKEN", "secret")), mark, value, 1)
		if _, argv := start(pod.Spec.Containers[0]); argv[1] != want {
			t.Errorf("%q with %q: got %q, want %q", text, value, argv[1], want)
		}
	})
}
