package register

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	// minRound keeps a failing API server, or a second collector that wants the same name, from causing a tight loop.
	minRound = time.Second
	// maxRound ends a watch that has died without saying so.
	maxRound = 5 * time.Minute
)

// Keeper keeps one source in a cluster.
type Keeper struct {
	source Source
	client dynamic.ResourceInterface
	nodes  dynamic.ResourceInterface
	log    *zap.Logger
}

// NewKeeper finds the cluster as kubectl does, or from inside a pod. An empty namespace means that of the credentials.
func NewKeeper(source Source, namespace string, log *zap.Logger) (*Keeper, error) {
	var overrides clientcmd.ConfigOverrides
	overrides.Context.Namespace = namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), &overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster to register with: set KUBECONFIG, or run in a pod with a service account")
	} else if err != nil {
		return nil, fmt.Errorf("load the cluster's credentials: %w", err)
	}
	if namespace, _, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("find the namespace: %w", err)
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	return &Keeper{
		source: source,
		client: client.Resource(sources).Namespace(namespace),
		nodes:  client.Resource(nodes),
		log:    log.With(zap.String("namespace", namespace), zap.String("source", source.Name)),
	}, nil
}

// Run creates the source, and restores it whenever it is changed or deleted, until ctx ends.
// The source then stays: deleting it would cost its analysis pods their models at every restart of the collector.
func (k *Keeper) Run(ctx context.Context) {
	var reported string
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		round, cancel := context.WithTimeout(ctx, maxRound)
		defer cancel()
		if err := k.restoreOrWatch(round); err == nil {
			reported = ""
		} else if ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			k.log.Warn("Cannot keep the source, retrying", zap.Error(err))
		}
	}, minRound, 1, false)
}

// restoreOrWatch makes one write if the source is wrong, and otherwise waits until it may have become so.
func (k *Keeper) restoreOrWatch(ctx context.Context) error {
	// A node that joins again has a new UID, and a source with the old one would be collected.
	if k.source.Node != "" {
		node, err := k.nodes.Get(ctx, k.source.Node, metav1.GetOptions{})
		if err != nil {
			return err
		}
		k.source.nodeUID = node.GetUID()
	}
	// Unlike a get, a list gives a version from which a watch misses nothing.
	ours := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", k.source.Name).String()}
	found, err := k.client.List(ctx, ours)
	if err != nil {
		return err
	}
	if len(found.Items) == 0 {
		_, err = k.client.Create(ctx, k.source.newObject(), metav1.CreateOptions{})
		if err == nil {
			k.log.Info("Created the source", zap.String("url", k.source.URL))
		}
		return err
	}
	if object := &found.Items[0]; k.source.correct(object) {
		_, err = k.client.Update(ctx, object, metav1.UpdateOptions{})
		if err == nil {
			k.log.Info("Corrected the source", zap.String("url", k.source.URL))
		}
		return err
	}

	ours.ResourceVersion = found.GetResourceVersion()
	changes, err := k.client.Watch(ctx, ours)
	if err != nil {
		return err
	}
	defer changes.Stop()
	select {
	case <-changes.ResultChan():
	case <-ctx.Done():
	}
	return nil
}
