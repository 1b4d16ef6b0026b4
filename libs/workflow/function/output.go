package function

import (
	"bytes"
	"fmt"
	"strings"
)

const (
	maxLineBytes = 16 << 10
	// maxMessageLength bounds what a function can put into an error.
	maxMessageLength = 2000
)

// output cuts what one process prints into lines, and looks out for why it crashed.
type output struct {
	print   func(line string)
	pending []byte
	fatal   string
}

func (o *output) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		o.pending = append(o.pending, part...)
		if part[len(part)-1] == '\n' || len(o.pending) >= maxLineBytes {
			o.flush()
		}
	}
	return len(data), nil
}

func (o *output) flush() {
	if len(o.pending) == 0 {
		return
	}
	line := strings.TrimRight(string(o.pending), "\r\n")
	o.pending = o.pending[:0]
	// These are how Go, V8, Python and the JavaScript shim begin their last words.
	for _, prefix := range []string{"panic: ", "fatal error: ", "FATAL ERROR: ", "Fatal Python error: "} {
		if strings.HasPrefix(line, prefix) {
			o.fatal = fmt.Sprintf("%.*s", maxMessageLength, line)
		}
	}
	o.print(line)
}

// crash returns the last words of a process that has ended, if it had any.
func (o *output) crash() (fatal string, outOfMemory bool) {
	return o.fatal, strings.Contains(o.fatal, "out of memory")
}
