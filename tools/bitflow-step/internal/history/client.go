// Package history gets incidents and samples from a pod into the history, by way of the gateway.
package history

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

const requestTimeout = 30 * time.Second

var (
	// ErrOff is the answer of an installation that keeps no history.
	ErrOff = errors.New("the history is off; turn it on with the chart's value history.enabled")
	// errRefused is for records that there is no point in sending again.
	errRefused = errors.New("the history refused it")
)

// Client posts records to the gateway.
type Client struct {
	// Step is the one that the pod belongs to.
	Step string

	http           *http.Client
	url, tokenFile string
}

// NewClient returns nil outside a pod with an agent.
func NewClient(getenv func(string) string) *Client {
	gateway := strings.TrimSuffix(getenv("BITFLOW_AGENT_URL"), "/")
	if gateway == "" {
		return nil
	}
	return &Client{
		Step: getenv("BITFLOW_ANALYSIS_STEP"),
		http: &http.Client{
			// A transport of its own, so that the pod's token never goes to a proxy.
			Transport: &http.Transport{IdleConnTimeout: time.Minute},
			Timeout:   requestTimeout,
			// A redirect may turn a POST into a GET, whose success would pass for an acknowledgement.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		url:       gateway + "/v1/pods/" + url.PathEscape(getenv("BITFLOW_POD_NAME")) + "/history",
		tokenFile: getenv("BITFLOW_TOKEN_FILE"),
	}
}

// store returns nil once the records are durable.
func (c *Client) store(ctx context.Context, records *pb.Records) error {
	body, err := proto.Marshal(records)
	if err != nil {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	if len(body) > maxBody { // The gateway might hang up before it has said so.
		return fmt.Errorf("%w: it takes %d bytes, and %d are allowed", errRefused, len(body), maxBody)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	if c.tokenFile != "" {
		token, err := os.ReadFile(c.tokenFile) // each time, as the kubelet renews it
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return errorOf(response)
}

func errorOf(response *http.Response) error {
	var reply struct{ Message string }
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	_ = json.Unmarshal(body, &reply) // Without a message, the status has to do.
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusNotImplemented, http.StatusNotFound:
		return ErrOff
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w: %.300s", errRefused, cmp.Or(reply.Message, response.Status))
	}
	return errors.New(strings.TrimSuffix(fmt.Sprintf("the gateway answered %s: %.300s", response.Status, reply.Message), ": "))
}
