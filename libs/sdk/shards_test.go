package sdk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"bitflow.com/bitflow/libs/sdk/internal/checkpoint"
	"bitflow.com/bitflow/libs/sdk/internal/peer"
)

var everyPath = []string{"a", "b-1", "c-2", "d-1-2", "e-3", "f-1-4", "g-2-3", "h-1-2-3-4"}

// running returns a fleet with that many shards, each of which has had samples of its sources.
func running(t *testing.T, shards int, sources ...string) *fleet {
	f := newFleet(t, sources...)
	f.scale(shards, shards)
	for shard := range shards {
		f.start(shard)
	}
	f.send()
	return f
}

func TestScalingUnderLoadLosesNoSampleAndNoState(t *testing.T) {
	t.Parallel()
	for _, stateless := range []bool{false, true} {
		t.Run(fmt.Sprint("stateless ", stateless), func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, everyPath...)
			f.stateless = stateless
			f.scale(1, 1)
			f.start(0)
			stop := f.flow()
			f.settle(1)
			f.scale(2, 2)
			f.start(1)
			f.settle(2)
			f.scale(5, 5)
			f.start(2, 3, 4)
			f.settle(5)
			f.shrink(3, 5)
			f.settle(3)
			f.scale(5, 5)
			f.start(3, 4)
			f.settle(5)
			f.shrink(1, 5)
			stop()
			f.verify()
		})
	}
}

func TestChangesInQuickSuccessionAndListsThatLag(t *testing.T) {
	t.Parallel()
	f := running(t, 5, everyPath...)
	stop := f.flow()
	for i, shards := range []int{2, 4, 1, 5, 3, 2, 5, 1, 4, 2, 5, 3} {
		for n := range 5 {
			f.scale(shards, 5, (i+2*n)%5)
			time.Sleep(time.Duration(i%4) * 20 * time.Millisecond) // This only varies what overlaps.
		}
	}
	f.settle(3)
	f.shrink(3, 5)
	stop()
	f.verify()
}

func TestAShardThatHasHandedOverTakesThatBackBeforeItTakesASource(t *testing.T) {
	t.Parallel()
	f := running(t, 2, "b-1")
	f.scale(1, 2)
	f.await("the report", func() bool { return f.reports[1].HandedOver })
	f.scale(2, 2)
	f.await("the model to come back", func() bool {
		if f.steps[1].counts["b-1"] > 0 && f.reports[1].HandedOver {
			t.Error("the shard has a model, and the operator would delete it")
		}
		return f.steps[1].counts["b-1"] > 0
	})
	f.verify()
}

func TestASourceWaitsForAShardThatStillReadsItAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	f := running(t, 2, "a", "b-1")
	f.scale(1, 2, 0)
	f.pods[0].serves("/metrics", `sources_waiting{step="step"} 1`)
	f.send()
	f.pods[1].serves("/metrics", `samples_in_total{source="b-1",step="step"} 20`)
	f.shrink(1, 2)
	f.verify()
	f.pods[0].serves("/metrics", `handovers_total{result="moved",step="step"} 1`)
	f.pods[0].serves("/metrics", `bitflow_step_sources{step="step"} 2`)
}

func TestAModelComesFromTheCheckpointOfAShardThatWasDown(t *testing.T) {
	t.Parallel()
	f := running(t, 2, "a", "b-1")
	f.stop(1)
	f.scale(1, 2)
	f.pods[0].serves("/metrics", `sources_waiting{step="step"} 1`)
	f.start(1)
	f.shrink(1, 2)
	f.verify()
}

func TestAStepThatWasUnshardedKeepsItsFormatAndHandsOverWhatItHadLearned(t *testing.T) {
	t.Parallel()
	f := running(t, 1, "a", "b-1")
	f.stop(0)
	store, err := checkpoint.Open(f.dirs[0])
	check(t, err)
	_, err = store.Newest(func(state []byte) error {
		if want := `{"a":10,"b-1":10}`; string(state) != want {
			t.Errorf("the checkpoint holds %q, want %q", state, want)
		}
		return nil
	}, nil)
	check(t, err)
	f.scale(2, 2)
	f.start(0, 1)
	f.settle(2)
	f.verify()
}

func TestAnOldCheckpointLosesToWhatWasLearnedSince(t *testing.T) {
	t.Parallel()
	for _, restarted := range []bool{false, true} {
		t.Run(fmt.Sprint("the other has restarted: ", restarted), func(t *testing.T) {
			t.Parallel()
			f := running(t, 2, "a", "b-1")
			f.stop(1)
			old := f.snapshot(1)
			f.start(1)
			f.shrink(1, 2)
			f.send()
			if restarted {
				f.stop(0)
			}
			f.dirs[1] = old
			f.scale(2, 2)
			if restarted {
				f.start(0)
			}
			f.start(1)
			f.settle(2)
			f.verify()
		})
	}
}

func TestAGiverThatCrashedBeforeItForgotBringsNothingBack(t *testing.T) {
	t.Parallel()
	f := running(t, 2, "a", "b-1-2")
	f.stop(1)
	old := f.snapshot(1)
	f.scale(3, 3)
	f.start(1, 2)
	f.settle(3)
	f.send()
	f.stop(1, 2)
	f.dirs[1] = old
	f.start(1)
	f.pods[1].serves("/metrics", `connectivity{state="Full",step="step"} 1`)
	f.start(2)
	f.settle(3)
	f.verify()
}

func TestTheGiverKeepsAModelUntilTheTakerHasSavedIt(t *testing.T) {
	t.Parallel()
	f := running(t, 1, "a", "b-1")
	f.restoring.Store(new(func(shard int) error { return os.RemoveAll(f.dirs[shard]) }))
	f.scale(2, 2)
	f.start(1)
	f.await("the checkpoint to fail", func() bool { return f.reports[1].Reason == "CheckpointFailing" })
	f.pods[1].stop()
	if f.pods[1].wait() == nil {
		t.Fatal("the taker has saved its state after all")
	}
	f.restoring.Store(nil)
	f.start(1)
	f.settle(2)
	f.await("a report of the new pod", func() bool { return f.reports[1].Reason == "" })
	f.verify()
}

func TestASurplusShardDoesNotWaitForTheTakerOfADeletedSource(t *testing.T) {
	t.Parallel()
	f := running(t, 2, "a", "b-1", "c-1")
	f.do(func() { delete(f.producers, "c-1") })
	f.shrink(1, 2)
	f.verify()
}

func TestANewSourceWaitsOnlyBrieflyForAShardThatIsDown(t *testing.T) {
	t.Parallel()
	f := running(t, 2, "b-1")
	f.stop(0)
	f.add("new-1")
	f.pods[1].serves("/metrics", `input_connected{source="new-1",step="step"} 1`) // The test gives up before movePatience.
	f.pods[1].serves("/metrics", `handovers_total{result="lost",step="step"} 0`)
	f.verify()
}

func TestANewSourceDoesNotWaitForGoodForAShardThatIsHeldBack(t *testing.T) {
	before := transferTimeout
	t.Cleanup(func() { transferTimeout = before })
	transferTimeout = time.Second
	f := running(t, 1, "a", "b-1")
	f.stop(0) // Its checkpoint does not list the sources, so it may have any.
	f.scale(2, 2)
	f.start(0, 1)
	f.settle(2)

	held, release := context.WithCancel(t.Context())
	f.saving.Store(new(func() error {
		<-held.Done()
		return nil
	}))
	f.add("new-1")
	f.pods[1].serves("/metrics", `input_connected{source="new-1",step="step"} 1`)
	release()
	f.verify()
}

func TestAModelThatCannotBeHadIsReported(t *testing.T) {
	lost := func(t *testing.T, f *fleet, cause string) {
		f.await(cause, func() bool {
			r := f.reports[0].degradation
			return r.Reason == "ModelsLost" && strings.Contains(r.Message, " of its sources started without") && strings.Contains(r.Message, cause)
		})
		f.pods[0].serves("/metrics", `handovers_total{result="lost",step="step"} 2`)
		f.send()
		f.do(func() {
			if got := f.seen["b-1"][19]; got != (sighting{20, 10}) {
				t.Errorf("the last sample was %+v, want number 20 as the tenth of a new model", got)
			}
		})
	}
	t.Run("its shard stays down, and forgets its copy when it is back", func(t *testing.T) {
		before := movePatience
		t.Cleanup(func() { movePatience = before })
		movePatience = 300 * time.Millisecond
		f := running(t, 2, "b-1", "c-1")
		f.stop(1)
		f.scale(1, 2)
		lost(t, f, "pod 1 gave no answer: it is not running")
		f.start(1)
		f.pods[1].serves("/metrics", `connectivity{state="Full",step="step"} 1`)
		f.settle(1)
	})
	t.Run("its shard is removed between the offer and the fetch", func(t *testing.T) {
		f := running(t, 2, "b-1", "c-1")
		f.saving.Store(new(func() error {
			f.scale(1, 1, 0)
			return errors.New("it is evicted")
		}))
		f.scale(1, 2)
		if f.pods[1].wait() == nil {
			t.Fatal("the giver has outlived its failure")
		}
		lost(t, f, "pod 1 ")
	})
	t.Run("the step refuses it", func(t *testing.T) {
		f := running(t, 2, "b-1", "c-1")
		f.restoring.Store(new(func(int) error { return errors.New("it is from a later release") }))
		f.shrink(1, 2)
		lost(t, f, "the step refuses the state from pod 1: it is from a later release")
	})
}

func TestAfterAPartitionTheModelThatWasUsedLastGoesOn(t *testing.T) {
	before := movePatience
	t.Cleanup(func() { movePatience = before })
	movePatience = 300 * time.Millisecond
	// The first shard has had ten samples. The other gets so many tens, and the first ten more.
	for tens, want := range map[int]sighting{2: {40, 30}, 0: {20, 20}} {
		t.Run(fmt.Sprint(tens), func(t *testing.T) {
			f := running(t, 1, "a", "b-1")
			f.do(func() { f.cutOff = true })
			f.scale(2, 2)
			f.start(1)
			f.pods[1].serves("/metrics", `handovers_total{result="lost",step="step"} 1`)
			f.pods[0].serves("/metrics", `bitflow_step_sources{step="step"} 1`)
			for range tens {
				f.send()
			}
			f.stop(1) // It forgets that it has yet to tell the other.
			f.scale(1, 2, 1)
			f.do(func() { f.cutOff = false })
			f.start(1)
			f.shrink(1, 2)
			f.send()
			f.do(func() {
				if seen := f.seen["b-1"]; seen[len(seen)-1] != want {
					t.Errorf("the last sample was %+v, want %+v", seen[len(seen)-1], want)
				}
			})
		})
	}
}

func TestOnlyACallWithTheStepsKeyIsAnswered(t *testing.T) {
	t.Parallel()
	f := running(t, 1, "b-1")
	f.scale(2, 2)
	fetch := func(key byte, pod string) (reply peerReply, err error) {
		caller := peer.Network{Port: agentPort, Locate: func(context.Context) (peer.Directory, error) {
			return peer.Directory{Addresses: map[string]string{pod: f.pods[0].address}, Key: append(make([]byte, 31), key)}, nil
		}}
		err = caller.Call(t.Context(), pod, peerRequest{Verb: verbFetch, Shards: 2, Sources: []string{"b-1"}}, &reply)
		return reply, err
	}
	eventually(t, "the state", func() bool {
		reply, _ := fetch(0, "0")
		return string(reply.States["b-1"]) == "10"
	})
	for key, pod := range map[byte]string{1: "0", 0: "another"} {
		if _, err := fetch(key, pod); err == nil || !strings.Contains(err.Error(), "403") {
			t.Errorf("with key %d, for pod %s: got %v, want a refusal", key, pod, err)
		}
	}
}

// Users' volumes hold such states.
func TestTheStateOfAShardIsRead(t *testing.T) {
	const state = "bitflow-shard/1\n" + `{"sources":{"a":{"version":7},"b":{"version":8,"left":"2026-01-01T00:00:00Z"}},"unlisted":true}` + "\nits\nown"
	held, own, err := splitState([]byte(state))
	check(t, err)
	if string(own) != "its\nown" || held.Sources["b"].Version != 8 || string(held.join(own)) != state {
		t.Errorf("got %+v and %q", held, own)
	}
}

func TestTheStopwatchLeavesOutWaits(t *testing.T) {
	var w stopwatch
	for _, change := range [][2]int{{1, 0}, {0, 1}, {0, -1}, {-1, 0}, {0, 0}} {
		w.count(change[0], change[1])
		w.since = w.since.Add(-time.Hour)
	}
	if got := w.count(0, 0).Round(time.Hour); got != 2*time.Hour {
		t.Errorf("got %v, want the two hours before and after the wait", got)
	}
}
