package step

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/scrape"
)

const (
	scrapeTimeout = 10 * time.Second
	// scrapesAtOnce bounds the memory for pages.
	scrapesAtOnce = 32
)

// Scrape emits a sample of each endpoint after every interval.
type Scrape struct {
	scrape.Options
	Inputs   []scrape.Input
	Interval time.Duration
}

type scraper struct {
	scrape.Options
	rt      *sdk.Runtime
	beat    beat
	fixed   []string
	lists   []*targetList
	targets map[string]*target // by the URL that was given
}

type targetList struct {
	scrape.Input
	link    link
	entries []string
}

type target struct {
	scrape.Target
	link    link
	invalid error
}

// New implements [sdk.Factory].
func (s Scrape) New(rt *sdk.Runtime) (sdk.Step, error) {
	step := &scraper{Options: s.Options, rt: rt, beat: beat{interval: s.Interval}, targets: map[string]*target{}}
	for _, in := range s.Inputs {
		if in.IsList {
			step.lists = append(step.lists, &targetList{Input: in, link: link{rt: rt, name: in.String()}})
		} else {
			step.fixed = append(step.fixed, in.URL)
		}
	}
	return step, nil
}

func (s *scraper) Tick(now time.Time) (time.Duration, error) {
	var samples []*stream.Sample
	_ = s.rt.Wait(func() error {
		samples = s.scrapeAll(s.updateTargets())
		return nil
	})
	for _, sample := range samples {
		if err := s.rt.Emit(sample); err != nil {
			return 0, err
		}
	}
	return s.beat.next(now), nil
}

func (s *scraper) updateTargets() (current []*target) {
	urls := slices.Clone(s.fixed)
	for _, list := range s.lists {
		entries, err := endpoint.FetchList(s.rt.Context(), list.Endpoint)
		if list.link.report(err); err == nil { // Unknown is not empty: the sources are most likely still there.
			list.entries = entries
		}
		urls = append(urls, list.entries...)
	}
	slices.Sort(urls)

	gone := s.targets
	s.targets = map[string]*target{}
	for _, url := range slices.Compact(urls) {
		if s.targets[url] = gone[url]; s.targets[url] == nil {
			s.targets[url] = s.newTarget(url)
		}
		delete(gone, url)
		current = append(current, s.targets[url])
	}
	for _, t := range gone {
		s.rt.ForgetConnection(t.link.name)
	}
	return current
}

func (s *scraper) newTarget(url string) *target {
	in, err := scrape.ParseInput(url)
	if err == nil && in.IsList {
		err = errors.New("a source list cannot name another list")
	}
	if err != nil {
		return &target{link: link{rt: s.rt, name: err.Error()}, invalid: err}
	}
	return &target{
		Target: scrape.Target{Options: s.Options, URL: in.URL, Tags: stream.Tags{}.With(sourceTag, in.String())},
		link:   link{rt: s.rt, name: in.String()},
	}
}

func (s *scraper) scrapeAll(targets []*target) []*stream.Sample {
	samples := make([]*stream.Sample, len(targets))
	var scrapes errgroup.Group
	scrapes.SetLimit(scrapesAtOnce)
	for i, t := range targets {
		scrapes.Go(func() error {
			ctx, cancel := context.WithTimeout(s.rt.Context(), scrapeTimeout)
			defer cancel()
			err := t.invalid
			if err == nil {
				samples[i], err = t.Scrape(ctx)
			}
			t.link.report(err)
			return nil
		})
	}
	_ = scrapes.Wait() // Each has reported its own failure.
	return slices.DeleteFunc(samples, func(s *stream.Sample) bool { return s == nil })
}
