// Package trigger holds the HTTP request that runs a workflow, and its reply. The runtime serves
// it, the gateway forwards it, and the CLI and the workflow step send it.
package trigger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	// Path takes a Request by POST.
	Path = "/v1/workflow/"
	// Port is the one on which a runtime pod serves.
	Port = 8080

	// MaxRequestBytes bounds the body of a request.
	MaxRequestBytes = 1 << 20
	// MaxResultBytes bounds the result of a function, and that of a whole workflow.
	MaxResultBytes = 4 << 20
	// MaxReplyBytes bounds the body of a reply.
	MaxReplyBytes = MaxResultBytes + 64<<10

	// MaxTimeout is the longest deadline that a workflow can have.
	MaxTimeout = 5 * time.Minute
)

// Request asks for one run of a workflow.
type Request struct {
	WorkflowName string `json:"workflowName"`
	// FlowName is where to start. The default is the workflow's start.
	FlowName string `json:"flowName,omitempty"`
	// Parameters is a JSON object. The default is the empty one.
	Parameters json.RawMessage `json:"parameters,omitempty"`
	// Resume is that of the reply to an earlier attempt.
	Resume Progress `json:"resume,omitzero"`
}

// Progress holds the results of the calls that an attempt has completed, by a digest of function and parameters.
type Progress map[string][]json.RawMessage

// Reply is the answer to every request, whatever its status.
type Reply struct {
	Success bool `json:"success"`
	// Message is "ok", or what went wrong.
	Message string `json:"message"`
	// Time is how long the run took, such as "1.52ms".
	Time string `json:"time"`
	// Result is a JSON object, or null after a failure.
	Result json.RawMessage `json:"result"`
	// Resume is set if the run failed only because a function found a service away. The same request with this
	// in it tries again, and repeats no call that was completed.
	Resume Progress `json:"resume,omitzero"`
}

// Read decodes the body of a request. With an error, it returns the status to refuse it with.
func Read(body io.Reader) (Request, int, error) {
	data, err := io.ReadAll(io.LimitReader(body, MaxRequestBytes+1))
	if err != nil {
		return Request{}, http.StatusBadRequest, fmt.Errorf("read the request: %w", err)
	}
	if len(data) > MaxRequestBytes {
		return Request{}, http.StatusRequestEntityTooLarge, fmt.Errorf("the request is larger than %d MiB", MaxRequestBytes>>20)
	}
	request, err := decode(data)
	if err != nil {
		return Request{}, http.StatusBadRequest, err
	}
	return request, http.StatusOK, nil
}

func decode(data []byte) (Request, error) {
	var request Request
	decoder := json.NewDecoder(bytes.NewReader(data))
	// A misspelt "parameters" would otherwise run the workflow on nothing.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return request, fmt.Errorf("the request is not a JSON object of workflowName, flowName and parameters: %.200s", err.Error())
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return request, errors.New("the request goes on after its JSON object")
	}
	if request.WorkflowName == "" {
		return request, errors.New("workflowName is missing")
	}
	var err error
	request.Parameters, err = Parameters(request.Parameters)
	return request, err
}

// Parameters checks that data is a JSON object, and returns it without its spacing. Nothing and
// null stand for the empty object.
func Parameters(data []byte) (json.RawMessage, error) {
	data = bytes.TrimSpace(data)
	if len(data) == 0 || string(data) == "null" {
		return json.RawMessage("{}"), nil
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, data); err != nil {
		return nil, fmt.Errorf("parameters: %w", err)
	}
	if data[0] != '{' {
		return nil, errors.New("parameters: must be a JSON object")
	}
	return compact.Bytes(), nil
}

// Write sends a reply.
func Write(w http.ResponseWriter, status int, reply Reply) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	// Escaping would let a result grow to six times its bound.
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(reply) // It fails only if the caller has gone.
}

// Refusal is the reply to a request that was never run.
func Refusal(message string) Reply { return Reply{Message: message, Time: "0s"} }

// Refuse sends a refusal.
func Refuse(w http.ResponseWriter, status int, message string) {
	Write(w, status, Refusal(message))
}
