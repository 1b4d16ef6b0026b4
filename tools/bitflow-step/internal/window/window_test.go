package window_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"bitflow.com/bitflow/libs/stream"
	"bitflow.com/bitflow/tools/bitflow-step/internal/window"
)

// seconds keeps the times of up to four samples.
type seconds struct{ List []int64 }

func (s *seconds) Add(sample *stream.Sample) bool {
	if len(s.List) == 4 {
		return false
	}
	s.List = append(s.List, sample.Time.Unix())
	return true
}

type recorder struct {
	*window.Set[seconds, *seconds]
	events []string
}

func newRecorder(size window.Size) *recorder {
	r := new(recorder)
	r.Set = window.NewSet("test", size, func(w *window.Window[seconds]) error {
		r.events = append(r.events, fmt.Sprint(w.Tags["host"], "@", w.Start.Unix(), w.Content.List))
		return nil
	})
	return r
}

func (r *recorder) add(host string, times ...int64) {
	for _, at := range times {
		if err := r.Add(0, &stream.Sample{Time: time.Unix(at, 0), Tags: stream.Tags{}.With("host", host)}); errors.Is(err, window.ErrLate) {
			r.events = append(r.events, fmt.Sprint("late ", at))
		}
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
			seven, func(r *recorder) { r.add("a", -1, 0, 6, 7, 30) }, []string{"a@-7 [-1]", "a@0 [0 6]", "a@7 [7]"},
		},
		"order matters only between windows": {
			seven, func(r *recorder) { r.add("a", 9, 8, 6, 14) }, []string{"late 6", "a@7 [9 8]"},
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
		"a stream recovers from a sample of the far future": {
			seven, func(r *recorder) {
				r.add("a", 7000)
				_ = r.Wait(12 * time.Second)
				r.add("a", 1)
				_ = r.Wait(time.Second)
				r.add("a", 2, 7)
			}, []string{"late 1", "a@7000 [7000]", "a@0 [2]"},
		},
	} {
		r := newRecorder(tc.size)
		tc.play(r)
		if diff := cmp.Diff(tc.want, r.events); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestOneStreamTooManyClosesTheOldestWindow(t *testing.T) {
	r := newRecorder(window.Size{Count: 3})
	for i := range window.MaxStreams + 1 {
		r.add(strconv.Itoa(i), 1)
	}
	if want := []string{"0@1 [1]"}; !slices.Equal(r.events, want) {
		t.Errorf("got %q, want %q", r.events, want)
	}
}

func TestARestartChangesNoWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]window.Size{{Count: 3}, {Length: 7 * time.Second}}).Draw(t, "size")
		steady, restarted := newRecorder(size), newRecorder(size)
		for i := range rapid.Int64Range(0, 60).Draw(t, "samples") {
			host, at := rapid.StringMatching("[abc]").Draw(t, "host"), i+rapid.Int64Range(-5, 5).Draw(t, "jitter")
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
