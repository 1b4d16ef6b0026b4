package workflows

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"bitflow.com/bitflow/libs/workflow/codestore"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
)

const manifests = `
apiVersion: serverless.tass.io/v1alpha1
kind: Workflow
metadata: {name: chain}
spec:
  spec:
    - {name: first, function: add, role: start, outputs: [second]}
    - {name: second, function: add, role: end}
---
apiVersion: serverless.tass.io/v1alpha1
kind: Workflow
metadata: {name: astray}
spec:
  spec: [{name: first, function: add, role: start, outputs: [nowhere]}]
---
apiVersion: serverless.tass.io/v1alpha1
kind: Workflow
metadata: {name: greedy}
spec:
  spec: [{name: only, function: hoard, role: orphan}]
---
apiVersion: serverless.tass.io/v1alpha1
kind: Function
metadata: {name: hoard}
spec: {environment: Python, resource: {memory: 40Mi}}
`

func TestCommandsThatNeedNoCluster(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") == "" {
		t.Skip("there is no python3")
	}
	t.Chdir(t.TempDir())
	t.Setenv("KUBECONFIG", os.DevNull)
	const add = "def handler(params):\n    print('adding')\n    return {'n': params['n'] + 1}\n"
	for name, text := range map[string]string{
		"all.yaml": manifests, "broken.yaml": "kind: [", "code/add.py": add, "twice/add.py": add, "twice/add.js": "//",
		"code/hoard.py": "import time\ndef handler(params):\n    held = b'x' * (80 << 20)\n    time.sleep(20)\n",
		"code/hoard.js": "// The manifest says which file counts.",
		"large.py":      strings.Repeat("#", codestore.MaxBytes+1), "latin.py": "# \xe9", "empty.py": "",
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}

	const local = "workflow invoke --local -f all.yaml --code-dir code "
	for _, test := range []struct {
		command, stdin string
		code           exit.Code
		// prints is on standard output, and says in the error or on standard error.
		prints, says string
	}{
		{command: local + `chain --data {"n":9007199254740991}`, prints: `"result":{"second":{"n":9007199254740993}}}`, says: "[add] adding"},
		{command: local + "chain --flow second --data -", stdin: `{"n": 1}`, prints: `"result":{"n":2}}`},
		{command: `workflow invoke chain --local -f - --code-dir code --data {"n":1}`, stdin: manifests, prints: `{"success":true,`},
		{command: local + "chain", code: exit.Problem, prints: "KeyError"},
		{command: local + "greedy", code: exit.Problem, prints: "memory"},
		{command: local + "chain --flow third", code: exit.NotFound, prints: `{"success":false,`},
		{command: local + "chains", code: exit.NotFound, says: "default/chain"},
		{command: local + "astray", code: exit.Problem, says: `(all.yaml:10): spec.spec[0].outputs[0]`},
		{command: local + "chain -f broken.yaml", code: exit.Problem, says: "broken.yaml:1"},
		{command: local + "chain -f -", stdin: "apiVersion: serverless.tass.io/v1alpha1\nkind: function", code: exit.Problem, says: `input:2: kind: "function" is none of`},
		{command: local + "chain --code-dir .", code: exit.NotFound, says: "no add.py, add.js or add.go"},
		{command: local + "chain --code-dir twice", code: exit.Problem, says: "several files"},
		{command: local + "chain --data [1]", code: exit.Usage, says: "must be a JSON object"},
		{command: local + "chain --data -", code: exit.Usage, says: "it is empty"},
		{command: "workflow invoke chain -f all.yaml", code: exit.Usage, says: "need --local"},

		{command: `function test --code code/add.py --data {"n":1}`, prints: `"result":{"n":2}}`},
		{command: `function test --code - --env Python --data {"n":1}`, stdin: add, prints: `"result":{"n":2}}`},
		{command: "function create --name f --code code/add.py --env golang", code: exit.Usage, says: "named like a file of Python"},
		{command: "function create --name f --code code/add.py --env rust", code: exit.Usage, says: "not golang, python or javascript"},
		{command: "function create --name f --code -", stdin: add, code: exit.Usage, says: "give --env"},
		{command: "function create --name f --code code/add.py --memory 1GB", code: exit.Usage, says: `--memory: "1GB"`},
		{command: "function create --name f --code code/add.py --memory 256m", code: exit.Usage, says: "less than 1 MiB"},
		{command: "function create --name f --code large.py", code: exit.Problem, says: "the limit is 512 KiB"},
		{command: "function create --name f --code latin.py", code: exit.Problem, says: "not UTF-8"},
		{command: "function create --name f --code empty.py", code: exit.Problem, says: "is empty"},
		{command: "function create --code code/add.py", code: exit.Usage, says: "--name"},
		{command: "function update --name f", code: exit.Usage, says: "what to change"},
	} {
		var out, errs strings.Builder
		root := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
		root.AddCommand(Commands()...)
		root.SetArgs(strings.Fields(test.command))
		root.SetIn(strings.NewReader(test.stdin))
		root.SetOut(&out)
		root.SetErr(&errs)
		var code exit.Code
		var message string
		if err := root.Execute(); err != nil {
			code, message = exit.Of(err)
		}
		if message += errs.String(); code != test.code || !strings.Contains(out.String(), test.prints) || !strings.Contains(message, test.says) {
			t.Errorf("%s: exit code %d\nprinted: %s\nsaid: %s", test.command, code, &out, message)
		}
	}
}
