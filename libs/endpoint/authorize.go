package endpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
)

// Operator is the gateway, as a pod with an agent knows it. The zero value is none.
type Operator struct{ URL, Pod, TokenFile string }

// OperatorOf reads the variables that the operator has set. They are libs/api's, which would bring all of Kubernetes into every step.
func OperatorOf(getenv func(string) string) Operator {
	return Operator{strings.TrimSuffix(getenv("BITFLOW_AGENT_URL"), "/"), getenv("BITFLOW_POD_NAME"), getenv("BITFLOW_TOKEN_FILE")}
}

// credentialsFor returns the Authorization header that the Secret of the pod's source at a URL gives, or "" if it names none.
func (o Operator) credentialsFor(ctx context.Context, source *url.URL) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	asked := url.URL{Scheme: source.Scheme, Host: source.Host, Path: source.Path}
	list, err := parse(o.URL + "/v1/pods/" + url.PathEscape(o.Pod) + "/labeledSources?credentialsFor=" + url.QueryEscape(asked.String()))
	if err != nil {
		return "", err
	}
	response, err := get(ctx, sharedTransport, list.WithTokenFile(o.TokenFile), Operator{})
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var reply struct{ Authorization, Message string }
	err = json.NewDecoder(io.LimitReader(response.Body, maxListSize)).Decode(&reply)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the gateway answered %s: %.300s", response.Status, reply.Message)
	}
	return reply.Authorization, err
}

// Authorizing returns a transport for one source, and for requests without a body.
// It asks for the source's credentials whenever its server answers 401, so they may rotate.
func (o Operator) Authorizing(next http.RoundTripper) http.RoundTripper {
	if o.URL == "" {
		return next
	}
	return &authorizing{operator: o, next: next}
}

type authorizing struct {
	operator Operator
	next     http.RoundTripper
	known    atomic.Pointer[authorization]
}

type authorization struct{ scheme, host, header string }

func (a *authorizing) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := a.send(request)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		return response, err
	}
	header, err := a.operator.credentialsFor(request.Context(), request.URL)
	if err == nil && header == "" {
		return response, nil
	}
	_ = response.Body.Close()
	if err != nil {
		return nil, fmt.Errorf("%w: it answered %s, and its credentials cannot be had: %w", errRefused, response.Status, err)
	}
	a.known.Store(&authorization{request.URL.Scheme, request.URL.Host, header})
	return a.send(request)
}

func (a *authorizing) send(request *http.Request) (*http.Response, error) {
	// A redirect may lead elsewhere.
	if known := a.known.Load(); known != nil && known.scheme == request.URL.Scheme && known.host == request.URL.Host {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", known.header)
	}
	return a.next.RoundTrip(request)
}
