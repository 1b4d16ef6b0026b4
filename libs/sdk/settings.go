package sdk

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"bitflow.com/bitflow/libs/endpoint"
)

// These are libs/api's, which would bring all of Kubernetes into every step. tests/executing has the two meet.
const (
	envStep               = "BITFLOW_ANALYSIS_STEP"
	envSource             = "BITFLOW_DATA_SOURCE"
	envSourceName         = "BITFLOW_DATA_SOURCE_NAME"
	envAgentURL           = "BITFLOW_AGENT_URL"
	envPod                = "BITFLOW_POD_NAME"
	envTokenFile          = "BITFLOW_TOKEN_FILE"
	envHealthFile         = "BITFLOW_HEALTH_FILE"
	envBindAddress        = "BITFLOW_BIND_ADDRESS"
	envCheckpointDir      = "BITFLOW_CHECKPOINT_DIR"
	envCheckpointInterval = "BITFLOW_CHECKPOINT_INTERVAL"

	agentPort, hintPort = "9696", "10000"
)

const defaultStuckAfter = 5 * time.Minute

var errNoInput = errors.New("no input: give --in (--in - for standard input), or set " + envSource)

// settings is a Config that is checked and complete.
type settings struct {
	Config
	inputs []endpoint.Endpoint
	// assigned is the position of the input that the operator gave, or -1. Unless it is a list, it is one source.
	assigned     int
	assignedList bool
	output       endpoint.Endpoint

	step, pod string
	// gateway is empty outside a pod with an agent.
	gateway string
}

func (c Config) complete() (s *settings, err error) {
	if c.Getenv == nil {
		c.Getenv = os.Getenv
	}
	if c.Log == nil {
		c.Log = newLogger(c.Quiet)
	}
	s = &settings{Config: c, assigned: -1, step: c.Getenv(envStep), pod: c.Getenv(envPod), gateway: strings.TrimSuffix(c.Getenv(envAgentURL), "/")}
	s.Agent = c.Agent || s.gateway != ""
	s.StuckAfter = cmp.Or(c.StuckAfter, defaultStuckAfter)
	s.CheckpointDir = cmp.Or(c.CheckpointDir, c.Getenv(envCheckpointDir))
	if c.CheckpointInterval == 0 {
		if s.CheckpointInterval, err = time.ParseDuration(cmp.Or(c.Getenv(envCheckpointInterval), "1m")); err != nil {
			return nil, fmt.Errorf("%s: %w", envCheckpointInterval, err)
		}
	}
	switch {
	case s.CheckpointInterval <= 0:
		return nil, fmt.Errorf("--checkpoint-interval: %v is not positive", s.CheckpointInterval)
	case s.StuckAfter < 0:
		return nil, fmt.Errorf("--stuck-after: %v is not positive", s.StuckAfter)
	case s.gateway != "" && (s.step == "" || s.pod == ""):
		return nil, fmt.Errorf("%s needs %s and %s", envAgentURL, envStep, envPod)
	}
	if c.Output != "" {
		if s.output, err = endpoint.ParseOutput(c.Output); err != nil {
			return nil, fmt.Errorf("--out: %w", err)
		}
	}
	return s, nil
}

// hasList reports whether the operator gives the pod a list of sources, and it has an agent.
func (s *settings) hasList() bool {
	return s.gateway != "" && strings.HasSuffix(s.Getenv(envSource), "/dataSources/"+s.pod)
}

// readInputs is for a step that has turned out to be a Processor.
func (s *settings) readInputs() error {
	texts, givenBy, assigned := s.Inputs, "--in", s.Getenv(envSource)
	if len(texts) == 0 {
		if texts, givenBy = []string{assigned}, envSource; assigned == "" {
			return errNoInput
		}
	}
	for i, text := range texts {
		name := ""
		if text == assigned && s.gateway != "" {
			s.assigned = i
			s.assignedList = s.hasList()
			if s.assignedList {
				// This list has names, and the sources whose producer is missing.
				text = "dynamic://" + strings.TrimPrefix(s.gateway, "http://") + "/v1/pods/" + url.PathEscape(s.pod) + "/sources"
				name = "source list"
			} else {
				name = s.Getenv(envSourceName)
			}
		}
		input, err := endpoint.ParseInput(text)
		if err == nil && endpoint.NamesSource(text, assigned) {
			input, err = input.OfSource(s.Getenv)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", givenBy, err)
		}
		if i == s.assigned && s.assignedList {
			input = input.WithTokenFile(s.Getenv(envTokenFile)) // An installation may keep passwords from all others.
		}
		s.inputs = append(s.inputs, input.Named(name))
	}
	return endpoint.CheckFiles(s.inputs, s.output)
}

// newLogger writes to standard error, since standard output may carry the stream.
func newLogger(quiet bool) *zap.Logger {
	level := zap.InfoLevel
	if quiet {
		level = zap.WarnLevel
	}
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level))
}
