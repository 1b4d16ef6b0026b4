package window_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/window"
)

func TestMovingASourceChangesNoWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]window.Size{{Count: 3}, {Length: 7 * time.Second}}).Draw(t, "size")
		steady, shards, shardOf := newRecorder(size), []*recorder{newRecorder(size), newRecorder(size)}, map[string]int{}
		var errs []error
		for i := range rapid.Int64Range(0, 80).Draw(t, "events") {
			host := rapid.StringMatching("[ab][12]").Draw(t, "host")
			source := host[:1]
			at := shards[shardOf[source]]
			switch rapid.IntRange(0, 4).Draw(t, "event") {
			case 0:
				shardOf[source] = 1 - shardOf[source]
				saved, err := at.SaveSource(source)
				if saved != nil {
					// The second time is that of a move which is repeated after a crash.
					err = errors.Join(shards[shardOf[source]].RestoreSource(source, saved), shards[shardOf[source]].RestoreSource(source, saved))
				}
				at.DropSource(source)
				errs = append(errs, err)
			case 1:
				saved, err := at.Save()
				next := newRecorder(size)
				next.events, shards[shardOf[source]] = at.events, next
				errs = append(errs, err, next.Restore(saved))
			default:
				sample := &stream.Sample{Time: time.Unix(i+rapid.Int64Range(-20, 20).Draw(t, "jitter"), 0), Tags: stream.Tags{}.With("host", host)}
				errs = append(errs, steady.Add(0, sample), at.AddFrom(0, source, sample))
			}
		}
		err := errors.Join(append(errs, steady.Finish(), shards[0].Finish(), shards[1].Finish())...)
		got := slices.Concat(shards[0].events, shards[1].events)
		slices.Sort(got)
		slices.Sort(steady.events)
		if diff := cmp.Diff(steady.events, got); diff != "" || err != nil {
			t.Fatal(err, diff)
		}
	})
}

func TestSilenceClosesAWindowThatHasMovedOnlyWhereItWent(t *testing.T) {
	size := window.Size{Length: time.Second}
	giver, taker := newRecorder(size), newRecorder(size)
	added := giver.AddFrom(0, "a", &stream.Sample{Time: time.Unix(1, 0)})
	saved, err := giver.SaveSource("a")
	err = errors.Join(added, err, taker.RestoreSource("a", saved), giver.Wait(time.Minute), taker.Wait(time.Minute))
	if err != nil || len(giver.events) != 0 || len(taker.events) != 1 {
		t.Errorf("the giver has closed %v and the taker %v: %v", giver.events, taker.events, err)
	}
}
