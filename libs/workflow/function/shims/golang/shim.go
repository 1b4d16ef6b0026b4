// Package shim serves a Go function's calls. It is compiled into every Go function, by whichever
// Go the runtime has, and so keeps to the standard library. The protocol is described in frame.go.
package shim

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
)

const headerBytes = 9

// out holds the latest result.
var out bytes.Buffer

// Serve answers calls until the runtime closes their pipe.
func Serve[Result any](handler func(map[string]any) (Result, error)) {
	// The function's own children must not hold the pipes.
	syscall.CloseOnExec(3)
	syscall.CloseOnExec(4)
	calls, replies := bufio.NewReader(os.NewFile(3, "calls")), os.NewFile(4, "replies")

	var header [headerBytes]byte
	kind, body := byte('R'), []byte(nil)
	// A copy that the function has forked must not answer too, or take the next call.
	for pid := os.Getpid(); os.Getpid() == pid; {
		header[0] = kind // The call's number stays.
		binary.BigEndian.PutUint32(header[5:], uint32(len(body)))
		if _, err := replies.Write(append(header[:], body...)); err != nil {
			return
		}
		if _, err := io.ReadFull(calls, header[:]); err != nil {
			return
		}
		params := make([]byte, binary.BigEndian.Uint32(header[5:]))
		if _, err := io.ReadFull(calls, params); err != nil {
			return
		}
		if header[0] == 'E' {
			kind, body = call(echo, params)
		} else {
			kind, body = call(handler, params)
		}
	}
	syscall.Exit(0)
}

func echo(params map[string]any) (any, error) { return params, nil }

func call[Result any](handler func(map[string]any) (Result, error), data []byte) (kind byte, body []byte) {
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(os.Stderr, "recovered: %v\n%s", cause, debug.Stack())
			kind, body = failure("panic: %v", cause)
		}
	}()
	params, err := decode(data)
	if err != nil {
		return failure("cannot read its parameters: %v", err)
	}
	result, err := handler(params.(map[string]any))
	if err != nil {
		kind, body = failure("%v", err)
		if isAway(err) {
			kind = 'A'
		}
		return kind, body
	}
	out.Reset()
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return failure("returned something that is not JSON: %v", err)
	}
	return 'V', bytes.TrimSpace(out.Bytes())
}

// isAway reports whether a request was never sent. It does without the package net, which each pod would have to compile.
func isAway(err error) bool {
	return strings.Contains(err.Error(), "dial tcp")
}

func failure(format string, args ...any) (byte, []byte) {
	return 'F', fmt.Appendf(nil, "%.2000s", fmt.Sprintf(format, args...))
}

// decode returns an any, which spares it the reflection that a map would take.
func decode(data []byte) (params any, err error) {
	if !hasLongInteger(data) {
		err = json.Unmarshal(data, &params)
		return params, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&params)
	return convertNumbers(params), err
}

// hasLongInteger is false if no integer has as many digits as 2^53.
func hasLongInteger(data []byte) bool {
	digits := 0
	for i, c := range data {
		if c < '0' || c > '9' {
			digits = 0
		} else if digits++; digits == 16 && data[i-16] != '.' {
			return true
		}
	}
	return false
}

// convertNumbers makes each number the float64 that Go programmers expect, unless that would
// round an integer. Such a one becomes an int64, or stays a json.Number if it is larger still.
func convertNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = convertNumbers(item)
		}
	case []any:
		for i, item := range value {
			value[i] = convertNumbers(item)
		}
	case json.Number:
		float, err := value.Float64()
		if err == nil && (-1<<53 < float && float < 1<<53 || strings.ContainsAny(string(value), ".eE")) {
			return float
		}
		if whole, err := value.Int64(); err == nil {
			return whole
		}
	}
	return value
}
