package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"text/tabwriter"
)

// row is one line of the table. Ours and Baseline are medians.
type row struct {
	Name     string  `json:"name"`
	Ours     float64 `json:"ours"`
	Baseline float64 `json:"baseline"`
	Ratio    float64 `json:"ratio"`

	unit   string
	target target
	// ratios has one for each round.
	ratios []float64
	// interval, if the row has one, holds the true ratio with 95% confidence.
	interval []float64
}

// target bounds a ratio. The zero value is none.
type target struct{ least, most float64 }

func atLeast(ratio float64) target { return target{least: ratio} }
func atMost(ratio float64) target  { return target{most: ratio} }

// judge is given the least and the most that the ratio may be.
func (t target) judge(low, high float64) string {
	verdict := "UNDECIDED"
	if t.least <= low && (t.most == 0 || high <= t.most) {
		verdict = "met"
	} else if high < t.least || t.most > 0 && low > t.most {
		verdict = "MISSED"
	}
	switch {
	case t.least > 0:
		return fmt.Sprintf(">= %g %s", t.least, verdict)
	case t.most > 0:
		return fmt.Sprintf("<= %g %s", t.most, verdict)
	default:
		return ""
	}
}

// verdict goes by a row's interval if it has one, which has to lie on one side of the target.
func (r row) verdict() string {
	if r.interval == nil {
		return r.target.judge(r.Ratio, r.Ratio)
	}
	low, high := r.interval[0], r.interval[1]
	return fmt.Sprintf("%s (95%%: %s to %s)", r.target.judge(low, high), rounded(low), rounded(high))
}

// medianInterval returns the two values between which the true median lies with at least 95% confidence, or nil
// if there are too few. How many values fall below that median is binomial, whatever their distribution.
func medianInterval(values []float64) (interval []float64) {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	exactly := math.Pow(0.5, float64(n))
	for below, atMost := 0, exactly; atMost <= 0.025; below++ {
		interval = []float64{sorted[below], sorted[n-1-below]}
		exactly *= float64(n-below) / float64(below+1)
		atMost += exactly
	}
	return interval
}

type report struct {
	rows []row
	// notes are what has nothing to be compared with.
	notes []string
}

// compare adds a row for two contenders, given what each scored in each round.
func (r *report) compare(name, unit string, goal target, ours, baseline []float64) {
	added := row{Name: name, Ours: median(ours), Baseline: median(baseline), unit: unit, target: goal}
	added.Ratio = added.Ours / added.Baseline
	for i := range ours {
		added.ratios = append(added.ratios, ours[i]/baseline[i])
	}
	r.rows = append(r.rows, added)
}

// comparePairs is compare for many short rounds. Its ratio is the median of theirs, from which a
// load that comes and goes cancels out.
func (r *report) comparePairs(name, unit string, goal target, ours, baseline []float64) {
	r.compare(name, unit, goal, ours, baseline)
	added := &r.rows[len(r.rows)-1]
	added.Ratio = median(added.ratios)
}

// compareClosely is comparePairs for a ratio so near its target that chance could decide.
func (r *report) compareClosely(name, unit string, goal target, ours, baseline []float64) {
	r.comparePairs(name, unit, goal, ours, baseline)
	added := &r.rows[len(r.rows)-1]
	added.interval = medianInterval(added.ratios)
}

// limit adds a row for one reading, and what it may be at most.
func (r *report) limit(name, unit string, reading, limit float64) {
	r.compare(name, unit, atMost(1), []float64{reading}, []float64{limit})
}

// floor adds a row for one reading, and what it must be at least.
func (r *report) floor(name, unit string, reading, least float64) {
	r.compare(name, unit, atLeast(1), []float64{reading}, []float64{least})
}

func (r *report) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *report) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tOURS\tBASELINE\tUNIT\tRATIO\tIN SINGLE ROUNDS\tTARGET")
	for _, row := range r.rows {
		spread := ""
		if len(row.ratios) > 1 {
			spread = rounded(slices.Min(row.ratios)) + " to " + rounded(slices.Max(row.ratios))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			row.Name, rounded(row.Ours), rounded(row.Baseline), row.unit, rounded(row.Ratio), spread, row.verdict())
	}
	fmt.Fprintln(table)
	for _, note := range r.notes {
		fmt.Fprintln(table, note)
	}
	return table.Flush()
}

func (r *report) save(folder string) error {
	text, err := json.MarshalIndent(r.rows, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "bench.json"), append(text, '\n'), 0o644)
}

func rounded(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

// contender does its work once, and returns its score.
type contender func(context.Context) (float64, error)

// alternate returns each contender's score in each round. Another one begins each round, so that
// none always follows the same one.
func alternate(ctx context.Context, rounds int, contenders ...contender) ([][]float64, error) {
	scores := make([][]float64, len(contenders))
	for round := range rounds {
		for turn := range contenders {
			i := (round + turn) % len(contenders)
			score, err := contenders[i](ctx)
			if err != nil {
				return nil, err
			}
			scores[i] = append(scores[i], score)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return scores, nil
}
