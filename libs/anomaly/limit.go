package anomaly

import "math"

const (
	// leastMargin is the least factor by which a record must be broken, however long it has stood.
	leastMargin = 1.05
	// manyTurns is from when on a view has had enough separate peaks for its tail to be trusted.
	manyTurns = 64
	// viewsRarity is added to the rarity of a plain view, as the views of a series share its chance of a false alarm.
	viewsRarity = 0.8
	// An average gets fewer fresh chances, by its span to the power of spanRelief. But the moments that its
	// limit rests on are unsure at first: after youngAverages samples, that still adds 1 to its rarity.
	spanRelief    = 0.3
	youngAverages = 200
	// freedom is how many independent values an average has in a span.
	freedom = 2
	// marginRarity sets the margin over a record: none, once it rests on e to this power of independent values.
	marginRarity = 6
	// The exponent by which that margin grows with rarity is kept between these.
	leastGrowth = 0.2
	mostGrowth  = 0.5
)

// findLimits sets what a view must exceed to raise an alarm. That is the larger of two things. Noise with the moments of
// the view's input must not get there by chance. And since real series are not noise, it must be well beyond the view's record.
func (v *view) findLimits(span, rarity, boldness, unit float64, input *moments) {
	v.current = true
	samples := float64(v.samples)
	if samples < 2*span || input.count == 0 {
		return
	}
	if span > 1 {
		rarity += youngAverages / samples
	}
	averageRarity := rarity - spanRelief*math.Log(span)
	white := input.variance() / (2*span - 1) // the view's variance, if its inputs were independent
	gaussian := v.gaussianLimit(span, averageRarity, white, input.carriers())

	for _, s := range [...]side{up, down} {
		t := &v.tails[s]
		// The side with the spikes gets most of the chance of a false alarm.
		sideRarity := rarity + viewsRarity - math.Log(max(0.1, input.share(s)))
		var noise float64
		switch {
		case span > 1:
			noise = gaussian
			if v.turns > manyTurns && t.count == keptPeaks { // A series that is bounded, such as a cycle, stays well within that.
				noise = min(noise, t.limit(sideRarity, samples, unit))
			}
			noise = max(noise, bennett(white, input.spike(s)/span, averageRarity))
		case v.turns < v.samples/16: // It drifts, so its few peaks say little.
			noise = max(gaussian, t.limit(sideRarity, samples, unit))
		case input.isLight(t.record(), samples):
			noise = min(t.limit(sideRarity, samples, unit), max(gaussian, t.lightLimit(sideRarity, samples)))
		default:
			noise = t.limit(sideRarity, samples, unit)
		}
		margin := marginOver(t, samples/span, span, rarity-boldness)
		v.margin[s] = float32(margin)
		v.limit[s] = float32(max(noise, margin*t.record(), tiny))
	}
}

// gaussianLimit is Student's: the fewer independent values the variance rests on, the wider.
func (v *view) gaussianLimit(span, rarity, white, carriers float64) float64 {
	variance := max(v.squares/float64(v.samples), white)
	if variance == 0 {
		return 0
	}
	independent := freedom * float64(v.samples) / span * math.Sqrt(white/variance)
	independent = max(1, min(independent, 4*float64(v.turns), 3*carriers))
	return math.Sqrt(variance * independent * math.Expm1(2*rarity/independent))
}

// marginOver is the factor by which a record must be broken. It is wide while the record rests on few values.
// It also grows with a rarity beyond that of a single series at a slow pace, and the faster the heavier the tail is.
func marginOver(t *tail, values, span, rarity float64) float64 {
	growth := min(t.growth(), mostGrowth)
	if span > 1 {
		growth = max(growth, leastGrowth)
	}
	return max(leastMargin, math.Sqrt(marginRarity/math.Log(values))*math.Exp(growth*(rarity+math.Log(mostPerSample))))
}

// bennett returns what a sum of independent terms exceeds with a chance of at most e^-rarity, by Bennett's inequality.
// Where rare spikes make up the variance, a few in a row go much further than a Gaussian would.
func bennett(variance, largestTerm, rarity float64) float64 {
	c := rarity * largestTerm * largestTerm / variance
	if variance == 0 || c < 1e-3 {
		return math.Sqrt(2 * variance * rarity)
	}
	// Newton's method solves (1+u) ln(1+u) - u = c, from Bernstein's bound.
	u := math.Sqrt(2*c) + c/3
	for range 3 {
		slope := math.Log1p(u)
		u -= ((1+u)*slope - u - c) / slope
	}
	return u * variance / largestTerm
}
