package table

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bitflow.com/bitflow/libs/series"
)

// layout is the program that has exported a table, where its header shows that.
type layout int

const (
	generic layout = iota
	influx1
	influx2
	sadf
)

// exportNote matches InfluxDB 2's annotations, and the lines in which sadf tells of a reboot or a comment.
var exportNote = regexp.MustCompile(`^(#(group|datatype|default)[,;]|[^;]*;-1;[^;]*;(LINUX-RESTART|COM ))`)

// layoutOf recognises an export, and marks the columns that its format explains.
func layoutOf(c *columns) layout {
	switch names := c.names; {
	case sadf.startsTable(names):
		names[0], c.kinds[0], c.kinds[1] = "hostname", text, ignored
		// The first column after the time names the CPU, disk or interface, which may be a number.
		if len(names) > 3 && sadfItem.MatchString(names[3]) {
			c.kinds[3] = text
		}
		return sadf
	case influx2.startsTable(names):
		value := slices.Index(names, "_value")
		if value >= 0 {
			c.field = slices.Index(names, "_field")
		}
		for i, name := range names {
			if slices.Contains([]string{"", "result", "table", "_start", "_stop"}, name) {
				c.kinds[i] = ignored
			} else if c.field >= 0 && i != value || name == "_measurement" {
				c.kinds[i] = text
			}
		}
		return influx2
	case influx1.startsTable(names):
		c.kinds[0] = text
		return influx1
	}
	return generic
}

var sadfItem = regexp.MustCompile(`^[A-Z]+$`)

func (l layout) startsTable(fields []string) bool {
	starts := func(names ...string) bool {
		return len(fields) >= len(names) && slices.Equal(fields[:len(names)], names)
	}
	switch l {
	case sadf:
		return starts("# hostname", "interval", "timestamp")
	case influx2:
		return starts("", "result", "table") || starts("result", "table")
	case influx1:
		return starts("name", "time") || starts("name", "tags", "time")
	}
	return false
}

// tags returns the cell of the column tags with spaces between its pairs.
func (l layout) tags(cell string) string {
	if l == influx1 {
		return influxTags.Replace(cell)
	}
	return cell
}

var influxTags = strings.NewReplacer(`\,`, "_", `\ `, "_", `\=`, "_", " ", "_", ",", " ")

var (
	promSeries = regexp.MustCompile(`^([^{},]*)\{((?:\s*\w+="(?:[^"\\]|\\.)*"\s*,?)+)\}$`)
	promLabel  = regexp.MustCompile(`(\w+)=("(?:[^"\\]|\\.)*")`)
)

// metricName returns a column's name without commas, which a stream cannot carry. Grafana names a column
// after its series, and that is spelt as scrape spells it.
func metricName(column string) string {
	if !strings.ContainsAny(column, ",\r") {
		return column
	}
	match := promSeries.FindStringSubmatch(column)
	if match == nil {
		return strings.NewReplacer(",", "_", "\r", "_").Replace(column)
	}
	labels := map[string]string{}
	for _, label := range promLabel.FindAllStringSubmatch(match[2], -1) {
		labels[label[1]] = label[2]
		if value, err := strconv.Unquote(label[2]); err == nil {
			labels[label[1]] = value
		}
	}
	name := labels["__name__"]
	delete(labels, "__name__")
	if plain := series.Name(match[1]+name, labels); plain != "" {
		return plain
	}
	return "_"
}
