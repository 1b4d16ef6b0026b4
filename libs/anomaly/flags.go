package anomaly

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	prometheus "github.com/prometheus/common/model"
	"github.com/spf13/pflag"
)

// AddFlags adds the flags that tune a detector.
func (t *Tuning) AddFlags(flags *pflag.FlagSet) {
	flags.Func("sensitivity", "`level` of low, normal or high: at most 0.1, 1 or 10 false alarms per source and week (default normal)", t.setSensitivity)
	flags.Func("preset", "`name` of the settings that suit an exporter: node", t.setPreset)
	t.filter.AddFlags(flags)
	t.addSetting(flags, "min-change", "ignore a series that is off by less than this, such as 0.5 or 20%; give it as `[SELECTOR=]AMOUNT`", parseMinChange)
	t.addSetting(flags, "direction", "report only changes that go up, or down, or both; give it as `[SELECTOR=]WAY`", parseDirection)
	t.addSetting(flags, "for", "wait until a series has been off for this long, such as 5m, or for this many samples; give it as `[SELECTOR=]TIME`", func(text string) (func(*rule), error) {
		p, err := parsePeriod(text)
		return func(r *rule) { r.lasting = p }, err
	})
	t.addSetting(flags, "warm-up", "only learn a new series for this long, such as 1d, or for this many samples (default 32); give it as `[SELECTOR=]TIME`", func(text string) (func(*rule), error) {
		p, err := parsePeriod(text)
		return func(r *rule) { r.warmUp = p }, err
	})
	flags.StringSliceVar(&t.streamTags, "stream-by", defaultStreamTags, "`tags` whose values tell the sources of one input apart")
}

func (t *Tuning) setSensitivity(name string) error {
	for level, s := range sensitivities {
		if s.name == name {
			t.sensitivity = sensitivity(level)
			return nil
		}
	}
	return errors.New("it is none of low, normal and high")
}

func (t *Tuning) setPreset(name string) error {
	if name != "node" {
		return errors.New("the only preset is node")
	}
	t.preset = nodePreset()
	return nil
}

// addSetting adds a flag that may be repeated, each time for all series or for a selector.
func (t *Tuning) addSetting(flags *pflag.FlagSet, name, usage string, parse func(string) (func(*rule), error)) {
	flags.Func(name, usage, func(text string) (err error) {
		var s setting
		list := &t.general
		// A selector has equals signs of its own, and a value has none.
		if at := strings.LastIndex(text, "="); at >= 0 {
			if strings.HasSuffix(text, "}") {
				return errors.New("the selector needs a value after it, as in SELECTOR=VALUE")
			}
			if err := s.selectors.Set(text[:at]); err != nil {
				return fmt.Errorf("%s: %w", text[:at], err)
			}
			list, text = &t.selected, text[at+1:]
		}
		if s.apply, err = parse(strings.TrimSpace(text)); err == nil {
			*list = append(*list, s)
		}
		return err
	})
}

func parseMinChange(text string) (func(*rule), error) {
	number, isShare := strings.CutSuffix(text, "%")
	size, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || size < 0 || math.IsNaN(size) || math.IsInf(size, 0) {
		return nil, fmt.Errorf("%q is no amount, such as 0.5, 2e6 or 20%%", text)
	}
	a := amount{absolute: size}
	if isShare {
		a = amount{share: size / 100}
	}
	// A user's small amount must not make a preset's series raise more alarms than it would with none.
	return func(r *rule) { r.minChange, r.sure = a, r.sure && a.absolute >= r.minChange.absolute }, nil
}

func parseDirection(text string) (func(*rule), error) {
	if text != "up" && text != "down" && text != "both" {
		return nil, fmt.Errorf("%q is none of up, down and both", text)
	}
	return func(r *rule) { r.ignores = [2]bool{up: text == "down", down: text == "up"} }, nil
}

func parsePeriod(text string) (period, error) {
	if values, err := strconv.ParseUint(text, 10, 32); err == nil {
		return period{values: int64(values)}, nil
	}
	length, err := prometheus.ParseDuration(text)
	if err != nil {
		return period{}, fmt.Errorf("%q is neither a duration, such as 90s or 1d, nor a number of samples", text)
	}
	return period{seconds: time.Duration(length).Seconds()}, nil
}
