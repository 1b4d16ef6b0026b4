// Package journal writes and reads the lines by which the stand-ins tell what they did.
package journal

import (
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const prefix = "standin: "

// Print writes one event, with its keys and values in turn. It calls Write once, so lines never mix.
func Print(to io.Writer, event string, pairs ...any) {
	line := prefix + time.Now().UTC().Format(time.RFC3339Nano) + " " + event
	for i := 0; i+1 < len(pairs); i += 2 {
		line += fmt.Sprintf(" %s=%s", pairs[i], format(pairs[i+1]))
	}
	_, _ = io.WriteString(to, line+"\n")
}

func format(value any) string {
	text := fmt.Sprint(value)
	if _, isList := value.([]int); isList {
		text = strings.ReplaceAll(strings.Trim(text, "[]"), " ", ",")
	}
	if text == "" || strings.ContainsAny(text, " \"\n") {
		return strconv.Quote(text)
	}
	return text
}

// An Event is one line of a journal.
type Event struct {
	Time   time.Time
	Name   string
	Values map[string]string
}

var (
	eventPattern = regexp.MustCompile(prefix + `(\S+) (\S+)(.*)`)
	pairPattern  = regexp.MustCompile(`(\S+?)=("(?:[^"\\]|\\.)*"|\S*)`)
)

// Parse returns the events in a log, and passes over its other lines.
func Parse(log string) []Event {
	var events []Event
	for _, line := range eventPattern.FindAllStringSubmatch(log, -1) {
		at, err := time.Parse(time.RFC3339Nano, line[1])
		if err != nil {
			continue
		}
		event := Event{Time: at, Name: line[2], Values: map[string]string{}}
		for _, pair := range pairPattern.FindAllStringSubmatch(line[3], -1) {
			event.Values[pair[1]] = pair[2]
			if text, err := strconv.Unquote(pair[2]); err == nil {
				event.Values[pair[1]] = text
			}
		}
		events = append(events, event)
	}
	return events
}
