package anomaly

import "math"

const (
	keptPeaks = 12
	// fewestPeaks is how many it takes to say anything about the next.
	fewestPeaks = 4
	// maxStretch is how many times further than any other one absurd reading can teach a model to expect.
	maxStretch = 8
	// leastExcess is the least that peaks are taken to differ by.
	leastExcess = 0.08
)

// side is the direction of a deviation.
type side uint8

const (
	up side = iota
	down
)

func sideOf(deviation float64) side {
	return side(math.Float64bits(deviation) >> 63)
}

func (s side) sign() float64 { return 1 - 2*float64(s) }

// compress leaves sizes up to 1 as they are, and takes the logarithm of the rest. With the right unit,
// Gaussian and heavy-tailed noise then both have tails that are at most exponential.
func compress(size float64) float64 {
	if size > 1 {
		return 1 + math.Log(size)
	}
	return size
}

func expand(size float64) float64 {
	if size > 1 {
		return math.Exp(size - 1)
	}
	return size
}

// tail is the highest peaks that a view has reached on one side.
type tail struct {
	least float32 // what a peak must exceed to be kept
	count int32
	peaks [keptPeaks]float32 // the highest first
}

func (t *tail) add(peak float32) {
	if peak <= t.least {
		return
	}
	at := min(t.count, keptPeaks-1)
	for ; at > 0 && t.peaks[at-1] < peak; at-- {
		t.peaks[at] = t.peaks[at-1]
	}
	t.peaks[at] = peak
	t.count = min(t.count+1, keptPeaks)
	if t.count == keptPeaks {
		t.least = t.peaks[keptPeaks-1]
	}
}

// halve leaves the peaks that half as many samples would have had.
func (t *tail) halve() {
	t.count /= 2
	for i := range t.count {
		t.peaks[i] = t.peaks[2*i+1]
	}
	clear(t.peaks[t.count:])
}

func (t *tail) peak(rank int32) float64 {
	if rank == 0 && t.count >= fewestPeaks {
		return float64(min(t.peaks[0], maxStretch*t.peaks[1]))
	}
	return float64(t.peaks[rank])
}

func (t *tail) record() float64 { return t.peak(0) }

// fit returns the lowest of the k highest peaks, compressed, and the sum of what the others exceed it by.
func (t *tail) fit(k int32, unit float64) (base, excess float64) {
	base = compress(t.peak(k-1) / unit)
	for rank := range k - 1 {
		excess += compress(t.peak(rank)/unit) - base
	}
	// Counts tie, which does not mean that they cannot go higher.
	return base, max(excess, float64(k-1)*leastExcess*min(base, 2))
}

// limit returns what a sample exceeds with a chance of e^-rarity. If the excesses over the kth of n peaks are exponential,
// whatever their mean, the next exceeds it by x with a chance of exactly k/n (1 + x/sum)^-(k-1). Few peaks thus give a wide limit.
func (t *tail) limit(rarity, samples, unit float64) float64 {
	if t.count < fewestPeaks {
		return math.Inf(1)
	}
	limit := math.Inf(1)
	// The upper half alone fits better where spikes stand apart from the noise.
	for k := t.count; k >= min(t.count, keptPeaks/2); k /= 2 {
		base, excess := t.fit(k, unit)
		limit = min(limit, base+excess*math.Expm1(max(1, rarity+math.Log(float64(k)/samples))/float64(k-1)))
	}
	return unit * expand(limit)
}

// lightLimit is limit for a view whose values have shown no sign of a heavy tail. The more there were, the surer that is.
func (t *tail) lightLimit(rarity, samples float64) float64 {
	if t.count < 2*fewestPeaks {
		return math.Inf(1)
	}
	return t.record() * math.Exp((0.12+25/samples)*(rarity-math.Log(samples)))
}

// rarity is the inverse of limit, for a size that has been reached once at most. Any other gets 0.
// With few peaks it must be far out, unless it follows such a size, which has since widened the unit.
func (t *tail) rarity(size, samples, unit float64, follows bool) float64 {
	switch {
	case t.count < 2*fewestPeaks && size > max(unit, t.record()) && (follows || size > 3*unit):
		return math.Log(samples / float64(t.count+1))
	case t.count < 2*fewestPeaks || size <= t.peak(1):
		return 0
	}
	base, excess := t.fit(t.count, unit)
	k := float64(t.count)
	return math.Log(samples/k) + (k-1)*math.Log1p((compress(size/unit)-base)/excess)
}

// growth is Hill's estimate: the logarithm of the factor by which peaks grow when they get e times as rare.
func (t *tail) growth() float64 {
	k := min(t.count, 2*fewestPeaks)
	if k < fewestPeaks {
		return math.Inf(1)
	}
	product := 1.0
	for rank := range k - 1 {
		product *= t.peak(rank) / t.peak(k-1)
	}
	return math.Log(product) / float64(k-1)
}
