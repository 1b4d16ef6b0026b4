//go:build linux

package function

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
)

func TestEachLanguage(t *testing.T) {
	t.Parallel()
	for environment := range languages {
		t.Run(string(environment), func(t *testing.T) {
			t.Parallel()
			s := startMisbehaving(t, environment, Options{Env: map[string]string{"GREETING": "a b=$c"}})
			if got := s.processes(); got != 1 {
				t.Fatalf("it is warm with %d processes: %+v", got, s.Status())
			}

			t.Run("values pass unchanged", func(t *testing.T) {
				for _, params := range []string{
					`{}`,
					`{"a":[1,-2.5,true,null,{"b":"<é😀>\n\"\\"}]}`,
					`{"a":9007199254740993,"b":[-9223372036854775808,123456789012345678901234567890],"c":"\" 9007199254740993","d":0.1234567890123456}`,
					`{"a":"` + strings.Repeat("é", 1<<20) + `"}`,
				} {
					if got := s.mustCall(t, params); got != params {
						t.Errorf("%.200s came back as %.200s", params, got)
					}
				}
			})

			t.Run("printing goes to the log", func(t *testing.T) {
				if got := s.mustCall(t, `{"do":"print"}`); got != `{"do":"print"}` {
					t.Errorf("the result is %.200s", got)
				}
				eventually(t, "all is printed", func() bool { return s.noted(&s.printed, "loading\nV") && s.noted(&s.printed, "to stderr") })
			})

			t.Run("it has its own variables and none of Kubernetes", func(t *testing.T) {
				result := s.mustCall(t, `{"do":"env"}`)
				var env map[string]string
				if err := json.Unmarshal([]byte(result), &env); err != nil || env["GREETING"] != "a b=$c" || strings.Contains(result, "KUBE") {
					t.Errorf("the environment is %s", result)
				}
			})

			t.Run("a result that cannot be passed on fails", func(t *testing.T) {
				_, err := s.call(`{"do":"unencodable"}`)
				wantError(t, err, "returned something that is not JSON")
				_, err = s.call(`{"do":"huge"}`)
				wantError(t, err, "the limit is 4 MiB")
				s.mustCall(t, `{}`)
			})

			t.Run("a crash gives its cause and ends the children", func(t *testing.T) {
				child := s.mustCall(t, `{"do":"spawn","command":["setsid","sleep","600"]}`)
				eventually(t, "the child has been seen", func() bool {
					s.families.mu.Lock()
					defer s.families.mu.Unlock()
					pid, _ := strconv.Atoi(child)
					return s.families.seen[pid] != nil
				})
				_, err := s.call(`{"do":"crash"}`)
				wantError(t, err, map[serverless.Environment]string{
					serverless.Golang:     "crashed: panic: boom",
					serverless.Python:     "crashed: signal: killed",
					serverless.JavaScript: "crashed: fatal error: uncaught TypeError",
				}[environment])
				eventually(t, "the child has ended", func() bool { return !running(child) })
			})

			t.Run("its children's memory counts", func(t *testing.T) {
				// Each is within the limit, and one has lost its parent.
				hoard := `python3 -c 'import time; held = bytes([1]) * (60 << 20); time.sleep(600)'`
				command, _ := json.Marshal([]string{"sh", "-c", "(" + hoard + " &); exec " + hoard})
				child := s.mustCall(t, `{"do":"spawn","command":`+string(command)+`}`)
				eventually(t, "it is killed", func() bool { return s.noted(&s.failed, "overran its memory of 96 MiB") && !running(child) })
				s.mustCall(t, `{}`)
			})
		})
	}
}

func TestWaysToWriteAHandler(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		environment serverless.Environment
		code        string
	}{
		"Go in any package, with a result type": {serverless.Golang, "package shim\nfunc Handler(p map[string]interface{}) (float64, error) { return p[\"n\"].(float64) * 2, nil }"},
		"async Python":                          {serverless.Python, "import asyncio\nasync def handler(p):\n    await asyncio.sleep(0)\n    return p['n'] * 2"},
		"module.exports with a handler":         {serverless.JavaScript, "module.exports = { handler: (p) => p.n * 2 }"},
		"module.exports as the handler":         {serverless.JavaScript, "module.exports = (p) => p.n * 2"},
		"an ES module":                          {serverless.JavaScript, "import os from 'node:os'\nconst two = await 2\nexport async function handler(p) { return p.n * two }"},
		"a default export":                      {serverless.JavaScript, "export default (p) => p.n * 2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := start(t, test.environment, test.code, Options{}).mustCall(t, `{"n":21}`); got != "42" {
				t.Errorf("got %s, want 42", got)
			}
		})
	}
}

func TestMistakesAreExplained(t *testing.T) {
	t.Parallel()
	const withThread = "import asyncio, threading\nthreading.Thread(target=threading.Event().wait).start()\n"
	for name, test := range map[string]struct {
		environment serverless.Environment
		code, want  string
	}{
		"Go with a mistake":            {serverless.Golang, "// A comment.\npackage main\n\nvar _ = nope", "does not compile: function.go:4:9: undefined: nope"},
		"Go without a package":         {serverless.Golang, "func Handler() {}", "does not compile: function.go:1:1: expected 'package'"},
		"Go without a handler":         {serverless.Golang, "package main", "it needs a func Handler(params map[string]any) (any, error)"},
		"Go with another signature":    {serverless.Golang, "package main\nfunc Handler() {}", "it needs a func Handler"},
		"Go with a module":             {serverless.Golang, "package main\nimport _ \"example.com/x\"", "example.com/x is not in the standard library"},
		"Go with cgo":                  {serverless.Golang, "package main\nimport \"C\"", `does not compile: it imports "C"`},
		"Go that panics":               {serverless.Golang, "package main\nfunc Handler(p map[string]any) (any, error) { return p[\"n\"].(float64), nil }", "panic: interface conversion"},
		"Python without a handler":     {serverless.Python, "x = 1", "does not load: TypeError: the code has to define handler(params)"},
		"Python with a missing module": {serverless.Python, "\nimport nope", "No module named 'nope' (function.py, line 2)"},
		"Python that exits at once":    {serverless.Python, withThread + "raise SystemExit(7)", "does not load: exited with status 7"},
		"Python that is cancelled":     {serverless.Python, withThread + "async def handler(p): raise asyncio.CancelledError", "CancelledError"},
		"Python that returns a set":    {serverless.Python, "def handler(p): return {1}", "returned something that is not JSON"},
		"Python that garbles":          {serverless.Python, "import os\ndef handler(p): os.write(4, b'hello')", "wrote to descriptor 4"},
		"Python that returns itself":   {serverless.Python, "def handler(p):\n    p['p'] = p\n    return p", "returned something that is not JSON"},
		"JavaScript without an export": {serverless.JavaScript, "function handler() {}", "the code has to export handler(params)"},
		"JavaScript that throws text":  {serverless.JavaScript, "exports.handler = () => { throw 'no' }", "threw 'no'"},
		"JavaScript out of heap":       {serverless.JavaScript, "exports.handler = () => { for (const all = []; ; ) all.push({ n: Math.random() }) }", "overran its memory of 96 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := start(t, test.environment, test.code, Options{}).call(`{}`)
			wantError(t, err, test.want)
		})
	}
}

func TestTopLevelCodeThatHangsIsGivenUp(t *testing.T) {
	t.Parallel()
	s := start(t, serverless.Python, "import time\ntime.sleep(600)", Options{LoadTimeout: 200 * time.Millisecond})
	if got, want := s.Status()[0].Error, "does not load: its top-level code took more than 200ms"; got != want {
		t.Errorf("the status has the error %q, want %q", got, want)
	}
}

func TestGarbageDoesNotCountAsMemory(t *testing.T) {
	t.Parallel()
	for environment, code := range map[serverless.Environment]string{
		serverless.Golang: `package main
import "bytes"
var held, last = bytes.Repeat([]byte{1}, 55<<20), []byte{}
func Handler(map[string]any) (any, error) {
	for range 200 { last = bytes.Repeat([]byte{1}, 1<<20) }
	return len(held), nil
}`,
		serverless.JavaScript: `exports.handler = () => {
	const recent = [];
	for (let i = 0; i < 3e6; i++) recent[i % 1e5] = { i, text: "item " + i };
}`,
	} {
		t.Run(string(environment), func(t *testing.T) {
			t.Parallel()
			start(t, environment, code, Options{}).mustCall(t, `{}`)
		})
	}
}

func TestAMissingInterpreterFailsOnlyItsCalls(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	s, err := New(map[string]Function{"f": {Spec: serverless.FunctionSpec{Environment: serverless.Python}}}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	_, err = s.Call(t.Context(), "f", []byte("{}"))
	wantError(t, err, `function "f": needs python3, which is not on the PATH`)
}
