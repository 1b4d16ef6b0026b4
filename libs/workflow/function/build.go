package function

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
)

var (
	//go:embed shims/shim.py
	pythonShim []byte
	//go:embed shims/shim.cjs
	javaScriptShim []byte
)

// inherited is all that a function gets of the runtime's environment: what a base image sets so
// that its programs, libraries and certificates are found.
var inherited = []string{
	"PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "NODE_PATH", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
}

// program is a function that is ready to be started.
type program struct {
	args, env []string
	// home is the working folder, which the function's processes share.
	home   string
	memory int64
}

func (p *program) command(env map[string]string) *exec.Cmd {
	cmd := exec.Command(p.args[0], p.args[1:]...)
	cmd.Dir = p.home
	cmd.Env = append([]string{"HOME=" + p.home, "TMPDIR=" + p.home, "LANG=C.UTF-8"}, p.env...)
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// toolchains finds each language's programs when a function first needs them.
type toolchains struct {
	python, node, golang answer
	// One Go build at a time: side by side, each would compile the standard library for itself.
	compiling sync.Mutex
	// rejected holds the compiler's verdicts, by folder. Unlike other failures, they cannot pass.
	rejected map[string]error
}

func (t *toolchains) build(ctx context.Context, function Function, dir string) (*program, error) {
	memory := function.Spec.Resource.MemoryOrDefault()
	p := &program{home: filepath.Join(dir, "home"), memory: memory.Value()}
	err := os.MkdirAll(p.home, 0o700)
	if err != nil {
		return nil, err
	}
	switch function.Spec.Environment {
	case serverless.Python:
		err = t.buildPython(ctx, p, function.Code, dir)
	case serverless.JavaScript:
		err = t.buildJavaScript(ctx, p, function.Code, dir)
	case serverless.Golang:
		err = t.buildGo(ctx, p, function.Code, dir)
	default:
		err = fmt.Errorf("the environment %.80q is not one of Golang, Python, JavaScript", function.Spec.Environment)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (t *toolchains) buildPython(ctx context.Context, p *program, code []byte, dir string) error {
	// What is on the PATH may be a version manager's script, which is slow and needs its variables.
	python, err := t.python.get(ctx, "python3", "-c", "import sys; print(sys.executable)")
	if err != nil {
		return err
	}
	p.args = []string{python, "-u", "-B", filepath.Join(dir, "shim.py")}
	return writeFiles(dir, map[string][]byte{"shim.py": pythonShim, "function.py": code})
}

func (t *toolchains) buildJavaScript(ctx context.Context, p *program, code []byte, dir string) error {
	node, err := t.node.get(ctx, "node", "--print", "process.execPath")
	if err != nil {
		return err
	}
	// V8 sizes its heap by the machine, and would let garbage grow past the function's memory.
	mib := p.memory >> 20
	p.args = []string{
		node,
		fmt.Sprintf("--max-old-space-size=%d", max(mib*3/4, 8)),
		fmt.Sprintf("--max-semi-space-size=%d", min(max(mib/32, 1), 16)),
		filepath.Join(dir, "shim.cjs"),
	}
	// Node takes the kind of module from the name. The shim finds out which one applies.
	return writeFiles(dir, map[string][]byte{"shim.cjs": javaScriptShim, "function.cjs": code, "function.mjs": code})
}

func writeFiles(dir string, files map[string][]byte) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// answer is the output of a command that needs to succeed only once.
type answer struct {
	mu   sync.Mutex
	text string
}

func (a *answer) get(ctx context.Context, name string, args ...string) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.text != "" {
		return a.text, nil
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), goEnvironment...), time.Second
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("needs %s, which is not on the PATH", name)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("needs %s, which fails: %w: %.300s", name, err, strings.TrimSpace(string(exit.Stderr)))
	}
	a.text = strings.TrimSpace(string(out))
	return a.text, err
}
