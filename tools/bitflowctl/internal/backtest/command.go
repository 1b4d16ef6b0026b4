// Package backtest is `bitflowctl backtest`. It runs the detector of the live step over files, or over what a Prometheus has stored.
package backtest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflowctl/internal/backtest/prometheus"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

type options struct {
	files   []string
	dialect stream.Dialect
	history prometheus.History
	tuning  anomaly.Tuning
	format  *show.Format
	html    string
	// streamBy is the value of the tuning flag of that name.
	streamBy pflag.SliceValue
	// tuned are the tuning flags as they were given.
	tuned []setting
	// historyFlags and tuningFlags are parts of the command's flags.
	historyFlags, tuningFlags *pflag.FlagSet
}

// Command returns `backtest`.
func Command() *cobra.Command {
	o := options{historyFlags: &pflag.FlagSet{}, tuningFlags: &pflag.FlagSet{}}
	command := &cobra.Command{
		Use:   "backtest (-f FILE | --prometheus URL --query QUERY)",
		Short: "Show which alerts detect would have raised on past data",
		Long: `Run the detector of "bitflow-step detect" over a file, or over what a Prometheus has stored, and list the
incidents and the alerts per week. That needs no cluster. The tuning flags are those of detect.`,
		Example: `  bitflowctl backtest -f cpu.csv --html report.html
  bitflowctl backtest --prometheus http://localhost:9090 --query '{job="node"}' --since 30d --preset node`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("backtest takes only flags; give each file with -f")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "CSV or binary stream `file`, or - for standard input; may be repeated")
	endpoint.AddDialectFlags(flags, &o.dialect)
	o.addHistoryFlags(time.Now())
	flags.AddFlagSet(o.historyFlags)
	o.tuning.AddFlags(o.tuningFlags)
	o.streamBy = o.tuningFlags.Lookup("stream-by").Value.(pflag.SliceValue)
	o.tuningFlags.VisitAll(func(flag *pflag.Flag) {
		flag.Value = noted{flag.Value, func(text string) { o.tuned = append(o.tuned, setting{"--" + flag.Name, text}) }}
	})
	flags.AddFlagSet(o.tuningFlags)
	o.format = show.AddFormat(command, "table")
	flags.StringVar(&o.html, "html", "", "also draw the result, as one page in this `file`")
	return command
}

func (o *options) addHistoryFlags(now time.Time) {
	flags, h := o.historyFlags, &o.history
	h.Since, h.Until = now.Add(-week), now
	flags.StringVar(&h.URL, "prometheus", "", "`URL` of a Prometheus to read instead of a file")
	flags.StringArrayVar(&h.Queries, "query", nil, "PromQL `query`, or NAME=QUERY to name its series; may be repeated")
	flags.Func("since", "`start`: how long ago, such as 30d, or a time, such as 2026-01-31T12:00:00Z (default 7d)", timeFlag(&h.Since, now))
	flags.Func("until", "`end`: how long ago, or a time (default now)", timeFlag(&h.Until, now))
	flags.Func("step", "`time` between samples, such as 5m (default the scrape interval)", func(text string) error {
		step, err := model.ParseDuration(text)
		h.Step = time.Duration(step)
		if err != nil || step == 0 {
			return errors.New("want a duration such as 15s or 5m")
		}
		return nil
	})
	h.Access.AddFlags(flags)
}

func timeFlag(target *time.Time, now time.Time) func(string) error {
	return func(text string) (err error) {
		if ago, err := model.ParseDuration(text); err == nil {
			*target = now.Add(-time.Duration(ago))
			return nil
		}
		for _, layout := range []string{time.RFC3339, time.DateOnly} {
			if *target, err = time.Parse(layout, text); err == nil {
				return nil
			}
		}
		return errors.New("want a duration such as 30d or 1h30m, or a time such as 2026-01-31T12:00:00Z")
	}
}

func (o *options) check() error {
	fromHistory := given(o.historyFlags)
	switch stdin := slices.Index(o.files, "-"); {
	case len(o.files) > 0 && len(fromHistory) > 0:
		return fmt.Errorf("-f does not go with --%s: a backtest reads either files or a Prometheus", fromHistory[0].Name)
	case stdin >= 0 && slices.Contains(o.files[stdin+1:], "-"):
		return errors.New("-f - is given twice, but standard input can be read only once")
	case len(o.files) > 0:
		return nil
	case o.history.URL == "":
		return errors.New("there is nothing to read: give -f FILE, or --prometheus URL and --query QUERY")
	case len(o.history.Queries) == 0:
		return errors.New(`--prometheus needs a --query, such as '{job="node"}'`)
	case !o.history.Since.Before(o.history.Until):
		return errors.New("--since must be before --until; a duration in either counts back from now")
	}
	return nil
}

// checkPage finds, before a long run, what would keep its page from being written.
func (o *options) checkPage() error {
	if _, err := os.Stat(filepath.Dir(o.html)); err != nil {
		return err
	}
	page, _ := os.Stat(o.html) // A page that does not exist yet is no input.
	for _, path := range o.files {
		if input, err := os.Stat(path); err == nil && os.SameFile(input, page) {
			return fmt.Errorf("%s is also an input; name another file", o.html)
		}
	}
	return nil
}

// given returns the flags of a set that are on the command line. Visit knows only of those that the set has parsed itself.
func given(flags *pflag.FlagSet) (set []*pflag.Flag) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			set = append(set, flag)
		}
	})
	return set
}

func (o *options) run(cmd *cobra.Command) error {
	if err := o.check(); err != nil {
		return exit.Usage.Errorf("%w", err)
	}
	if err := o.checkPage(); err != nil {
		return exit.Usage.Errorf("--html: %w", err)
	}
	progress := newProgress(cmd.ErrOrStderr())
	r := newRun(&o.tuning, o.streamBy.GetSlice(), progress)
	if o.html != "" {
		r.draw()
	}
	if err := progress.during(func() error { return o.read(cmd, r) }); err != nil {
		return err
	}
	r.finish()
	for _, doubt := range r.doubts() {
		progress.warn(doubt)
	}

	zone := cmp.Or(o.dialect.Location, time.UTC)
	if err := o.format.Print(cmd.OutOrStdout(), r.result(), func(page *show.Page) { r.table(page, zone) }); err != nil || !r.drawing {
		return err
	}
	if err := newPage(r, o.settings(), zone).write(o.html); err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return nil
}

func (o *options) read(cmd *cobra.Command, r *run) error {
	if len(o.files) == 0 {
		o.history.StreamBy = []string{"instance"}
		if o.tuningFlags.Changed("stream-by") {
			o.history.StreamBy = r.streamBy
		}
		o.history.Warn, o.history.Reach = r.progress.warn, r.progress.reach
		return o.history.Read(cmd.Context(), func(sample *stream.Sample) { r.observe(0, sample) })
	}
	if len(o.files) > 1 {
		for _, path := range o.files {
			r.files = append(r.files, fileName(path))
		}
	}
	return (&files{paths: o.files, dialect: o.dialect, stdin: cmd.InOrStdin(), progress: r.progress}).each(r.observe)
}

// settings say on the page what it was made from.
func (o *options) settings() (settings []setting) {
	for _, path := range o.files {
		settings = append(settings, setting{"File", fileName(path)})
	}
	if len(o.files) == 0 {
		settings = append(settings, setting{"Prometheus", o.history.Address()})
		for _, query := range o.history.Queries {
			settings = append(settings, setting{"Query", query})
		}
		settings = append(settings, setting{"Step", model.Duration(o.history.Step).String()}, setting{"Counters", "per second"})
	}
	return append(settings, o.tuned...)
}

// noted is a flag that notes what it is given, since not every flag can tell afterwards.
type noted struct {
	pflag.Value
	note func(text string)
}

func (n noted) Set(text string) error {
	n.note(text)
	return n.Value.Set(text)
}
