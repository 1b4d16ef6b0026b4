package stream

import (
	"bytes"
	"math"
	"strconv"
	"time"
)

// This file is CSV exactly as Bitflow writes it, which is nearly all the CSV that a step meets.

// nativeHeader starts every header that Bitflow writes.
const nativeHeader = timeField + "," + tagsField

func appendCSVHeader(b []byte, h *Header) []byte {
	b = append(b, nativeHeader...)
	for _, name := range h.metrics {
		b = append(append(b, ','), name...)
	}
	return append(b, '\n')
}

func appendCSVSample(b []byte, s *Sample) []byte {
	b = s.Time.UTC().AppendFormat(b, timeLayout)
	b = append(append(b, ','), s.Tags.text...)
	for _, value := range s.Values {
		b = appendNumber(append(b, ','), value)
	}
	return append(b, '\n')
}

// appendNumber writes the fewest digits that read back exactly, with an exponent only where JSON would have one.
func appendNumber(b []byte, value float64) []byte {
	notation := byte('f')
	if size := math.Abs(value); size != 0 && (size < 1e-6 || size >= 1e21) {
		notation = 'e'
	}
	return strconv.AppendFloat(b, value, notation, -1, 64)
}

// decodeNative parses a row in one pass, without allocating. It reports false for
// anything unusual, right or wrong, which the general path then reads or explains.
func (d *csvDecoder) decodeNative(row []byte, hasTags bool, s *Sample) bool {
	field, row := cutField(row)
	var ok bool
	s.Time, ok = parseNativeTime(field)
	if !ok {
		return false
	}

	s.Tags = Tags{}
	if hasTags {
		if len(row) == 0 {
			return false
		}
		field, row = cutField(row[1:])
		var err error
		if s.Tags, err = d.tags.parse(field); err != nil || bytes.HasPrefix(bytes.TrimLeft(field, " "), []byte{'"'}) {
			return false
		}
	}

	s.resize(d.header)
	for i := range s.Values {
		if len(row) == 0 {
			return false
		}
		s.Values[i], row, ok = cutNumber(row[1:])
		if !ok {
			return false
		}
	}
	return len(row) == 0
}

// cutField splits before the first comma. The rest is empty after the last field.
func cutField(row []byte) (field, rest []byte) {
	if i := bytes.IndexByte(row, ','); i >= 0 {
		return row[:i], row[i:]
	}
	return row, nil
}

// exactDigits is how many decimal digits always fit in the mantissa of a float64.
const exactDigits = 15

// cutNumber is cutField for a number. A short decimal is one exact integer divided
// by another, which rounds correctly; everything else is left to strconv.
func cutNumber(row []byte) (value float64, rest []byte, ok bool) {
	var mantissa int64
	end, point := 0, -1
	for ; end < len(row); end++ {
		if digit := row[end] - '0'; digit <= 9 {
			mantissa = mantissa*10 + int64(digit)
		} else if row[end] == '.' && point < 0 && end > 0 {
			point = end
		} else {
			break
		}
	}
	if end > 0 && end <= exactDigits && (end == len(row) || row[end] == ',') {
		if point < 0 {
			return float64(mantissa), row[end:], true
		}
		return float64(mantissa) / math.Pow10(end-point-1), row[end:], true
	}
	field, rest := cutField(row)
	value, err := strconv.ParseFloat(string(field), 64)
	return value, rest, err == nil
}

// parseNativeTime reads timeLayout several times faster than the time package does.
func parseNativeTime(field []byte) (time.Time, bool) {
	const shape = "0000-00-00 00:00:00.000000000"
	const wholeSeconds = len("0000-00-00 00:00:00")
	if len(field) < wholeSeconds || len(field) > len(shape) {
		return time.Time{}, false
	}
	var parts [7]int
	part := 0
	for i, c := range field {
		switch {
		case shape[i] == '0' && c-'0' <= 9:
			parts[part] = parts[part]*10 + int(c-'0')
		case shape[i] == c:
			part++
		default:
			return time.Time{}, false
		}
	}
	year, month, day, hour, minute, second := parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]
	nanos := parts[6] * int(math.Pow10(len(shape)-len(field)))
	t := time.Date(year, time.Month(month), day, hour, minute, second, nanos, time.UTC)
	// time.Date turns 31 April into 1 May.
	valid := month >= 1 && month <= 12 && hour < 24 && minute < 60 && second < 60 && t.Day() == day
	return t, valid && checkTime(t) == nil
}
