package kafka

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka does not say whether it has handed a record out before. So before records are delivered, how far they reach is
// committed as the metadata of the offset, and whoever reads the partition next counts those below it as repeats.
const handedOutFormat = "bitflow/1:read %d"

// noteTimeout is how long records wait for that note. Without it, only the count of repeats may be low.
const noteTimeout = 2 * time.Second

// position is the offset after a record.
type position struct {
	partition int32
	kgo.EpochOffset
}

// offsets are those of the partitions that the group has given this member.
type offsets struct {
	topic string
	// committing keeps an older offset from overtaking a newer one.
	committing chan struct{}

	mu    sync.Mutex
	owned map[int32]*partition
}

type partition struct {
	// secured is the first record that a crash would have to repeat. Its offset is negative while unknown.
	secured kgo.EpochOffset
	// handedOut is the offset after the last record that any member has polled, and inherited what that was when this one took over.
	handedOut, inherited int64
}

func newOffsets(topic string) *offsets {
	return &offsets{topic: topic, committing: make(chan struct{}, 1), owned: map[int32]*partition{}}
}

// fetched hears what was committed for partitions that have just been assigned.
func (o *offsets) fetched(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	own := func(number int32, committed kgo.EpochOffset, metadata *string) {
		p := &partition{secured: committed}
		if metadata != nil {
			_, _ = fmt.Sscanf(*metadata, handedOutFormat, &p.inherited) // Another program may have committed.
		}
		p.handedOut, o.owned[number] = p.inherited, p
	}
	for _, group := range response.Groups {
		for _, topic := range group.Topics {
			for _, p := range topic.Partitions {
				own(p.Partition, kgo.EpochOffset{Epoch: p.LeaderEpoch, Offset: p.Offset}, p.Metadata)
			}
		}
	}
	for _, topic := range response.Topics { // before Kafka 3
		for _, p := range topic.Partitions {
			own(p.Partition, kgo.EpochOffset{Epoch: p.LeaderEpoch, Offset: p.Offset}, p.Metadata)
		}
	}
	return nil
}

func (o *offsets) forget(partitions []int32) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, number := range partitions {
		delete(o.owned, number)
	}
}

// handOut notes records that are about to be delivered. It returns the offsets below which they are repeats.
func (o *offsets) handOut(ctx context.Context, client *kgo.Client, records []*kgo.Record) map[int32]int64 {
	repeatsBefore := map[int32]int64{}
	o.mu.Lock()
	for _, record := range records {
		if p := o.owned[record.Partition]; p != nil {
			if p.secured.Offset < 0 {
				p.secured = kgo.EpochOffset{Epoch: -1, Offset: record.Offset}
			}
			p.handedOut, repeatsBefore[record.Partition] = max(p.handedOut, record.Offset+1), p.inherited
		}
	}
	o.mu.Unlock()
	if len(repeatsBefore) > 0 {
		ctx, cancel := context.WithTimeout(ctx, noteTimeout)
		defer cancel()
		_ = o.commit(ctx, client)
	}
	return repeatsBefore
}

// handBack takes the note back for records that will not be delivered after all. The next commit says so.
func (o *offsets) handBack(records []*kgo.Record) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, record := range records {
		if p := o.owned[record.Partition]; p != nil {
			p.handedOut = max(p.inherited, min(p.handedOut, record.Offset))
		}
	}
}

// secure commits the offsets after records whose effect is safe.
func (o *offsets) secure(ctx context.Context, client *kgo.Client, secured []position) error {
	o.mu.Lock()
	for _, after := range secured {
		if p := o.owned[after.partition]; p != nil {
			p.secured = after.EpochOffset
		}
	}
	o.mu.Unlock()
	return o.commit(ctx, client)
}

func (o *offsets) commit(ctx context.Context, client *kgo.Client) (err error) {
	select {
	case o.committing <- struct{}{}:
		defer func() { <-o.committing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	secured, notes := map[int32]kgo.EpochOffset{}, map[int32]string{}
	o.mu.Lock()
	for number, p := range o.owned {
		if p.secured.Offset >= 0 {
			secured[number], notes[number] = p.secured, fmt.Sprintf(handedOutFormat, p.handedOut)
		}
	}
	o.mu.Unlock()
	if len(secured) == 0 {
		return nil
	}
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, topic := range request.Topics {
			for i, p := range topic.Partitions {
				topic.Partitions[i].Metadata = new(notes[p.Partition])
			}
		}
		return nil
	})
	client.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{o.topic: secured},
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, failure error) {
			if err = failure; err != nil {
				return
			}
			for _, topic := range response.Topics {
				for _, p := range topic.Partitions {
					err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
				}
			}
		})
	return err
}
