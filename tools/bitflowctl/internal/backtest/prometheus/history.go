// Package prometheus reads what a Prometheus has stored, as the samples that `scrape --rates` would have written at the time.
package prometheus

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"bitflow.com/bitflow/libs/credentials"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflowctl/internal/exit"
)

// fallbackStep is Prometheus' own default for the scrape interval.
const fallbackStep = time.Minute

// History is a stretch of time in a Prometheus.
type History struct {
	URL          string
	Access       credentials.Flags
	Queries      []string
	Since, Until time.Time
	// Step is the time between samples. Read sets it to the scrape interval if it is less than that.
	Step time.Duration
	// StreamBy are the labels that become tags.
	StreamBy []string
	// Warn and Reach are told of what is doubtful, and of the part that has been read. They may be called at the same time.
	Warn  func(string)
	Reach func(fraction float64)
}

// Read passes on the samples in order of time. Each is valid until take returns.
func (h *History) Read(ctx context.Context, take func(*stream.Sample)) error {
	server, err := h.connect()
	if err != nil {
		return exit.Usage.Errorf("%w", err)
	}
	var queries []query
	for _, text := range h.Queries {
		queries = append(queries, parseQuery(text))
	}
	interval, err := server.scrapeInterval(ctx, queries, h.Since, h.Until)
	if err != nil {
		return err
	}
	asked := h.Step
	h.Step = cmp.Or(max(asked, interval), fallbackStep)
	if asked != 0 && asked < interval {
		h.Warn(fmt.Sprintf("--step %v would repeat values, so the step is %v, the interval of the data", model.Duration(asked), model.Duration(interval)))
	}

	grid := newGrid(h.Since, h.Until, h.Step)
	fetcher := &fetcher{server: server, queries: queries, grid: grid, interval: interval, found: make([]bool, len(queries))}
	if err := h.pass(ctx, fetcher, take); err != nil {
		return err
	}
	if asked == 0 && interval == 0 && fetcher.foundAny() {
		h.Warn(fmt.Sprintf("the interval of the data could not be found, so the step is %v; set it with --step", model.Duration(h.Step)))
	}
	for i, q := range queries {
		empty := fmt.Sprintf("the query %s has no data from %s to %s", q.text, h.Since.UTC().Format(time.RFC3339), h.Until.UTC().Format(time.RFC3339))
		if !fetcher.foundAny() {
			return fmt.Errorf("the result is empty: %s; check its names and labels, and --since", empty)
		} else if !fetcher.found[i] {
			h.Warn(empty)
		}
	}
	return nil
}

// pass has the next chunk fetched while one is taken.
func (h *History) pass(ctx context.Context, fetcher *fetcher, take func(*stream.Sample)) error {
	group, ctx := errgroup.WithContext(ctx)
	chunks := make(chan chunk)
	group.Go(func() error {
		defer close(chunks)
		return fetcher.all(ctx, chunks)
	})
	group.Go(func() error {
		joiner := newJoiner(fetcher.queries, fetcher.grid, h.StreamBy)
		for c := range chunks {
			if err := joiner.join(c, take); err != nil {
				return err
			}
			h.Reach(float64(c.to) / float64(fetcher.grid.steps))
		}
		return nil
	})
	return group.Wait()
}
