package cli

import (
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/tools/bitflow-step/internal/scrape"
	"bitflow.com/bitflow/tools/bitflow-step/internal/step"
)

func scrapeCommand() *cobra.Command {
	var s step.Scrape
	var inputs []string
	command := &cobra.Command{
		Use:     "scrape",
		Short:   "Turn Prometheus endpoints into a stream",
		Example: "  bitflow-step scrape --in http://localhost:9100/metrics --match 'node_(load1|cpu_seconds_total)' --rates",
	}
	flags := command.Flags()
	flags.StringArrayVar(&inputs, "in", nil, "`URL` of an endpoint or a source list; may be repeated (default $"+dataSourceVariable+")")
	flags.DurationVar(&s.Interval, "interval", 15*time.Second, "time between scrapes")
	flags.BoolVar(&s.Rates, "rates", false, "give counters as their increase per second")
	flags.Func("match", "`regex` that the whole name of a metric must match, without its labels", func(pattern string) (err error) {
		if _, err = regexp.Compile(pattern); err == nil {
			s.Match, err = regexp.Compile("^(?:" + pattern + ")$")
		}
		return err
	})
	return stepCommand(command, new(sdk.Config), func(config *sdk.Config) (sdk.Factory, error) {
		config.Live = true
		if s.Interval < minInterval {
			return nil, fmt.Errorf("--interval: %v is less than %v", s.Interval, minInterval)
		}
		if inputs = inputsOf(inputs); len(inputs) == 0 {
			return nil, errNoInput
		}
		for _, text := range inputs {
			input, err := scrape.ParseInput(text)
			if err != nil {
				return nil, fmt.Errorf("--in: %w", err)
			}
			s.Inputs = append(s.Inputs, input)
		}
		return s.New, nil
	})
}
