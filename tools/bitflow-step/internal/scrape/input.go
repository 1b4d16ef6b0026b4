package scrape

import (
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
	return Input{e, u.String(), isList}, nil
}
