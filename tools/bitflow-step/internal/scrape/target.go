// Package scrape turns what Prometheus endpoints serve into samples.
package scrape

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

const (
	sourceTag = "source"

	// The bounds of the time-out, unless the user sets one. The upper is Prometheus' default.
	minTimeout, maxTimeout = time.Second, 10 * time.Second
)

// Options say how to scrape, and what to make of a page.
type Options struct {
	// Operator is asked for the credentials of a target that has answered 401.
	Operator endpoint.Operator
	Interval time.Duration
	// Timeout may be zero, to have it follow the interval.
	Timeout time.Duration
	// Match picks metrics by their names, without the labels. Nil picks all.
	Match  *regexp.Regexp
	Filter series.Filter
	// Rates turns counters into their increase per second.
	Rates bool
	// SplitBy names the labels whose values each get a sample of their own.
	SplitBy []string
}

func (o *Options) keeps(base string, labels map[string]string) bool {
	return (o.Match == nil || o.Match.MatchString(base)) && o.Filter.Keeps(base, labels)
}

// timeout returns how long to wait for a target whose last answer, or failure, took so long. A request
// that is lost should cost one scrape, but a target that is always slower than the interval must still get through.
func (o *Options) timeout(took time.Duration) time.Duration {
	if o.Timeout > 0 {
		return o.Timeout
	}
	return min(max(o.Interval, 2*took, minTimeout), maxTimeout)
}

// Scraper is what the targets of a step share.
type Scraper struct {
	options Options
	client  *http.Client
	memory  pageMemory
	// parsing has a place for each core. More pages at once would be no faster, and take more memory.
	parsing *semaphore.Weighted
	layouts layouts
}

// New returns a scraper.
func New(options Options, client *http.Client) *Scraper {
	return &Scraper{options: options, client: client, memory: newPageMemory(), parsing: semaphore.NewWeighted(int64(max(2, runtime.GOMAXPROCS(0))))}
}

// Target is one endpoint. Different targets may be scraped at the same time.
type Target struct {
	scraper *Scraper
	client  *http.Client
	url     string
	tags    stream.Tags
	// onlyNew leaves out what has not been measured again since the last scrape.
	onlyNew bool

	// These are of the last scrape.
	took     time.Duration
	pageSize int
	layout   *layout
	readings []reading
	time     time.Time
}

// Target returns the endpoint at a URL, whose samples get the tags.
func (s *Scraper) Target(address string, tags stream.Tags) *Target {
	u, err := url.Parse(address)
	federates := err == nil && path.Base(u.Path) == "federate"
	client := s.client
	if s.options.Operator.URL != "" { // Each target has credentials of its own.
		client = &http.Client{Transport: s.options.Operator.Authorizing(client.Transport)}
	}
	return &Target{scraper: s, client: client, url: address, tags: tags, onlyNew: federates || len(s.options.SplitBy) > 0, took: maxTimeout}
}

// Scrape returns a sample with every series of the target, ordered by name, or one for each part of a page that is split.
func (t *Target) Scrape(ctx context.Context) ([]*stream.Sample, error) {
	now, timeout := time.Now(), t.scraper.options.timeout(t.took)
	reserved := t.scraper.memory.reserve()
	defer reserved.release()

	fetching, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	p, err := t.fetch(fetching, reserved)
	t.took = time.Since(now)
	if err != nil && errors.Is(fetching.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("the page did not arrive within %v; see --timeout", timeout.Round(time.Millisecond))
	} else if err != nil {
		return nil, err
	}
	t.pageSize = len(p.text)

	if err := t.scraper.parsing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer t.scraper.parsing.Release(1)
	return t.samples(p, now)
}

func (t *Target) samples(p page, now time.Time) (samples []*stream.Sample, err error) {
	rows, shape, err := p.read(len(t.readings))
	if err != nil {
		return nil, err
	}
	if t.layout == nil || t.layout.shape != shape {
		l, err := t.scraper.layouts.of(p, shape, &t.scraper.options)
		if err != nil {
			return nil, err
		}
		t.layout, t.readings = l, l.carry(t.layout, t.readings)
	}
	readings := t.layout.place(rows)
	for _, part := range t.layout.parts {
		if values, anyNew := t.values(part, readings, now); anyNew || !t.onlyNew {
			samples = append(samples, &stream.Sample{Time: now, Tags: t.tagsOf(part), Header: part.header, Values: values})
		}
	}
	t.readings, t.time = readings, now
	return samples, nil
}

func (t *Target) values(p *part, readings []reading, now time.Time) (values []float64, anyNew bool) {
	values, elapsed := make([]float64, p.header.Len()), now.Sub(t.time)
	for i := range values {
		c := p.first + i
		repeated := readings[c].repeats(t.readings[c])
		switch anyNew = anyNew || !repeated; {
		case t.layout.columns[c].role != series.Gauge:
			values[i] = t.layout.rate(c, t.readings, readings, elapsed)
		case repeated && t.onlyNew:
			values[i] = math.NaN()
		default:
			values[i] = readings[c].value
		}
	}
	return values, anyNew
}

func (t *Target) tagsOf(p *part) stream.Tags {
	if p.suffix == "" {
		return t.tags
	}
	source, _ := t.tags.Get(sourceTag)
	return merged(t.tags, p.tags).With(sourceTag, source+p.suffix)
}
