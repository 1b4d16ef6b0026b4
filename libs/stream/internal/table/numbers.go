package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// missingValues are the ways to write that nothing was measured.
var missingValues = []string{"", "na", "n/a", "#n/a", "null", "none", "undefined", "-"}

// IsMissing reports whether a field is one of them.
func IsMissing(field string) bool {
	return len(field) <= len("undefined") && slices.Contains(missingValues, strings.ToLower(field))
}

// isNumber reports whether field is one with either decimal mark.
func isNumber(field string) bool {
	_, err := notations[DecimalPoint].parse(field)
	if err != nil {
		_, err = notations[DecimalComma].parse(field)
	}
	return err == nil
}

// notation is a way to write numbers. Digits may be grouped only in threes, which is what often tells two notations apart.
type notation struct {
	mark    string
	name    string
	grouped *regexp.Regexp
}

var notations = map[DecimalMark]notation{
	DecimalPoint: {".", "point", regexp.MustCompile(`^[+-]?[1-9]\d{0,2}([,'’\p{Zs}]\d{3})+(\.\d*)?$`)},
	DecimalComma: {",", "comma", regexp.MustCompile(`^[+-]?[1-9]\d{0,2}([.'’\p{Zs}]\d{3})+(,\d*)?$`)},
}

func (n notation) parse(field string) (float64, error) {
	field, scale := cutUnit(field)
	if strings.ContainsAny(field, ".,'’ \u00a0\u2009\u202f") && n.grouped.MatchString(field) {
		field = strings.Map(func(r rune) rune {
			if strings.ContainsRune("+-0123456789"+n.mark, r) {
				return r
			}
			return -1
		}, field)
	}
	if n.mark != "." && strings.Contains(field, ".") {
		return 0, strconv.ErrSyntax
	}
	value, err := strconv.ParseFloat(strings.Replace(field, n.mark, ".", 1), 64)
	return scaled(value, scale), err
}

// provenDecimalMark returns the only mark with which field is a number, or zero.
func provenDecimalMark(field string) DecimalMark {
	_, pointErr := notations[DecimalPoint].parse(field)
	_, commaErr := notations[DecimalComma].parse(field)
	switch {
	case pointErr == nil && commaErr != nil:
		return DecimalPoint
	case pointErr != nil && commaErr == nil:
		return DecimalComma
	default:
		return 0
	}
}

// parseNumber reads a value. A mark of zero says that the file does not show which one it uses.
func parseNumber(field string, mark DecimalMark) (float64, error) {
	expected, known := notations[mark]
	if !known {
		expected = notations[DecimalPoint]
	}
	value, err := expected.parse(field)
	switch {
	case err == nil && known:
		return value, nil
	case err == nil:
		other, _ := notations[DecimalComma].parse(field)
		return 0, fmt.Errorf("%s may be %v or %v, and no other row tells; set the decimal mark", Excerpt(field), value, other)
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s is too large for a 64-bit float", Excerpt(field))
	case provenDecimalMark(field) != 0:
		return 0, fmt.Errorf("%s is not a number in a file with a decimal %s", Excerpt(field), expected.name)
	default:
		return 0, fmt.Errorf("%s is not a number; if the column is meant to hold text, set it as a tag column", Excerpt(field))
	}
}
