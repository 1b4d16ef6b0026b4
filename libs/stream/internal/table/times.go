package table

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// dateAndClock splits a time into its date, its time of day, AM or PM, and its zone.
	dateAndClock = regexp.MustCompile(
		`^(.+?)(?:(?:T|,? +)(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?)\p{Zs}?([AP]M)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$`)
	// yearLast matches the dates in which day and month could be either way round. With dots, the day is always first.
	yearLast = regexp.MustCompile(`^(\d\d?)[/-](\d\d?)[/-]\d{4}\b`)
	unixTime = regexp.MustCompile(`^(\d{10})(?:\.(\d{1,9})|(\d{3}|\d{6}|\d{9}))?$`)
	// serialDay matches the day counts that spreadsheets use for 1954 to 2064.
	serialDay = regexp.MustCompile(`^[2-5]\d{4}([.,]\d+)?$`)

	plainDates = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006", "Jan 2, 2006", "January 2, 2006",
	}
	orderedDates = map[DateOrder][]string{
		DayFirst:   {"2/1/2006", "2-1-2006"},
		MonthFirst: {"1/2/2006", "1-2-2006"},
	}
)

// needsDateOrder reports whether field reads differently with the day first and with the month first.
func needsDateOrder(field string) bool {
	first, second := dayAndMonth(field)
	return first != second
}

// provenDateOrder returns the only order in which field can be a date, or zero.
func provenDateOrder(field string) DateOrder {
	switch first, second := dayAndMonth(field); {
	case first > 12:
		return DayFirst
	case second > 12:
		return MonthFirst
	default:
		return 0
	}
}

func dayAndMonth(field string) (first, second int) {
	if match := yearLast.FindStringSubmatch(field); match != nil {
		return int(digits(match[1])), int(digits(match[2]))
	}
	return 0, 0
}

// digits converts what a pattern has already matched as a short run of digits.
func digits(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// parseTime reads a time, and reports whether it was read in a zone other than UTC for naming none.
// An order of zero says that the file does not show which one it uses.
func parseTime(field string, order DateOrder, zone *time.Location) (_ time.Time, local bool, _ error) {
	if order == 0 && needsDateOrder(field) {
		return time.Time{}, false, fmt.Errorf("%s may have the day or the month first, and no other row tells; set the date order", Excerpt(field))
	}
	order = cmp.Or(order, DayFirst)
	if t, ok := parseUnixTime(field); ok {
		return t, false, nil
	}
	if t, named, ok := parseCalendarTime(field, order, zone); ok {
		return t, !named && zone != time.UTC, nil
	}
	problem := "is not a time; write it as YYYY-MM-DD HH:MM:SS"
	if proven := provenDateOrder(field); proven != 0 && proven != order {
		problem = "has day and month in another order than the rest of the file"
	} else if serialDay.MatchString(field) {
		problem = "looks like a spreadsheet's day number; format the column as YYYY-MM-DD HH:MM:SS"
	}
	return time.Time{}, false, errors.New(Excerpt(field) + " " + problem)
}

// ParseTime reads a time that stands in no table.
func ParseTime(text string, order DateOrder, zone *time.Location) (time.Time, error) {
	t, _, err := parseTime(text, order, zone)
	return t, err
}

// parseUnixTime tells seconds, milliseconds, microseconds and nanoseconds apart by their length.
func parseUnixTime(field string) (time.Time, bool) {
	match := unixTime.FindStringSubmatch(field)
	if match == nil {
		return time.Time{}, false
	}
	nanos := (match[2] + match[3] + "000000000")[:9]
	return time.Unix(digits(match[1]), digits(nanos)), true
}

func parseCalendarTime(field string, order DateOrder, zone *time.Location) (_ time.Time, namesZone, ok bool) {
	match := dateAndClock.FindStringSubmatch(strings.ToUpper(field))
	if match == nil {
		return time.Time{}, false, false
	}
	date, clock, half, offset := match[1], match[2], match[3], strings.ReplaceAll(match[4], ":", "")

	clockLayout := [...]string{"", "15:04", "15:04:05"}[strings.Count(clock, ":")]
	if half != "" {
		clockLayout = strings.Replace(clockLayout, "15", "3", 1) + "PM"
	}
	switch offset {
	case "":
	case "Z", "UTC", "GMT":
		zone, offset = time.UTC, ""
	default:
		clockLayout += "-0700"[:len(offset)]
	}

	for _, layouts := range [][]string{orderedDates[order], plainDates} {
		for _, dateLayout := range layouts {
			if t, err := time.ParseInLocation(dateLayout+"|"+clockLayout, date+"|"+clock+half+offset, zone); err == nil {
				return t, match[4] != "", true
			}
		}
	}
	return time.Time{}, false, false
}
