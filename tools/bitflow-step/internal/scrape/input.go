package scrape

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"bitflow.com/bitflow/libs/endpoint"
)

// Input is a Prometheus endpoint, or a source list that names some.
type Input struct {
	endpoint.Endpoint
	URL    string
	IsList bool

	// If samples are to tell of their BitflowSource, the input either stands for the one with this name
	// and these labels, or is a list that gives both to this pod.
	name    string
	labels  map[string]string
	labeled bool
}

// ParseInput reads the URL of an input. One without a path gets /metrics.
func ParseInput(text string) (Input, error) {
	if e, err := endpoint.ParseInput(text); err == nil && !e.Local() && !strings.Contains(text, "://") {
		text = "http://" + text // HOST:PORT, as Prometheus writes a target
	}
	if !strings.Contains(text, "://") { // The text is not shown, as it may hold a password.
		return Input{}, errors.New("an address without a scheme is no Prometheus endpoint; write http://HOST:9100/metrics or https://…")
	}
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
	if !isList {
		u.RawQuery = escapeSelectors(u.RawQuery)
	}
	return Input{Endpoint: e, URL: u.String(), IsList: isList}, nil
}

// quoted is a string of PromQL. A query that has one has not been percent-encoded.
var quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// escapeSelectors lets /federate's match[] be written as in PromQL. A server would refuse a space,
// and read {job=~".+"} as {job=~". "}, which silently matches nothing.
func escapeSelectors(query string) string {
	query = quoted.ReplaceAllStringFunc(query, strings.NewReplacer("+", "%2B", "&", "%26", ";", "%3B").Replace)
	return strings.ReplaceAll(query, " ", "%20")
}

// Sources returns the targets that the input names now.
func (in Input) Sources(ctx context.Context) ([]endpoint.Entry, error) {
	if !in.IsList {
		return []endpoint.Entry{{Name: in.name, URL: in.URL, Labels: in.labels}}, nil
	}
	if in.labeled {
		return endpoint.FetchList(ctx, in.Endpoint)
	}
	sources, err := endpoint.FetchList(ctx, in.Endpoint)
	for i := range sources {
		sources[i].Name, sources[i].Labels = in.name, in.labels
	}
	return sources, err
}

// These are libs/api's, which would link every core Kubernetes type into each step.
const (
	envSource       = "BITFLOW_DATA_SOURCE"
	envSourceName   = "BITFLOW_DATA_SOURCE_NAME"
	envSourceLabels = "BITFLOW_DATA_SOURCE_LABELS"
)

// WithToken returns an input that shows the pod's token if it is the pod's own list, which may keep passwords from others.
func (in Input) WithToken(getenv func(string) string) Input {
	if operator := endpoint.OperatorOf(getenv); in.IsList && operator.URL != "" && in.URL == getenv(envSource) {
		in.Endpoint = in.WithTokenFile(operator.TokenFile)
	}
	return in
}

// WithLabels returns an input whose sources have the names and labels of the pod's BitflowSources.
func (in Input) WithLabels(getenv func(string) string) (Input, error) {
	in.name, in.labels = getenv(envSourceName), parseLabels(getenv(envSourceLabels))
	switch operator := endpoint.OperatorOf(getenv); {
	case in.IsList && in.URL != getenv(envSource):
		return in, errors.New("the only list whose labels are known is the pod's own, $" + envSource)
	case in.IsList && operator.URL != "":
		list, err := endpoint.ParseInput(operator.URL + "/v1/pods/" + url.PathEscape(operator.Pod) + "/labeledSources")
		return Input{Endpoint: list.WithTokenFile(operator.TokenFile), IsList: true, labeled: true}, err
	case in.IsList && in.name == "":
		return in, errors.New("an all-to-one step needs spec.agent: true, as only a pod with a token is told its sources' labels")
	case in.name == "" && len(in.labels) == 0:
		return in, errors.New("there is no BitflowSource, as $" + envSourceName + " is not set; outside a pod, use --tag")
	}
	return in, nil
}
