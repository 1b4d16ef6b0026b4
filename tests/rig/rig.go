// Package rig runs the services as real processes against a real Kubernetes control plane, with
// proxies in between that count their writes and inject faults. The kubelets are simulated.
package rig

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tools/localcluster"
	"bitflow.com/bitflow/tools/testbin"
)

// The services, by the name of their first process.
const (
	Matcher         = "bitflow-matcher"
	Scheduler       = "bitflow-scheduler"
	PodManager      = "bitflow-pod-manager"
	PipelineManager = "bitflow-pipeline-manager"
	Coordinator     = "bitflow-coordinator"
	Gateway         = "bitflow-gateway"
)

// Services lists them.
var Services = []string{Matcher, Scheduler, PodManager, PipelineManager, Coordinator, Gateway}

// Rig is a running cluster whose services serve all namespaces.
type Rig struct {
	*localcluster.Cluster
	// Client is the administrator's, and reads without a cache.
	Client client.Client
	// API stands between the services and the API server.
	API *APIProxy
	// History has seen every analysis pod.
	History *History

	dir, bin string
	replicas int
	mu       sync.Mutex
	links    map[string][]*Link
	stop     context.CancelFunc
}

// Start starts a rig. It fills in the config's folders and its Via.
func Start(config localcluster.Config) (_ *Rig, err error) {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	r := &Rig{replicas: max(config.Replicas, 1), links: map[string][]*Link{}}
	if r.bin, err = testbin.Dir(); err != nil {
		return nil, err
	}
	if r.dir, err = os.MkdirTemp("", "bitflow-test-"); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	r.stop = stop
	defer func() {
		if err != nil {
			err = errors.Join(err, r.Close(true))
		}
	}()

	proxied := filepath.Join(r.dir, "proxied.kubeconfig")
	if r.API, err = startAPIProxy(filepath.Join(r.dir, "kubeconfig"), proxied); err != nil {
		return nil, err
	}
	config.Dir, config.BinDir, config.Via = r.dir, r.bin, r.via
	config.ServiceArgs = append([]string{"--kubeconfig", proxied, "--profiling"}, config.ServiceArgs...)
	config.ServiceEnv = append([]string{"WATCH_NAMESPACE=", "POD_NAMESPACE=" + localcluster.Namespace}, config.ServiceEnv...)
	if r.Cluster, err = localcluster.Start(ctx, config); err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	if r.Client, err = client.New(r.RESTConfig(), client.Options{Scheme: scheme}); err != nil {
		return nil, err
	}
	if r.History, err = watchHistory(ctx, r.RESTConfig()); err != nil {
		return nil, err
	}
	return r, nil
}

// New is Start for one test.
func New(t *testing.T, config localcluster.Config) *Rig {
	t.Helper()
	r, err := Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(t.Failed()); err != nil {
			t.Error(err)
		}
	})
	return r
}

// Main is a TestMain whose tests share a rig. Tests that are not parallel have it to themselves.
func Main(m *testing.M, config localcluster.Config, settings map[string]string, shared **Rig) {
	// The parallel tests spend their time waiting, so the number of cores is no measure for them. But
	// they share the services' queues, and with many more each stage of a chain waits for all the others.
	if err := flag.Set("test.parallel", "16"); err != nil {
		log.Fatal(err)
	}
	r, err := Start(config)
	if err != nil {
		log.Fatal(err)
	}
	if err := r.SetSettings(settings); err != nil {
		log.Fatal(errors.Join(err, r.Close(true)))
	}
	*shared = r
	code := m.Run()
	if err := r.Close(code != 0); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

// Close stops the rig, and reports a service that has panicked or raced. After a failure it keeps the logs.
func (r *Rig) Close(failed bool) error {
	r.stop()
	if r.Cluster != nil {
		r.API.Heal()
		r.Stop()
	}
	if r.API != nil {
		r.API.close()
	}
	for _, links := range r.links {
		for _, link := range links {
			link.close()
		}
	}
	var err error
	logs, _ := filepath.Glob(filepath.Join(r.dir, "logs", "bitflow-*.log"))
	for _, path := range logs {
		text, _ := os.ReadFile(path)
		for _, sign := range []string{"WARNING: DATA RACE", "panic: ", "fatal error: ", "A call panicked"} {
			if _, rest, found := strings.Cut(string(text), sign); found {
				err = errors.Join(err, fmt.Errorf("%s: %s%.3000s", path, sign, rest))
			}
		}
	}
	if failed || err != nil {
		fmt.Fprintln(os.Stderr, "The cluster's logs are kept in", filepath.Join(r.dir, "logs"))
		return errors.Join(err, os.RemoveAll(filepath.Join(r.dir, "cluster-state")))
	}
	return os.RemoveAll(r.dir)
}

func (r *Rig) via(target, address string) string {
	if !strings.HasPrefix(target, "bitflow-") {
		return address
	}
	link := newLink(address)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.links[target] = append(r.links[target], link)
	return link.address()
}

// Links returns the proxies in front of a service's gRPC ports, in the order of Processes.
func (r *Rig) Links(service string) []*Link {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.links[service]
}

// Processes returns the names of the services' replicas.
func (r *Rig) Processes(services ...string) []string {
	var names []string
	for _, service := range services {
		names = append(names, service)
		for n := 2; n <= r.replicas; n++ {
			names = append(names, fmt.Sprint(service, "-", n))
		}
	}
	return names
}

// Program returns the path of one of the checkout's programs.
func (r *Rig) Program(name string) string { return filepath.Join(r.bin, name) }
