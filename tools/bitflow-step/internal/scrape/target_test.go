package scrape

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

func pageOf(text string) page { return page{[]byte(text), strings.HasSuffix(text, "# EOF\n")} }

// describe gives "name=value" for each series, after the tags if there are more than source=s.
func describe(samples []*stream.Sample) string {
	var all []string
	for _, s := range samples {
		var words []string
		if tags := s.Tags.String(); tags != "source=s" {
			words = append(words, "["+tags+"]")
		}
		for i, name := range s.Header.Metrics() {
			words = append(words, fmt.Sprint(name, "=", s.Values[i]))
		}
		all = append(all, strings.Join(words, " "))
	}
	return strings.Join(all, " | ")
}

func selectors(t *testing.T, texts ...string) (list series.Selectors) {
	for _, text := range texts {
		if err := list.Set(text); err != nil {
			t.Fatal(err)
		}
	}
	return list
}

func TestWhatPagesGive(t *testing.T) {
	rates := Options{Rates: true}
	const summary, histogram = "# TYPE s summary\n", "# TYPE h histogram\n"
	for name, tc := range map[string]struct {
		options Options
		path    string
		// scrapes has pages, ten seconds apart, each followed by what it gives.
		scrapes []string
	}{
		"every series, by name": {scrapes: []string{
			histogram + "h_bucket{le=\"0.5\"} 1\nh_bucket{le=\"+Inf\"} 3\nh_sum 4.5\nh_count 3\n" +
				"disk{path=\"/a, \\\"b\\\"\",empty=\"\",dev=\"sda\"} NaN 1700000000000\n{\"dotted.name\"} -Inf\n",
			"disk{dev=sda path=/a%2C%20%22b%22}=NaN dotted.name=-Inf h_bucket{le=+Inf}=3 h_bucket{le=0.5}=1 h_count=3 h_sum=4.5",
		}},
		"untidy text": {scrapes: []string{
			"# HELP q x\n# HELP q x\n# TYPE q gauge\nq{n=\"1\",} 1 \n\n\t p 2\t\n# TYPE q gauge\nq {n=\"2\"} 3\n# TYPE p gauge\nr 4",
			"p=2 q{n=1}=1 q{n=2}=3 r=4",
		}},
		"the types of OpenMetrics": {options: rates, scrapes: []string{
			"# TYPE build info\nbuild_info{v=\"2\"} 1\n# TYPE mode stateset\nmode{mode=\"on\"} 1\n" +
				"# TYPE q gaugehistogram\nq_bucket{le=\"1.0\"} 4\nq_gcount 4\nq_gsum 2\n# EOF\n",
			"build_info{v=2}=1 mode{mode=on}=1 q_bucket{le=1}=4 q_gcount=4 q_gsum=2",
		}},
		"bounds and quantiles have one spelling, and other labels keep theirs": {scrapes: []string{
			histogram + "h_bucket{le=\"1.0\"} 1\nh_bucket{le=\"2500000\"} 2\nother{le=\"1\"} 3\nother{le=\"2.0\"} 4\n" + summary + "s{quantile=\"1.0\"} 5\n",
			"h_bucket{le=1}=1 h_bucket{le=2.5e+06}=2 other{le=1}=3 other{le=2.0}=4 s{quantile=1}=5",
		}},
		"nothing is made up": {scrapes: []string{histogram + "h_bucket{le=\"2\"} 7\n" + summary + "s_sum 1\n", "h_bucket{le=2}=7 s_sum=1"}},
		"of two equal series the first counts, or the newer": {scrapes: []string{
			"a{x=\"1\",y=\"2\"} 1\na{y=\"2\",x=\"1\",z=\"\"} 2\nb 1 1000\nb 3 3000\nb 2 2000\n", "a{x=1 y=2}=1 b=3",
		}},
		"filters": {
			options: Options{Match: regexp.MustCompile("^[ab]$"), Filter: series.Filter{Only: selectors(t, "a", `{x="1"}`), Ignore: selectors(t, `{x="2"}`)}},
			scrapes: []string{"a 1\na{x=\"2\"} 2\nb 3\nb{x=\"1\"} 4\nc{x=\"1\"} 5\n", "a=1 b{x=1}=4"},
		},

		"rates are of counters only, and survive a restart": {options: rates, scrapes: []string{
			"# TYPE a counter\na 100\nb_total 100\n" + summary + "s{quantile=\"0.5\"} 100\n", "a=NaN b_total=100 s{quantile=0.5}=100",
			"# TYPE a counter\na 150\nb_total 150\n" + summary + "s{quantile=\"0.5\"} 150\n", "a=5 b_total=150 s{quantile=0.5}=150",
			"# TYPE a counter\na 20\nb_total 20\n" + summary + "s{quantile=\"0.5\"} 20\n", "a=2 b_total=20 s{quantile=0.5}=20",
		}},
		"a counter in OpenMetrics has a rate, and the time of its creation none": {options: rates, scrapes: []string{
			"# TYPE jobs counter\njobs_total 5 # {trace=\"f\"} 1\njobs_created 1700\n# EOF\n", "jobs_created=1700 jobs_total=NaN",
			"# TYPE jobs counter\njobs_total 25\njobs_created 1700\n# EOF\n", "jobs_created=1700 jobs_total=2",
		}},
		"rates go on while other series come and go": {options: rates, scrapes: []string{
			"# TYPE c counter\nc{n=\"2\"} 10\nc{n=\"3\"} 10\n", "c{n=2}=NaN c{n=3}=NaN",
			"# TYPE c counter\nc{n=\"2\"} 20\nc{n=\"1\"} 10\n", "c{n=1}=NaN c{n=2}=1",
			"# TYPE c counter\nc{n=\"1\"} 40\nc{n=\"2\"} 40\nc{n=\"3\"} 90\n", "c{n=1}=3 c{n=2}=2 c{n=3}=NaN",
			"# TYPE c gauge\nc{n=\"1\"} 40\nc{n=\"2\"} 40\nc{n=\"3\"} 90\n", "c{n=1}=40 c{n=2}=40 c{n=3}=90",
		}},
		"rates go by a series' own timestamps": {options: rates, scrapes: []string{
			"# TYPE c counter\nc 10 1000\ng 7 1000\n", "c=NaN g=7",
			"# TYPE c counter\nc 10 1000\ng 7 1000\n", "c=NaN g=7",
			"# TYPE c counter\nc 18 3000\ng 7 1000\n", "c=4 g=7",
			"# TYPE c counter\nc 14 2000\ng 7 1000\n", "c=NaN g=7",
			"# TYPE c counter\nc 14 4000\ng 7 1000\n", "c=0 g=7",
			"# TYPE c counter\nc 99\ng 7 1000\n", "c=NaN g=7",
		}},
		"a sum and buckets start again with their count": {options: rates, scrapes: []string{
			histogram + "h_bucket{le=\"1\"} 10\nh_count 50\nh_sum 900\n", "h_bucket{le=1}=NaN h_count=NaN h_sum=NaN",
			histogram + "h_bucket{le=\"1\"} 20\nh_count 60\nh_sum 870\n", "h_bucket{le=1}=1 h_count=1 h_sum=-3",
			histogram + "h_bucket{le=\"1\"} 30\nh_count 40\nh_sum 1000\n", "h_bucket{le=1}=3 h_count=4 h_sum=100",
		}},
		"also with a count that is left out": {options: Options{Rates: true, Match: regexp.MustCompile("_sum$")}, scrapes: []string{
			summary + "s_sum{n=\"1\"} 900\ns_count{n=\"1\"} 5\ns_sum{n=\"2\"} 900\n", "s_sum{n=1}=NaN s_sum{n=2}=NaN",
			summary + "s_sum{n=\"1\"} 800\ns_count{n=\"1\"} 6\ns_sum{n=\"2\"} 800\n", "s_sum{n=1}=-10 s_sum{n=2}=80",
		}},

		"on /federate names tell the counters, and what is not newer is no reading": {options: rates, path: "/federate", scrapes: []string{
			"# TYPE c_total untyped\nc_total 10 1000\nthread_count 3 1000\nup 1 1000\nw_count 1 1000\nw_sum 9 1000\n", "c_total=NaN thread_count=3 up=1 w_count=NaN w_sum=NaN",
			"# TYPE c_total untyped\nc_total 10 1000\nthread_count 3 1000\nup 1 1000\nw_count 1 1000\nw_sum 9 1000\n", "",
			"# TYPE c_total untyped\nc_total 20 3000\nthread_count 3 3000\nup 1 1000\nw_count 3 3000\nw_sum 5 3000\n", "c_total=5 thread_count=3 up=NaN w_count=1 w_sum=-2",
		}},
		"a page that is split gives a sample for each value that has news": {options: Options{Rates: true, SplitBy: []string{"instance"}}, scrapes: []string{
			"c_total{instance=\"a:1\",x=\"1\"} 1 1000\nc_total{instance=\"b:1\",x=\"1\"} 5 1000\nrule 2 1000\n",
			"rule=2 | [instance=a:1 source=s#a:1] c_total{x=1}=NaN | [instance=b:1 source=s#b:1] c_total{x=1}=NaN",
			"c_total{instance=\"b:1\",x=\"1\"} 8 2000\nrule 2 1000\n", "[instance=b:1 source=s#b:1] c_total{x=1}=3",
		}},
		"parts have different sources even if their tags are the same": {options: Options{SplitBy: []string{"a", "b"}}, scrapes: []string{
			"m{a=\"x y\"} 1\nm{a=\"x=y\"} 2\nm{b=\"z\"} 3\nm{a=\"z\"} 4\n",
			"[b=z source=s##z] m=3 | [a=x_y source=s#x%20y] m=1 | [a=x_y source=s#x%3Dy] m=2 | [a=z source=s#z] m=4",
		}},
		"a selector sees the label to split by": {options: Options{SplitBy: []string{"a"}, Filter: series.Filter{Ignore: selectors(t, `{a="1"}`)}, Rates: true}, scrapes: []string{
			"m_count{a=\"1\"} 1\nm_count{a=\"2\"} 2\n", "[a=2 source=s#2] m_count=2",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			target := New(tc.options, nil).Target("http://host.invalid"+tc.path, stream.Tags{}.With("source", "s"))
			for i := 0; i < len(tc.scrapes); i += 2 {
				samples, err := target.samples(pageOf(tc.scrapes[i]), time.Unix(int64(5*i), 0))
				if diff := cmp.Diff(tc.scrapes[i+1], describe(samples)); diff != "" || err != nil {
					t.Errorf("scrape %d: %v\n%s", i/2+1, err, diff)
				}
			}
		})
	}
}

func widePage(count, value int) page {
	var text strings.Builder
	text.WriteString("# TYPE container_cpu_seconds_total counter\n")
	for i := range count {
		fmt.Fprintf(&text, "container_cpu_seconds_total{namespace=\"team-%d\",pod=\"api-%06d\"} %d\n", i%50, i, value)
	}
	return pageOf(text.String())
}

func TestTheSameSeriesAreNamedOnlyOnce(t *testing.T) {
	const count = 5000
	scraper := New(Options{Rates: true}, nil)
	one, other := scraper.Target("", stream.Tags{}), scraper.Target("", stream.Tags{})
	first, err := one.samples(widePage(count, 10), time.Unix(0, 0))
	if err != nil {
		t.Fatal(err)
	}
	later := widePage(count, 40)
	if next, _ := one.samples(later, time.Unix(10, 0)); next[0].Header != first[0].Header || next[0].Values[count-1] != 3 {
		t.Error("the second scrape has another header, or no rate")
	}
	if twin, _ := other.samples(later, time.Unix(10, 0)); twin[0].Header != first[0].Header {
		t.Error("a target with the same series has another header")
	}
	wider, _ := other.samples(widePage(count+1, 1), time.Unix(20, 0))
	if unsafe.StringData(wider[0].Header.Metrics()[0]) != unsafe.StringData(first[0].Header.Metrics()[0]) {
		t.Error("a target with one more series has its own copy of a name")
	}
	if allocations := testing.AllocsPerRun(1, func() { _, _ = one.samples(later, time.Unix(20, 0)) }); allocations > 50 {
		t.Errorf("%v allocations for %d series", allocations, count)
	}
}

func TestTheTimeoutFollowsTheIntervalAndMakesRoomForASlowTarget(t *testing.T) {
	const s = time.Second
	for _, tc := range []struct{ interval, given, took, want time.Duration }{
		{2 * s, 0, s / 10, 2 * s}, {s / 100, 0, s / 100, s}, {60 * s, 0, s, 10 * s},
		{2 * s, 0, 2 * s, 4 * s}, {2 * s, 0, 8 * s, 10 * s}, {60 * s, 30 * s, s, 30 * s},
	} {
		if got := (&Options{Interval: tc.interval, Timeout: tc.given}).timeout(tc.took); got != tc.want {
			t.Errorf("%v: got %v", tc, got)
		}
	}
}

func BenchmarkAPageOf100000Series(b *testing.B) {
	p := widePage(100000, 1)
	for name, known := range map[string]bool{"known": true, "new": false} {
		b.Run(name, func(b *testing.B) {
			target := New(Options{Rates: true}, nil).Target("", stream.Tags{})
			_, _ = target.samples(p, time.Now())
			for b.Loop() {
				if !known {
					target = New(Options{Rates: true}, nil).Target("", stream.Tags{})
				}
				if _, err := target.samples(p, time.Now()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzPage(f *testing.F) {
	f.Add("# TYPE h histogram\nh_bucket{le=\"1\",a=\"b\"} 1 5\nh_sum 2\nh_count 1\n{\"x.y\",\"a\"=\"\\n\"} 1\n", false)
	f.Add("# TYPE c counter\n# UNIT c \nc_total{a=\"b\"} 1 2.5 # {x=\"y\"} 1\n# EOF\n", true)
	f.Fuzz(func(t *testing.T, text string, openMetrics bool) {
		target := New(Options{Rates: true, SplitBy: []string{"a"}}, nil).Target("", stream.Tags{})
		samples, _ := target.samples(page{[]byte(text), openMetrics}, time.Unix(1, 0))
		for _, s := range samples {
			if err := stream.NewWriter(new(strings.Builder), stream.CSV).Write(s); err != nil {
				t.Error(err)
			}
		}
	})
}
