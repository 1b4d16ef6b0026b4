package service

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// WaitFor returns true once the condition holds, or false if the context ends first.
func WaitFor(ctx context.Context, condition func() bool) bool {
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) { return condition(), nil }) == nil
}

// Pause waits for that long, or until the context ends.
func Pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

// Nudge wakes whoever reads a channel with room for one, unless that is about to happen anyway.
func Nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
