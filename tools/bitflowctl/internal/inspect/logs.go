package inspect

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/operator/naming"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

// maxFollowed keeps one command from opening thousands of streams through the API server.
const maxFollowed = 50

func logsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "logs STEP [SOURCE]",
		Short: "Print the logs of a step's pods",
		Long:  "Print the logs of a step's pods, or of its one-to-one pod for a source. Each line starts with the pod's name.",
		Args:  cobra.RangeArgs(1, 2),
	}
	options := corev1.PodLogOptions{}
	command.Flags().BoolVarP(&options.Follow, "follow", "f", false, "go on printing what the present pods log")
	command.Flags().BoolVarP(&options.Previous, "previous", "p", false, "print the log of each container's last run")
	command.Flags().StringVarP(&options.Container, "container", "c", "", "print this container's log; by default the first one's")
	lines := command.Flags().Int64("tail", -1, "print only this many lines of each log")
	return connected(command, func(ctx context.Context, c *call) error {
		if *lines >= 0 {
			options.TailLines = lines
		}
		selector := labels.Set{apiv1.LabelStep: naming.LabelValue(c.args[0])}
		if len(c.args) > 1 {
			selector[apiv1.LabelSource] = naming.LabelValue(c.args[1])
		}
		if _, err := labels.ValidatedSelectorFromSet(selector); err != nil {
			return exit.Usage.Errorf("%q is no name of a step or a source", strings.Join(c.args, " "))
		}
		pods, err := c.Kubernetes.CoreV1().Pods(c.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
		switch {
		case err != nil:
			return err
		case len(pods.Items) == 0:
			return exit.NotFound.Errorf("there is no such pod in namespace %s; `bitflowctl explain %s` tells why", c.Namespace, strings.Join(c.args, " "))
		case options.Follow && len(pods.Items) > maxFollowed:
			return exit.Usage.Errorf("the step has %d pods, and at most %d can be followed: name a source", len(pods.Items), maxFollowed)
		}
		return c.printLogs(ctx, pods.Items, options)
	}, stepNames, sourceNames)
}

func (c *call) printLogs(ctx context.Context, pods []corev1.Pod, options corev1.PodLogOptions) (result error) {
	var mu sync.Mutex
	var running sync.WaitGroup
	for _, pod := range pods {
		running.Go(func() {
			err := c.readLog(ctx, &pod, options, func(line string) {
				mu.Lock()
				defer mu.Unlock()
				fmt.Fprintf(c.out, "%s %s\n", pod.Name, show.Inert(line))
			})
			mu.Lock()
			if err != nil && ctx.Err() == nil {
				fmt.Fprintf(c.errs, "bitflowctl: pod %s: %s\n", pod.Name, show.Inert(err.Error()))
				result = exit.ErrReported
			}
			mu.Unlock()
		})
		if !options.Follow {
			running.Wait() // one log after the other is easier to read
		}
	}
	running.Wait()
	return result
}

func (c *call) readLog(ctx context.Context, pod *corev1.Pod, options corev1.PodLogOptions, emit func(string)) error {
	if options.Container == "" {
		options.Container = pod.Spec.Containers[0].Name
	}
	log, err := c.Kubernetes.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).Stream(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if line != "" {
			emit(strings.TrimRight(line, "\r\n"))
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
