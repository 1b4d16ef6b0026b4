package render_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/spec"
)

// withURL renders a container in which @ stands for the placeholder of the source's URL.
func withURL(url string, command, args []string) (corev1.Container, *spec.Problem) {
	in := newInputs()
	in.assignment.Source.Url = url
	spell := func(words []string) (spelt []string) {
		for _, word := range words {
			spelt = append(spelt, strings.ReplaceAll(word, "@", "{BITFLOW_DATA_SOURCE}"))
		}
		return spelt
	}
	in.main().Command, in.main().Args = spell(command), spell(args)
	in.main().Env = []corev1.EnvVar{{Name: "TOKEN", Value: "secret"}, {Name: "COPY", Value: "{BITFLOW_DATA_SOURCE}"}}
	pod, problem := in.renderer().Pod(in.assignment)
	if problem != nil {
		return corev1.Container{}, problem
	}
	return pod.Spec.Containers[0], nil
}

// awkwardValues are harmless even if a shell does act on them: the most they can do is print.
func awkwardValues() []string {
	pieces := []string{"'", `"`, `\`, "$", "$$", "`", "(", ")", ";", "&", "|", " ", "\n", "#", "*", "?", "~", "!", "{", "}", "[", "]", "é", "zq", "$(TOKEN)", "$TOKEN", "$(printf zq)"}
	values := []string{awkwardURL, `http://h/?a='b';printf "zq"`, "http://h/?a=1&b=2", "tcp://192.0.2.1:9000"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		value := "zq"
		for range 1 + random.IntN(8) {
			value += pieces[random.IntN(len(pieces))]
		}
		values = append(values, value)
	}
	return values
}

func TestAShellGetsExactlyTheBytes(t *testing.T) {
	for name, c := range map[string]struct {
		script, want string
		// mayRefuse is set where the kubelet would change a value with $ or ).
		mayRefuse bool
	}{
		"unquoted":                       {script: `printf '<%s>' @`, want: "<@>"},
		"within a word":                  {script: `printf '<%s>' --in=@,@`, want: "<--in=@,@>"},
		"in double quotes":               {script: `printf '<%s>' "a @ b"`, want: "<a @ b>"},
		"in single quotes":               {script: `printf '<%s>' '"@" -> csv://-'`, want: `<"@" -> csv://->`},
		"in an assignment":               {script: `a=@; export b="@"; printf '<%s>' "$a" "$b"`, want: "<@><@>"},
		"in a pipeline within a loop":    {script: "for a in @; do\n printf '<%s>' \"$a\" |\\\n cat\ndone", want: "<@>"},
		"after a comment with a quote":   {script: "# it's\nprintf '<%s>' @", want: "<@>"},
		"after the template's reference": {script: `printf '<%s>' $(TOKEN) "$${TOKEN}@"`, want: "<secret><secret@>"},
		"as the shell's own variable":    {script: `printf '<%s>' "${BITFLOW_DATA_SOURCE}" "$COPY"`, want: "<@><@>"},
		"in an escaped substitution":     {script: `printf %s "$$(printf '<%s>' @ "@")"`, want: "<@><@>"},
		"in a substitution":              {script: `printf %s "$(printf '<%s>' @)"`, want: "<@>", mayRefuse: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for _, shell := range []string{"sh", "bash"} {
				if _, err := exec.LookPath(shell); err != nil {
					t.Skip(err)
				}
				for _, value := range awkwardValues() {
					container, problem := withURL(value, []string{shell, "-ec"}, []string{c.script})
					if problem != nil {
						if !c.mayRefuse || !strings.ContainsAny(value, "$)") {
							t.Errorf("%q is refused: %v", value, problem)
						}
						continue
					}
					env, argv := start(container)
					process := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
					process.Dir, process.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
					for name, value := range env {
						process.Env = append(process.Env, name+"="+value)
					}
					if got, err := process.CombinedOutput(); string(got) != strings.ReplaceAll(c.want, "@", value) || err != nil {
						t.Errorf("%q with %q printed %q, %v", argv, value, got, err)
					}
				}
			}
		})
	}
}

func TestAValueThatCannotBeMadeInertIsRefused(t *testing.T) {
	script := func(text string) []string { return []string{"/bin/bash", "-c", text} }
	for name, argv := range map[string][]string{
		"as the command":                              script("@"),
		"in a comment":                                script("true # @"),
		"in a comment in a substitution":              script("cat <(true # @\n)"),
		"after a backslash":                           script(`echo \@`),
		"in backquotes":                               script("echo `echo @`"),
		"in dollar quotes":                            script("echo $'@'"),
		"in a here-document":                          script("cat <<END\n@\nEND"),
		"as a here-document's delimiter":              script("cat <<@\n@"),
		"as a descriptor":                             script("echo >&@"),
		"in a default value":                          script(`echo "${A:-@}"`),
		"in arithmetic":                               script("(( @ ))"),
		"in an index":                                 script(`a["@"]=1`),
		"in an integer":                               script("declare -i a=@"),
		"as what is exported":                         script(`export "@"`),
		"given to eval":                               script(`eval "echo @"`),
		"given to another shell":                      script(`exec "/bin/sh" -c "echo @"`),
		"given to the user's shell":                   script(`$SHELL -c "echo @"`),
		"piped into a shell":                          script("echo @ | (cd /; sh)"),
		"fed to a shell":                              script(`sh <<< "echo @"`),
		"in a script that does not parse":             script(`echo "@`),
		"pasted in by the kubelet":                    script("echo $(BITFLOW_DATA_SOURCE)"),
		"pasted in by way of a copy":                  script("echo $(COPY)"),
		"behind another program":                      {"tini", "--", "sh", "-c", "@"},
		"behind options with values":                  {"bash", "--rcfile", "rc", "-o", "pipefail", "-c", "--", "@"},
		"given to su":                                 {"su", "-s", "/bin/sh", "user", "-c", "echo @"},
		"given to an entry point that may be a shell": {"", "-c", "in=@"},
	} {
		t.Run(name, func(t *testing.T) {
			command := strings.Fields(argv[0])
			_, problem := withURL("http://h/?a=1;b", command, argv[1:])
			if problem == nil || !strings.HasPrefix(problem.Field, "spec.template.spec.containers[0].args[") || !strings.Contains(problem.Message, `write "$`) {
				t.Errorf("got %v, want a refusal that names the argument and suggests the variable", problem)
			}
			if _, problem := withURL("tcp://192.0.2.1:9000", command, argv[1:]); problem != nil {
				t.Errorf("a plain URL is refused: %v", problem)
			}
		})
	}
}

func TestAValueMustNotRunIntoAVariablesName(t *testing.T) {
	_, problem := withURL("tcp://192.0.2.1:9000", []string{"sh", "-c", `echo "$TOKEN@"`}, nil)
	if problem == nil || !strings.Contains(problem.Message, `"$BITFLOW_DATA_SOURCE"`) {
		t.Errorf("got %v, want a refusal, as the shell would read $TOKENtcp", problem)
	}
}

func TestWhatIsNoScriptIsNotQuoted(t *testing.T) {
	for name, command := range map[string][]string{
		"an argument of the script":    {"sh", "-c", `echo "$1"`, "sh", "@"},
		"an argument of a script file": {"sh", "run.sh", "-c", "@"},
		"another program's option -c":  {"analyse", "-c", "@"},
	} {
		t.Run(name, func(t *testing.T) {
			container, problem := withURL(awkwardURL, command, nil)
			if _, argv := start(container); problem != nil || argv[len(argv)-1] != awkwardURL {
				t.Errorf("got %q, %v, want the URL last", argv, problem)
			}
		})
	}
}
