package stream

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"
)

// maxTitleLines is how far down a file its header may stand.
const maxTitleLines = 20

// csvDecoder reads CSV as Bitflow writes it, and as people and spreadsheets save it.
type csvDecoder struct {
	lines   lines
	dialect Dialect // what we were told, and what the rows so far have proved
	columns columns
	tags    tagCache
}

func newCSVDecoder(in *window, dialect Dialect) *csvDecoder {
	if dialect.Location == nil {
		dialect.Location = time.UTC
	}
	return &csvDecoder{lines: lines{in: in}, dialect: dialect}
}

func (d *csvDecoder) decode(s *Sample) error {
	if d.columns.header == nil {
		if err := d.findHeader(); err != nil {
			return err
		}
	}
	for {
		raw, err := d.lines.next()
		if err != nil {
			return err
		}
		if d.decodeNative(raw, s) {
			return nil
		}
		line := string(raw)
		if isFiller(line) {
			continue
		}
		fields := splitFields(line, d.columns.separator)
		if d.columns.startsTable(fields) || strings.HasPrefix(line, timeField+",") {
			err = d.changeHeader(line)
		} else if err = d.decodeFields(fields, s); err == nil {
			return nil
		}
		if err != nil {
			return d.lines.errorHere(err)
		}
	}
}

// isFiller reports whether a line says nothing: it is blank, bare separators, or a Markdown fence.
func isFiller(line string) bool {
	return strings.Trim(line, " \t,;|\""+byteOrderMark) == "" || strings.HasPrefix(line, "```")
}

// findHeader skips a title and export details, but never a row of data.
func (d *csvDecoder) findHeader() error {
	var missing error
	for d.lines.number <= maxTitleLines {
		raw, err := d.lines.next()
		if errors.Is(err, io.EOF) && missing != nil {
			return missing
		}
		if err != nil {
			return err
		}
		line := string(raw)
		columns, isHeader, err := parseColumns(line)
		switch {
		case err != nil:
			return d.lines.errorHere(err)
		case isHeader:
			d.columns = columns
			return nil
		case missing == nil && !isFiller(line):
			missing = d.lines.errorHere(notAHeader(line))
		}
		if looksLikeSample(line) {
			break
		}
	}
	if missing == nil {
		return d.lines.errorHere(errors.New("the file starts with blank lines instead of a header"))
	}
	return missing
}

func (d *csvDecoder) changeHeader(line string) error {
	columns, isHeader, err := parseColumns(line)
	if !isHeader {
		return notAHeader(line)
	}
	d.columns = columns
	return err
}

func notAHeader(line string) error {
	return fmt.Errorf(`expected a header with a column named "time" or "timestamp", found %s`, excerpt(line))
}

func looksLikeSample(line string) bool {
	for _, separator := range separators {
		if fields := trimEmpty(splitFields(line, separator), 0); len(fields) > 1 {
			if _, err := parseTime(fields[0], DayFirst, time.UTC); err == nil {
				return true
			}
		}
	}
	return false
}

func (d *csvDecoder) decodeFields(fields []string, s *Sample) error {
	names := d.columns.names
	fields = trimEmpty(fields, len(names))
	if len(fields) != len(names) {
		return fmt.Errorf("the header has %d fields, but this row has %d", len(names), len(fields))
	}
	s.resize(d.columns.header)
	s.Tags = Tags{}
	values := s.Values
	for i, field := range fields {
		var err error
		switch i {
		case d.columns.time:
			s.Time, err = d.readTime(field, fields)
		case d.columns.tags:
			s.Tags, err = d.tags.parse([]byte(field))
		default:
			values[0], err = d.readNumber(field, fields)
			values = values[1:]
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", excerpt(names[i]), err)
		}
	}
	return nil
}

// readTime holds a file to the first date order that any of its rows proves.
func (d *csvDecoder) readTime(field string, row []string) (time.Time, error) {
	if d.dialect.DateOrder == 0 && needsDateOrder(field) {
		for column, other := range d.fieldsFrom(row) {
			if column == d.columns.time {
				d.dialect.DateOrder = provenDateOrder(other)
				if d.dialect.DateOrder != 0 {
					break
				}
			}
		}
	}
	return parseTime(field, d.dialect.DateOrder, d.dialect.Location)
}

// readNumber holds a file to the first decimal mark that any of its rows proves.
func (d *csvDecoder) readNumber(field string, row []string) (float64, error) {
	if d.dialect.DecimalMark != 0 {
		return parseNumber(field, d.dialect.DecimalMark)
	}
	// Between commas, a lone point is the format's own decimal mark.
	if !strings.Contains(field, ",") && (d.columns.separator == ',' || !strings.Contains(field, ".")) {
		return parseNumber(field, DecimalPoint)
	}
	for column, other := range d.fieldsFrom(row) {
		if d.columns.isMetric(column) {
			d.dialect.DecimalMark = provenDecimalMark(other)
			if d.dialect.DecimalMark != 0 {
				break
			}
		}
	}
	return parseNumber(field, d.dialect.DecimalMark)
}

// fieldsFrom yields each field with its column: those of row, then those of the rows that follow in the same table.
func (d *csvDecoder) fieldsFrom(row []string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		yieldRow := func(fields []string) bool {
			for column, field := range fields {
				if !yield(column, field) {
					return false
				}
			}
			return true
		}
		if !yieldRow(row) {
			return
		}
		for line := range d.lines.upcoming() {
			if fields := splitFields(line, d.columns.separator); d.columns.startsTable(fields) || !yieldRow(fields) {
				return
			}
		}
	}
}
