package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	byteOrderMark = "\ufeff"
	// nativeStart starts every header that Bitflow writes.
	nativeStart = "time,tags,"
)

var (
	separators = []rune{',', ';', '\t', '|'}
	timeNames  = []string{"time", "timestamp", "datetime", "date time", "date_time", "date", "_time", "@timestamp"}
	opensQuote = regexp.MustCompile(`[,;\t|] *"([^"]|"")*$`)
)

// ErrTooManyFields is for a header with more than Options.MaxFields.
var ErrTooManyFields = errors.New("too many columns")

// columns is what a header says about the rows below it, and what those have shown.
type columns struct {
	options   *Options
	separator rune
	names     []string
	kinds     []kind
	layout    layout
	// These are positions, or -1. clock is the time of day, if the time column has only the date.
	time, clock, tags int
	// field names the metric of each row, in a table that has one value for each row.
	field int

	metrics []string
	// plain is set for commas, with the time first, any tags second, and then only metrics.
	plain                bool
	allNumbers, surveyed bool
}

// parseColumns reads a header. It returns nil for a line without a time column, which is no header.
func parseColumns(line string, options *Options) (*columns, error) {
	line = strings.TrimPrefix(line, byteOrderMark)
	if strings.HasPrefix(line+",", nativeStart) {
		// The format has no quoting or padding, and a name that we wrote may look like either.
		return newColumns(options, ',', strings.SplitN(line, ",", options.MaxFields+1), 0, true)
	}
	for _, separator := range separators {
		names := splitFields(line, separator, options.MaxFields)
		if at := slices.IndexFunc(names, options.isTimeName); at >= 0 {
			return newColumns(options, separator, names, at, false)
		}
	}
	return nil, nil
}

func newColumns(options *Options, separator rune, names []string, timeAt int, native bool) (*columns, error) {
	c := &columns{options: options, separator: separator, names: trimEmpty(names, 0), time: timeAt, clock: -1, field: -1}
	if len(c.names) > options.MaxFields {
		return nil, ErrTooManyFields
	}
	c.kinds = make([]kind, len(c.names))
	c.tags = slices.IndexFunc(c.names, func(name string) bool { return strings.EqualFold(name, "tags") })
	if !native {
		c.layout = layoutOf(c)
		c.findClock()
	}
	for i, name := range c.names {
		switch {
		case i == c.time:
			c.kinds[i] = timeOfRow
		case slices.Contains(options.IgnoreColumns, name):
			c.kinds[i] = ignored
		case i == c.tags:
			c.kinds[i] = tagList
		case slices.Contains(options.TagColumns, name):
			c.kinds[i] = text
		}
		switch {
		case c.kinds[i] == ignored:
		case name == "":
			return nil, fmt.Errorf("column %d: the name is empty", i+1)
		case !utf8.ValidString(name):
			return nil, fmt.Errorf("column %d: the name %s is not UTF-8", i+1, Excerpt(name))
		}
		c.names[i] = strings.Clone(name) // A step that keeps one name would otherwise keep the whole line.
	}
	for _, name := range slices.Concat(options.TagColumns, options.IgnoreColumns) {
		// A file of several tables has it in some of them.
		if !slices.Contains(c.names, name) && c.layout == generic && !native {
			return nil, fmt.Errorf("the header has no column %s", Excerpt(name))
		}
	}
	c.listMetrics()
	return c, nil
}

// findClock looks for a date and a time of day in columns of their own. The first row shows whether they are that.
func (c *columns) findClock() {
	find := func(name string) int {
		return slices.IndexFunc(c.names, func(other string) bool { return strings.EqualFold(other, name) })
	}
	if date, clock := find("date"), find("time"); date >= 0 && clock >= 0 && (c.time == date || c.time == clock) {
		c.clock = date + clock - c.time
	}
}

var timeOfDay = regexp.MustCompile(`^\d\d?:\d\d(:\d\d([.,]\d+)?)?(\p{Zs}?[AaPp][Mm])?$`)

func (c *columns) timeOf(row []string) string {
	if c.time >= len(row) {
		return ""
	}
	first := row[c.time]
	if c.clock < 0 || c.clock >= len(row) || c.kinds[c.clock] != ignored {
		return first
	} else if timeOfDay.MatchString(first) {
		return row[c.clock] + " " + first
	}
	return first + " " + row[c.clock]
}

func (c *columns) listMetrics() {
	c.metrics = make([]string, 0, len(c.names))
	for i, name := range c.names {
		if c.kinds[i].isMetric() {
			c.metrics = append(c.metrics, metricName(name))
		}
	}
	c.plain = c.separator == ',' && c.time == 0 && c.tags <= 1 && len(c.metrics) == len(c.names)-1-max(c.tags, 0)
}

func (c *columns) metricsOf(row []string) []string {
	if c.field >= 0 && c.field < len(row) && row[c.field] != "" && len(c.metrics) == 1 {
		if name := metricName(strings.ToValidUTF8(row[c.field], "_")); name != c.metrics[0] {
			c.metrics = []string{name}
		}
	}
	return c.metrics
}

// streamOf returns what tells a row's series from the others in the file.
func (c *columns) streamOf(row []string) string {
	var key strings.Builder
	for i, field := range row {
		if c.kinds[i] == tagList || c.kinds[i] == text {
			key.WriteString(field + "\n")
		}
	}
	return key.String()
}

// startsTable reports whether a row is the header of a further table rather than a sample.
func (c *columns) startsTable(fields []string) bool {
	first := strings.Trim(strings.TrimPrefix(fields[0], byteOrderMark), `"`)
	return c.layout.startsTable(fields) || c.kinds[0] != text && c.options.isTimeName(first) || c.time < len(fields) && c.options.isTimeName(fields[c.time])
}

func (o *Options) isTimeName(name string) bool {
	if o.TimeColumn != "" {
		return strings.EqualFold(name, o.TimeColumn)
	}
	return len(name) <= len("@timestamp") && slices.Contains(timeNames, strings.ToLower(name))
}

func (c *columns) split(line string) []string {
	return splitFields(line, c.separator, c.options.MaxFields)
}

// splitFields returns at least one field, each without its quotes and padding.
func splitFields(line string, separator rune, limit int) []string {
	// An empty field takes 16 times its size in memory, so no more are split off than a row may have.
	fields := strings.SplitN(line, string(separator), limit+1)
	if len(fields) <= limit && strings.Contains(line, `"`) {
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
