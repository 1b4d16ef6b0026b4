// Package table reads CSV as people, spreadsheets and monitoring systems save it. It is given lines of UTF-8, and
// knows nothing of Bitflow's wire formats.
package table

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// maxTitleLines is how far down a file its header may stand.
	maxTitleLines = 20
	// maxCellLines is how many lines a quoted cell may run over.
	maxCellLines = 100
)

// Options say what a file cannot always say about itself. stream.Dialect explains them.
type Options struct {
	Location                  *time.Location
	DateOrder                 DateOrder
	DecimalMark               DecimalMark
	TimeColumn                string
	TagColumns, IgnoreColumns []string
	MaxFields                 int
}

// DateOrder is the order of day and month. Zero means unknown.
type DateOrder int

// The date orders.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
)

// DecimalMark is the character before the fraction. Zero means unknown.
type DecimalMark int

// The decimal marks.
const (
	DecimalPoint DecimalMark = iota + 1
	DecimalComma
)

// Lines is the text that is being read.
type Lines interface {
	// Next consumes a line.
	Next() ([]byte, error)
	// Upcoming yields some of the lines that follow, without consuming them. Unless it may wait, it yields only
	// those that are at hand.
	Upcoming(mayWait bool) iter.Seq[string]
	// ErrorHere gives an error the place of the line that was consumed last.
	ErrorHere(error) error
}

// Row is one sample. It holds until the next is parsed.
type Row struct {
	Time time.Time
	// Tags is the cell of the column tags, and Texts are the other cells that are no numbers, by column.
	Tags  string
	Texts map[string]string
	// Metrics is the same slice for as long as it has the same names.
	Metrics []string
	Values  []float64
}

// Parser reads a file's tables, one after another.
type Parser struct {
	lines   Lines
	options Options // what we were told, and what the rows so far have proved
	columns *columns
	clock   clock
	row     Row
}

// NewParser reads up to the first header. It skips a title and export details, but never a row of data.
func NewParser(lines Lines, options Options) (*Parser, error) {
	p := &Parser{lines: lines, options: options, clock: clock{zone: options.Location}, row: Row{Texts: map[string]string{}}}
	var missing error
	for range maxTitleLines + 1 {
		raw, err := lines.Next()
		if err != nil {
			return nil, cmp.Or(missing, err)
		}
		line := string(raw)
		p.columns, err = parseColumns(line, &p.options)
		switch {
		case err != nil:
			return nil, lines.ErrorHere(err)
		case p.columns != nil:
			return p, nil
		case missing == nil && !isFiller(line):
			missing = lines.ErrorHere(p.notAHeader(line))
		}
		if looksLikeSample(line) {
			break
		}
	}
	if missing == nil {
		missing = lines.ErrorHere(errors.New("the file starts with blank lines instead of a header"))
	}
	return nil, missing
}

// isFiller reports whether a line says nothing: it is blank, bare separators, a Markdown fence, or an exporter's note.
func isFiller(line string) bool {
	return strings.Trim(line, " \t,;|\""+byteOrderMark) == "" || strings.HasPrefix(line, "```") || exportNote.MatchString(line)
}

func (p *Parser) notAHeader(line string) error {
	if p.options.TimeColumn != "" {
		return fmt.Errorf(`expected a header with the time column %s, found %s`, Excerpt(p.options.TimeColumn), Excerpt(line))
	}
	return fmt.Errorf(`expected a header with a column named "time" or "timestamp", found %s; if it has another name, set the time column`, Excerpt(line))
}

func looksLikeSample(line string) bool {
	for _, separator := range separators {
		if fields := trimEmpty(splitFields(line, separator, 1000), 0); len(fields) > 1 {
			if _, _, err := parseTime(fields[0], DayFirst, time.UTC); err == nil {
				return true
			}
		}
	}
	return false
}

// Metrics returns the names of the columns that hold numbers, or may.
func (p *Parser) Metrics() []string { return p.columns.metrics }

// Plain reports whether a row may be just as Bitflow writes it, and if so whether it has tags.
// A caller that can read such a row by itself has to call SawNumbers.
func (p *Parser) Plain() (plain, hasTags bool) {
	return p.columns.plain && p.options.DecimalMark != DecimalComma && p.options.Location == time.UTC, p.columns.tags >= 0
}

// SawNumbers notes that a row had a number for each metric.
func (p *Parser) SawNumbers() {
	if c := p.columns; !c.allNumbers {
		c.allNumbers = true
		for i := range c.kinds {
			if c.kinds[i] == unknown {
				c.kinds[i] = number
			}
		}
	}
}

// Parse returns the sample on the line that was consumed last, or nil if that has none.
func (p *Parser) Parse(line string) (*Row, error) {
	if isFiller(line) {
		return nil, nil
	}
	fields := p.columns.split(line)
	if p.columns.startsTable(fields) || strings.HasPrefix(line, "time,") {
		next, err := parseColumns(line, &p.options)
		if next != nil {
			p.columns = next
		} else if err == nil {
			err = p.notAHeader(line)
		}
		return nil, err
	}
	fields, err := p.completeCells(line, fields)
	if err != nil {
		return nil, err
	}
	return p.parseRow(fields)
}

// completeCells joins the lines of a row in which a quoted remark has line breaks.
func (p *Parser) completeCells(line string, fields []string) ([]string, error) {
	if strings.Count(line, `"`)%2 == 0 || !opensQuote.MatchString(line) || p.columns.plain && p.columns.allNumbers {
		return fields, nil
	}
	for range maxCellLines {
		more, err := p.lines.Next()
		if err != nil || len(line)+len(more) > 1<<20 {
			break
		}
		if line += " " + string(more); strings.Count(line, `"`)%2 == 0 {
			return p.columns.split(line), nil
		}
	}
	return nil, errors.New("a quote that was opened on this line or an earlier one is not closed")
}

func (p *Parser) parseRow(fields []string) (*Row, error) {
	c, row := p.columns, &p.row
	fields = trimEmpty(fields, len(c.names))
	miscounted := func(count int) error {
		return fmt.Errorf("the header has %d fields, but this row has %d", len(c.names), count)
	}
	if len(fields) > len(c.names) {
		return nil, miscounted(len(fields))
	}
	if err := c.classify(fields, p.rowsAfter); err != nil {
		return nil, err
	}
	// Whoever types a row leaves out the remarks that it does not have.
	if slices.ContainsFunc(c.kinds[len(fields):], func(k kind) bool { return k != text && k != ignored }) {
		return nil, miscounted(len(fields))
	}

	row.Tags, row.Metrics, row.Values = "", c.metricsOf(fields), row.Values[:0]
	clear(row.Texts)
	for i, field := range fields {
		var err error
		switch c.kinds[i] {
		case timeOfRow:
			row.Time, err = p.readTime(fields)
		case tagList:
			row.Tags = c.layout.tags(field)
		case text:
			if field != "" {
				row.Texts[c.names[i]] = field
			}
		case number, unknown:
			value := math.NaN()
			if !IsMissing(field) {
				value, err = p.readNumber(field, fields)
			}
			row.Values = append(row.Values, value)
		}
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", Excerpt(c.names[i]), err)
		}
	}
	return row, nil
}

// readTime holds a file to the first date order that any of its rows proves.
func (p *Parser) readTime(row []string) (time.Time, error) {
	field := p.columns.timeOf(row)
	if p.options.DateOrder == 0 && needsDateOrder(field) {
		for fields := range p.rowsFrom(row) {
			p.options.DateOrder = provenDateOrder(p.columns.timeOf(fields))
			if p.options.DateOrder != 0 {
				break
			}
		}
	}
	t, local, err := parseTime(field, p.options.DateOrder, p.options.Location)
	if err == nil && local {
		t = p.clock.resolve(t, func() string { return p.columns.streamOf(row) })
	}
	return t.UTC(), err
}

// readNumber holds a file to the first decimal mark that any of its rows proves.
func (p *Parser) readNumber(field string, row []string) (float64, error) {
	if p.options.DecimalMark != 0 {
		return parseNumber(field, p.options.DecimalMark)
	}
	// Between commas, a lone point is the format's own decimal mark.
	if !strings.Contains(field, ",") && (p.columns.separator == ',' || !strings.Contains(field, ".")) {
		return parseNumber(field, DecimalPoint)
	}
	p.options.DecimalMark = p.provenDecimalMark(row)
	return parseNumber(field, p.options.DecimalMark)
}

func (p *Parser) provenDecimalMark(row []string) DecimalMark {
	for fields := range p.rowsFrom(row) {
		for i, field := range fields[:min(len(fields), len(p.columns.kinds))] {
			if p.columns.kinds[i].isMetric() {
				if mark := provenDecimalMark(field); mark != 0 {
					return mark
				}
			}
		}
	}
	return 0
}

// rowsFrom yields row, and then those that follow in the same table.
func (p *Parser) rowsFrom(row []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		if yield(row) {
			p.following(true, yield)
		}
	}
}

// rowsAfter yields those that follow and are at hand.
func (p *Parser) rowsAfter(yield func([]string) bool) { p.following(false, yield) }

func (p *Parser) following(mayWait bool, yield func([]string) bool) {
	for line := range p.lines.Upcoming(mayWait) {
		if isFiller(line) {
			continue
		}
		if fields := p.columns.split(line); p.columns.startsTable(fields) || !yield(fields) {
			return
		}
	}
}

// Excerpt quotes input for an error message, which must stay short and printable whatever the input is.
func Excerpt(text string) string {
	const limit = 60
	if len(text) > limit {
		return strconv.Quote(text[:limit]) + "..."
	}
	return strconv.Quote(text)
}
