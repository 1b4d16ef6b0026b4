package plan

import (
	"strings"
	"testing"
)

func TestTheFlagsOfTransformAreChecked(t *testing.T) {
	const bundled = "image: bitflow-step, "
	for container, want := range map[string]struct{ field, message string }{
		bundled + `args: [transform, -q, --out, "listen://:9000", --set, "x=1-a/b"]`:                            {},
		bundled + `args: [transform, -q, --out, "listen://:9000", --set, "x=1-/b"]`:                             {"args[5]", "--set 'x=1-/b': column 5: Syntax error"},
		`image: "r:5000/t/bitflow-step:v1@sha256:0", args: [transform, "--drop-if=a"]`:                          {"args[1]", "true or false"},
		`image: i, command: [/bin/bitflow-step, transform, --only, "{"]`:                                        {"command[3]", "no PromQL selector"},
		bundled + `command: [/bitflow-step], args: [transform, --ignore, a, --set, x=a]`:                        {"args[4]", "a is gone"},
		bundled + `args: [transform, --set]`:                                                                    {"args[1]", "needs an argument"},
		`image: other, args: [transform, --set, "x=1-/b"]`:                                                      {},
		bundled + `args: [detect, --set, "x=1-/b"]`:                                                             {},
		bundled + `args: [transform, --set, "x=a*$(K)"], env: [{name: K, value: "2"}]`:                          {},
		bundled + `args: [transform, --set, "x=a*$(K)"], env: [{name: K, value: "2+"}]`:                         {"args[2]", "'x=a*2+'"},
		bundled + `args: [transform, --set, "x=a*$$(K)"], env: [{name: K, value: "2"}]`:                         {"args[2]", "'x=a*$(K)'"},
		bundled + `args: [transform, --set, "x=a*$(K)"], envFrom: [{secretRef: {name: s}}]`:                     {},
		bundled + `args: [transform, --only, a, --only, "$(MORE)", --set, x=b]`:                                 {},
		bundled + `args: [transform, --set, "x=$(K)", --set, "y=("]`:                                            {"args[4]", "Syntax error"},
		bundled + `args: [transform, --rename, "a={BITFLOW_DATA_SOURCE}"]`:                                      {},
		bundled + `args: [transform, --set, "x=$(K)"], env: [{name: K, valueFrom: {fieldRef: {fieldPath: a}}}]`: {},
	} {
		errs := run(t, source+strings.Replace(step("s", ""), "image: i", container, 1)).Errors
		switch {
		case want.field == "" && len(errs) == 0:
		case len(errs) != 1 || errs[0].Field != "spec.template.spec.containers[0]."+want.field || !strings.Contains(errs[0].Message, want.message):
			t.Errorf("%s: got %+v, want %+v", container, errs, want)
		}
	}
}
