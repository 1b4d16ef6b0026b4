package backtest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/net/html"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/anomaly/trace"
	"bitflow.com/bitflow/libs/incident"
	"bitflow.com/bitflow/libs/stream"
)

func readPage(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func TestThePageIsSelfContainedAndDrawsEachIncident(t *testing.T) {
	t.Parallel()
	const name, host = `<script>alert(1)</script>`, `"><img/src>`
	path := filepath.Join(t.TempDir(), "page.html")
	lines := rows("a", "b")
	input := strings.NewReplacer("cpu", name, "host=a", "host="+host).Replace(csv(append(lines[:2*4960], lines[2*4963:]...)))
	_, _, err := backtest(t, input, "-f", "-", "--html", path, "--sensitivity", "low")
	check(t, err)
	page := readPage(t, path)
	root, err := html.Parse(strings.NewReader(page))
	check(t, err)
	var text strings.Builder
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		} else if node.Data == "script" || node.Data == "img" || node.Data == "link" {
			t.Errorf("the page has a <%s>", node.Data)
		}
		for _, attribute := range node.Attr {
			if attribute.Key == "src" || attribute.Key == "href" && !strings.Contains(page, `id="`+strings.TrimPrefix(attribute.Val, "#")+`"`) {
				t.Errorf("%v leads out of the page", attribute)
			}
		}
	}
	for _, want := range []string{"2 incidents in 7d", name + " was 9", "host=" + host, "Sun 2026-01-04 11:20:00 UTC", "still open", "--sensitivitylow"} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the page does not say %q", want)
		}
	}
	charts := regexp.MustCompile(`<path class="band" d="(M.*?)"/><path class="line" d="(M0 .*?)"/>`).FindAllStringSubmatch(page, -1)
	if len(charts) != 2 || strings.Count(charts[0][2], "M") != 2 || strings.Count(charts[1][2], "M") != 1 || strings.Contains(page, "NaN") {
		t.Errorf("want two charts with bands, the first with a gap: %q", charts)
	}
}

func TestLongNumbersAreGrouped(t *testing.T) {
	got := seen(incident.Series{Name: "bytes{port=12345}", Value: 93_900_000, Low: -1_020_000, High: 0.000123})
	if got != " was 93,900,000, where -1,020,000 to 0.000123 was expected" {
		t.Error(got)
	}
}

// The incidents are made up, as the detector would get used to so many.
func TestThePageStaysSmall(t *testing.T) {
	t.Parallel()
	var tuning anomaly.Tuning
	var flags pflag.FlagSet
	tuning.AddFlags(&flags)
	check(t, flags.Set("only", "nothing"))
	r := newRun(&tuning, []string{"host"}, newProgress(io.Discard))
	r.draw()
	var named []incident.Series
	var names []string
	for i := range incident.MaxSeries {
		names = append(names, fmt.Sprint("metric", i))
		named = append(named, incident.Series{Name: names[i], Value: 2, High: 1})
	}
	columns, err := stream.NewHeader(names...)
	check(t, err)
	for i := range 1100 {
		sample := &stream.Sample{Tags: stream.Tags{}.With("host", fmt.Sprint(i)), Header: columns, Values: make([]float64, len(names))}
		record := &anomaly.Record{Traces: map[string]*trace.Trace{}}
		for _, name := range names {
			record.Traces[name] = trace.New(240)
		}
		for at := range 40 {
			sample.Time, sample.Values[at%len(names)] = minute(at), float64(at*i%17)
			r.observe(0, sample)
			for column, name := range names {
				record.Traces[name].Add(sample.Time.UnixMicro(), trace.Point{Value: sample.Values[column], High: float64(at % 7)})
			}
		}
		s := r.sourceOf(0, sample)
		r.begin(s, record)
		s.open.Incident, s.open.peak = &incident.Incident{Start: minute(30), Time: minute(35), Tags: sample.Tags, Series: named, Count: 5000}, float64(i)/1100
		r.end(s)
	}
	r.finish()
	path := filepath.Join(t.TempDir(), "page.html")
	check(t, newPage(r, nil, time.UTC).write(path))
	page := readPage(t, path)
	if len(page) > 3<<20 || strings.Count(page, `class="band" d=`) != maxPageCharts {
		t.Errorf("the page has %d bytes and %d charts", len(page), strings.Count(page, `class="band" d=`))
	}
	for text, want := range map[string]bool{`id="incident-1100"`: true, `id="incident-800"`: false, "lists all 1,100": true, "100 more sources": true, "and 4,980 more": true} {
		if strings.Contains(page, text) != want {
			t.Errorf("that the page holds %s should be %v", text, want)
		}
	}
}
