package incident

import (
	"fmt"
	"math"
	"strconv"

	"bitflow.com/bitflow/libs/series"
)

// String says what was seen and what was expected: node_load1 was 7.9, where 0.1 to 0.6 was expected.
func (s Series) String() string {
	// A large value that moves little needs more digits, or all three would read the same.
	digits := 3
	for digits < 17 && (rounded(s.Value, digits) == rounded(s.Low, digits) || rounded(s.Value, digits) == rounded(s.High, digits)) && s.Value != s.Low && s.Value != s.High {
		digits++
	}
	expected := rounded(s.Low, digits)
	if high := rounded(s.High, digits); high != expected {
		expected += " to " + high
	}
	if s.Value > s.Low && s.Value < s.High { // It has frozen, begun to flutter, or been off on average.
		return fmt.Sprintf("%s was %s, within %s, but did not move as it usually does", series.PromQL(s.Name), rounded(s.Value, digits), expected)
	}
	return fmt.Sprintf("%s was %s, where %s was expected", series.PromQL(s.Name), rounded(s.Value, digits), expected)
}

// rounded keeps an exponent for the numbers that could not be read without one.
func rounded(value float64, digits int) string {
	text := strconv.FormatFloat(value, 'g', digits, 64)
	if size := math.Abs(value); size < 1e-6 || size >= 1e15 {
		return text
	}
	short, _ := strconv.ParseFloat(text, 64)
	return strconv.FormatFloat(short, 'f', -1, 64)
}
