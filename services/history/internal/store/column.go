package store

import (
	"encoding/binary"
	"math"
	"slices"
)

// A column is brought into a form that zstd compresses well. Its first byte is a number of decimal places, or floatBits.
const floatBits = 0xff

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// appendColumn keeps every bit. Most metrics are counts or have few decimal places, and become small differences of integers.
func appendColumn(data []byte, values []float64) []byte {
	places := 0
	for _, v := range values {
		for places < len(powersOfTen) {
			if _, exact := scaled(v, places); exact {
				break
			}
			places++
		}
	}
	if places == len(powersOfTen) {
		return appendFloatBits(data, values)
	}
	out, previous := data, int64(0)
	out = append(out, byte(places))
	for _, v := range values {
		n, exact := scaled(v, places)
		if !exact { // It has too many digits for the places that a later one needs.
			return appendFloatBits(data, values)
		}
		out, previous = binary.AppendVarint(out, n-previous), n
	}
	return out
}

func scaled(v float64, places int) (n int64, exact bool) {
	rounded := math.RoundToEven(v * powersOfTen[places])
	if !(math.Abs(rounded) < 1<<53) {
		return 0, false
	}
	n = int64(rounded)
	return n, math.Float64bits(float64(n)/powersOfTen[places]) == math.Float64bits(v)
}

// appendFloatBits writes how each value's bits differ from those before: all lowest bytes first, and all highest last.
func appendFloatBits(data []byte, values []float64) []byte {
	data = append(data, floatBits)
	start, rows := len(data), len(values)
	data = slices.Grow(data, 8*rows)[:start+8*rows]
	var previous uint64
	for i, v := range values {
		difference := math.Float64bits(v) ^ previous
		previous ^= difference
		for at := start + i; at < len(data); at += rows {
			data[at], difference = byte(difference), difference>>8
		}
	}
	return data
}

func decodeColumn(values []float64, data []byte) error {
	rows := len(values)
	switch {
	case len(data) == 1+8*rows && data[0] == floatBits:
		var bits uint64
		for i := range values {
			at := data[1+i:]
			bits ^= uint64(at[0]) | uint64(at[rows])<<8 | uint64(at[2*rows])<<16 | uint64(at[3*rows])<<24 |
				uint64(at[4*rows])<<32 | uint64(at[5*rows])<<40 | uint64(at[6*rows])<<48 | uint64(at[7*rows])<<56
			values[i] = math.Float64frombits(bits)
		}
		return nil
	case len(data) > 0 && int(data[0]) < len(powersOfTen):
		d, power, n := decoder{data: data[1:]}, powersOfTen[data[0]], int64(0)
		for i := range values {
			n += d.signed()
			values[i] = float64(n) / power
		}
		return d.err
	}
	return errDamaged
}

// encodeTimes leaves out the first. It writes how the spacing changes, in the largest unit that divides it.
func encodeTimes(times []int64) []byte {
	unit := int64(1e6)
	for _, t := range times {
		for (t-times[0])%unit != 0 {
			unit /= 1000
		}
	}
	data, spacing := binary.AppendUvarint(nil, uint64(unit)), int64(0)
	for i := 1; i < len(times); i++ {
		next := (times[i] - times[i-1]) / unit
		data, spacing = binary.AppendVarint(data, next-spacing), next
	}
	return data
}

func decodeTimes(times []int64, first int64, data []byte) error {
	d := decoder{data: data}
	unit, spacing := int64(d.unsigned()), int64(0)
	times[0] = first
	for i := 1; i < len(times); i++ {
		spacing += d.signed()
		times[i] = times[i-1] + spacing*unit
	}
	return d.err
}
