package step

import (
	"time"

	"bitflow.com/bitflow/libs/sdk"
	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/host"
	"bitflow.com/bitflow/tools/bitflow-step/internal/register"
)

type collect struct {
	rt     *sdk.Runtime
	meter  *host.Meter
	beat   beat
	keeper *register.Keeper // until it has been started
}

// Collect measures the host after every interval. The keeper may be nil.
func Collect(rt *sdk.Runtime, interval time.Duration, node string, keeper *register.Keeper) (sdk.Step, error) {
	meter, err := host.NewMeter(stream.Tags{}.With("host", node), rt.Log())
	return &collect{rt, meter, beat{interval: interval}, keeper}, err
}

func (c *collect) Tick(now time.Time) (next time.Duration, err error) {
	if c.keeper != nil { // only now, so that no source is made for a port that could not be opened
		go c.keeper.Run(c.rt.Context())
		c.keeper = nil
	}
	if sample := c.meter.Measure(c.rt.Context()); sample != nil {
		err = c.rt.Emit(sample)
	}
	return c.beat.next(now), err
}

// beat keeps ticks an interval apart, however long their work takes. A tick that is missed is left out.
type beat struct {
	interval time.Duration
	first    time.Time
}

// next returns the time until the tick after the one that began at the given time.
func (b *beat) next(began time.Time) time.Duration {
	if b.first.IsZero() {
		b.first = began
	}
	return b.interval - time.Since(b.first)%b.interval
}
