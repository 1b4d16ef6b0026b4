package anomaly

const terms = 5

// regression is a small ridge regression that learns as it goes.
type regression struct {
	weights [terms]float64
	xx      [terms * (terms + 1) / 2]float64 // the lower triangle
	xy      [terms]float64
	count   float32
	used    [terms]float32 // how often each term was not zero
}

func (r *regression) predict(x *[terms]float64) (y float64) {
	for i, weight := range r.weights {
		y += weight * x[i]
	}
	return y
}

func (r *regression) learn(x *[terms]float64, y, weight float64) {
	r.count++
	for i := range terms {
		if x[i] == 0 {
			continue
		}
		r.used[i]++
		weighted, row := weight*x[i], r.xx[i*(i+1)/2:][:i+1]
		r.xy[i] += weighted * y
		for j := range row {
			row[j] += weighted * x[j]
		}
	}
}

// solve updates the weights. The normal equations are positive definite, so elimination needs no pivoting.
func (r *regression) solve() {
	var a [terms][terms + 1]float64
	for i := range terms {
		for j := range i + 1 {
			a[i][j], a[j][i] = r.xx[i*(i+1)/2+j], r.xx[i*(i+1)/2+j]
		}
		a[i][terms] = r.xy[i]
		a[i][i] *= 1 + 1/float64(r.used[i]+1)
		if r.used[i] < min(r.count/2, 128) { // A term that has just come up would be fitted to chance.
			a[i][i] *= 1e6
		}
	}
	for i := range terms {
		for j := range terms {
			if j == i || a[i][i] <= 0 {
				continue
			}
			factor := a[j][i] / a[i][i]
			for k := i; k <= terms; k++ {
				a[j][k] -= factor * a[i][k]
			}
		}
	}
	for i := range terms {
		r.weights[i] = 0
		if a[i][i] > 0 {
			r.weights[i] = a[i][terms] / a[i][i]
		}
	}
	if r.count > recall {
		r.fade(recall / r.count)
	}
}

func (r *regression) fade(by float32) {
	r.count *= by
	for i := range r.xx {
		r.xx[i] *= float64(by)
	}
	for i := range r.xy {
		r.xy[i] *= float64(by)
		r.used[i] *= by
	}
}
