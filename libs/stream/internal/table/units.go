package table

import (
	"math"
	"regexp"
	"strings"
)

// withUnit splits a value as Grafana formats it, with a currency before it or a unit after it.
var withUnit = regexp.MustCompile(`^(-?)\p{Sc}?(.*\d)\p{Zs}?(\D*)$`)

// units gives what a unit is in Prometheus' base units. Grafana chooses a prefix for each value by itself,
// so merely dropping them would make 900 ms more than 1.2 s.
var units = func() map[string]float64 {
	all := map[string]float64{
		"ns": 1e-9, "µs": 1e-6, "μs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "mins": 60, "hour": 3600, "hours": 3600,
		"day": 86400, "days": 86400, "week": 7 * 86400, "weeks": 7 * 86400,
		"%": 1, "%H": 1, "°C": 1, "°F": 1, "€": 1, "dB": 1, "dBm": 1, "rpm": 1, "ppm": 1,
		"": 1, "K": 1e3, "Mil": 1e6, "Bil": 1e9, "Tri": 1e12,
	}
	for power, prefix := range []string{"", "k", "M", "G", "T", "P"} {
		scale := math.Pow(1000, float64(power))
		for _, unit := range []string{"B", "b", "B/s", "b/s", "bps", "p/s", "Hz", "W", "Wh", "V", "A", "J"} {
			all[prefix+unit] = scale
		}
		for _, unit := range []string{"iB", "ib", "iB/s", "ib/s"} {
			if prefix != "" {
				all[strings.ToUpper(prefix)+unit] = math.Pow(1024, float64(power))
			}
		}
	}
	for _, unit := range []string{"W", "V", "A"} {
		all["m"+unit] = 1e-3
	}
	// Here B stands for billion.
	for power, prefix := range []string{"", "K ", "M ", "B ", "T "} {
		for _, unit := range []string{"c/s", "ops/s", "req/s", "rd/s", "wr/s", "io/s", "c/m", "ops/m", "req/m", "rd/m", "wr/m"} {
			all[prefix+unit] = math.Pow(1000, float64(power))
		}
	}
	return all
}()

// cutUnit returns a value's digits, and by what they have to be multiplied.
func cutUnit(field string) (digits string, scale float64) {
	// Grafana and spreadsheets put an apostrophe before a minus, so that it is not taken for a formula.
	field = strings.Replace(strings.TrimPrefix(field, "'"), "−", "-", 1)
	if field == "" || isDigit(field[len(field)-1]) && (isDigit(field[0]) || len(field) > 1 && field[0] == '-' && isDigit(field[1])) {
		return field, 1
	}
	switch strings.ToLower(field) {
	case "true":
		return "1", 1
	case "false":
		return "0", 1
	}
	if match := withUnit.FindStringSubmatch(field); match != nil && units[match[3]] != 0 {
		return match[1] + match[2], units[match[3]]
	}
	return field, 1
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// scaled divides where it can: 300 ms is then the same number as 0.3.
func scaled(value, scale float64) float64 {
	if scale < 1 {
		return value / math.Round(1/scale)
	}
	return value * scale
}
