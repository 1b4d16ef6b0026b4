package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"bitflow.com/bitflow/tools/localcluster/internal/host"
)

var errNoCommand = errors.New("the local cluster pulls no images")

// A command is a container translated to the host.
type command struct {
	argv []string
	dir  string
	env  map[string]string

	// What arguments are resolved against. The host's additions to env are not among the
	// variables: on a real node $(PATH) would not expand either.
	variables map[string]string
	mounts    mounts
}

// prepare reads what the container refers to, and creates its folders.
func (s *Sandbox) prepare(ctx context.Context, spec *corev1.Container) (*command, error) {
	declared, err := s.variables(ctx, spec)
	if err != nil {
		return nil, err
	}
	mounts, err := s.mount(ctx, spec, resolve(declared, nil))
	if err != nil {
		return nil, err
	}
	home := filepath.Join(s.dir, "home", spec.Name)
	if err := os.MkdirAll(home, 0o750); err != nil {
		return nil, err
	}

	c := &command{dir: home, variables: resolve(declared, mounts), mounts: mounts, env: s.hostVariables(home)}
	maps.Copy(c.env, c.variables)
	if dir := mounts.translate(spec.WorkingDir); isDir(dir) {
		c.dir = dir
	}

	c.argv = c.arguments(slices.Concat(spec.Command, spec.Args))
	if len(spec.Command) == 0 {
		name := imageName(spec.Image)
		program, err := exec.LookPath(filepath.Join(s.runtime.BinDir, name))
		if err != nil {
			return nil, fmt.Errorf("%w, and there is no program %q in %s to stand in for %s: give the container a command that runs on this machine",
				errNoCommand, name, s.runtime.BinDir, spec.Image)
		}
		c.argv = slices.Insert(c.argv, 0, program)
	}
	return c, nil
}

// hostVariables make up for what a container has and a process lacks.
func (s *Sandbox) hostVariables(home string) map[string]string {
	env := map[string]string{
		"PATH":                 s.runtime.BinDir + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"HOME":                 home,
		"HOSTNAME":             s.hostname(),
		"BITFLOW_BIND_ADDRESS": s.pod.Status.PodIP,
		"BITFLOW_HEALTH_FILE":  filepath.Join(home, "healthy"),
	}
	if ptr.Deref(s.pod.Spec.AutomountServiceAccountToken, true) {
		env["KUBECONFIG"] = s.runtime.Kubeconfig
	}
	if gateway := s.runtime.GatewayURL; gateway != nil && gateway() != "" {
		env["BITFLOW_WORKFLOW_URL"] = gateway() + "/v1/workflow/?namespace=" + s.pod.Namespace
	}
	maps.Copy(env, s.runtime.Env)
	return env
}

func (s *Sandbox) hostname() string {
	if s.pod.Spec.Hostname != "" {
		return s.pod.Spec.Hostname
	}
	return s.pod.Name
}

// imageName returns "app" for "registry:5000/team/app:v1@sha256:…".
func imageName(image string) string {
	name, _, _ := strings.Cut(image, "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return name
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (c *command) arguments(templates []string) []string {
	args := make([]string, len(templates))
	for i, template := range templates {
		args[i] = render(template, c.variables, c.mounts)
	}
	return args
}

// start runs argv in the container's folder and environment. A nil log discards the output.
func (c *command) start(argv []string, log *os.File) (*host.Group, error) {
	program, err := c.lookPath(argv[0])
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: program, Args: argv, Dir: c.dir}
	for _, name := range slices.Sorted(maps.Keys(c.env)) {
		cmd.Env = append(cmd.Env, name+"="+c.env[name])
	}
	if log != nil {
		cmd.Stdout, cmd.Stderr = log, log
	}
	return host.Start(cmd)
}

// lookPath searches the container's PATH, where exec.LookPath would search ours.
func (c *command) lookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(c.env["PATH"]) {
		if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(program) {
			return program, nil
		}
	}
	return "", fmt.Errorf("%q is not on PATH; the local cluster runs commands on this machine, not in their image", name)
}
