package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	databaseapi "bitflow.com/bitflow/libs/api/database"
	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/libs/operator/conditions"
	"bitflow.com/bitflow/libs/operator/service"
	"bitflow.com/bitflow/tools/catalog"
	"bitflow.com/bitflow/tools/localcluster"
)

const (
	settledClusters = 200
	// quietTime has each cluster's nodes asked at least twice.
	quietTime = 2*time.Minute + 10*time.Second
)

// database is one whose real managers are weighed. Hundreds of real nodes would not fit, so stand-ins on loopback answer for them.
type database struct {
	// name is its switch in the catalog, and row that of its figure.
	name, row   string
	kind        schema.GroupVersionKind
	addToScheme func(*runtime.Scheme) error
	// add creates a cluster, and a stand-in for each of its agents.
	add func(c *cluster, ctx context.Context, number int) error
}

func (d database) suite(bin string) suite {
	return suite{d.name, onCluster(bin, d.settled, func(config *localcluster.Config) {
		config.Enable, config.ArgsOf = []string{d.name}, map[string][]string{}
		for _, manager := range d.managers() {
			config.ArgsOf[manager] = []string{"-port-forward=false"}
		}
	})}
}

func (d database) managers() (programs []string) {
	for _, s := range catalog.All.Databases().With(d.name) {
		programs = append(programs, s.Program())
	}
	return programs
}

func (d database) settled(ctx context.Context, c *cluster, r *report) error {
	err := errors.Join(d.addToScheme(c.client.Scheme()),
		c.ReplaceControllerManager(ctx, "--controllers=statefulset,serviceaccount", "--kube-api-qps=1000", "--kube-api-burst=1000"))
	if err != nil {
		return err
	}
	err = inParallel(0, settledClusters, func(number int) error { return d.add(c, ctx, number) })
	if err != nil {
		return err
	}
	err = eventually(ctx, func() error {
		service.Pause(ctx, time.Second)
		return d.checkReady(ctx, c)
	})
	if err := errors.Join(err, c.waitIdle(ctx)); err != nil {
		return err
	}

	began := time.Now()
	service.Pause(ctx, quietTime)
	writes, _, err := c.writesSince(began)
	resident := c.memory("process_resident_memory_bytes", d.managers()...)
	r.limit(d.row, "MiB", largest(resident)/mib, 100)
	r.note("Resident MiB with %d clusters of %s:\t%s", settledClusters, d.name, perService(resident, mib))
	r.note("Writes in %v after they had settled, by resource:\t%v", quietTime, writes)
	return err
}

func (d database) checkReady(ctx context.Context, c *cluster) error {
	listed := &unstructured.UnstructuredList{}
	listed.SetGroupVersionKind(d.kind)
	err := c.client.List(ctx, listed)
	if err != nil {
		return err
	}
	for _, item := range listed.Items {
		var read struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &read)
		if err := errors.Join(err, conditions.FaultIn(read.Status.Conditions, databaseapi.ConditionReady).Err()); err != nil {
			return fmt.Errorf("%s is not Ready: %w", item.GetName(), err)
		}
	}
	return nil
}

func standInAddress(cluster, node int) string { return fmt.Sprintf("127.77.%d.%d", cluster, node+1) }

// standIn waits for a pod and the Secret with its identity, answers for its agent at an address, and reports it as running there.
func (c *cluster) standIn(ctx context.Context, secretName, podName, address string, api *grpc.ServiceDesc, answers any) error {
	pod, secret := &corev1.Pod{}, &corev1.Secret{}
	err := eventually(ctx, func() error {
		service.Pause(ctx, 200*time.Millisecond)
		return errors.Join(c.client.Get(ctx, client.ObjectKey{Namespace: localcluster.Namespace, Name: podName}, pod),
			c.client.Get(ctx, client.ObjectKey{Namespace: localcluster.Namespace, Name: secretName}, secret))
	})
	if err != nil {
		return err
	}
	config, err := agent.MutualTLS(secret.Data[agent.KeyAuthority], secret.Data[agent.KeyCertificate], secret.Data[agent.KeyPrivate], agent.ManagerName)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprint(address, ":", agent.Port))
	if err != nil {
		return err
	}
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(config)))
	server.RegisterService(api, answers)
	context.AfterFunc(ctx, server.Stop)
	go func() { _ = server.Serve(listener) }() // it ends with the context

	started := pod.DeepCopy()
	started.Status.Phase, started.Status.PodIP = corev1.PodRunning, address
	return c.client.Status().Patch(ctx, started, client.MergeFrom(pod))
}
