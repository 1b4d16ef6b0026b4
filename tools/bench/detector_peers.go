package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/testbin"
)

const (
	releaseCommit = "4a19cd1"
	riverVersion  = "0.27.0"
)

//go:embed peers/release.go.txt
var releaseMain []byte

// peer is the command of another detector. It is given the number of series, and reads rows of float64, each a time
// and its values. It writes a score for each row, and then how many seconds the scoring alone has taken.
type peer []string

func (p peer) score(ctx context.Context, samples []stream.Sample) (scores []float64, seconds float64, err error) {
	var numbers []float64
	for _, s := range samples {
		numbers = append(append(numbers, float64(s.Time.Unix())), s.Values...)
	}
	input, err := binary.Append(nil, binary.NativeEndian, numbers)
	if err != nil {
		return nil, 0, err
	}
	command := exec.CommandContext(ctx, p[0], append(p[1:], strconv.Itoa(samples[0].Header.Len()))...)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	output, err := command.Output()
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", p[0], err)
	}
	scores = make([]float64, len(samples)+1)
	_, err = binary.Decode(output, binary.NativeEndian, scores)
	return scores[:len(samples)], scores[len(samples)], err
}

// releasedDetector builds that of the last release from the checkout's history. Its score is its anomaly flag.
func releasedDetector(ctx context.Context) (peer, error) {
	dir := filepath.Join(testbin.Root(), ".tools", "detector-"+releaseCommit)
	err := errors.Join(
		os.MkdirAll(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "main.go"), releaseMain, 0o644),
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module release\n\ngo 1.24\n"), 0o644),
	)
	if err != nil {
		return nil, err
	}
	return peer{filepath.Join(dir, "release")}, runAll(ctx, dir,
		[]string{"git", "-C", testbin.Root(), "archive", "--output", filepath.Join(dir, "source.tar"), releaseCommit, "libs/anomaly"},
		[]string{"tar", "-xf", "source.tar"},
		[]string{"env", "GOWORK=off", "go", "build", "-buildvcs=false", "."},
	)
}

// halfSpaceTrees installs river from PyPI, into an environment of its own.
func halfSpaceTrees(ctx context.Context) (peer, error) {
	dir := filepath.Join(testbin.Root(), ".tools", "river")
	python := filepath.Join(dir, "bin", "python")
	return peer{python, filepath.Join(testbin.Root(), "tools", "bench", "peers", "half_space_trees.py")}, runAll(ctx, testbin.Root(),
		[]string{"python3", "-m", "venv", dir},
		[]string{python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "river==" + riverVersion},
	)
}

func runAll(ctx context.Context, dir string, commands ...[]string) error {
	for _, words := range commands {
		command := exec.CommandContext(ctx, words[0], words[1:]...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%q: %w\n%s", words, err, output)
		}
	}
	return nil
}
