// Package programs finds the Kubernetes programs that the local cluster runs, and installs them
// into the user's cache when they are missing.
package programs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

// Version is the Kubernetes release that is installed.
const Version = "1.34.3"

// The programs, by their file names.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Kubectl           = "kubectl"
	Kubelet           = "kubelet"
	Proxy             = "kube-proxy"
	CoreDNS           = "coredns"
	Helm              = "helm"
)

// A bundle is the programs that are installed together, into one folder of the cache.
type bundle struct {
	title, folder string
	names         []string
	condaPackages []string
	// debianPackages are used instead, for a bundle of one program: the first that this release has.
	debianPackages []string
	// goPackage is built instead, for a bundle of one program. It has a version.
	goPackage string
	// fill, if set, installs a bundle that is a tree of files, and no program.
	fill installer
	// needsLibraries keeps the whole conda environment, for programs that link more than the C library.
	needsLibraries bool
}

var (
	controlPlane = bundle{
		title: "Kubernetes " + Version, folder: "kubernetes-" + Version,
		names:         []string{APIServer, ControllerManager, Scheduler, Kubectl},
		condaPackages: []string{"kubernetes-server=" + Version, "kubernetes-client=" + Version},
	}
	node = bundle{
		title: "the kubelet and kube-proxy " + Version, folder: "kubernetes-node-" + Version,
		names:         []string{Kubelet, Proxy},
		condaPackages: []string{"kubernetes-server=" + Version},
	}
	// Earlier releases read EndpointSlices in a version that Kubernetes no longer serves.
	dns = bundle{title: "CoreDNS", folder: CoreDNS, names: []string{CoreDNS}, condaPackages: []string{"coredns>=1.8.4"}}

	helm = bundle{title: "Helm", folder: "helm-4", names: []string{Helm}, condaPackages: []string{"kubernetes-helm=4"}}

	// Earlier releases refuse to lower a running container's memory limit.
	oldestUsable   = version.MajorMinor(1, 34)
	versionPattern = regexp.MustCompile(`v\d+\.\d+\.\d+`)

	// From the Kubernetes changelog, for kubernetes-server-linux-<arch>.tar.gz.
	releaseSHA512 = map[string]string{
		"amd64": "6dacc62cf3def4873c680bd308fa88eb0ee857e4ca4e19723921172f7e6d4f7f774ea7742d59fa051807856896affb4fe86e55fc2612e2c3f729e5e10cde3200",
		"arm64": "788e89509219b22e08ec436bc4ba39ccf47237b78253bdb26b1d2287c22d2edabacb8f2102d657fd259e3c7d2d2b671ba33ca60383beabd480873bcc30773d7b",
	}
)

// Paths maps each program's name to its file.
type Paths map[string]string

// Find looks for the control plane's programs and kubectl on PATH, then in the user's cache, which
// it fills if need be.
func Find(ctx context.Context, progress func(message string)) (Paths, error) {
	return releaseFinder(controlPlane, progress).find(ctx)
}

// FindNode does the same for what a real node adds: the kubelet, kube-proxy and CoreDNS.
func FindNode(ctx context.Context, progress func(message string)) (Paths, error) {
	paths, err := releaseFinder(node, progress).find(ctx)
	if err != nil {
		return nil, err
	}
	paths[CoreDNS], err = findSingle(ctx, dns, progress)
	return paths, err
}

// FindHelm does the same for helm.
func FindHelm(ctx context.Context, progress func(message string)) (string, error) {
	return findSingle(ctx, helm, progress)
}

// findSingle finds the one program of a bundle that is no part of a Kubernetes release.
func findSingle(ctx context.Context, wanted bundle, progress func(message string)) (string, error) {
	name := wanted.names[0]
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	path, err := findCached(ctx, wanted, progress)
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH: %w", name, err)
	}
	return path, nil
}

// findCached does the same without a look at PATH.
func findCached(ctx context.Context, wanted bundle, progress func(message string)) (string, error) {
	dir, err := finder{bundle: wanted, userCache: os.UserCacheDir, progress: progress}.cached(ctx)
	if err != nil {
		return "", fmt.Errorf("install %s: %w", wanted.title, err)
	}
	return filepath.Join(dir, wanted.names[0]), nil
}

func releaseFinder(wanted bundle, progress func(message string)) finder {
	return finder{
		bundle:     wanted,
		userCache:  os.UserCacheDir,
		releaseURL: fmt.Sprintf("https://dl.k8s.io/v%s/kubernetes-server-linux-%s.tar.gz", Version, runtime.GOARCH),
		sha512:     releaseSHA512[runtime.GOARCH],
		progress:   progress,
	}
}

type finder struct {
	bundle
	userCache  func() (string, error)
	releaseURL string // empty if only conda-forge has the bundle
	sha512     string
	progress   func(message string)
}

func (f finder) find(ctx context.Context) (Paths, error) {
	paths := Paths{}
	var missing []string
	for _, name := range f.names {
		if path, ok := usableOnPath(ctx, name); ok {
			paths[name] = path
		} else {
			missing = append(missing, name)
		}
	}
	if len(missing) == 0 {
		return paths, nil
	}

	dir, err := f.cached(ctx)
	switch {
	case err == nil:
		for _, name := range missing {
			paths[name] = filepath.Join(dir, name)
		}
	case ctx.Err() == nil && slices.Equal(missing, []string{Kubectl}):
		// The cluster itself runs without kubectl.
		f.progress(fmt.Sprintf("Going on without kubectl %s: %v", Version, err))
		paths[Kubectl] = Kubectl
	default:
		return nil, fmt.Errorf("install %s (or put %v, version %s or later, on PATH): %w", f.title, missing, oldestUsable, err)
	}
	return paths, nil
}

func usableOnPath(ctx context.Context, name string) (string, bool) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", false
	}
	args := []string{"--version"}
	if name == Kubectl {
		args = []string{"version", "--client"}
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	output, err := exec.CommandContext(ctx, path, args...).Output()
	if err != nil {
		return "", false
	}
	found, err := version.ParseGeneric(string(versionPattern.Find(output)))
	return path, err == nil && found.AtLeast(oldestUsable)
}
