package scrape

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// layout says where each series of a page goes. Working that out costs many times as much as reading
// the values, so it is done only when the page's series have changed. A layout itself never changes.
type layout struct {
	shape uint64
	// columnOf has an entry for each row of the page.
	columnOf []int32
	columns  []column
	parts    []*part
}

// none stands for no column.
const none = -1

type column struct {
	name string
	role series.Role
	// count is the column that shows whether a sum or a bucket has started again.
	count int32
}

// part is the series that make one sample. Without --split-by, a page has one.
type part struct {
	// suffix sets its source apart, and tags are the labels that it was split by.
	suffix string
	tags   stream.Tags
	header *stream.Header
	// Its columns are those from first up to end. Any beyond the header's are counts that the user has left out.
	first, end int
}

// draft is a column that has no place yet.
type draft struct {
	column
	part      *part
	hidden    bool
	countName string
	place     int32
}

type partAndName struct {
	part *part
	name string
}

// drafts collects the columns of a layout.
type drafts struct {
	*Options
	pool *namePool
	series.Families
	parts  map[string]*part
	byName map[partAndName]*draft
}

// row is a series as the page has it.
type row struct {
	base    string
	labels  labels.Labels
	stamped bool
}

func newLayout(p page, shape uint64, o *Options, pool *namePool) (*layout, error) {
	d := drafts{o, pool, series.NewFamilies(), map[string]*part{}, map[partAndName]*draft{}}
	var rows []row
	err := p.walk(func(family []byte, kind model.MetricType) { d.Types[string(family)] = kind }, func(text []byte, r reading) error {
		all, err := labelsOf(text)
		base := all.Get(model.MetricNameLabel)
		rows, d.Names[base] = append(rows, row{base, all, r.stamp != unstamped}), true
		return err
	})
	if err != nil {
		return nil, err
	}
	// Only now, as what a series is can depend on lines that come after it.
	draftOf := make([]*draft, len(rows))
	for i, r := range rows {
		draftOf[i] = d.add(r)
	}
	return d.arrange(shape, draftOf)
}

// add returns the column of a series, or nil if it is not needed.
func (d drafts) add(r row) *draft {
	base, labels := r.base, r.labels.Map()
	delete(labels, model.MetricNameLabel)
	kept := d.keeps(base, labels)
	if !kept && (!d.Rates || !strings.HasSuffix(base, "_count")) {
		return nil
	}
	switch kind, suffix := d.FamilyOf(base); {
	case suffix == "_bucket":
		series.Respell(labels, model.BucketLabel)
	case kind == model.MetricTypeSummary:
		series.Respell(labels, model.QuantileLabel)
	}
	part := d.takePart(labels)
	key := partAndName{part, d.pool.share(series.Name(base, labels))}
	if twin := d.byName[key]; twin != nil {
		twin.hidden = twin.hidden && !kept
		return twin
	}
	added := &draft{column: column{name: key.name, count: none}, part: part, hidden: !kept}
	if d.Rates {
		added.role = d.RoleOf(base, r.stamped) // On /federate, series have a timestamp, and have lost their type.
	}
	if added.role == series.Bucket || added.role == series.Sum {
		added.countName = series.CountName(base, labels)
	}
	d.byName[key] = added
	return added
}

// takePart removes the labels to split by, and returns the part that they stand for.
func (d drafts) takePart(labels map[string]string) *part {
	suffix := ""
	for _, label := range d.SplitBy {
		// Tags turn several characters into underscores, with which two values could become one source.
		suffix += "#" + strings.ReplaceAll(url.PathEscape(labels[label]), "=", "%3D")
	}
	suffix = strings.TrimRight(suffix, "#")
	p, known := d.parts[suffix]
	if !known {
		p = &part{suffix: suffix}
		d.parts[suffix] = p
	}
	for _, label := range d.SplitBy {
		if !known && labels[label] != "" {
			p.tags = p.tags.With(label, labels[label])
		}
		delete(labels, label)
	}
	return p
}

// arrange orders the columns by part and name.
func (d drafts) arrange(shape uint64, draftOf []*draft) (*layout, error) {
	shown, hidden := map[*part][]*draft{}, map[*part][]*draft{}
	for _, c := range d.byName {
		c.place = none
		if c.hidden {
			hidden[c.part] = append(hidden[c.part], c)
		} else {
			shown[c.part] = append(shown[c.part], c)
		}
	}
	if len(shown) == 0 {
		return nil, errors.New("the page has no metric, or none that --match, --only and --ignore leave")
	}
	l := &layout{shape: shape, columnOf: make([]int32, len(draftOf)), columns: make([]column, 0, len(d.byName))}
	l.parts = slices.SortedFunc(maps.Keys(shown), func(a, b *part) int { return strings.Compare(a.suffix, b.suffix) })
	for _, p := range l.parts {
		slices.SortFunc(shown[p], func(a, b *draft) int { return strings.Compare(a.name, b.name) })
		var names []string
		p.first = len(l.columns)
		for _, c := range slices.Concat(shown[p], hidden[p]) {
			c.place = int32(len(l.columns))
			l.columns, names = append(l.columns, c.column), append(names, c.name)
		}
		p.end = len(l.columns)
		var err error
		if p.header, err = stream.NewHeader(names[:len(shown[p])]...); err != nil {
			return nil, fmt.Errorf("%d series: %w; pick fewer with --match, --only or --ignore", len(shown[p]), err)
		}
	}
	for row, c := range draftOf {
		l.columnOf[row] = none
		if c == nil || c.place == none {
			continue
		}
		l.columnOf[row] = c.place
		if count := d.byName[partAndName{c.part, c.countName}]; count != nil {
			l.columns[c.place].count = count.place
		}
	}
	return l, nil
}

// place puts a page's readings in the order of the columns. Of a series that is there twice,
// the first counts, as in Prometheus, unless the other has a later timestamp.
func (l *layout) place(rows []reading) []reading {
	placed, taken := make([]reading, len(l.columns)), make([]bool, len(l.columns))
	for row, c := range l.columnOf {
		if c != none && (!taken[c] || rows[row].stamp > placed[c].stamp) {
			placed[c], taken[c] = rows[row], true
		}
	}
	return placed
}

// carry puts the readings of an earlier layout in the order of this one. A series that is new gets noReading.
func (l *layout) carry(old *layout, readings []reading) []reading {
	type key struct{ suffix, name string }
	known := make(map[key]reading, len(readings))
	if old != nil {
		for _, p := range old.parts {
			for c := p.first; c < p.end; c++ {
				known[key{p.suffix, old.columns[c].name}] = readings[c]
			}
		}
	}
	carried := make([]reading, len(l.columns))
	for _, p := range l.parts {
		for c := p.first; c < p.end; c++ {
			var ok bool
			if carried[c], ok = known[key{p.suffix, l.columns[c].name}]; !ok {
				carried[c] = noReading
			}
		}
	}
	return carried
}
