package stream

import (
	"errors"
	"slices"
	"strings"
	"time"
)

// This file is what JSON and line protocol share: each sample names its own metrics.

const byteOrderMark = "\ufeff"

var errNoTime = errors.New("it has no time; only a sample that arrives over a connection or a pipe may leave that out")

// record collects one sample.
type record struct {
	dialect Dialect
	// isFile is set if the time of reading says nothing about the time of a sample.
	isFile          bool
	asTags, leftOut []string
	names           []byte // each followed by a comma
	values          []float64
	pairs           []byte
	tags            tagCache
	headers         map[string]*Header
	headersSize     int
}

func newRecord(dialect Dialect, isFile bool) record {
	return record{dialect: dialect, isFile: isFile, asTags: columnNames(dialect.TagColumns), leftOut: columnNames(dialect.IgnoreColumns)}
}

func (r *record) reset() { r.names, r.values, r.pairs = r.names[:0], r.values[:0], r.pairs[:0] }

var unwritableInNames = strings.NewReplacer(",", "_", "\n", "_", "\r", "_")

func (r *record) addValue(name string, value float64) error {
	switch {
	case slices.Contains(r.leftOut, name):
		return nil
	case len(r.values) == MaxMetrics:
		return errTooManyMetrics
	case len(r.names)+len(name) >= MaxHeaderSize:
		return errHeaderTooLong
	}
	r.names = append(append(r.names, unwritableInNames.Replace(name)...), ',')
	r.values = append(r.values, value)
	return nil
}

func (r *record) addTag(key, value string) error {
	if slices.Contains(r.leftOut, key) {
		return nil
	}
	if len(r.pairs) > 0 {
		r.pairs = append(r.pairs, ' ')
	}
	r.pairs = append(append(append(r.pairs, writableKey(key)...), '='), writable(value)...)
	if len(r.pairs) > MaxTagsSize {
		return errTagsTooLong
	}
	return nil
}

// finish stores the sample in s. A zero time is that of its arrival.
func (r *record) finish(s *Sample, at time.Time) (err error) {
	if at.IsZero() && r.isFile {
		return errNoTime
	} else if at.IsZero() {
		at = time.Now()
	}
	if err := checkTime(at); err != nil {
		return err
	}
	s.Time, s.Values = at.UTC(), append(s.Values[:0], r.values...)
	if s.Header, err = r.header(); err != nil {
		return err
	}
	s.Tags, err = r.tags.parse(r.pairs)
	return err
}

// header gives samples with the same metrics the same Header, even if others come between them.
func (r *record) header() (*Header, error) {
	if known := r.headers[string(r.names)]; known != nil {
		return known, nil
	}
	names := string(r.names)
	header, err := NewHeader(strings.Split(names, ",")[:len(r.values)]...)
	if err != nil {
		return nil, err
	}
	if r.headers == nil || r.headersSize > tagCacheSize {
		r.headers, r.headersSize = map[string]*Header{}, 0
	}
	r.headers[names] = header
	r.headersSize += len(names) + tagCacheOverhead
	return header, nil
}
