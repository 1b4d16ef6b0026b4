package backtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/tools/bitflowctl/internal/show"
)

// Result is what -o json prints.
type Result struct {
	Incidents []Incident `json:"incidents"`
}

// Incident is one alert that the live step would have raised.
type Incident struct {
	Start time.Time `json:"start"`
	// End is the time of the source's last sample if the incident was still open then.
	End  time.Time         `json:"end"`
	Tags map[string]string `json:"tags"`
	// Metrics are in order of blame.
	Metrics []string `json:"metrics"`
	// File is set if there are several, as their samples may have the same tags.
	File string `json:"file,omitempty"`
}

func (r *run) result() Result {
	result := Result{Incidents: []Incident{}}
	for _, f := range r.findings {
		result.Incidents = append(result.Incidents, Incident{f.Start.UTC(), f.Time.UTC(), maps.Collect(f.Tags.All()), f.metrics(), f.source.file})
	}
	return result
}

func (r *run) table(page *show.Page, zone *time.Location) {
	if len(r.findings) > 0 {
		rows := [][]any{{"START (" + zone.String() + ")", "DURATION", "SOURCE", "FIRST SERIES", "MORE SERIES"}}
		for _, f := range r.findings {
			rows = append(rows, []any{f.Start.In(zone).Format(time.DateTime), f.lasted(), cmp.Or(f.where(), "-"), f.Series[0], number(f.more())})
		}
		if !slices.ContainsFunc(r.findings, func(f *finding) bool { return f.where() != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], 2, 3)
			}
		}
		page.Table(rows)
		page.Line()
	}
	if len(r.sources) > 1 {
		rows := [][]any{{"SOURCE", "SERIES", "SAMPLES", "PERIOD", "INCIDENTS", "ALERTS PER WEEK"}}
		for _, s := range r.sources {
			rows = append(rows, []any{s.name(), number(s.series), number(s.samples), span(s.last.Sub(s.first)), number(len(s.findings)), s.perWeek()})
		}
		page.Table(rows)
		page.Line()
	}
	page.Line(show.Strong.Of(r.verdict()))
}

// verdict is the result in one sentence.
func (r *run) verdict() string {
	from, to := r.period()
	period := span(to.Sub(from))
	if len(r.sources) > 1 {
		period += ", from " + count(len(r.sources), "source")
	}
	switch {
	case !r.judged():
		return "Nothing was judged: no series got past its warm-up."
	case len(r.findings) == 0:
		return fmt.Sprintf("No incidents in %s: 0 alerts per week.", period)
	default:
		return fmt.Sprintf("%s in %s: %s alerts per week.", count(len(r.findings), "incident"), period, perWeek(len(r.findings), to.Sub(from)))
	}
}

func (r *run) judged() bool { return slices.ContainsFunc(r.sources, (*source).judged) }

// doubts are the reasons why the result may say less than it seems to.
func (r *run) doubts() (doubts []string) {
	about := func(test func(*source) bool, say func(*source) string) {
		affected := slices.DeleteFunc(slices.Clone(r.sources), func(s *source) bool { return !test(s) })
		if len(affected) == 0 {
			return
		}
		doubt := say(affected[0])
		if len(r.sources) > 1 {
			doubt = affected[0].name() + ": " + doubt
		}
		if len(affected) > 1 {
			doubt += fmt.Sprintf(" (likewise for %s)", count(len(affected)-1, "other source"))
		}
		doubts = append(doubts, doubt)
	}
	about(func(s *source) bool { return !s.judged() }, func(s *source) string {
		return fmt.Sprintf("no series got past its warm-up in %s, so nothing was judged; give more data, or check --warm-up, --only and --ignore", count(s.samples, "sample"))
	})
	about(func(s *source) bool { return s.judged() && s.judgedFrom.Sub(s.first) > s.last.Sub(s.judgedFrom) }, func(s *source) string {
		return fmt.Sprintf("most of the data was warm-up, and only its last %s was judged", span(s.last.Sub(s.judgedFrom)))
	})
	about(func(s *source) bool { return s.late > 0 }, func(s *source) string {
		return fmt.Sprintf("time goes back at %s of %s; sort the rows by time, or name the tags that tell sources apart with --stream-by", number(s.late), count(s.samples, "sample"))
	})
	about(func(s *source) bool { return s.repeated > s.samples/10 }, func(s *source) string {
		return fmt.Sprintf("time stands still at %s of %s; if they are from different sources, name the tags that tell those apart with --stream-by", number(s.repeated), count(s.samples, "sample"))
	})
	return doubts
}

func (s *source) judged() bool { return !s.judgedFrom.IsZero() }

func (s *source) name() string {
	return cmp.Or(strings.TrimSpace(s.file+" "+s.tags.String()), "(no tags)")
}

func (s *source) perWeek() string {
	if !s.judged() {
		return "not judged"
	}
	return perWeek(len(s.findings), s.last.Sub(s.first))
}

// where is empty for the only file, if that has no tags.
func (f *finding) where() string { return strings.TrimSpace(f.source.file + " " + f.Tags.String()) }

func (f *finding) more() int { return max(f.Count, len(f.Series)) - 1 }

func (f *finding) lasted() string {
	if f.State != incident.Closed {
		return span(f.duration()) + ", still open"
	}
	return span(f.duration())
}
