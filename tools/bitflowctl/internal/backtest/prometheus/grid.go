package prometheus

import (
	"time"

	"github.com/prometheus/common/model"
)

// grid divides time into numbered steps. Each has one round time at which queries are evaluated,
// and a window around that, which takes in the raw samples that stand for it.
type grid struct {
	since, until model.Time
	first, step  model.Time
	steps        int
}

func newGrid(since, until time.Time, step time.Duration) grid {
	g := grid{since: model.Time(since.UnixMilli()), until: model.Time(until.UnixMilli()), step: model.Time(step.Milliseconds())}
	g.first = g.since / g.step * g.step
	g.steps = g.stepOf(g.until) + 1
	return g
}

func (g grid) time(step int) model.Time { return g.first + model.Time(step)*g.step }

// end is the last moment of a step's window. Many scrapes come at round times, give or take a little,
// so the edge lies at an odd one: at a round one, some windows would get two of them and some none.
func (g grid) end(step int) model.Time { return g.time(step) + g.step*13/100 }

func (g grid) stepOf(t model.Time) int { return int((t - g.end(-1) - 1) / g.step) }

// within returns the first and the last moment of some steps that were asked for.
func (g grid) within(from, to int) (first, last model.Time) {
	return max(g.end(from-1)+1, g.since), min(g.end(to-1), g.until)
}
