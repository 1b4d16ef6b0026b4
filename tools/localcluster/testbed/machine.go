//go:build linux

package testbed

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// unsupported names what the test bed needs, and the machine lacks.
type unsupported string

func (u unsupported) Error() string { return "the test bed needs " + string(u) }

// checkMachine finds what no installation can mend.
func checkMachine(offered int64) error {
	if os.Geteuid() != 0 {
		return unsupported("root, to run a kubelet and containers")
	}
	if err := tryIsolated("true"); err != nil {
		return unsupported(fmt.Sprintf("to create namespaces, which an unprivileged container may not (%v)", err))
	}
	if filesystems, _ := os.ReadFile("/proc/filesystems"); !bytes.Contains(filesystems, []byte("\toverlay\n")) {
		return unsupported("the overlay file system: try `modprobe overlay`")
	}
	// Without it, a reply from one pod to another bypasses the translation of a Service's address.
	if !exists("/proc/sys/net/bridge") {
		return unsupported("packet filtering on bridges: try `modprobe br_netfilter`")
	}
	_, _, err := surplus(offered)
	return err
}

// checkNetworking needs the packages.
func checkNetworking() error {
	if err := tryIsolated("ip link add type bridge && ip link add type veth && iptables -t nat -n -L"); err != nil {
		return unsupported(fmt.Sprintf("a kernel with bridges, veth pairs and NAT (%v)", err))
	}
	return nil
}

func tryIsolated(script string) error {
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces}
	return execute(cmd)
}

// surplus returns the CPUs and bytes that the machine has beyond what the node offers.
func surplus(offered int64) (cpus int, memory int64, err error) {
	// The kubelet counts every processor, whichever of them this process may use.
	processors, err := os.ReadFile("/proc/cpuinfo")
	if err != nil {
		return 0, 0, err
	}
	var info syscall.Sysinfo_t
	if err := syscall.Sysinfo(&info); err != nil {
		return 0, 0, err
	}
	cpus = bytes.Count(processors, []byte("processor\t")) - NodeCPUs
	memory = int64(info.Totalram)*int64(info.Unit) - offered
	if cpus < 0 || memory < 0 {
		return 0, 0, unsupported(fmt.Sprintf("%d CPUs and %.0f GB of memory", NodeCPUs, float64(offered)/1e9))
	}
	return cpus, memory, nil
}

// installPackages installs only what is missing, so that a containerd from elsewhere is not displaced.
func installPackages(ctx context.Context) error {
	missing := missingPackages()
	if len(missing) == 0 {
		return nil
	}
	list := strings.Join(missing, " ")
	if _, err := exec.LookPath("apt-get"); err != nil {
		return fmt.Errorf("there is no apt-get here, so install what Debian calls %s", list)
	}
	progress("Installing " + list + " with apt-get")
	for _, args := range [][]string{{"update"}, append([]string{"install", "--yes", "--no-install-recommends"}, missing...)} {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// Killing it halfway would leave the package database broken, so ctx does not.
		cmd := exec.Command("apt-get", append([]string{"-o", "DPkg::Lock::Timeout=120"}, args...)...)
		cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
		if err := execute(cmd); err != nil {
			return fmt.Errorf("install %s: %w", list, err)
		}
	}
	if missing := missingPackages(); len(missing) > 0 {
		return fmt.Errorf("the programs of %v are installed, but not on PATH: add /usr/sbin", missing)
	}
	return nil
}

func missingPackages() []string {
	var missing []string
	for _, need := range []struct{ program, debianPackage string }{
		{"containerd", "containerd"}, {"runc", "runc"}, {"iptables", "iptables"}, {"conntrack", "conntrack"}, {"ip", "iproute2"},
		{"python3", "python3"},
	} {
		if _, err := exec.LookPath(need.program); err != nil {
			missing = append(missing, need.debianPackage)
		}
	}
	if cniPlugins() == "" {
		missing = append(missing, "containernetworking-plugins")
	}
	return missing
}

// cniPlugins returns the folder of the CNI plugins, or "".
func cniPlugins() string {
	for _, dir := range []string{"/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin"} {
		if exists(filepath.Join(dir, "bridge")) {
			return dir
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
