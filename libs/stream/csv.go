package stream

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/stream/internal/table"
)

// csvDecoder reads CSV as Bitflow writes it, and leaves every other line to the package table.
type csvDecoder struct {
	lines   lines
	options table.Options
	parser  *table.Parser
	tags    tagCache

	header *Header
	// metrics is the parser's slice from which header was made.
	metrics []string
}

func newCSVDecoder(in *window, dialect Dialect, isFile bool) *csvDecoder {
	return &csvDecoder{lines: lines{in: in, isFile: isFile}, options: table.Options{
		Location: cmp.Or(dialect.Location, time.UTC), DateOrder: table.DateOrder(dialect.DateOrder), DecimalMark: table.DecimalMark(dialect.DecimalMark),
		TimeColumn: dialect.TimeColumn, TagColumns: columnNames(dialect.TagColumns), IgnoreColumns: columnNames(dialect.IgnoreColumns), MaxFields: maxFields,
	}}
}

func columnNames(list string) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func (d *csvDecoder) decode(s *Sample) (err error) {
	if d.parser == nil {
		d.parser, err = table.NewParser(&d.lines, d.options)
		if err != nil {
			return err
		}
	}
	for {
		if err := d.follow(d.parser.Metrics()); err != nil {
			return d.lines.ErrorHere(err)
		}
		line, err := d.lines.Next()
		if err != nil {
			return err
		}
		if plain, hasTags := d.parser.Plain(); plain && d.decodeNative(line, hasTags, s) {
			d.parser.SawNumbers()
			return nil
		}
		row, err := d.parser.Parse(string(line))
		if err == nil && row != nil {
			err = d.convert(row, s)
		}
		if err != nil {
			return d.lines.ErrorHere(err)
		} else if row != nil {
			return nil
		}
	}
}

// follow keeps the header up with the table's columns.
func (d *csvDecoder) follow(metrics []string) (err error) {
	if d.header == nil || len(metrics) != len(d.metrics) || len(metrics) > 0 && &metrics[0] != &d.metrics[0] {
		d.header, err = NewHeader(metrics...)
		d.metrics = metrics
	}
	return err
}

func (d *csvDecoder) convert(row *table.Row, s *Sample) (err error) {
	if err := d.follow(row.Metrics); err != nil {
		return err
	}
	if err := checkTime(row.Time); err != nil {
		return fmt.Errorf("column %q: %w", timeField, err)
	}
	s.Time, s.Header, s.Values = row.Time, d.header, append(s.Values[:0], row.Values...)
	s.Tags, err = d.tags.parse([]byte(row.Tags))
	if err != nil {
		return fmt.Errorf("column %q: %w", tagsField, err)
	}
	if len(row.Texts) > 0 {
		maps.Insert(row.Texts, s.Tags.All())
		s.Tags = NewTags(row.Texts)
	}
	if len(s.Tags.text) > MaxTagsSize {
		return errTagsTooLong
	}
	return nil
}
