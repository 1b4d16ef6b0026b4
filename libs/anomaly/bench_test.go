package anomaly_test

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/anomaly"
	"bitflow.com/bitflow/libs/stream"
)

func BenchmarkObserve(b *testing.B) {
	for _, n := range []int{44, 5000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			names := make([]string, n)
			for i := range names {
				names[i] = "m" + strconv.Itoa(i)
			}
			h, _ := stream.NewHeader(names...)
			r := rand.New(rand.NewPCG(1, 1))
			s := anomaly.NewStreams(new(anomaly.Tuning))
			sm := stream.Sample{Header: h, Values: make([]float64, n)}
			i := 0
			for b.Loop() {
				c := r.NormFloat64()
				for j := range sm.Values {
					sm.Values[j] = 50 + r.NormFloat64() + c*float64(j%2)
				}
				i++
				sm.Time = time.Unix(1700000000+int64(i*15), 0)
				s.Observe(0, &sm)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(i*n), "ns/value")
		})
	}
}
