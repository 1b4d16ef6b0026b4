package supervisor

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
)

// maxLine is how much of a line is looked at.
const maxLine = 1000

var (
	// cause matches the lines that say why Cassandra or Java gave up, and no line of a stack trace.
	cause = regexp.MustCompile(`^(Exception \(|Exception in thread "main"|Unrecognized |Invalid |Improperly |Too small |Terminating due to |Error occurred during|Initial heap size)`)
	// stuck matches what a node logs when it cannot finish joining. It would then wait for ever to be told to try again.
	stuck = regexp.MustCompile(`^(WARN|ERROR) .* - (Some data streaming failed|Error while waiting on bootstrap to complete)`)
)

// output passes Cassandra's log on, and keeps what explains a failure.
type output struct {
	to io.Writer

	mu                      sync.Mutex
	line                    []byte
	cause, lastError, stuck string
	complete                bool
}

func newOutput(to io.Writer) *output { return &output{to: to} }

func (o *output) Write(text []byte) (int, error) {
	o.mu.Lock()
	for part := range bytes.Lines(text) {
		o.line = append(o.line, part[:min(len(part), maxLine-len(o.line))]...)
		if bytes.HasSuffix(part, []byte("\n")) {
			o.note(strings.TrimSpace(string(o.line)))
			o.line = o.line[:0]
		}
	}
	o.mu.Unlock()
	return o.to.Write(text)
}

func (o *output) note(line string) {
	switch {
	case cause.MatchString(line):
		o.cause = cmp.Or(o.cause, line)
	case strings.HasSuffix(line, "CassandraDaemon - Startup complete"):
		o.complete = true
	case strings.HasSuffix(o.cause, ": null") && strings.HasPrefix(line, "Caused by: "):
		o.cause = strings.TrimSuffix(o.cause, "null") + strings.TrimPrefix(line, "Caused by: ")
	case stuck.MatchString(line):
		o.stuck = line
	case strings.HasPrefix(line, "ERROR "), strings.HasPrefix(line, "Error: "):
		o.lastError = line
	}
}

// started reports whether Cassandra has said so. With its CQL port closed, nothing else shows that.
func (o *output) started() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.complete
}

// fatal returns why a process that still runs has to be ended, if it has.
func (o *output) fatal() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stuck == "" {
		return nil
	}
	return errors.New(o.stuck)
}

// explain says why the process has ended.
func (o *output) explain(exit error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if strings.Contains(o.cause, "This node was decommissioned") {
		return errLeft
	}
	_, reason, atStart := strings.Cut(o.cause, " encountered during startup: ")
	if !atStart {
		reason = cmp.Or(o.cause, o.lastError, "it logged no error")
	}
	return fmt.Errorf("the Java process ended (%w): %.300s", cmp.Or(exit, errors.New("exit status 0")), reason)
}
