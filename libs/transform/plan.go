package transform

import (
	"fmt"
	"slices"
	"strings"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// plan is what the rules come to for one header, so that no name is looked at for a sample.
//
// Values stand in slots: first those of the sample, and then one for each series that is derived.
type plan struct {
	in  *stream.Header
	out *stream.Header
	// tooLarge says why the result fits no header.
	tooLarge error
	// picks has the slot of each metric of out.
	picks []int32
	slots int
	// bindings has an entry for each rule that has an expression, at that rule's position.
	bindings []binding
	// notes has, at each rule's position, those for every sample that gets as far.
	notes [][]Note

	// These are the cache's.
	size int64
	used bool
}

// binding says where the variables of an expression are.
type binding struct {
	// rows has one entry for each evaluation.
	rows []row
	// summed has the slots of each variable that is a summary, at that variable's position.
	summed [][]int32
}

type row struct {
	// slots has an entry for each variable, which is absent unless that reads one series and the header has it.
	slots  []int32
	result int32
}

const absent = -1

// column is a series on its way through the rules.
type column struct {
	base string
	labelSet
	slot int32
}

func (c column) name() string {
	if c.spelled == "" {
		return c.base
	}
	return series.Name(c.base, nil) + c.spelled
}

type planner struct {
	*plan
	columns []column
}

func newPlan(rules *Rules, header *stream.Header, names []string) *plan {
	p := planner{&plan{in: header, slots: len(names), bindings: make([]binding, len(rules.list))}, make([]column, len(names))}
	for i, name := range names {
		c := column{slot: int32(i)}
		if c.base, c.labels = series.Split(name); c.labels != nil {
			c.spelled = name[strings.IndexByte(name, '{'):]
		}
		p.columns[i] = c
		p.size += sizeOfName(name)
	}
	for i, r := range rules.list {
		p.notes = append(p.notes, nil)
		switch r.Name {
		case only, ignore:
			p.columns = slices.DeleteFunc(p.columns, func(c column) bool { return !r.filter.Keeps(c.base, c.labels) })
		case rename:
			p.rename(r)
		case set:
			p.bindings[i] = p.derive(r)
		case setTag, keepIf, dropIf:
			p.bindings[i], _ = p.bind(r)
		}
	}
	p.finish()
	return p.plan
}

func sizeOfName(name string) int64 { return int64(len(name)) + 24 }

// positions finds the series of a metric by their labels.
func (p *planner) positions(base string) map[string]int {
	found := map[string]int{}
	for i, c := range slices.Backward(p.columns) {
		if c.base == base {
			found[c.spelled] = i
		}
	}
	return found
}

// rename leaves a series as it is if its new name is taken, so that neither value is lost.
func (p *planner) rename(r *rule) {
	taken, noted := p.positions(r.to.base), false
	for i, c := range p.columns {
		if c.base == r.to.base || !r.from.matches(c) {
			continue
		}
		if _, conflict := taken[c.spelled]; !conflict {
			p.columns[i].base, taken[c.spelled] = r.to.base, i
		} else if !noted {
			noted = true
			p.note(NameTaken, r, "%.200s keeps its name, as the sample has %s already", c.name(), r.to.base)
		}
	}
}

func (p *planner) derive(r *rule) binding {
	b, labels := p.bind(r)
	existing := p.positions(r.to.base)
	for i := range b.rows {
		c := column{r.to.base, r.to.complete(labels[i]), int32(p.slots)}
		b.rows[i].result = c.slot
		p.slots++
		if at, replaces := existing[c.spelled]; replaces {
			p.columns[at] = c
		} else {
			existing[c.spelled] = len(p.columns)
			p.columns = append(p.columns, c)
		}
	}
	return b
}

// note is about the rule that is being planned.
func (p *planner) note(kind NoteKind, r *rule, format string, args ...any) {
	last := len(p.notes) - 1
	p.notes[last] = append(p.notes[last], Note{kind, r.Flag, fmt.Sprintf(format, args...)})
}

func (p *planner) finish() {
	names, size := make([]string, 0, len(p.columns)), 0
	p.picks = make([]int32, 0, len(p.columns))
	for _, c := range p.columns {
		name := c.name()
		names, p.picks = append(names, name), append(p.picks, c.slot)
		p.size += sizeOfName(name)
		size += len(name)
		if size > stream.MaxHeaderSize { // It is refused below, and a long new name for many series could take gigabytes.
			break
		}
	}
	p.out, p.tooLarge = stream.NewHeader(names...)
}
