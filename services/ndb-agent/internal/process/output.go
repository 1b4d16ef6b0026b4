package process

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxLine is how much of a line is looked at.
	maxLine = 400
	// An error further back than keptLines is not why the program has ended.
	keptLines = 40
	// The last error is often only that the program gives up, so a cause has those before it too.
	causeLines = 3
)

var (
	trouble = regexp.MustCompile(`(?i)\b(error|alert|critical|failed|cannot|could not|unable)\b`)
	// noise matches what is logged at every failure or start, and so explains none.
	noise = regexp.MustCompile(`Error handler |\] Aborting$|\[(Warning|Note|System)\]`)
	// stamp is the time, and the source or thread, with which NDB's programs and mysqld begin a line.
	stamp = regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T][\d:.]+Z? (\[\w+\] \w+ +-- |\d+ )`)
)

// output passes a log on, and keeps its last lines. It is read only once the process has ended.
type output struct {
	to    io.Writer
	line  []byte
	lines []string
}

func (o *output) Write(text []byte) (int, error) {
	for part := range bytes.Lines(text) {
		o.line = append(o.line, part[:min(len(part), maxLine-len(o.line))]...)
		if bytes.HasSuffix(part, []byte("\n")) {
			o.endLine()
		}
	}
	_, _ = o.to.Write(text) // An error would close the pipe, and so end the database for want of a log.
	return len(text), nil
}

func (o *output) endLine() {
	// A status is UTF-8, or gRPC does not send it.
	if line := strings.ToValidUTF8(strings.TrimSpace(string(o.line)), "?"); line != "" {
		o.lines = append(last(o.lines, keptLines-1), line)
	}
	o.line = o.line[:0]
}

func (o *output) cause() string {
	o.endLine()
	lines := slices.DeleteFunc(slices.Clone(o.lines), func(line string) bool { return !trouble.MatchString(line) || noise.MatchString(line) })
	switch {
	case len(o.lines) == 0:
		return "it logged nothing"
	case len(lines) == 0:
		return "its last line was: " + o.lines[len(o.lines)-1]
	}
	for i, line := range lines {
		lines[i] = stamp.ReplaceAllString(line, "")
	}
	return strings.Join(last(slices.Compact(lines), causeLines), "; ")
}

func last(lines []string, count int) []string { return lines[max(0, len(lines)-count):] }
