package demo

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/localcluster"
)

// showEvery thins out the ordinary samples of a recording, which come by the thousand.
const showEvery = 2000

var (
	//go:embed pipeline.yaml
	pipeline []byte
	//go:embed collect.yaml
	collect []byte
)

// scores is the demo that prints scored samples.
type scores struct {
	// recordings is empty for this machine's live metrics.
	recordings []recording
	nodes      int
}

// Scores checks the CSV files in a folder, if one is given, before anything is started.
func Scores(dataDir string, nodes int) (*Demo, error) {
	if nodes < 1 {
		return nil, errors.New("the demo needs a node")
	}
	if dataDir == "" {
		return &Demo{&scores{nodes: nodes}}, nil
	}
	recordings, err := readRecordings(dataDir)
	if err != nil {
		return nil, err
	}
	if needed := nodesFor(2*len(recordings) + 2); nodes < needed {
		return nil, fmt.Errorf("--data: the pods for %d files do not fit into the budgets of %d nodes; give --nodes %d", len(recordings), nodes, needed)
	}
	return &Demo{&scores{recordings: recordings, nodes: nodes}}, nil
}

func (d *scores) objects(results string) ([]client.Object, error) {
	steps, err := parseSteps(pipeline)
	if err != nil {
		return nil, err
	}
	var objects []client.Object
	for _, step := range steps {
		for _, volume := range step.Spec.Template.Spec.Volumes {
			volume.HostPath.Path = results
		}
		objects = append(objects, step)
	}
	for _, r := range d.recordings {
		objects = append(objects, r.step())
	}
	if len(d.recordings) > 0 {
		return objects, nil
	}
	collectors := &appsv1.DaemonSet{}
	return append(objects, collectors), yaml.UnmarshalStrict(collect, collectors)
}

func (d *scores) pods() map[string]int {
	return map[string]int{"detect": cmp.Or(len(d.recordings), d.nodes), "merge": 1, "sink": 1}
}

// show follows the sink's file. Of recordings, it ends with the anomalies that were found.
func (d *scores) show(ctx context.Context, _ *localcluster.Cluster, _ client.Client, results string, out io.Writer) error {
	path := filepath.Join(results, "scored.csv")
	fmt.Fprintf(out, "\nScored samples, from %s:\n\n", path)
	file, err := follow(ctx, path)
	if err != nil {
		return err
	}
	defer file.Close()

	total := 0
	for _, r := range d.recordings {
		total += r.samples
	}
	live, reader := len(d.recordings) == 0, stream.NewReader(file)
	var anomalies []string
	var sample stream.Sample
	for seen := 0; live || seen < total; seen++ {
		if err := reader.Read(&sample); err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		flagged := metric(&sample, "anomaly") == 1
		if live || flagged || seen%showEvery == 0 {
			fmt.Fprintln(out, describe(&sample))
		}
		if flagged && !live {
			anomalies = append(anomalies, describe(&sample))
		}
	}

	slices.Sort(anomalies)
	fmt.Fprintf(out, "\nFound %d anomalies in %d samples of %d series:\n\n%s\n\nThe cluster runs on until Ctrl-C.\n",
		len(anomalies), total, len(d.recordings), strings.Join(anomalies, "\n"))
	<-ctx.Done()
	return nil
}

func metric(sample *stream.Sample, name string) float64 {
	if i := sample.Header.Index(name); i >= 0 {
		return sample.Values[i]
	}
	return 0
}

func describe(sample *stream.Sample) string {
	name, ok := sample.Tags.Get(seriesTag)
	width := 36
	if !ok {
		name, _ = sample.Tags.Get("host")
		width = 0
	}
	line := fmt.Sprintf("  %-*s  %s", width, name, sample.Time.UTC().Format(time.DateTime))
	// detect has added two metrics at the end. Of the others, two fit on a line.
	for i, name := range sample.Header.Metrics()[:min(sample.Header.Len()-2, 2)] {
		line += fmt.Sprintf("  %s=%-8.4g", name, sample.Values[i])
	}
	line += fmt.Sprintf("  anomaly_score=%.2f", metric(sample, "anomaly_score"))
	if metric(sample, "anomaly") == 1 {
		line += "  ANOMALY"
	}
	return line
}
