package alert

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/version"
)

const (
	postTimeout = 10 * time.Second
	// maxPosted is the size of Prometheus' own batches.
	maxPosted = 256
)

// client posts to one replica.
type client struct {
	url       *url.URL
	transport http.RoundTripper
}

// refusal is an answer that may be about a single alert.
type refusal struct{ error }

// deliver fails if the replica is not working. The alerts that a working replica refuses go to refused.
func (c client) deliver(ctx context.Context, alerts []Alert, refused func(Alert, error)) error {
	// An empty list tells on a quiet day whether an alert would get through.
	if len(alerts) == 0 {
		return c.post(ctx, nil)
	}
	for batch := range slices.Chunk(alerts, maxPosted) {
		err := c.post(ctx, batch)
		if _, isRefusal := errors.AsType[refusal](err); isRefusal {
			// A server that wants TLS answers 400 too, and to everything.
			if err := c.post(ctx, nil); err != nil {
				return err
			}
			err = c.sift(ctx, batch, err, refused)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sift halves a batch that was refused, until it has the alerts that are to blame and has delivered the rest.
func (c client) sift(ctx context.Context, batch []Alert, why error, refused func(Alert, error)) error {
	if len(batch) == 1 {
		refused(batch[0], why)
		return nil
	}
	for half := range slices.Chunk(batch, (len(batch)+1)/2) {
		err := c.post(ctx, half)
		if _, isRefusal := errors.AsType[refusal](err); isRefusal {
			err = c.sift(ctx, half, err, refused)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// post follows no redirect, which could turn it into a GET that succeeds.
func (c client) post(ctx context.Context, alerts []Alert) error {
	body, err := json.Marshal(append([]Alert{}, alerts...))
	if err != nil {
		return refusal{err}
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, withoutUser(c.url), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "bitflow-step/"+version.String())
	if user := c.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // The status says all that has to be known.
	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		return refusal{fmt.Errorf("the server answered %s: %.200q", response.Status, bytes.TrimSpace(reply))}
	case status == http.StatusNotFound, status/100 == 3:
		return fmt.Errorf("the server answered %s; check the scheme, the port and the path prefix", response.Status)
	default:
		return fmt.Errorf("the server answered %s", response.Status)
	}
}

func withoutUser(u *url.URL) string {
	shown := *u
	shown.User = nil
	return shown.String()
}
