package gather

import (
	"cmp"
	"container/list"
	"math"
	"slices"
	"time"

	"bitflow.com/bitflow/libs/series"
	"bitflow.com/bitflow/libs/stream"
)

// never is older than any point.
const never = math.MinInt64

// host is the series that make one stream.
type host struct {
	tags    stream.Tags
	columns map[string]*column
	// freeSlots are those of columns that have gone.
	freeSlots []int32
	nameBytes int
	// header has all columns, in the order of their ranks. It is nil after they have changed.
	header *stream.Header
	// rows are the samples in the making, by time.
	rows []*row
	// passed is the time of the last row that has left, interval how far that was from the one before, and width its size.
	passed, interval int64
	width            int
	touched          bool
}

// column is a series of a host. These are most of an input's memory, so its fields are small.
type column struct {
	*Series
	// slot is its bit in a row.
	slot, rank int32
	// waiting counts its points in rows.
	waiting int32
	// guessed is its role as of that version of the families.
	version uint32
	guessed series.Role
	// idle counts the sweeps since its last point.
	idle uint8
	// newest is the latest point that has arrived, and previous the last that has left.
	newest, previous mark
	// leaving is its value in the row that is being released, and else NaN.
	leaving float64
	// total is the sum of its deltas.
	total float64
}

// mark is what is kept of a reading.
type mark struct {
	Time  int64
	Value float64
}

func (r Reading) mark() mark { return mark{r.Time, r.Value} }

var noReading = mark{never, math.NaN()}

func (h *host) hasRoom(name string) bool {
	return len(h.columns) < stream.MaxMetrics && h.nameBytes+len(name)+1 <= stream.MaxHeaderSize
}

func (h *host) add(s *Series) *column {
	c := &column{Series: s, slot: int32(len(h.columns)), newest: noReading, previous: noReading, leaving: math.NaN()}
	if last := len(h.freeSlots) - 1; last >= 0 {
		c.slot, h.freeSlots = h.freeSlots[last], h.freeSlots[:last]
	}
	h.columns[s.Name], h.nameBytes, h.header = c, h.nameBytes+len(s.Name)+1, nil
	return c
}

func (h *host) remove(c *column) {
	delete(h.columns, c.Name)
	h.freeSlots, h.nameBytes, h.header = append(h.freeSlots, c.slot), h.nameBytes-len(c.Name)-1, nil
}

// row is the points of a host at one time.
type row struct {
	host *host
	// time is that of the first to arrive.
	time    int64
	entries []entry
	slots   []uint64
	// growing is set if the sender has said that there are new series, which could not be missed otherwise.
	growing bool
	arrived time.Duration
	queued  *list.Element
}

type entry struct {
	column *column
	Reading
}

// rowWeight is how many points an empty row counts as.
const rowWeight = 6

func (r *row) weight() int { return rowWeight + len(r.entries) + len(r.slots)/4 }

func (r *row) has(c *column) bool {
	word := int(c.slot / 64)
	return word < len(r.slots) && r.slots[word]&(1<<(c.slot%64)) != 0
}

// add returns by how much the row's weight has grown.
func (r *row) add(c *column, reading Reading) int {
	before := r.weight()
	if lacking := int(c.slot/64) + 1 - len(r.slots); lacking > 0 {
		r.slots = append(r.slots, make([]uint64, lacking)...)
	}
	r.slots[c.slot/64] |= 1 << (c.slot % 64)
	r.entries = append(r.entries, entry{c, reading})
	c.waiting++
	// Prometheus reports this of each scrape.
	r.growing = r.growing || c.base == "scrape_series_added" && reading.Value > 0
	return r.weight() - before
}

// rowFor returns the row of exactly that time, or else the nearest within the tolerance, if it lacks the column.
// Without one, it returns where a new one belongs.
func (h *host) rowFor(c *column, at, tolerance int64) (*row, int) {
	i, exact := slices.BinarySearchFunc(h.rows, at, func(r *row, at int64) int { return cmp.Compare(r.time, at) })
	if exact {
		return h.rows[i], i
	}
	var nearest *row
	least := uint64(tolerance)
	for _, r := range h.rows[max(i-1, 0):min(i+1, len(h.rows))] {
		if apart := uint64(max(r.time, at) - min(r.time, at)); apart <= least {
			nearest, least = r, apart
		}
	}
	if nearest == nil || nearest.has(c) {
		return nil, i
	}
	return nearest, i
}

func (g *Gatherer) newRow(h *host, at int64, position int) *row {
	r := &row{host: h, time: at, arrived: g.now}
	// It gets only as much room as it is likely to need, or that of many rows would add up.
	switch last := len(g.spare) - 1; {
	case len(h.rows) == 1:
		r.entries = make([]entry, 0, len(h.rows[0].entries))
	case len(h.rows) == 0 && last >= 0 && cap(g.spare[last]) <= 2*h.width:
		r.entries, g.spare = g.spare[last], g.spare[:last]
	}
	r.queued = g.waiting.PushBack(r)
	h.rows = slices.Insert(h.rows, position, r)
	g.points += r.weight()
	return r
}

// complete reports whether the host's first row need not wait. A host's very first has to, as nobody knows its series yet.
// So does one that lies further ahead than usual, as the one between may be on its way.
func (h *host) complete(r *row) bool {
	return len(r.entries) == len(h.columns) && !r.growing && h.passed != never && r.time-h.passed <= h.interval+h.interval/2
}
