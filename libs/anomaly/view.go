package anomaly

import "math"

const (
	// A view keeps its extremes per epoch, so that it can forget the oldest.
	epochs = 8

	// minMargin is the least factor by which a record must be broken, however long it has stood.
	minMargin = 1.05
	// minSide is the least share of its range that a view allows on either side of its mean.
	minSide = 0.1
	// maxSurprise is where the first change of a constant ends up, instead of at infinity.
	maxSurprise = 8
)

// extent is the range of some values.
type extent struct {
	low, high float64
	known     bool
}

func (e extent) union(other extent) extent {
	if !e.known {
		return other
	}
	if !other.known {
		return e
	}
	return extent{min(e.low, other.low), max(e.high, other.high), true}
}

// view is a moving average of some aspect of a metric, and the history of that average.
type view struct {
	value float64

	extent          // of all epochs
	mean    float64 // over the same history
	records float64 // the logarithm of the number of independent values in that history
	epoch   [epochs]extent
	pending extent // of the current span
}

// feed moves the average over span inputs by the count-th, and returns the surprise of the result, which it then learns.
func (v *view) feed(input float64, count, span, epochLength int64, rarity, noise float64) float64 {
	v.value += (input - v.value) / float64(min(count, span))
	surprise := v.surprise(v.value, rarity, noise)
	v.learn(count, span, epochLength)
	return surprise
}

// surprise relates the distance of value from the mean to the furthest that chance explains.
//
// The furthest of n values lies where the tail has a probability of about 1/n. If the
// tail falls off like a Gaussian's, a value r times as far has a probability of n^(-r²).
// Setting that to e^(-rarity) gives the margin: wide while history is short, narrow later.
func (v *view) surprise(value, rarity, noise float64) float64 {
	if v.records == 0 {
		return 0
	}
	side := v.high - v.mean
	if value < v.mean {
		side = v.mean - v.low
	}
	side = max(side, minSide*(v.high-v.low), noise)
	margin := max(minMargin, math.Sqrt(rarity/v.records))
	return min(math.Abs(value-v.mean)/(side*margin), maxSurprise)
}

// learn adds the current value, the count-th, to the history. It does so a span at a
// time: an average moves in small steps, and would otherwise push its own range ahead of it.
func (v *view) learn(count, span, epochLength int64) {
	v.pending = v.pending.union(extent{v.value, v.value, true})
	if count%span != 0 {
		return
	}
	if count == span { // Until now the average was over fewer samples, and so more erratic.
		v.pending = extent{v.value, v.value, true}
	}
	current := &v.epoch[count/epochLength%epochs]
	if count%epochLength == 0 {
		*current, v.extent = extent{}, extent{}
		for _, e := range v.epoch {
			v.extent = v.union(e)
		}
	}
	*current = current.union(v.pending)
	v.extent = v.union(v.pending)
	v.pending = extent{}

	independent := float64(min(count, epochs*epochLength) / span)
	v.mean += (v.value - v.mean) / independent
	v.mean = max(v.low, min(v.mean, v.high)) // The range forgets at once, the mean only gradually.
	v.records = math.Log(independent)
}
