//go:build linux

package testbed

import (
	"context"
	"embed"
	"fmt"
	"net/http"
	"strings"
	"text/template"

	"bitflow.com/bitflow/tools/localcluster/internal/programs"
	"bitflow.com/bitflow/tools/localcluster/internal/supervisor"
)

// The network namespace is ours alone, so fixed ports are free.
const (
	containerdSocket = stateDir + "/containerd.sock"
	kubeletHealth    = "127.0.0.1:10248"
	proxyHealth      = "127.0.0.1:10256"
	dnsReady         = "127.0.0.1:8181"
)

//go:embed config
var configTemplates embed.FS

// startNode starts the node's programs, with the images of the named programs in place before any pod can ask for them.
func (b *Bed) startNode(ctx context.Context, cfg Config) error {
	paths, err := programs.FindNode(ctx, progress)
	if err != nil {
		return err
	}
	if err := b.writeConfig(cfg.memory()); err != nil {
		return fmt.Errorf("configure the node: %w", err)
	}
	node := supervisor.Supervisor{LogDir: b.logs, PIDDir: state("cluster", "pids"), Report: progress}
	if err := node.Run(ctx, containerd()); err != nil {
		return err
	}
	for program := range cfg.imagePrograms() {
		if err := loadImage(ctx, program); err != nil {
			return err
		}
	}
	if err := node.Run(ctx, b.kubelet(paths)); err != nil {
		return err
	}
	return node.Run(ctx, b.proxy(paths), dns(paths))
}

func (b *Bed) writeConfig(offered int64) error {
	cpus, memory, err := surplus(offered)
	if err != nil {
		return err
	}
	cert, key := b.KubeletKeyPair()
	values := map[string]any{
		"State": stateDir, "Logs": b.logs, "Socket": containerdSocket, "CgroupRoot": cgroupRoot,
		"Address": nodeAddress, "PodRange": podRange, "DNSReady": dnsReady,
		"Kubeconfig": b.Kubeconfig(), "Cert": cert, "Key": key,
		"SandboxImage": Image(sandboxProgram), "CNIPlugins": cniPlugins(),
		"SurplusCPUs": cpus, "SurplusMemory": memory,
	}
	files, err := template.ParseFS(configTemplates, "config/*")
	if err != nil {
		return err
	}
	for _, file := range files.Templates() {
		var content strings.Builder
		if err := file.Option("missingkey=error").Execute(&content, values); err != nil {
			return err
		}
		if err := writeFile(state("config", file.Name()), content.String()); err != nil {
			return err
		}
	}
	return nil
}

func containerd() supervisor.Program {
	return supervisor.Program{
		Name:  "containerd",
		Path:  "containerd",
		Args:  []string{"--config", state("config", "containerd.toml")},
		Ready: func(ctx context.Context) error { return execute(ctr(ctx, "version")) },
	}
}

func (b *Bed) kubelet(paths programs.Paths) supervisor.Program {
	return serving(paths, programs.Kubelet, kubeletHealth+"/healthz",
		"--config="+state("config", "kubelet.yaml"),
		"--kubeconfig="+b.Kubeconfig(),
		"--root-dir="+state("kubelet"),
		"--cert-dir="+state("kubelet", "pki"),
		"--node-ip="+nodeAddress.String(),
		"--v=2",
	)
}

func (b *Bed) proxy(paths programs.Paths) supervisor.Program {
	return serving(paths, programs.Proxy, proxyHealth+"/healthz",
		"--kubeconfig="+b.Kubeconfig(),
		"--cluster-cidr="+podRange,
		"--healthz-bind-address="+proxyHealth,
		// Zero leaves each as it is. The size of the connection table is the whole machine's.
		"--conntrack-max-per-core=0",
		"--conntrack-tcp-timeout-established=0",
		"--conntrack-tcp-timeout-close-wait=0",
		"--oom-score-adj=0",
	)
}

func dns(paths programs.Paths) supervisor.Program {
	return serving(paths, programs.CoreDNS, dnsReady+"/ready", "-conf", state("config", "Corefile"))
}

func serving(paths programs.Paths, name, readyAt string, args ...string) supervisor.Program {
	return supervisor.Program{Name: name, Path: paths[name], Args: args, Ready: supervisor.Answers(&http.Transport{}, "http://"+readyAt)}
}
