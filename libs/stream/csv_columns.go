package stream

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
)

const byteOrderMark = "\ufeff"

var (
	separators = []rune{',', ';', '\t', '|'}
	timeNames  = []string{timeField, "timestamp", "datetime", "date time", "date_time", "date"}
)

// columns is what a CSV header says about the rows below it.
type columns struct {
	separator  rune
	names      []string
	time, tags int // positions; tags is -1 if there is none
	header     *Header
	native     bool // commas, with the time first and any tags second
}

// parseColumns reads a header. It reports false for a line without a time column, which is no header.
func parseColumns(line string) (c columns, isHeader bool, err error) {
	line = strings.TrimPrefix(line, byteOrderMark)
	if strings.HasPrefix(line+",", nativeHeader+",") {
		// The format has no quoting or padding, and a name that we wrote may look like either.
		c, err = newColumns(',', strings.SplitN(line, ",", maxFields+1), 0)
		return c, true, err
	}
	for _, separator := range separators {
		names := splitFields(line, separator)
		if at := slices.IndexFunc(names, isTimeName); at >= 0 {
			c, err = newColumns(separator, names, at)
			return c, true, err
		}
	}
	return columns{}, false, nil
}

func newColumns(separator rune, names []string, timeAt int) (columns, error) {
	c := columns{separator: separator, names: trimEmpty(names, 0), time: timeAt}
	if len(c.names) > maxFields {
		return columns{}, errTooManyMetrics
	}
	c.tags = slices.IndexFunc(c.names, func(name string) bool { return strings.EqualFold(name, tagsField) })
	c.native = separator == ',' && c.time == 0 && c.tags <= 1

	var metrics []string
	for i, name := range c.names {
		if err := checkMetricName(name); err != nil {
			return columns{}, fmt.Errorf("column %d: %w", i+1, err)
		}
		// A step that keeps one name would otherwise keep the whole line.
		c.names[i] = strings.Clone(name)
		if c.isMetric(i) {
			metrics = append(metrics, c.names[i])
		}
	}
	var err error
	c.header, err = NewHeader(metrics...)
	return c, err
}

func (c *columns) isMetric(column int) bool { return column != c.time && column != c.tags }

// startsTable reports whether a row is the header of a further table rather than a sample.
func (c *columns) startsTable(fields []string) bool {
	first := strings.TrimPrefix(fields[0], byteOrderMark)
	return isTimeName(strings.Trim(first, `"`)) || c.time < len(fields) && isTimeName(fields[c.time])
}

func isTimeName(name string) bool {
	return slices.Contains(timeNames, strings.ToLower(name))
}

// splitFields returns at least one field, each without its quotes and padding.
func splitFields(line string, separator rune) []string {
	// An empty field takes 16 times its size in memory, so no more are split off than a row may have.
	fields := strings.SplitN(line, string(separator), maxFields+1)
	if len(fields) <= maxFields && strings.Contains(line, `"`) {
		quoted := csv.NewReader(strings.NewReader(line))
		quoted.Comma = separator
		quoted.LazyQuotes = true
		quoted.TrimLeadingSpace = separator != '\t' // It would swallow the tabs around an empty field.
		if unquoted, err := quoted.Read(); err == nil {
			fields = unquoted
		}
	}
	for i, field := range fields {
		fields[i] = strings.TrimSpace(field)
	}
	return fields
}

// trimEmpty removes the empty fields that spreadsheets leave at the end of a row, but keeps the first n.
func trimEmpty(fields []string, n int) []string {
	for len(fields) > n && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}
