package anomaly

import "math"

// moments are those of a view's input, for each side.
type moments struct {
	second, fourth [2]float64
	count          float64
}

func (m *moments) learn(input float64) {
	s, square := sideOf(input), input*input
	m.second[s] += square
	m.fourth[s] += square * square
	m.count++
	if m.count >= leastMemory {
		m.count /= 2
		for s := range m.second {
			m.second[s], m.fourth[s] = m.second[s]/2, m.fourth[s]/2
		}
	}
}

func (m *moments) squares() float64  { return m.second[up] + m.second[down] }
func (m *moments) variance() float64 { return m.squares() / m.count }

// share is the part of the variance that lies on a side.
func (m *moments) share(s side) float64 {
	return m.second[s] / max(m.squares(), math.SmallestNonzeroFloat64)
}

// carriers is how many inputs the variance comes from, in effect: a third of them in Gaussian noise, and few where there are spikes.
func (m *moments) carriers() float64 {
	return squared(m.squares()) / max(m.fourth[up]+m.fourth[down], math.SmallestNonzeroFloat64)
}

// isLight reports whether the kurtosis, and the record of that many samples, are little more than a Gaussian's.
func (m *moments) isLight(record, samples float64) bool {
	return m.count < 3.7*m.carriers() && squared(record) < 3*m.variance()*math.Log(samples)
}

// spike is the typical size of the spikes that make a side heavier than a Gaussian's.
func (m *moments) spike(s side) float64 {
	if m.second[s] == 0 {
		return 0
	}
	return math.Sqrt(max(0, m.fourth[s]/m.second[s]-3*m.variance()))
}
