// Package jolokia reads and calls the MBeans of the Java process in this pod.
package jolokia

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// It listens on loopback, as it gives full control of the process.
const (
	Host = "127.0.0.1"
	Port = "8778"
)

var client = http.Client{Transport: &http.Transport{}} // without a proxy

// Request is a read or a call.
type Request struct {
	Type      string `json:"type"`
	MBean     string `json:"mbean"`
	Attribute string `json:"attribute,omitempty"`
	Operation string `json:"operation,omitempty"`
	Arguments []any  `json:"arguments,omitempty"`

	into any
}

// Read gets an attribute.
func Read(into any, mbean, attribute string) Request {
	return Request{Type: "read", MBean: mbean, Attribute: attribute, into: into}
}

// Call runs an operation, whose name needs its signature if it is overloaded. into may be nil.
func Call(into any, mbean, operation string, arguments ...any) Request {
	return Request{Type: "exec", MBean: mbean, Operation: operation, Arguments: arguments, into: into}
}

// Do sends requests together. One that fails keeps no other from its result.
func Do(ctx context.Context, requests ...Request) error {
	if len(requests) == 0 {
		return nil
	}
	body, err := json.Marshal(requests)
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+Host+":"+Port+"/jolokia/", bytes.NewReader(body))
	if err != nil {
		return err
	}
	post.Header.Set("Content-Type", "application/json")
	response, err := client.Do(post)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var replies []struct {
		Status int
		Error  string
		Value  json.RawMessage
	}
	if err := json.NewDecoder(response.Body).Decode(&replies); err != nil {
		return fmt.Errorf("read Jolokia's reply (%s): %w", response.Status, err)
	}
	if len(replies) != len(requests) {
		return fmt.Errorf("got %d replies to %d requests", len(replies), len(requests))
	}
	var failures []error
	for i, reply := range replies {
		if reply.Status != http.StatusOK {
			failures = append(failures, errors.New(reply.Error))
		} else if requests[i].into != nil {
			failures = append(failures, json.Unmarshal(reply.Value, requests[i].into))
		}
	}
	return errors.Join(failures...)
}
