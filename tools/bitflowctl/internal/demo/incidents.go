package demo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/localcluster"
)

const (
	// warmUpScrapes is what detect --preset node needs, and a few to spare.
	warmUpScrapes = 65
	// maxPrinted is how many series of an incident are printed.
	maxPrinted = 4

	howToCauseOne = `Warm-up is over. To cause an incident, run one of these on the exporter's machine:

  timeout 20 sha256sum /dev/zero                                                         # CPU
  dd if=/dev/zero of=/var/tmp/burst bs=1M count=1024 conv=fsync; rm /var/tmp/burst       # disk

`
)

func (a *alerts) show(ctx context.Context, cluster *localcluster.Cluster, c client.Client, results string, out io.Writer) error {
	fmt.Fprintln(out)
	for i, u := range a.exporters {
		fmt.Fprintf(out, "Scraping %s every %v, as the source exporter-%d.\n", shown(u), a.interval, i+1)
	}
	warmUp := warmUpScrapes * a.interval
	fmt.Fprintf(out, "For about %v, detect only learns what is normal. Leave the machine alone until then.\n", warmUp.Round(time.Second))

	group, ctx := errgroup.WithContext(ctx)
	if a.alertmanager == nil {
		path := filepath.Join(results, incidentsFile)
		fmt.Fprintf(out, "Incidents are printed here, and kept in %s.\n\n", path)
		group.Go(func() error { return printIncidents(ctx, path, out) })
	} else {
		fmt.Fprintf(out, "Incidents go to %s, as the alert BitflowAnomaly.\n\n", shown(a.alertmanager))
		group.Go(func() error { return printDeliveries(ctx, cluster, c, out) })
	}
	select {
	case <-time.After(warmUp):
		fmt.Fprint(out, howToCauseOne)
	case <-ctx.Done():
	}
	return group.Wait()
}

func printIncidents(ctx context.Context, path string, out io.Writer) error {
	file, err := follow(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := stream.NewReader(file)
	for sample := new(stream.Sample); ; {
		if err := reader.Read(sample); err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		i, err := incident.Parse(sample)
		if err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		fmt.Fprint(out, describeIncident(i))
	}
}

// describeIncident has nothing to say of an incident that merely goes on.
func describeIncident(i *incident.Incident) string {
	at := i.Time.Local().Format(time.TimeOnly)
	switch i.State {
	case incident.Opened:
		return fmt.Sprintf("%s  Incident opened: %s\n%s", at, i.Tags, describeSeries(i))
	case incident.Closed:
		return fmt.Sprintf("%s  Incident closed after %v: %s\n%s", at, i.Time.Sub(i.Start).Round(time.Second), i.Tags, describeSeries(i))
	}
	return ""
}

func describeSeries(i *incident.Incident) string {
	var text strings.Builder
	printed := i.Series[:min(len(i.Series), maxPrinted)]
	for _, s := range printed {
		fmt.Fprintf(&text, "          %s\n", s)
	}
	if more := i.Count - len(printed); more > 0 {
		fmt.Fprintf(&text, "          and %d more\n", more)
	}
	return text.String() + "\n"
}

// printDeliveries passes on what the sink logs of its alerts, and of any trouble.
func printDeliveries(ctx context.Context, cluster *localcluster.Cluster, c client.Client, out io.Writer) error {
	pods := &corev1.PodList{}
	if err := c.List(ctx, pods, client.MatchingLabels{apiv1.LabelStep: alertStep}); err != nil {
		return err
	}
	if len(pods.Items) == 0 {
		return errors.New("the sink's pod is gone")
	}
	pod := pods.Items[0]
	log, err := follow(ctx, cluster.PodLog(pod.Namespace, pod.Name, pod.Spec.Containers[0].Name))
	if err != nil {
		return err
	}
	defer log.Close()
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return err
		}
		if strings.Contains(line, " an alert") || strings.Contains(line, "Alertmanager") {
			fmt.Fprint(out, line)
		}
	}
}
