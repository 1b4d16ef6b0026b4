package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	authorityFile = "/etc/bitflow/ca.crt"
	tokenFile     = "/var/run/secrets/kubernetes.io/serviceaccount/token"
)

type tester struct {
	installation
	client *http.Client
}

// test only reads. A step of its own would shrink the pods on its node, and users' steps might take its source.
func test(ctx context.Context, i installation) error {
	token, err := os.ReadFile(tokenFile)
	if err != nil {
		return err
	}
	authority, err := os.ReadFile(authorityFile)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(authority) {
		return errors.New("ca.crt in the TLS Secret holds no certificate")
	}
	t := tester{i, &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}}

	open, secure := "http://"+t.host("gateway")+":8888", "https://"+t.host("gateway")+":8443"
	type check struct {
		statement string
		attempt   func(context.Context) error
	}
	checks := []check{
		{"the matcher leads", t.someReplica("matcher", "bitflow_leader 1")},
		{"no other installation serves its namespaces", t.someReplica("matcher", "bitflow_leader 1", "bitflow_namespace_conflicts 0")},
		{"the scheduler is ready", t.answers("http://"+t.host("scheduler")+":8080/readyz", "", http.StatusOK)},
		{"the pod manager leads and follows the matcher", t.someReplica("pod-manager", "bitflow_leader 1", "bitflow_assignment_stream_connected 1")},
		{"the pipeline manager leads and follows the matcher", t.someReplica("pipeline-manager", "bitflow_leader 1", "bitflow_assignment_stream_connected 1")},
		{"the coordinator leads", t.someReplica("coordinator", "bitflow_leader 1")},
		// Only the matcher can tell that the pod is unknown. Without its answer, this is a 503.
		{"list URLs answer", t.answers(open+"/dataSources/"+t.nameOf("test"), "", http.StatusNotFound)},
		{"the gateway asks for a token", t.answers(secure+"/status", "", http.StatusUnauthorized)},
		{"the gateway shows a viewer the status", t.answers(secure+"/status", string(token), http.StatusOK)},
	}
	if i.workflows {
		checks = append(checks, check{"the workflow manager leads", t.someReplica("workflow-manager", "bitflow_leader 1")})
	}
	for _, check := range checks {
		if err := persist(ctx, check.statement, check.attempt); err != nil {
			return err
		}
	}
	return nil
}

func (t tester) host(service string) string { return t.nameOf(service) + "." + t.namespace + ".svc" }

// someReplica checks that one replica's metrics have all these lines.
func (t tester) someReplica(service string, want ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		addresses, err := net.DefaultResolver.LookupHost(ctx, t.host(service))
		failures := []error{fmt.Errorf("no replica of the %s has the metrics %q", service, want), err}
		for _, address := range addresses {
			metrics, err := t.get(ctx, "http://"+net.JoinHostPort(address, "8080")+"/metrics", "", http.StatusOK)
			if !slices.ContainsFunc(want, func(line string) bool { return !strings.Contains(metrics, "\n"+line+"\n") }) {
				return nil
			}
			failures = append(failures, err)
		}
		return errors.Join(failures...)
	}
}

func (t tester) answers(url, token string, want int) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := t.get(ctx, url, token, want)
		return err
	}
}

// get returns the first megabytes of a reply, which is all of a service's metrics that matter here.
func (t tester) get(ctx context.Context, url, token string, want int) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := t.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 8<<20))
	if response.StatusCode != want {
		return "", fmt.Errorf("%s answered %s, not %d: %.200s", url, response.Status, want, body)
	}
	return string(body), err
}
