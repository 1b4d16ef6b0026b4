package broker

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"bitflow.com/bitflow/libs/stream"
)

func TestTheDefaultNameNeverChanges(t *testing.T) {
	if got, want := DefaultName("score.v2", "123456789"), "bitflow-score_v2-cbf43926"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPack(t *testing.T) {
	header, _ := stream.NewHeader("n")
	var batch []stream.Sample
	for _, host := range []string{"a", "a", "a", "b", "a"} {
		batch = append(batch, stream.Sample{Time: time.Unix(1, 0), Tags: stream.Tags{}.With("host", host), Header: header, Values: []float64{1}})
	}
	for name, c := range map[string]struct {
		Packing
		want []int // negative for samples that are refused
	}{
		"samples share a message":      {Packing{Format: stream.Binary}, []int{5}},
		"unless their tags are a key":  {Packing{Format: stream.Binary, ByTags: true}, []int{3, 1, 1}},
		"JSON has one object in each":  {Packing{Format: stream.JSON}, []int{1, 1, 1, 1, 1}},
		"the broker's limit holds":     {Packing{Format: stream.Binary, Limit: 13 + 2*24}, []int{2, 2, 1}},
		"what is beyond it is refused": {Packing{Format: stream.Binary, Limit: 30}, []int{-1, -1, -1, -1, -1}},
	} {
		var got []int
		for _, m := range c.Pack(batch) {
			if m.Err != nil {
				m.Samples = -m.Samples
			}
			got = append(got, m.Samples)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestTheLedgerAcknowledgesJustWhatACheckpointCovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var acked []int
		var urgent <-chan struct{}
		take, saved := make(chan struct{}), make(chan error)
		l := &Ledger[int]{Window: 8, Patience: time.Minute}
		l.Ack = func(_ context.Context, receipts []int) error { acked = append(acked, receipts...); return nil }
		l.Secured = func(_ context.Context, u <-chan struct{}, mark func()) error {
			urgent = u
			<-take
			mark()
			return <-saved
		}
		expect := func(wantUrgent bool, want ...int) {
			t.Helper()
			time.Sleep(2 * ackRetry)
			synctest.Wait()
			isUrgent := false
			select {
			case <-urgent:
				isUrgent = true
			default:
			}
			if !slices.Equal(acked, want) || isUrgent != wantUrgent {
				t.Fatalf("acknowledged %v, urgent: %v; want %v, %v", acked, isUrgent, want, wantUrgent)
			}
		}
		defer l.Start(t.Context())()

		l.Add(1)
		expect(false)
		l.Add(2) // while it waits for the checkpoint
		take <- struct{}{}
		expect(false)
		l.Add(3) // while that is being saved
		saved <- nil
		expect(false, 1, 2)

		time.Sleep(time.Minute)
		expect(true, 1, 2)
		take <- struct{}{}
		saved <- errors.New("the disk is full")
		expect(false, 1, 2)

		l.Add(4)
		l.Add(5)
		l.Add(6)
		expect(true, 1, 2)
		take <- struct{}{}
		saved <- nil
		expect(true, 1, 2, 3, 4, 5, 6)
	})
}
