package scrape

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"bitflow.com/bitflow/libs/endpoint"
)

// Input is a Prometheus endpoint, or a source list that names some.
type Input struct {
	// Name has no secrets.
	Name   string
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
	if u.Scheme == "dynamic" {
		u.Scheme = "http"
	}
	if u.Path == "" {
		u.Path = "/metrics"
	}
	return Input{e.String(), u.String(), isList}, nil
}

// Entries fetches the URLs on a source list.
func (in Input) Entries(ctx context.Context) (entries []string, err error) {
	response, err := get(ctx, in.URL, "application/json")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	isArray := json.NewDecoder(io.LimitReader(response.Body, maxPageSize)).Decode(&entries) == nil && entries != nil
	switch status := response.StatusCode; {
	case isArray && (status == http.StatusOK || status == http.StatusNotFound && len(entries) == 0):
		return entries, nil
	case status != http.StatusOK:
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	return nil, errors.New("the reply is not a JSON array of URLs")
}
