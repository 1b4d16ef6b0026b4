package step

import (
	"time"

	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/sdk"
)

// retryPause is the time between attempts to reach a database or a workflow.
const retryPause = time.Second

// link is a step's own connection to something outside.
type link struct {
	rt   *sdk.Runtime
	name string
	down bool
}

// report has the outcome of an attempt count for the pod's connectivity, and logs an outage once.
func (l *link) report(err error) {
	l.rt.SetConnected(l.name, err == nil)
	switch {
	case err != nil && !l.down:
		l.rt.Log().Warn("Failed, and will be tried again", zap.String("peer", l.name), zap.Error(err))
	case err == nil && l.down:
		l.rt.Log().Info("Works again", zap.String("peer", l.name))
	}
	l.down = err != nil
}

// pause waits for the next attempt, and reports whether there is to be one.
func (l *link) pause() bool {
	return l.rt.Wait(func() error {
		select {
		case <-time.After(retryPause):
		case <-l.rt.Context().Done():
		}
		return l.rt.Context().Err()
	}) == nil
}
