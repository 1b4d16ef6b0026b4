package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bitflow.com/bitflow/libs/credentials"
	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/scrape"
	"bitflow.com/bitflow/tools/bitflow-step/internal/step"
)

type scrapeFlags struct {
	step.Scrape
	inputs []string
	tags   pairs
	access credentials.Flags
}

func scrapeCommand() *cobra.Command {
	f := scrapeFlags{tags: pairs{}}
	command := &cobra.Command{
		Use:   "scrape",
		Short: "Turn Prometheus endpoints into a stream",
		Example: `  bitflow-step scrape --in http://localhost:9100/metrics --rates --ignore '{__name__=~"go_.*"}'
  bitflow-step scrape --in 'http://localhost:9090/federate?match[]={job="node"}' --rates --split-by instance`,
	}
	flags := command.Flags()
	flags.StringArrayVar(&f.inputs, "in", nil, "`URL` of an endpoint or a source list; may be repeated (default $"+dataSourceVariable+")")
	flags.DurationVar(&f.Interval, "interval", 15*time.Second, "time between scrapes")
	flags.DurationVar(&f.Timeout, "timeout", 0, "how long a scrape may take (default the interval, and up to 10s for a slow target)")
	flags.BoolVar(&f.Rates, "rates", false, "give counters as their increase per second")
	flags.Func("match", "`regex` that the whole name of a metric must match, without its labels", func(pattern string) (err error) {
		if _, err = regexp.Compile(pattern); err == nil {
			f.Match, err = regexp.Compile("^(?:" + pattern + ")$")
		}
		return err
	})
	f.Filter.AddFlags(flags)
	flags.Func("split-by", "give a sample for each value of these `labels`, such as instance", labelNames(&f.SplitBy))
	flags.Func("source-tags", "`labels` of the BitflowSource that become tags, or * for all; the tag source is then its name", labelNames(&f.SourceLabels))
	flags.Var(f.tags, "tag", "tag to set on every sample; may be repeated")
	f.access.AddFlags(flags)
	return stepCommand(command, new(sdk.Config), f.prepare)
}

// labelNames reads a flag that takes names with commas between them, and may be repeated.
func labelNames(names *[]string) func(string) error {
	return func(text string) error {
		for name := range strings.SplitSeq(text, ",") {
			name = strings.TrimSpace(name)
			if name == "" || name == "__name__" || strings.ContainsAny(name, "= ") {
				return errors.New("expected names of labels, such as instance,job")
			}
			if !slices.Contains(*names, name) {
				*names = append(*names, name)
			}
		}
		return nil
	}
}

func (f *scrapeFlags) prepare(config *sdk.Config) (_ sdk.Factory, err error) {
	config.Live = true
	switch f.inputs = inputsOf(f.inputs); {
	case f.Interval < minInterval:
		return nil, fmt.Errorf("--interval: %v is less than %v", f.Interval, minInterval)
	case f.Timeout < 0:
		return nil, fmt.Errorf("--timeout: %v is not positive", f.Timeout)
	case len(f.inputs) == 0:
		return nil, errNoInput
	}
	for _, text := range f.inputs {
		input, err := scrape.ParseInput(text)
		if err != nil {
			return nil, fmt.Errorf("--in: %w", err)
		}
		f.Inputs = append(f.Inputs, input.WithToken(os.Getenv))
	}
	if len(f.SourceLabels) > 0 {
		if len(f.Inputs) > 1 {
			return nil, errors.New("--source-tags takes only one --in, which stands for the pod's source")
		}
		if f.Inputs[0], err = f.Inputs[0].WithLabels(os.Getenv); err != nil {
			return nil, fmt.Errorf("--source-tags: %w", err)
		}
	}
	f.Fixed, f.Operator = stream.NewTags(f.tags), endpoint.OperatorOf(os.Getenv)
	f.Client, err = f.access.Client()
	return f.New, err
}
