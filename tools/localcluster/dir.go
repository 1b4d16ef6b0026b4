package localcluster

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"bitflow.com/bitflow/tools/catalog"
	"bitflow.com/bitflow/tools/localcluster/internal/host"
)

var processName = regexp.MustCompile(`^(etcd|kube-(apiserver|controller-manager|scheduler)|bitflow-(` + strings.Join(catalog.All.Names(), "|") + `)(-\d+)?)$`)

// A clusterDir is the folder of a running cluster. The user may keep other files in it, so it is
// never cleared as a whole.
type clusterDir struct {
	root string
	lock io.Closer
}

func (d *clusterDir) kubeconfig() string { return filepath.Join(d.root, "kubeconfig") }
func (d *clusterDir) gatewayURL() string { return filepath.Join(d.root, "gateway-url") }
func (d *clusterDir) pids() string       { return filepath.Join(d.root, "pids") }
func (d *clusterDir) podLogs() string    { return d.logs("pods") }
func (d *clusterDir) pods() string       { return d.state("pods") }

func (d *clusterDir) logs(name ...string) string {
	return filepath.Join(d.root, "logs", filepath.Join(name...))
}

// state is the part that is ours alone. That it exists marks the folder as a cluster's.
func (d *clusterDir) state(name ...string) string {
	return filepath.Join(d.root, "cluster-state", filepath.Join(name...))
}

// lockDir takes the folder for this run, and clears what an earlier run left that is now untrue.
func lockDir(path string) (*clusterDir, error) {
	root, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &clusterDir{root: root}
	if !exists(d.state()) {
		for _, foreign := range []string{d.kubeconfig(), d.podLogs()} {
			if exists(foreign) {
				return nil, fmt.Errorf("%s is not from a local cluster, and would be overwritten: choose another folder", foreign)
			}
		}
	}
	for _, dir := range []string{d.state(), d.logs(), d.pids()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fmt.Errorf("create the cluster's folder: %w", err)
		}
	}

	d.lock, err = host.TryLock(d.state("lock"))
	if errors.Is(err, host.ErrLocked) {
		return nil, fmt.Errorf("a local cluster is already running in %s: stop it, or choose another folder", root)
	}
	if err != nil {
		return nil, err
	}
	if err := d.clearEarlierRun(); err != nil {
		d.release()
		return nil, fmt.Errorf("clear what an earlier run left: %w", err)
	}
	return d, nil
}

func (d *clusterDir) clearEarlierRun() error {
	stale := []string{d.gatewayURL(), d.kubeconfig(), d.podLogs(), d.pods()}
	// After a SIGKILL these name processes that are gone, or by now someone else's.
	pidFiles, err := os.ReadDir(d.pids())
	for _, file := range pidFiles {
		if processName.MatchString(file.Name()) {
			stale = append(stale, filepath.Join(d.pids(), file.Name()))
		}
	}
	for _, path := range stale {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

func (d *clusterDir) release() { _ = d.lock.Close() }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
