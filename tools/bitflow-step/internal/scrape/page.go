package scrape

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/textparse"
)

// maxBlankLines guards the stack: the parser calls itself for each blank line in a row.
const maxBlankLines = 10000

// page is what a target has answered.
type page struct {
	text        []byte
	openMetrics bool
}

// reading is the value of a series, with the series' own timestamp in milliseconds.
type reading struct {
	value float64
	stamp int64
}

// unstamped is older than any timestamp.
const unstamped = math.MinInt64

// walk calls typed for each TYPE line and row for each series. The bytes that they get are the page's own.
func (p page) walk(typed func(family []byte, kind model.MetricType), row func(series []byte, r reading) error) error {
	if err := p.checkBlankLines(); err != nil {
		return err
	}
	var parser textparse.Parser
	if p.openMetrics {
		parser = textparse.NewOpenMetricsParser(p.text, labels.NewSymbolTable())
	} else {
		parser = textparse.NewPromParser(p.text, labels.NewSymbolTable(), false)
	}
	for entries := 0; ; entries++ {
		switch entry, err := parser.Next(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("line %d: %.300s", p.lineAfter(entries), err.Error())
		case entry == textparse.EntryType:
			typed(parser.Type())
		case entry == textparse.EntrySeries:
			series, stamp, value := parser.Series()
			r := reading{value, unstamped}
			if stamp != nil {
				r.stamp = *stamp
			}
			if err := row(series, r); err != nil {
				return fmt.Errorf("line %d: %.300s", p.lineAfter(entries), err.Error())
			}
		}
	}
}

func blank(line []byte) bool { return len(bytes.TrimLeft(line, " \t\n")) == 0 }

func (p page) checkBlankLines() error {
	run := 0
	for line := range bytes.Lines(p.text) {
		run++
		if !blank(line) {
			run = 0
		} else if run > maxBlankLines {
			return fmt.Errorf("the page has more than %d blank lines in a row", maxBlankLines)
		}
	}
	return nil
}

// lineAfter returns the number of the line that follows so many entries. The parser does not count lines.
func (p page) lineAfter(entries int) (number int) {
	for line := range bytes.Lines(p.text) {
		number++
		if p.openMetrics || !blank(line) {
			entries--
			if entries < 0 {
				return number
			}
		}
	}
	return number + 1
}

var shapeSeed = maphash.MakeSeed()

// read returns the readings in the page's order, and a hash of all else that a layout depends on.
func (p page) read(expected int) (rows []reading, shape uint64, err error) {
	var hash maphash.Hash
	hash.SetSeed(shapeSeed)
	rows = make([]reading, 0, expected)
	err = p.walk(func(family []byte, kind model.MetricType) {
		_, _ = hash.Write(family)
		_, _ = hash.WriteString(string(kind))
	}, func(series []byte, r reading) error {
		_, _ = hash.Write(series)
		maphash.WriteComparable(&hash, r.stamp == unstamped)
		rows = append(rows, r)
		return nil
	})
	return rows, hash.Sum64(), err
}

// labelsOf reads a series that the parser has accepted. It does so apart from the page, where the parser
// would respell le="1" as le="1.0" in any series that follows a histogram, and take indentation for part of a name.
func labelsOf(series []byte) (all labels.Labels, err error) {
	line := slices.Concat(bytes.TrimLeft(series, " \t"), []byte(" 0\n"))
	parser := textparse.NewPromParser(line[:len(line)-1], labels.NewSymbolTable(), false) // It puts the line end back.
	if _, err := parser.Next(); err != nil {
		return all, err
	}
	parser.Labels(&all)
	if name, twice := all.HasDuplicateLabelNames(); twice {
		return all, fmt.Errorf("the series has the label %q twice", name)
	}
	if all.Get(model.MetricNameLabel) == "" {
		return all, errors.New("the series has no name")
	}
	return all, nil
}
