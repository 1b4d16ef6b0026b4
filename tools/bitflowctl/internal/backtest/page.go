package backtest

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/version"
	"bitflow.com/bitflow/tools/bitflowctl/internal/backtest/chart"
)

// These keep the page at a few megabytes, whatever was read.
const (
	maxPageCharts = 600
	maxTimelines  = 40
	maxSourceRows = 1000
	// maxMarks is how many incidents that are not drawn a timeline marks, at most one at each place.
	maxMarks = 250
)

var (
	//go:embed page.html
	pageText string
	//go:embed page.css
	pageStyle string
)

// page is the data of page.html.
type page struct {
	Style                    template.CSS
	Verdict, Period, Version string
	Zone                     string
	Figures, Settings        []setting
	Warnings                 []string
	Times                    []chart.Tick
	Timelines                []timeline
	// Sources are those without a timeline.
	Sources   []sourceView
	Incidents []incidentView
	// AllIncidents and UnlistedSources are set if the page leaves some out.
	AllIncidents, UnlistedSources string
}

type setting struct{ Name, Value string }

type sourceView struct{ Name, Series, Samples, Incidents, PerWeek string }

type timeline struct {
	sourceView
	chart.Plot
	WarmUp extent
	Marks  []mark
}

// extent is a stretch of a chart's width, in percent.
type extent struct{ Left, Width float64 }

type mark struct {
	extent
	// Number is 0 for an incident that is not drawn.
	Number int
	Title  string
}

type incidentView struct {
	Number                     int
	Start, Lasted, Where, Peak string
	First, Seen, More          string
	Extent                     extent
	Times                      []chart.Tick
	Charts                     []seriesView
	// Others are the series that are named but not drawn, and Unnamed counts the rest.
	Others  []string
	Unnamed string
}

type seriesView struct {
	chart.Plot
	Rank       int
	Name, Seen string
}

func newPage(r *run, settings []setting, zone *time.Location) *page {
	from, to := r.period()
	const layout = "2006-01-02 15:04 MST"
	p := &page{
		Style: template.CSS(pageStyle), Version: version.String(), Zone: zone.String(), Settings: settings, Warnings: r.progress.warnings,
		Verdict: r.verdict(), Period: from.In(zone).Format(layout) + " to " + to.In(zone).Format(layout), Figures: figures(r),
	}
	numbers := map[*finding]int{}
	for i, f := range r.findings {
		if f.record != nil {
			numbers[f] = i + 1
			p.Incidents = append(p.Incidents, viewIncident(f, i+1, min(maxPageCharts/len(r.drawn), maxCharts), zone))
		}
	}
	if len(p.Incidents) < len(r.findings) {
		p.AllIncidents = number(len(r.findings))
	}

	frame := chart.Frame{From: from, To: to, Zone: zone}
	p.Times = frame.Times(10)
	for i, s := range r.sources {
		view := sourceView{s.name(), number(s.series), number(s.samples), count(len(s.findings), "incident"), s.perWeek()}
		if i < maxTimelines {
			p.Timelines = append(p.Timelines, viewTimeline(s, view, frame, numbers))
		} else if i < maxSourceRows {
			p.Sources = append(p.Sources, view)
		}
	}
	if len(r.sources) > maxSourceRows {
		p.UnlistedSources = count(len(r.sources)-maxSourceRows, "more source")
	}
	return p
}

func figures(r *run) []setting {
	from, to := r.period()
	var samples, allSeries int
	for _, s := range r.sources {
		samples, allSeries = samples+s.samples, allSeries+s.series
	}
	var figures []setting
	if r.judged() {
		figures = append(figures, setting{"Alerts per week", perWeek(len(r.findings), to.Sub(from))}, setting{"Incidents", number(len(r.findings))})
	}
	if len(r.findings) > 0 {
		var durations []time.Duration
		for _, f := range r.findings {
			durations = append(durations, f.duration())
		}
		slices.Sort(durations)
		figures = append(figures, setting{"Median duration", span(durations[len(durations)/2])})
	}
	return append(figures, setting{"Sources", number(len(r.sources))}, setting{"Series", number(allSeries)}, setting{"Samples", number(samples)})
}

func extentOf(frame chart.Frame, from, to time.Time) extent {
	left := frame.Percent(from)
	return extent{left, max(math.Round((frame.Percent(to)-left)*100)/100, 0.01)} // A rectangle without width would lose its outline too.
}

func viewTimeline(s *source, view sourceView, frame chart.Frame, numbers map[*finding]int) timeline {
	t := timeline{sourceView: view, Plot: frame.Scores(s.scores), WarmUp: extentOf(frame, s.first, s.last)}
	if s.judged() {
		t.WarmUp = extentOf(frame, s.first, s.judgedFrom)
	}
	covered := math.Inf(-1)
	for _, f := range s.findings {
		m := mark{extent: extentOf(frame, f.Start, f.Time), Number: numbers[f]}
		if m.Number > 0 {
			m.Title = fmt.Sprintf("%s, %s: %s", f.Start.In(frame.Zone).Format(time.DateTime), f.lasted(), f.Series[0])
		} else if m.Left+m.Width < covered+100.0/maxMarks {
			continue
		}
		t.Marks, covered = append(t.Marks, m), m.Left+m.Width
	}
	return t
}

// frameOf takes in an incident and all of its traces.
func frameOf(f *finding, zone *time.Location) chart.Frame {
	from, to := f.Start.UnixMicro(), f.Time.UnixMicro()
	for _, t := range f.record.Traces {
		if buckets := t.Buckets(); len(buckets) > 0 {
			from, to = min(from, buckets[0].First), max(to, buckets[len(buckets)-1].Last)
		}
	}
	return chart.Frame{From: time.UnixMicro(from), To: time.UnixMicro(to), Zone: zone}
}

func viewIncident(f *finding, n, charts int, zone *time.Location) incidentView {
	frame := frameOf(f, zone)
	view := incidentView{
		Number: n, Start: f.Start.In(zone).Format("Mon 2006-01-02 15:04:05 MST"), Lasted: f.lasted(), Where: f.where(),
		Peak: fmt.Sprintf("%.2f", f.peak), First: series.PromQL(f.Series[0].Name), Seen: seen(f.Series[0]),
		Extent: extentOf(frame, f.Start, f.Time), Times: frame.Times(6),
	}
	if f.more() > 0 {
		view.More = number(f.more())
	}
	if unnamed := f.Count - len(f.Series); unnamed > 0 {
		view.Unnamed = number(unnamed)
	}
	for i, s := range f.Series {
		if trace := f.record.Traces[s.Name]; trace != nil && i < charts {
			view.Charts = append(view.Charts, seriesView{frame.Series(trace), i + 1, series.PromQL(s.Name), seen(s)})
		} else {
			view.Others = append(view.Others, series.PromQL(s.Name)+seen(s))
		}
	}
	return view
}

// longNumber has too many digits to be read at a glance.
var longNumber = regexp.MustCompile(` -?\d{5,}`)

// seen is an alert's sentence about a series, after the name.
func seen(s incident.Series) string {
	return longNumber.ReplaceAllStringFunc(strings.TrimPrefix(s.String(), series.PromQL(s.Name)), func(digits string) string {
		n, _ := strconv.Atoi(digits[1:]) // It has at most 15 digits.
		return " " + number(n)
	})
}

func (p *page) write(path string) error {
	var text bytes.Buffer
	if err := template.Must(template.New("page").Parse(pageText)).Execute(&text, p); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o666)
}
