package window_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/window"
)

// seconds keeps the times of up to four samples.
type seconds struct {
	List []int64
	// Values each take as much memory as a further stream.
	Values int
}

func (s *seconds) Add(sample *stream.Sample) bool {
	if len(s.List) == 4 {
		return false
	}
	s.List, s.Values = append(s.List, sample.Time.Unix()), s.Values+len(sample.Values)
	return true
}

// Memory is so much that a Set's own share does not count.
func (s *seconds) Memory() int { return (1+s.Values)*perStream - 10_000 }

const perStream = 1_000_000

type recorder struct {
	*window.Set[seconds, *seconds]
	streams int64 // for which there is memory
	events  []string
}

func newRecorder(size window.Size) *recorder {
	r := &recorder{streams: 100_000}
	r.Set = window.NewSet[seconds](window.Options[seconds]{
		Kind: "test", Size: size, Memory: func() int64 { return r.streams * perStream },
		Closed: func(w *window.Window[seconds]) error {
			r.events = append(r.events, fmt.Sprint(w.Tags["host"], "@", w.Start.Unix(), w.Content.List))
			return nil
		},
		Late:       func(w *window.Window[seconds]) { r.events = append(r.events, fmt.Sprint("late ", w.Content.List)) },
		TurnedAway: func(tags stream.Tags) { r.events = append(r.events, fmt.Sprint("no room for ", tags)) },
	})
	return r
}

func (r *recorder) add(host string, times ...int64) {
	for _, at := range times {
		_ = r.Add(0, &stream.Sample{Time: time.Unix(at, 0), Tags: stream.Tags{}.With("host", host)}) // Only Closed could fail.
	}
}

// inTurns gives each host, which is a letter, a sample at each time.
func (r *recorder) inTurns(hosts string, times ...int64) {
	for _, at := range times {
		for _, host := range hosts {
			r.add(string(host), at)
		}
	}
}

func (r *recorder) noteCrowding() {
	crowded, streams := r.Crowded()
	r.events = append(r.events, fmt.Sprint("crowded ", crowded, " with ", streams))
}

// file plays one stream to its end.
func file(times ...int64) func(*recorder) {
	return func(r *recorder) {
		r.add("a", times...)
		_ = r.Finish()
	}
}

func TestWindows(t *testing.T) {
	seven, three := window.Size{Length: 7 * time.Second}, window.Size{Count: 3}
	for name, tc := range map[string]struct {
		size window.Size
		play func(*recorder)
		want []string
	}{
		"time windows are aligned to 1970, and empty ones are left out": {
			seven, func(r *recorder) { r.add("a", -1, 0, 6, 7, 30, 31) }, []string{"a@-7 [-1]", "a@0 [0 6]", "a@7 [7]"},
		},
		"order matters only between windows": {
			seven, func(r *recorder) { r.add("a", 9, 8, 6, 14) }, []string{"late [6]", "a@7 [9 8]"},
		},
		"each stream has its own time": {
			seven, func(r *recorder) { r.add("a", 70); r.add("b", 1, 8); _ = r.Finish() }, []string{"b@0 [1]", "a@70 [70]", "b@7 [8]"},
		},
		"a count window closes with its last sample, whatever the times": {
			three, func(r *recorder) { r.add("a", 5, 1, 9, 2); _ = r.Wait(time.Hour) }, []string{"a@5 [5 1 9]"},
		},
		"a full window goes on in a second one": {
			seven, func(r *recorder) { r.add("a", 0, 1, 2, 3, 4, 7) }, []string{"a@0 [0 1 2 3]", "a@0 [4]"},
		},
		"only a silent stream's window is closed by waiting": {
			seven, func(r *recorder) {
				r.add("a", 1)
				r.add("b", 1)
				_ = r.Wait(12 * time.Second)
				r.add("b", 2)
				_ = r.Wait(time.Second)
			}, []string{"a@0 [1]"},
		},
		"a wrong clock splits no window":      {seven, file(1, 7000, 2, 8), []string{"a@7000 [7000]", "a@0 [1 2]", "a@7 [8]"}},
		"a wrong clock in the first sample":   {seven, file(7000, 1, 2, 8), []string{"a@7000 [7000]", "a@0 [1 2]", "a@7 [8]"}},
		"a wrong clock in the last sample":    {seven, file(1, 7000), []string{"a@0 [1]", "a@7000 [7000]"}},
		"a clock that is a little ahead":      {seven, file(1, 9, 2, 3, 8), []string{"a@0 [1]", "a@0 [2 3]", "a@7 [9 8]"}},
		"a clock that is far behind":          {seven, file(71, 1, 72), []string{"late [1]", "a@70 [71 72]"}},
		"a clock that is set back":            {seven, file(64, 71, 72, 1, 8, 15), []string{"a@63 [64]", "a@70 [71 72]", "a@0 [1]", "a@7 [8]", "a@14 [15]"}},
		"late samples at the end":             {seven, file(1, 8, 9, 2, 3), []string{"a@0 [1]", "late [2 3]", "a@7 [8 9]"}},
		"newest first":                        {seven, file(22, 21, 15, 14, 8, 7, 1), []string{"a@21 [22 21]", "a@14 [15 14]", "a@7 [8 7]", "a@0 [1]"}},
		"samples further apart than a window": {seven, file(1, 71, 141), []string{"a@0 [1]", "a@70 [71]", "a@140 [141]"}},
		"the first window that there is":      {window.Size{Length: time.Hour}, file(-9223372036, -9223372035), []string{"a@-9223372037 [-9223372036 -9223372035]"}},
		"a jump ahead that is not taken back soon counts": {
			seven, func(r *recorder) { r.add("a", 1, 71); _ = r.Wait(2 * time.Second) }, []string{"a@0 [1]"},
		},
		"a slow stream has longer to take it back": {
			seven, func(r *recorder) {
				for _, at := range []int64{0, 7000, 6, 9} {
					r.add("a", at)
					_ = r.Wait(3 * time.Second)
				}
			}, []string{"a@7000 [7000]", "a@0 [0 6]"},
		},
		"without room, only the newcomer's windows are cut short": {
			seven, func(r *recorder) { r.streams = 2; r.inTurns("abc", 1, 2); r.inTurns("ab", 7); r.noteCrowding() },
			[]string{"no room for host=c", "c@0 [1]", "no room for host=c", "c@0 [2]", "a@0 [1 2]", "b@0 [1 2]", "crowded true with 2"},
		},
		"a stream that leaps in size pushes no other out": {
			seven, func(r *recorder) {
				r.streams = 5
				r.inTurns("abc", 1)
				_ = r.Add(0, &stream.Sample{Time: time.Unix(2, 0), Tags: stream.Tags{}.With("host", "a"), Values: make([]float64, 3)})
				r.inTurns("bc", 2, 7)
			},
			[]string{"no room for host=a", "a@0 [1 2]", "b@0 [1 2]", "c@0 [1 2]"},
		},
		"a stream keeps its room between two windows": {
			three, func(r *recorder) {
				r.streams = 1
				r.add("a", 1)
				r.add("b", 1)
				r.add("a", 2, 3)
				r.add("b", 2)
				r.add("a", 4, 5, 6)
			},
			[]string{"no room for host=b", "b@1 [1]", "a@1 [1 2 3]", "no room for host=b", "b@2 [2]", "a@4 [4 5 6]"},
		},
		"a stream that is dead by the samples' times makes room": {
			three, func(r *recorder) { r.streams = 1; r.add("a", 1); r.add("b", 400, 401, 402); r.noteCrowding() },
			[]string{"a@1 [1]", "b@400 [400 401 402]", "crowded false with 0"},
		},
		"a stream that is dead by the clock makes room": {
			three, func(r *recorder) { r.streams = 1; r.add("a", 1); _ = r.Wait(time.Hour); r.add("b", 1) }, []string{"a@1 [1]"},
		},
		"a slow stream is not dead": {
			three, func(r *recorder) { r.streams = 1; r.add("a", 0, 3600); r.add("b", 7200) }, []string{"no room for host=b", "b@7200 [7200]"},
		},
		"the limit moves while the step runs": {
			three, func(r *recorder) {
				r.inTurns("abc", 1)
				r.add("a", 2)
				r.streams = 2
				_ = r.Wait(time.Second)
				r.noteCrowding()
				r.streams = 4
				_ = r.Wait(time.Second)
				r.noteCrowding()
			}, []string{"no room for host=c", "c@1 [1]", "crowded true with 2", "crowded false with 2"},
		},
		"crowding ends when the newcomers stay away": {
			three, func(r *recorder) { r.streams = 1; r.inTurns("ab", 1); _ = r.Wait(6 * time.Minute); r.noteCrowding() },
			[]string{"no room for host=b", "b@1 [1]", "crowded false with 1"},
		},
	} {
		r := newRecorder(tc.size)
		tc.play(r)
		if diff := cmp.Diff(tc.want, r.events); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestEverySampleIsInOneWindowOrCountedAsLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRecorder(rapid.SampledFrom([]window.Size{{Count: 3}, {Length: 7 * time.Second}}).Draw(t, "size"))
		samples, got := rapid.IntRange(0, 80).Draw(t, "samples"), 0
		for range samples {
			r.streams = rapid.Int64Range(0, 5).Draw(t, "room")
			r.add(rapid.StringMatching("[abc]").Draw(t, "host"), rapid.Int64Range(-30, 700).Draw(t, "time"))
			_ = r.Wait(time.Duration(rapid.IntRange(0, 400).Draw(t, "pause")) * time.Second)
		}
		_ = r.Finish()
		for _, event := range r.events {
			_, list, _ := strings.Cut(event, "[")
			got += len(strings.Fields(list))
		}
		if _, streams := r.Crowded(); got != samples || streams != 0 {
			t.Fatalf("%d of %d samples, and %d streams left: %q", got, samples, streams, r.events)
		}
	})
}

func TestARestartChangesNoWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]window.Size{{Count: 3}, {Length: 7 * time.Second}}).Draw(t, "size")
		steady, restarted := newRecorder(size), newRecorder(size)
		for i := range rapid.Int64Range(0, 60).Draw(t, "samples") {
			host, at := rapid.StringMatching("[abc]").Draw(t, "host"), i+rapid.Int64Range(-20, 20).Draw(t, "jitter")
			steady.add(host, at)
			restarted.add(host, at)
			saved, err := restarted.Save()
			next := newRecorder(size)
			if err := errors.Join(err, next.Restore(saved)); err != nil {
				t.Fatal(err)
			}
			next.events, restarted = restarted.events, next
		}
		err := errors.Join(steady.Finish(), restarted.Finish())
		if diff := cmp.Diff(steady.events, restarted.events); diff != "" || err != nil {
			t.Fatal(err, diff)
		}
	})
}

func TestARestoredWindowThatDoesNotFitTheSizeIsClosed(t *testing.T) {
	for _, tc := range []struct {
		before, after window.Size
		want          []string
	}{
		{window.Size{Count: 3}, window.Size{Count: 2}, []string{"a@14 [14 15]", "a@16 [16]"}},
		{window.Size{Length: 7 * time.Second}, window.Size{Length: time.Minute}, []string{"a@14 [14 15]", "a@0 [16]"}},
	} {
		before, after := newRecorder(tc.before), newRecorder(tc.after)
		before.add("a", 14, 15)
		saved, err := before.Save()
		err = errors.Join(err, after.Restore(saved))
		after.add("a", 16)
		if err := errors.Join(err, after.Finish()); err != nil || !slices.Equal(after.events, tc.want) {
			t.Errorf("%v: got %q, %v; want %q", tc.after, after.events, err, tc.want)
		}
	}
}

func TestABadStateIsRefused(t *testing.T) {
	for _, state := range []string{"", "detect/1\n", "test\nnonsense"} {
		if newRecorder(window.Size{Count: 1}).Restore([]byte(state)) == nil {
			t.Errorf("%q was restored", state)
		}
	}
}
