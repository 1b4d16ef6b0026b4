// Package call calls a workflow with samples, and makes samples of its results.
package call

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"bitflow.com/bitflow/libs/workflow/names"
	"bitflow.com/bitflow/libs/workflow/trigger"
)

// patience only guards against a peer that hangs. A workflow has a deadline of its own.
const patience = trigger.MaxTimeout + 30*time.Second

// Why a call may work if it is made again. After any other error, the workflow has had its turn.
var (
	ErrUnavailable = errors.New("the workflow is unavailable")
	ErrUnknown     = errors.New("the workflow or flow is unknown")
)

// Interrupted is a run in which a function found a service away. It can be resumed.
type Interrupted struct {
	error
	Progress trigger.Progress
}

// Client calls one workflow.
type Client struct {
	http           *http.Client
	url            *url.URL
	workflow, flow string
}

// NewClient takes the URL of a runtime or a gateway. Without one, it calls the workflow's Service.
func NewClient(client *http.Client, address, workflow, flow string) (*Client, error) {
	if address == "" {
		address = fmt.Sprintf("http://%s:%d", names.Workflow(workflow), trigger.Port)
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("expected http://HOST:PORT or https://HOST:PORT")
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = trigger.Path
	}
	return &Client{client, u, workflow, flow}, nil
}

// String returns where the workflow is called, without secrets.
func (c *Client) String() string { return c.url.Scheme + "://" + c.url.Host + c.url.Path }

// Call returns the workflow's result. resume is that of the last attempt, if it was [Interrupted].
func (c *Client) Call(ctx context.Context, parameters Parameters, resume trigger.Progress) (json.RawMessage, error) {
	encoded, err := json.Marshal(parameters)
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(trigger.Request{WorkflowName: c.workflow, FlowName: c.flow, Parameters: encoded, Resume: resume})
	if err != nil {
		return nil, err
	}
	// A runtime may hang up on such a request, which would pass for an outage and be tried for ever.
	if len(body) > trigger.MaxRequestBytes {
		return nil, fmt.Errorf("the request would take %d bytes, and a workflow takes at most %d; pass it fewer metrics", len(body), trigger.MaxRequestBytes)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, errors.Unwrap(err)) // The wrapper would show the query.
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, trigger.MaxReplyBytes))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return resultOf(response.StatusCode, text)
}

func resultOf(status int, text []byte) (json.RawMessage, error) {
	var reply trigger.Reply
	if err := json.Unmarshal(text, &reply); err != nil {
		reply.Success, reply.Message = false, fmt.Sprintf("the reply is not a workflow's: %.100q", text)
	}
	if status == http.StatusOK && reply.Success {
		return reply.Result, nil
	}
	err := fmt.Errorf("%d %s: %s", status, http.StatusText(status), reply.Message)
	if reply.Resume != nil {
		return nil, Interrupted{err, reply.Resume}
	}
	switch status {
	case http.StatusNotFound:
		return nil, fmt.Errorf("%w: %w", ErrUnknown, err)
	case http.StatusUnauthorized, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable:
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return nil, err
}
