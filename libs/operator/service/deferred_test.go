package service

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestADeferredWatchWaitsToBeNeededAndHoldsUpNoReadiness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Service{}
		var ran atomic.Bool
		d := s.Defer(func() {
			s.Go(func(context.Context) error { ran.Store(true); return nil })
			s.ReadyWhen(ran.Load)
		})
		for _, task := range s.tasks {
			go func() { _ = task(t.Context()) }()
		}
		if synctest.Wait(); d.Synced() || !s.Ready() {
			t.Errorf("before its start, synced is %t and ready %t", d.Synced(), s.Ready())
		}
		d.Start()
		d.Start()
		if synctest.Wait(); !d.Synced() {
			t.Error("it has not run")
		}
	})
}
