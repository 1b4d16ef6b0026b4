package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/internal/broker"
)

const (
	fetchBytes = 2 << 20
	// polledRecords bounds how many more repeats are counted after a crash than there are.
	polledRecords = 2000
	// leavingTime is how long a stop waits for a cluster that is away.
	leavingTime = 2 * time.Second
	// maxReceipts bounds the ledger. Kafka itself hands out any number of uncommitted records.
	maxReceipts = 1 << 17
)

// Receive implements [endpoint.Source].
func (t *target) Receive(ctx context.Context, in *endpoint.Inlet) error {
	in.Retry(ctx, func() error {
		r := &reader{
			in: in, unpacker: broker.Unpacker{In: in, Format: t.format}, offsets: newOffsets(t.topic),
			handled: map[int32]highWater{}, complaints: rate.Sometimes{First: 3, Interval: time.Minute},
		}
		return r.consume(ctx, t)
	})
	return nil
}

type reader struct {
	in         *endpoint.Inlet
	unpacker   broker.Unpacker
	client     *kgo.Client
	offsets    *offsets
	ledger     broker.Ledger[position]
	handled    map[int32]highWater
	complaints rate.Sometimes
}

func (r *reader) consume(ctx context.Context, t *target) (err error) {
	r.ledger.Secured, r.ledger.Window = r.in.Secured, maxReceipts
	r.ledger.Ack = func(ctx context.Context, secured []position) error { return r.offsets.secure(ctx, r.client, secured) }
	stopLedger := r.ledger.Start(r.in.Lasting)
	group := cmp.Or(t.group, broker.DefaultName(r.in.Consumer, t.topic))
	requests, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	r.client, err = t.newClient(ctx, r.in.Access, kgo.WithContext(requests),
		kgo.ConsumeTopics(t.topic), kgo.ConsumerGroup(group), kgo.DisableAutoCommit(), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ConsumeStartOffset(t.start), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.SessionTimeout(t.sessionTimeout), kgo.HeartbeatInterval(t.sessionTimeout/5),
		kgo.FetchMaxBytes(fetchBytes), kgo.MaxDecompressBatchBytes(maxBatch),
		kgo.OnOffsetsFetched(r.offsets.fetched),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, assigned map[string][]int32) {
			if partitions := assigned[t.topic]; len(partitions) > 0 {
				r.in.Log.Info("Subscribed", zap.String("group", group), zap.Int32s("partitions", partitions))
			}
		}),
		kgo.OnPartitionsRevoked(func(_ context.Context, _ *kgo.Client, revoked map[string][]int32) {
			if len(revoked[t.topic]) > 0 && ctx.Err() == nil {
				r.ledger.Settle(ctx) // Their next owner would repeat what is not committed.
			}
			r.offsets.forget(revoked[t.topic])
		}),
		kgo.OnPartitionsLost(func(_ context.Context, _ *kgo.Client, lost map[string][]int32) { r.offsets.forget(lost[t.topic]) }),
	)
	if err != nil {
		stopLedger()
		return endpoint.Refused(err)
	}
	defer r.client.Close() // It leaves the group, which hands the partitions on at once.
	defer func() { time.AfterFunc(leavingTime, abandon) }()
	defer stopLedger()
	defer r.watchConnection(ctx)()

	for {
		r.ledger.AwaitRoom(ctx)
		fetches := r.client.PollRecords(ctx, polledRecords)
		records := fetches.Records()
		if ctx.Err() != nil {
			return nil
		}
		if err := r.deliver(ctx, records); err != nil {
			return err
		}
		fetches.EachError(func(_ string, _ int32, err error) { r.cope(err) })
	}
}

func (r *reader) watchConnection(ctx context.Context) (stop func()) {
	disconnect := func() {}
	stopProbing := probe(ctx, r.client, func(err error) {
		disconnect()
		disconnect = func() {}
		if err == nil {
			disconnect = r.in.Link.Connect()
			r.in.Link.SetProblem(nil)
			r.in.Log.Info("Connected")
			return
		}
		r.in.Log.Warn("Not connected, retrying", zap.Error(err))
		if needsAPerson(err) {
			r.in.Link.SetProblem(err)
		}
	})
	return func() {
		stopProbing()
		disconnect()
	}
}

func (r *reader) deliver(ctx context.Context, records []*kgo.Record) error {
	repeatsBefore := r.offsets.handOut(ctx, r.client, records)
	for i, record := range records {
		if mark := r.handled[record.Partition]; !mark.covers(record) {
			where := func() string { return fmt.Sprintf("partition %d, offset %d", record.Partition, record.Offset) }
			if err := r.unpacker.Deliver(record.Value, record.Offset < repeatsBefore[record.Partition], where); err != nil {
				return err
			}
			r.handled[record.Partition] = mark.raisedBy(record)
		}
		r.ledger.Add(position{record.Partition, kgo.EpochOffset{Epoch: record.LeaderEpoch, Offset: record.Offset + 1}})
		if ctx.Err() != nil {
			r.offsets.handBack(records[i+1:])
			break
		}
	}
	return nil
}

// cope deals with an error of a poll. The client goes on by itself after all but one.
func (r *reader) cope(err error) {
	if large, ok := errors.AsType[*kgo.ErrDecompressTooLarge](err); ok {
		r.in.Bad(fmt.Errorf("partition %d, offset %d: the batch unpacks to more than %d bytes", large.Partition, large.Offset, maxBatch))
		next := kgo.EpochOffset{Epoch: large.Epoch, Offset: large.NextOffset}
		r.client.SetOffsets(map[string]map[int32]kgo.EpochOffset{large.Topic: {large.Partition: next}})
		r.ledger.Add(position{large.Partition, next})
		return
	}
	if needsAPerson(err) {
		r.in.Link.SetProblem(err)
	}
	r.complaints.Do(func() { r.in.Log.Warn("Kafka reports an error", zap.Error(err)) })
}

// highWater is how far this process has handled a partition. After a rebalance it is sent back to the last commit.
type highWater struct {
	next   int64
	epoch  int32
	newest time.Time
}

// covers looks beyond the offset, since a log that was truncated or made anew has other records at the same offsets.
func (h highWater) covers(record *kgo.Record) bool {
	return record.Offset < h.next && record.LeaderEpoch <= h.epoch && !record.Timestamp.After(h.newest)
}

func (h highWater) raisedBy(record *kgo.Record) highWater {
	h.next, h.epoch = record.Offset+1, record.LeaderEpoch
	if record.Timestamp.After(h.newest) {
		h.newest = record.Timestamp
	}
	return h
}
