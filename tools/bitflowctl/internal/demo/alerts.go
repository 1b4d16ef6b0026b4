package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// `make generate` copies these from examples/, as Go embeds neither links nor files of another module.
//
//go:embed node-exporter.yaml
var nodeExporter []byte

//go:embed history.yaml
var history []byte

const (
	scrapeStep, detectStep, alertStep, historyStep = "node-scrape", "node-detect", "node-alert", "node-history"

	incidentsFile = "incidents.csv"
	minInterval   = 10 * time.Millisecond
)

// AlertOptions are as the user gave them.
type AlertOptions struct {
	// Exporters has URLs. One entry may have several, with spaces between them.
	Exporters []string
	// Alertmanager is empty if the incidents are to be printed.
	Alertmanager string
	Interval     time.Duration
}

// alerts is the demo that runs examples/node-exporter.yaml and examples/history.yaml.
type alerts struct {
	exporters    []*url.URL
	alertmanager *url.URL
	interval     time.Duration
}

// Alerts tries the URLs before anything is started.
func Alerts(ctx context.Context, options AlertOptions, nodes int) (_ *Demo, err error) {
	given := strings.Fields(strings.Join(options.Exporters, " "))
	switch needed := nodesFor(2*len(given) + 2); {
	case len(given) == 0:
		return nil, errors.New("--scrape: it is empty; expected a URL such as http://localhost:9100/metrics")
	case nodes < needed:
		return nil, fmt.Errorf("--scrape: the pods do not fit into the budgets of %d nodes; give --nodes %d", nodes, needed)
	case options.Interval < minInterval:
		return nil, fmt.Errorf("--interval: %v is less than %v", options.Interval, minInterval)
	}
	a := &alerts{interval: options.Interval}
	for _, text := range given {
		u, err := checkExporter(ctx, text)
		if err != nil {
			return nil, fmt.Errorf("--scrape: %w", err)
		}
		if !slices.ContainsFunc(a.exporters, func(other *url.URL) bool { return other.String() == u.String() }) {
			a.exporters = append(a.exporters, u)
		}
	}
	if options.Alertmanager != "" {
		if a.alertmanager, err = checkAlertmanager(ctx, options.Alertmanager); err != nil {
			return nil, fmt.Errorf("--alertmanager: %w", err)
		}
	}
	return &Demo{a}, nil
}

// objects changes the interval and where the sink writes to, and nothing else that the examples do.
func (a *alerts) objects(results string) (objects []client.Object, err error) {
	steps, err := parseSteps(slices.Concat(nodeExporter, []byte("---\n"), history))
	if err != nil {
		return nil, err
	}
	for _, step := range steps {
		pod := &step.Spec.Template.Spec
		main := &pod.Containers[0]
		switch {
		case step.Name == scrapeStep:
			setFlag(main, "--interval", a.interval.String())
			objects = append(objects, a.sources(step.Spec.Ingest[0])...)
		case step.Name == alertStep && a.alertmanager != nil:
			setFlag(main, "--out", a.alertmanager.String())
		case step.Name == alertStep:
			setFlag(main, "--out", "file:///results/"+incidentsFile)
			main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: "results", MountPath: "/results"})
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "results", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: results}}})
		}
		if checkpoint := step.Spec.Checkpoint; checkpoint != nil && checkpoint.ClaimTemplate != nil {
			checkpoint.ClaimTemplate.Metadata.Labels = map[string]string{partOf: demoName}
		}
		objects = append(objects, step)
	}
	return objects, nil
}

func setFlag(container *corev1.Container, flag, value string) {
	if at := slices.Index(container.Args, flag); at >= 0 {
		container.Args[at+1] = asArgument(value)
	} else {
		container.Args = append(container.Args, flag, asArgument(value))
	}
}

func (a *alerts) sources(wanted apiv1.Selector) (sources []client.Object) {
	for i, u := range a.exporters {
		labels := map[string]string{wanted.Key: wanted.Value}
		// An IPv6 address or a long name is no value of a label. The alert then goes by the source's name.
		if len(validation.IsValidLabelValue(u.Hostname())) == 0 {
			labels["host"] = u.Hostname()
		}
		sources = append(sources, &apiv1.BitflowSource{
			ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("exporter-", i+1), Labels: labels},
			Spec:       apiv1.SourceSpec{URL: u.String()},
		})
	}
	return sources
}

func (a *alerts) pods() map[string]int {
	return map[string]int{scrapeStep: len(a.exporters), detectStep: len(a.exporters), alertStep: 1}
}
