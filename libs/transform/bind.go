package transform

import (
	"fmt"
	"slices"
	"strings"
)

// bind finds the series that an expression reads, and pairs them by their labels, as PromQL does. A series without
// labels goes with all of them. It returns the labels of each row too.
func (p *planner) bind(r *rule) (binding, []labelSet) {
	variables := r.expression.variables
	b := binding{summed: make([][]int32, len(variables))}
	found := make([]map[string]int32, len(variables))
	for i, v := range variables {
		if v.kind == seriesSummary {
			b.summed[i] = p.slotsOf(v.series)
			p.size += int64(4 * len(b.summed[i]))
		}
	}
	candidates, ambiguous := p.labelSets(variables, found)
	if ambiguous != "" {
		p.note(Failed, r, "%s matches several series with the same labels; narrow it, or use sum()", ambiguous)
		return b, nil
	}

	var labels []labelSet
	var lacking, lackingFor string
	for _, candidate := range candidates {
		slots, complete := make([]int32, len(variables)), true
		for i, v := range variables {
			slots[i] = slotFor(found[i], candidate)
			missing := v.kind == seriesValue && slots[i] == absent || v.kind == seriesSummary && v.summary != "count" && len(b.summed[i]) == 0
			if missing && !r.expression.asksFor(v) {
				complete, lacking, lackingFor = false, v.text, candidate.spelled
			}
		}
		// A condition such as a > 1 || b > 1 can be true without one of the two.
		if complete || r.Name != set {
			b.rows, labels = append(b.rows, row{slots: slots}), append(labels, candidate)
			p.size += int64(32 + 4*len(slots))
		}
	}
	if lacking != "" {
		p.note(Missing, r, "the sample has no %s%.200s%s", lacking, lackingFor, p.hintFor(r, lacking))
	}
	if r.Name == setTag && len(b.rows) > 1 {
		p.note(Failed, r, "a tag has one value, but the expression reads %d sets of labels; use a selector, or max()", len(b.rows))
		b.rows = nil
	}
	return b, labels
}

// hintFor explains a name such as disk-io that CEL has read as a subtraction, which only a header can show.
func (p *planner) hintFor(r *rule, lacking string) string {
	for _, c := range p.columns {
		if strings.ContainsAny(c.base, "-/") && c.base != lacking && strings.Contains(c.base, lacking) && strings.Contains(r.Value, c.base) {
			return fmt.Sprintf("; write the metric %s as metrics[%[1]q]", c.base)
		}
	}
	return ""
}

// asksFor reports whether the expression has has() for a variable, and so expects that it may be missing.
func (e *expression) asksFor(v variable) bool {
	return slices.ContainsFunc(e.variables, func(other variable) bool { return other.kind == seriesPresent && other.text == v.text })
}

func (p *planner) slotsOf(series reference) (slots []int32) {
	for _, c := range p.columns {
		if series.matches(c) {
			slots = append(slots, c.slot)
		}
	}
	return slots
}

// labelSets returns the labels for which an expression is evaluated, and fills in each variable's slots by their labels.
func (p *planner) labelSets(variables []variable, found []map[string]int32) (sets []labelSet, ambiguous string) {
	seen, unlabelled := map[string]bool{"": true}, true
	for i, v := range variables {
		if !v.perSeries() {
			continue
		}
		found[i] = map[string]int32{}
		for _, c := range p.columns {
			if !v.series.matches(c) {
				continue
			}
			open := v.series.open(c)
			if _, twice := found[i][open.spelled]; !twice {
				found[i][open.spelled] = c.slot
			} else if v.series.base == "" { // Otherwise the header has one name twice, and the first counts.
				return nil, v.text
			}
			if !seen[open.spelled] {
				seen[open.spelled], sets = true, append(sets, open)
			}
		}
		if _, plain := found[i][""]; !plain && len(found[i]) > 0 {
			unlabelled = false
		}
	}
	if unlabelled {
		sets = slices.Insert(sets, 0, labelSet{})
	}
	return sets, ""
}

func slotFor(slots map[string]int32, labels labelSet) int32 {
	if slot, ok := slots[labels.spelled]; ok {
		return slot
	}
	if slot, ok := slots[""]; ok {
		return slot
	}
	return absent
}
