package sdk

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/sdk/internal/peer"
)

const (
	requestTimeout = 10 * time.Second
	maxReplySize   = 4 << 20
)

// gateway is the operator, as a pod reports to it.
type gateway struct {
	client    *http.Client
	base      string
	peersURL  string
	tokenFile string
	log       *zap.Logger
}

func newGateway(s *settings) *gateway {
	return &gateway{
		// A transport of its own, so that the pod's token never goes to a proxy.
		client:    &http.Client{Transport: &http.Transport{IdleConnTimeout: time.Minute}, Timeout: requestTimeout},
		base:      s.gateway + "/state/job/" + url.PathEscape(s.step) + "/pe/" + url.PathEscape(s.pod) + "/",
		peersURL:  s.gateway + "/v1/pods/" + url.PathEscape(s.pod) + "/sources?locate=true",
		tokenFile: s.Getenv(envTokenFile),
		log:       s.Log,
	}
}

// put sends what body returns until it is accepted, and returns the reply. It fails only when ctx ends.
func (g *gateway) put(ctx context.Context, topic string, body func() []byte) ([]byte, error) {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.MaxInterval = 100*time.Millisecond, 3*time.Second
	warned := false
	return backoff.Retry(ctx, func() ([]byte, error) { return g.send(ctx, http.MethodPut, g.base+topic, body()) },
		backoff.WithBackOff(pause), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) {
			if !warned {
				g.log.Warn("Cannot report to the operator, retrying", zap.String("report", topic), zap.Error(err))
			}
			warned = true
		}))
}

func (g *gateway) locatePeers(ctx context.Context) (peer.Directory, error) {
	var reply struct{ Sharding peer.Directory }
	text, err := g.send(ctx, http.MethodGet, g.peersURL, nil)
	if err == nil {
		err = json.Unmarshal(text, &reply)
	}
	return reply.Sharding, err
}

func (g *gateway) send(ctx context.Context, method, target string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if g.tokenFile != "" {
		token, err := os.ReadFile(g.tokenFile) // each time, as the kubelet renews it
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	}
	response, err := g.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize))
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("the gateway answered %s: %.300s", response.Status, reply)
	}
	return reply, err
}
