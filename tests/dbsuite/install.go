//go:build e2e && linux

package dbsuite

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"bitflow.com/bitflow/tools/localcluster/testbed"
)

const (
	chart = root + "charts/bitflow"
	// agentImage is a JSONPath into a StatefulSet.
	agentImage = "{.spec.template.spec.initContainers[0].image}"
)

func (s *Suite) helm(ctx context.Context, args ...string) error {
	output, err := s.Bed.Command(ctx, s.Bed.Helm(), append(args, "--namespace", Namespace, "--wait")...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("helm %v: %w:\n%s", args, err, output)
	}
	return nil
}

func (s *Suite) install(ctx context.Context) error {
	return s.helm(ctx, "install", "bitflow", chart, "--values="+testdata+"values.yaml", "--set="+s.Database+".enabled=true")
}

// Upgrade gives the release other images, and turns the analysis on. It returns when a StatefulSet has the new agent.
func (s *Suite) Upgrade(t *testing.T, statefulSet string) {
	t.Helper()
	check(t, s.Bed.LoadRelease(t.Context(), "next"))
	check(t, s.helm(t.Context(), "upgrade", "bitflow", chart, "--reuse-values", "--set=image.tag=next,analysis.enabled=true"))
	s.Kubectl(t, "wait", "sts/"+statefulSet, "--for=jsonpath="+agentImage+"=bitflow.local/bitflow-"+s.Database+"-agent:next", "--timeout=2m")
}

// Uninstalled runs a function without the release, and then installs that again, with the database alone.
func (s *Suite) Uninstalled(t *testing.T, meanwhile func()) {
	t.Helper()
	check(t, s.helm(t.Context(), "uninstall", "bitflow"))
	defer func() { check(t, s.install(t.Context())) }()
	s.awaitManagers(t, 0)
	meanwhile()
}

// UnderKustomize runs a function while the kustomize base is installed. That runs in the namespace that it serves.
func (s *Suite) UnderKustomize(t *testing.T, meanwhile func()) {
	t.Helper()
	s.under(t, strings.ReplaceAll(s.Kubectl(t, "kustomize", root+"deploy/kustomize/"+s.Database+"/operator"), "bitflow-system", Namespace), meanwhile)
}

func (s *Suite) under(t *testing.T, manifests string, meanwhile func()) {
	t.Helper()
	s.Apply(t, "%s", manifests)
	defer func() {
		_, err := s.TryKubectl(t.Context(), manifests, "delete", "--filename=-", "--cascade=foreground")
		check(t, err)
	}()
	meanwhile()
}

// UnderOutsider runs a function while one manager runs outside the cluster. It keeps the agent that a StatefulSet has.
func (s *Suite) UnderOutsider(t *testing.T, program, statefulSet string, meanwhile func()) {
	t.Helper()
	log, err := os.Create(filepath.Join(s.Bed.Logs(), program+"-outside.log"))
	check(t, err)
	defer log.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	manager := exec.CommandContext(ctx, testbed.Program(program), "-kubeconfig", s.Bed.Kubeconfig(), "-grpc-listen=127.0.0.1:0", "-metrics-listen=127.0.0.1:0",
		"-agent-image", s.Field(t, "sts/"+statefulSet, agentImage))
	manager.Env, manager.Stdout, manager.Stderr = []string{"WATCH_NAMESPACE=" + Namespace}, log, log
	check(t, manager.Start())
	defer func() {
		stop()
		_ = manager.Wait() // it was killed
	}()
	meanwhile()
}
