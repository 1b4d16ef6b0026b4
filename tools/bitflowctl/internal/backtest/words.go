package backtest

import (
	"strconv"
	"time"

	"github.com/prometheus/common/model"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
)

var english = message.NewPrinter(language.English)

func number(n int) string { return english.Sprint(n) }

// count gives "1 sample" or "1,500 samples".
func count(n int, noun string) string {
	if n != 1 && noun != "series" {
		noun += "s"
	}
	return number(n) + " " + noun
}

// span spells a duration as Prometheus does, in its two largest units.
func span(d time.Duration) string {
	switch {
	case d >= day:
		d = d.Round(time.Hour)
	case d >= time.Hour:
		d = d.Round(time.Minute)
	case d >= time.Second:
		d = d.Round(time.Second)
	}
	if d%day == 0 && d > 0 { // 35d reads better than 5w.
		return strconv.Itoa(int(d/day)) + "d"
	}
	return model.Duration(d).String()
}

// perWeek is the rate of alerts over a time.
func perWeek(alerts int, over time.Duration) string {
	if over <= 0 {
		return "-"
	}
	rate := float64(alerts) * float64(week) / float64(over)
	if rate >= 100 || alerts == 0 {
		return english.Sprintf("%.0f", rate)
	}
	if rate < 0.1 {
		return english.Sprintf("%.2f", rate)
	}
	return english.Sprintf("%.1f", rate)
}
