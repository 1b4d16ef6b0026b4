// Package demo runs a pipeline on a local cluster, and shows what comes out.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/tools/localcluster"
)

const (
	// partOf marks the demo's objects, so that a later run removes those and none of the user's.
	partOf, demoName = "app.kubernetes.io/part-of", "bitflow-demo"

	// podsPerNode is what fits into the default budget of a local node.
	podsPerNode = 32

	poll         = 100 * time.Millisecond
	startTimeout = 2 * time.Minute
)

// Demo is a demo whose input has been checked.
type Demo struct{ job }

// job is what a demo is about.
type job interface {
	// objects returns what to create. Files go into the folder results.
	objects(results string) ([]client.Object, error)
	// pods returns how many pods each step needs before there is something to see.
	pods() map[string]int
	// show prints the results until the context ends.
	show(ctx context.Context, cluster *localcluster.Cluster, c client.Client, results string, out io.Writer) error
}

// Run starts the pipeline, and prints its results until the context ends. They are kept in dir.
func (d *Demo) Run(ctx context.Context, cluster *localcluster.Cluster, dir string, out io.Writer) error {
	scheme := runtime.NewScheme()
	if err := errors.Join(apiv1.AddToScheme(scheme), corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme)); err != nil {
		return err
	}
	c, err := client.New(cluster.RESTConfig(), client.Options{Scheme: scheme})
	if err != nil {
		return err
	}
	c = client.NewNamespacedClient(c, localcluster.Namespace)
	if err := removeEarlier(ctx, c); err != nil {
		return fmt.Errorf("remove an earlier demo: %w", err)
	}
	results, err := os.MkdirTemp(dir, "demo-")
	if err == nil {
		results, err = filepath.Abs(results)
	}
	if err != nil {
		return err
	}
	objects, err := d.objects(results)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if object.GetName() == historyStep && cluster.Process("bitflow-history") == nil {
			continue // It would only fail, and say that the history is off.
		}
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{partOf: demoName}))
		err := c.Create(ctx, object)
		if err != nil {
			return fmt.Errorf("start the demo: %w", err)
		}
	}

	fmt.Fprintln(out, "Starting the pipeline")
	if err := d.waitForPipeline(ctx, c); err != nil {
		return err
	}
	if err := showPipeline(ctx, c, out); err != nil {
		return err
	}
	return d.show(ctx, cluster, c, results, out)
}

func parseSteps(manifest []byte) (steps []*apiv1.BitflowStep, err error) {
	for document := range bytes.SplitSeq(manifest, []byte("\n---\n")) {
		step := &apiv1.BitflowStep{}
		if err := yaml.UnmarshalStrict(document, step); err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// asArgument keeps the kubelet from expanding a $(NAME) in the user's text.
func asArgument(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// nodesFor returns how many nodes have room for that many pods.
func nodesFor(pods int) int { return (pods + podsPerNode - 1) / podsPerNode }

// removeEarlier waits for the pods to go too, as a collector would register its source again. The checkpoints go
// with them: what was learned at another interval, or from another exporter, would not fit.
func removeEarlier(ctx context.Context, c client.Client) error {
	ours := client.MatchingLabels{partOf: demoName}
	for _, kind := range []struct {
		object client.Object
		list   client.ObjectList
	}{
		{&appsv1.DaemonSet{}, &appsv1.DaemonSetList{}},
		{&apiv1.BitflowStep{}, &apiv1.BitflowStepList{}},
		{&corev1.PersistentVolumeClaim{}, &corev1.PersistentVolumeClaimList{}},
	} {
		if err := c.DeleteAllOf(ctx, kind.object, ours, client.PropagationPolicy(metav1.DeletePropagationForeground)); err != nil {
			return err
		}
		if err := wait.PollUntilContextTimeout(ctx, poll, startTimeout, true, func(ctx context.Context) (bool, error) {
			err := c.List(ctx, kind.list, ours)
			return meta.LenList(kind.list) == 0, err
		}); err != nil {
			return err
		}
	}
	return c.DeleteAllOf(ctx, &apiv1.BitflowSource{}, ours)
}

func (d *Demo) waitForPipeline(ctx context.Context, c client.Client) error {
	want := d.pods()
	behind := ""
	err := wait.PollUntilContextTimeout(ctx, poll, startTimeout, true, func(ctx context.Context) (bool, error) {
		steps := &apiv1.BitflowStepList{}
		if err := c.List(ctx, steps, client.MatchingLabels{partOf: demoName}); err != nil {
			return false, err
		}
		for _, step := range steps.Items {
			if ready := meta.FindStatusCondition(step.Status.Conditions, apiv1.ConditionReady); int(step.Status.ReadyPods) < want[step.Name] {
				behind = "step " + step.Name
				if ready != nil {
					behind += ": " + ready.Message
				}
				return false, nil
			}
		}
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("the pipeline did not start (%s): %w", behind, err)
	}
	return nil
}
