package prometheus

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/model"
)

const (
	// maxSteps stays below the 11,000 points that Prometheus gives for one series.
	maxSteps = 10_000
	// firstSteps is small, as nothing is known yet of the number of series.
	firstSteps = 16
	// chunkPoints is the size that chunks aim at. That is about 15 MB of JSON.
	chunkPoints = 500_000
	// overlap is asked for at both ends of a chunk, and cut off here: Prometheus 2 includes the start of a range, and 3 does not.
	overlap = 10 * time.Millisecond
)

// chunk is what each query gives for the steps from one up to another.
type chunk struct {
	from, to int
	results  []model.Matrix
}

// fetcher asks for all steps, in chunks that suit both the server and this machine.
type fetcher struct {
	server   *server
	queries  []query
	grid     grid
	interval time.Duration
	// found says which queries have had data.
	found []bool
}

func (f *fetcher) foundAny() bool { return slices.Contains(f.found, true) }

func (f *fetcher) all(ctx context.Context, chunks chan<- chunk) error {
	size := chunkSize{steps: firstSteps, ceiling: maxSteps}
	for from := 0; from < f.grid.steps; {
		c := chunk{from: from, to: min(from+size.steps, f.grid.steps)}
		points, err := f.fill(ctx, &c)
		if err != nil && mayBeTooMuch(err) && c.to-c.from > 1 {
			size.refused(c.to - c.from)
			continue
		} else if err != nil {
			return err
		}
		select {
		case chunks <- c:
		case <-ctx.Done():
			return ctx.Err()
		}
		size.gave(points)
		from = c.to
	}
	return nil
}

func (f *fetcher) fill(ctx context.Context, c *chunk) (points int, err error) {
	first, last := f.grid.within(c.from, c.to)
	for i, q := range f.queries {
		result, err := f.ask(ctx, q, c)
		if err != nil {
			return 0, f.server.explain(q, err)
		}
		for _, s := range result {
			s.Values = slices.DeleteFunc(s.Values, func(p model.SamplePair) bool { return p.Timestamp < first || p.Timestamp > last })
			points, f.found[i] = points+len(s.Values), f.found[i] || len(s.Values) > 0
			if len(s.Histograms) > 0 {
				f.server.warn(fmt.Sprintf("the query %s gives native histograms, which are left out; ask for their histogram_count or histogram_quantile", q.text))
			}
		}
		c.results = append(c.results, result)
	}
	return points, nil
}

func (f *fetcher) ask(ctx context.Context, q query, c *chunk) (model.Matrix, error) {
	step, text := time.Duration(f.grid.step)*time.Millisecond, q.text
	switch {
	case q.selector == "":
	case f.interval > 0 && (step == f.interval || step%f.interval != 0):
		// Only raw samples tell when they were scraped. Without that, a counter's rate would jump whenever a step held one scrape more or less.
		first, last := f.grid.within(c.from, c.to)
		return f.server.raw(ctx, q.selector, last.Sub(first)+2*overlap, last.Add(overlap).Time())
	default:
		// The bare selector would repeat a value for five minutes into a gap.
		text = fmt.Sprintf("last_over_time(%s[%v])", q.selector, model.Duration(step))
	}
	return f.server.evaluate(ctx, text, f.grid.time(c.from).Time(), f.grid.time(c.to-1).Time(), step)
}

// chunkSize is how many steps to ask for next.
type chunkSize struct{ steps, ceiling int }

func (s *chunkSize) refused(steps int) { s.steps, s.ceiling = steps/2, steps/2 }

// gave lets the ceiling rise slowly, since what was refused may have been a busy hour, or a busy server.
func (s *chunkSize) gave(points int) {
	s.ceiling = min(s.ceiling+s.ceiling/16+1, maxSteps)
	s.steps = max(min(4*s.steps, s.ceiling, s.steps*chunkPoints/max(points, 1)), 1)
}
