package stream

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/influxdata/line-protocol/v2/lineprotocol"

	"bitflow.com/bitflow/libs/stream/internal/table"
)

const (
	// measurementTag has the name that the column has in InfluxDB's CSV.
	measurementTag = "_measurement"
	// ownMeasurement stands for a sample without that tag.
	ownMeasurement = "bitflow"
)

// appendInfluxSample leaves out what line protocol cannot carry: empty tags, NaN and the infinities.
func appendInfluxSample(out []byte, s *Sample) ([]byte, error) {
	var line lineprotocol.Encoder
	line.SetBuffer(out)
	measurement, _ := s.Tags.Get(measurementTag)
	if measurement == "" {
		measurement = ownMeasurement
	} else if measurement[0] == '#' || strings.HasPrefix(measurement, byteOrderMark) {
		return nil, fmt.Errorf("the measurement %s would not be read as one", table.Excerpt(measurement))
	}
	line.StartLine(measurement)
	for key, value := range s.Tags.All() {
		if key != measurementTag && value != "" {
			line.AddTag(key, value)
		}
	}
	fields := 0
	for i, value := range s.Values {
		if field, finite := lineprotocol.FloatValue(value); finite {
			line.AddField(s.Header.metrics[i], field)
			fields++
		}
	}
	if fields == 0 {
		return nil, errors.New("line protocol needs a finite value")
	}
	if err := line.Err(); err != nil {
		return nil, fmt.Errorf("line protocol cannot carry it: %.200w", err)
	}
	// With all its digits, a time in early 1970 is not read as seconds.
	return fmt.Appendf(line.Bytes(), " %019d\n", s.Time.UnixNano()), nil
}

// influxDecoder reads a sample from each line of InfluxDB's line protocol that has a number.
type influxDecoder struct {
	lines lines
	record
}

func (d *influxDecoder) decode(s *Sample) error {
	for {
		line, err := d.lines.Next()
		if err != nil {
			return err
		}
		at, err := d.parse(bytes.TrimPrefix(line, []byte(byteOrderMark)))
		if err == nil && len(d.values) == 0 {
			continue
		} else if err == nil {
			err = d.finish(s, at)
		}
		if broken, ok := errors.AsType[*lineprotocol.DecodeError](err); ok {
			err = fmt.Errorf("column %d: %.200w", broken.Column, broken.Err)
		}
		if err != nil {
			return d.lines.ErrorHere(err)
		}
		return nil
	}
}

func (d *influxDecoder) parse(text []byte) (at time.Time, err error) {
	d.reset()
	line := lineprotocol.NewDecoderWithBytes(bytes.Trim(text, " \t"))
	if !line.Next() {
		return at, nil // It is blank, or a comment.
	}
	measurement, err := line.Measurement()
	if err == nil && string(measurement) != ownMeasurement {
		err = d.addTag(measurementTag, string(measurement))
	}
	for err == nil {
		var key, value []byte
		if key, value, err = line.NextTag(); key == nil {
			break
		}
		err = d.addTag(string(key), string(value))
	}
	for err == nil {
		var key []byte
		var value lineprotocol.Value
		if key, value, err = line.NextField(); key == nil {
			break
		}
		err = d.addField(string(key), value)
	}
	if err != nil {
		return at, err
	}
	digits, err := line.TimeBytes()
	if err != nil || digits == nil {
		return at, err
	}
	return influxTime(string(digits))
}

// addField leaves text out. Unlike a tag it does not say which series this is, and it may differ on every line.
func (d *influxDecoder) addField(name string, value lineprotocol.Value) error {
	if slices.Contains(d.asTags, name) {
		return d.addTag(name, fmt.Sprint(value.Interface()))
	}
	switch number := value.Interface().(type) {
	case float64:
		return d.addValue(name, number)
	case int64:
		return d.addValue(name, float64(number))
	case uint64:
		return d.addValue(name, float64(number))
	case bool:
		if number {
			return d.addValue(name, 1)
		}
		return d.addValue(name, 0)
	}
	return nil
}

// influxTime tells the precision by the number of digits, as a line does not state it.
func influxTime(digits string) (time.Time, error) {
	if n := len(digits); digits[0] != '-' && (n == 10 || n == 13 || n == 16) {
		return table.ParseTime(digits, 0, time.UTC)
	}
	nanoseconds, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return time.Time{}, fmt.Errorf("the time %s is not one in Unix nanoseconds", table.Excerpt(digits))
	}
	return time.Unix(0, nanoseconds), nil
}
