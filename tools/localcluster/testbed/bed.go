//go:build linux

package testbed

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"bitflow.com/bitflow/tools/localcluster"
	"bitflow.com/bitflow/tools/localcluster/internal/programs"
	"bitflow.com/bitflow/tools/testbin"
)

// The one node, and what it offers to pods.
const (
	NodeName   = "node-1"
	NodeCPUs   = 2
	NodeMemory = 4_000_000_000
)

const (
	podRange     = "10.244.0.0/24"
	startTimeout = 3 * time.Minute
)

var nodeAddress = netip.MustParseAddr("10.200.0.1")

// A Bed is a running cluster with one real node, and without the Bitflow services. The calling
// process is on that node, and can dial pods and Services.
type Bed struct {
	*localcluster.Cluster
	logs, helm string
}

// Logs returns the folder that is kept if the tests fail.
func (b *Bed) Logs() string { return b.logs }

// Helm returns the path of helm.
func (b *Bed) Helm() string { return b.helm }

// Shell returns the command with which a person gets a shell on the node, where kubectl works.
func (b *Bed) Shell() string {
	return fmt.Sprintf(`sudo nsenter --all --target "$(pgrep --parent %s)" env KUBECONFIG=%s PATH="%s:$PATH" bash`,
		os.Getenv(keeperVariable), b.Kubeconfig(), filepath.Dir(b.Kubectl()))
}

// Command prepares a client such as kubectl or helm to run as the administrator, with a home of its own.
func (b *Bed) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"KUBECONFIG=" + b.Kubeconfig(), "HOME=" + state("tmp"), "TMPDIR=" + state("tmp"), "PATH=" + os.Getenv("PATH")}
	return cmd
}

func start(ctx context.Context, cfg Config, logs string) (*Bed, error) {
	if os.Getppid() != 1 || !exists(stateDir) {
		return nil, errStrayStage
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("the node did not start within %s", startTimeout))
	defer cancel()

	bin, err := testbin.Dir()
	if err != nil {
		return nil, err
	}
	// Only the logs outlast the namespaces. The credentials do not.
	if err := os.Mkdir(state("cluster"), 0o700); err != nil {
		return nil, err
	}
	if err := os.Symlink(logs, state("cluster", "logs")); err != nil {
		return nil, err
	}
	b := &Bed{logs: logs}
	if b.helm, err = programs.FindHelm(ctx, progress); err != nil {
		return nil, err
	}
	b.Cluster, err = localcluster.Start(ctx, localcluster.Config{
		Dir: state("cluster"), BinDir: bin, RealNode: nodeAddress, NoServices: true, Progress: progress,
	})
	if err != nil {
		return nil, err
	}
	progress("Starting containerd, the kubelet, kube-proxy and CoreDNS")
	if err := b.startNode(ctx, cfg); err != nil {
		return nil, err
	}
	return b, b.waitForNode(ctx)
}

// waitForNode waits out the taint that a node has from its creation until it is seen to be ready.
func (b *Bed) waitForNode(ctx context.Context) error {
	client, err := kubernetes.NewForConfig(b.RESTConfig())
	if err != nil {
		return err
	}
	if wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		node, err := client.CoreV1().Nodes().Get(ctx, NodeName, metav1.GetOptions{})
		return err == nil && len(node.Spec.Taints) == 0, nil
	}) != nil {
		return fmt.Errorf("%s is not ready, see kubelet.log: %w", NodeName, context.Cause(ctx))
	}
	return nil
}
