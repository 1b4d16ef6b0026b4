package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

func showPipeline(ctx context.Context, c client.Client, out io.Writer) error {
	pods := &corev1.PodList{}
	if err := c.List(ctx, pods); err != nil {
		return err
	}
	stages := []string{"collect", "replay", "scrape", "detect", "merge", "sink"}
	stage := func(pod corev1.Pod) int { return slices.Index(stages, pod.Spec.Containers[0].Name) }
	shown := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return stage(pod) < 0 })
	slices.SortStableFunc(shown, func(a, b corev1.Pod) int { return cmp.Compare(stage(a), stage(b)) })

	var present []string
	for _, pod := range shown {
		present = append(present, stages[stage(pod)])
	}
	fmt.Fprintf(out, "\nPipeline: %s\n\n", strings.Join(slices.Compact(present), " -> "))
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "  POD\tNODE\tREADS")
	for _, pod := range shown {
		reads := map[string]string{"collect": "this machine"}[stages[stage(pod)]]
		if stages[stage(pod)] == "replay" {
			reads = filepath.Base(pod.Spec.Volumes[0].HostPath.Path)
		} else if pod.Labels[apiv1.LabelType] == string(apiv1.AllToOne) {
			reads = "every output of detect"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", pod.Name, pod.Spec.NodeName, cmp.Or(reads, pod.Annotations[apiv1.AnnotationSource]))
	}
	return table.Flush()
}

// follow opens a file once it is there, to be read as it grows.
func follow(ctx context.Context, path string) (io.ReadCloser, error) {
	f := follower{ctx: ctx}
	err := wait.PollUntilContextCancel(ctx, poll, true, func(context.Context) (found bool, err error) {
		if f.file, err = os.Open(path); errors.Is(err, os.ErrNotExist) {
			return false, nil
		}
		return true, err
	})
	return f, err
}

// follower reads a file as it grows.
type follower struct {
	ctx  context.Context
	file *os.File
}

func (f follower) Read(buffer []byte) (n int, err error) {
	err = wait.PollUntilContextCancel(f.ctx, poll, true, func(context.Context) (bool, error) {
		var err error
		if n, err = f.file.Read(buffer); errors.Is(err, io.EOF) {
			return false, nil
		}
		return true, err
	})
	return n, err
}

func (f follower) Close() error { return f.file.Close() }
