package scrape

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"bitflow.com/bitflow/libs/endpoint"
)

// Input is a Prometheus endpoint, or a source list that names some.
type Input struct {
	endpoint.Endpoint
	URL    string
	IsList bool
	// Name and Labels are those of the one source that the input stands for, if samples are to tell of it.
	Name   string
	Labels map[string]string
}

// ParseInput reads the URL of an input. One without a path gets /metrics.
func ParseInput(text string) (Input, error) {
	e, err := endpoint.ParseInput(text)
	if err != nil {
		return Input{}, err
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" && u.Scheme != "dynamic" {
		return Input{}, fmt.Errorf("%s is no Prometheus endpoint, such as http://HOST:9100/metrics, and no source list", e)
	}
	isList := u.Scheme == "dynamic" || strings.Contains(u.Path, "/dataSources/")
	if u.Path == "" {
		u.Path = "/metrics"
	}
	return Input{Endpoint: e, URL: u.String(), IsList: isList}, nil
}

// Sources returns the targets that the input names now.
func (in Input) Sources(ctx context.Context) (sources []Source, err error) {
	urls := []string{in.URL}
	if in.IsList {
		urls, err = endpoint.FetchList(ctx, in.Endpoint)
	}
	for _, address := range urls {
		sources = append(sources, Source{in.Name, address, in.Labels})
	}
	return sources, err
}

// These are libs/api's, which would link every core Kubernetes type into each step.
const (
	envSource       = "BITFLOW_DATA_SOURCE"
	envSourceName   = "BITFLOW_DATA_SOURCE_NAME"
	envSourceLabels = "BITFLOW_DATA_SOURCE_LABELS"
)

// WithLabels returns an input whose sources have the names and labels of the pod's BitflowSources.
func (in Input) WithLabels(getenv func(string) string) (Input, error) {
	in.Name, in.Labels = getenv(envSourceName), parseLabels(getenv(envSourceLabels))
	switch {
	case in.IsList && in.URL != getenv(envSource):
		return in, errors.New("the only list whose labels are known is the pod's own, $" + envSource)
	case in.IsList && in.Name == "":
		return in, errors.New("the pod of an all-to-one step is not told its sources' labels; make the step one-to-one")
	case in.Name == "" && len(in.Labels) == 0:
		return in, errors.New("there is no BitflowSource, as $" + envSourceName + " is not set; outside a pod, use --tag")
	}
	return in, nil
}
