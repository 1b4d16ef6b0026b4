package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	serverless "bitflow.com/bitflow/libs/api/serverless/v1alpha1"
	"bitflow.com/bitflow/libs/workflow"
	"bitflow.com/bitflow/libs/workflow/trigger"
)

// workshop builds and runs the processes of one measurement of functions.
type workshop struct {
	language
	bin, dir string
	started  []*exec.Cmd
	outputs  []*os.File
	http     http.Transport
}

func (w *workshop) digest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(w.function))) }

// build returns the command for a program that is made of the given sources.
func (w *workshop) build(ctx context.Context, sources ...string) ([]string, error) {
	if w.environment != serverless.Golang {
		path := filepath.Join(w.dir, w.file)
		interpreter := map[serverless.Environment]string{serverless.Python: "python3", serverless.JavaScript: "node"}[w.environment]
		return []string{interpreter, path}, os.WriteFile(path, []byte(strings.Join(sources, "")), 0o600)
	}
	executable := filepath.Join(w.dir, "program")
	cmd := exec.CommandContext(ctx, "go", "build", "-o", executable)
	cmd.Dir = w.dir
	for i, source := range sources {
		cmd.Args = append(cmd.Args, fmt.Sprint(i, w.file))
		if err := os.WriteFile(filepath.Join(w.dir, fmt.Sprint(i, w.file)), []byte(source), 0o600); err != nil {
			return nil, err
		}
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, out)
	}
	return []string{executable}, nil
}

// start returns the input of a new process, and all that it prints.
func (w *workshop) start(command []string, blocking bool) (io.Writer, *bufio.Reader, error) {
	cmd := exec.Command(command[0], command[1:]...)
	in, err1 := cmd.StdinPipe()
	out, theirs, err2 := pipe(blocking)
	defer theirs.Close()
	cmd.Stdout, cmd.Stderr = theirs, theirs
	if err := errors.Join(err1, err2, cmd.Start()); err != nil {
		return nil, nil, err
	}
	w.started, w.outputs = append(w.started, cmd), append(w.outputs, out)
	return in, bufio.NewReader(out), nil
}

func pipe(blocking bool) (r, w *os.File, err error) {
	if !blocking {
		return os.Pipe()
	}
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(ends[0]), "r"), os.NewFile(uintptr(ends[1]), "w"), nil
}

// startEcho returns a round trip of a line through a new process. The answer is awaited in Go's
// poller, as with any pipe of package os, or else in a blocking read, which nothing can interrupt.
func (w *workshop) startEcho(command []string, blocking bool) (func() error, error) {
	in, out, err := w.start(command, blocking)
	if err != nil {
		return nil, err
	}
	line := []byte(sampleParams + "\n")
	echo := func() error {
		if _, err := in.Write(line); err != nil {
			return err
		}
		_, err := out.ReadSlice('\n')
		return err
	}
	// The first also waits for the process to start.
	return echo, echo()
}

func (w *workshop) startServers(ctx context.Context, count int) (urls []string, err error) {
	command, err := w.build(ctx, w.function, w.server)
	if err != nil {
		return nil, err
	}
	for range count {
		_, out, err := w.start(command, false)
		if err != nil {
			return nil, err
		}
		var port int
		if _, err := fmt.Fscan(out, &port); err != nil {
			return nil, fmt.Errorf("a server did not print its port: %w", err)
		}
		urls = append(urls, fmt.Sprintf("http://127.0.0.1:%d/", port))
	}
	return urls, nil
}

// startRuntime returns the URL of a runtime that is Ready, and has had no request but the probe's.
func (w *workshop) startRuntime(ctx context.Context, bundle workflow.Bundle) (string, error) {
	data, err := json.Marshal(bundle)
	if err := errors.Join(err,
		os.MkdirAll(filepath.Join(w.dir, workflow.CodeDir), 0o700),
		os.WriteFile(filepath.Join(w.dir, workflow.CodeDir, w.digest()), []byte(w.function), 0o600),
		os.WriteFile(filepath.Join(w.dir, workflow.BundleFile), data, 0o600),
	); err != nil {
		return "", err
	}
	_, out, err := w.start([]string{filepath.Join(w.bin, "bitflow-workflow-runtime"), "--dir", w.dir, "--listen", "127.0.0.1:0", "--drain", "0"}, false)
	if err != nil {
		return "", err
	}
	var started struct{ Address string }
	if line, _ := out.ReadBytes('\n'); json.Unmarshal(line, &started) != nil || started.Address == "" {
		return "", fmt.Errorf("the runtime did not start: %s", line)
	}
	for url := "http://" + started.Address; ; time.Sleep(10 * time.Millisecond) {
		if status, _, err := w.send(ctx, http.MethodGet, url+"/readyz", nil); err != nil || status == http.StatusOK {
			return url + trigger.Path, err
		}
	}
}

func (w *workshop) invoke(ctx context.Context, url string, flows int) error {
	reply, err := w.post(ctx, url, []byte(`{"workflowName":"bench","parameters":`+sampleParams+`}`))
	if err != nil {
		return err
	}
	return checkCount(reply, flows)
}

func (w *workshop) post(ctx context.Context, url string, body []byte) ([]byte, error) {
	status, reply, err := w.send(ctx, http.MethodPost, url, body)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("%s answered %d: %s", url, status, reply)
	}
	return reply, err
}

func (w *workshop) send(ctx context.Context, method, url string, body []byte) (int, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	response, err := w.http.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

func (w *workshop) stopAll() {
	w.http.CloseIdleConnections()
	for _, cmd := range w.started {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	}
	for _, out := range w.outputs {
		out.Close()
	}
	w.started, w.outputs = nil, nil
}

func (w *workshop) close() {
	w.stopAll()
	os.RemoveAll(w.dir)
}
