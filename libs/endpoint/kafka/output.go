package kafka

import (
	"context"
	"errors"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/internal/broker"
	"bitflow.com/bitflow/libs/stream"
)

// maxBatch has room for the largest message, with its key.
const maxBatch = broker.MaxMessage + stream.MaxTagsSize + 1024

// Open implements [endpoint.Sink].
func (t *target) Open(ctx context.Context, out *endpoint.Outlet) (endpoint.Sender, error) {
	// The producer is idempotent and waits for all replicas, which are the library's defaults.
	client, err := t.newClient(ctx, out.Access,
		kgo.DefaultProduceTopic(t.topic), kgo.AllowAutoTopicCreation(), kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(maxBatch),
		kgo.AllowIdempotentProduceCancellation(), // It is cancelled only when the output is closed.
	)
	if err != nil {
		return nil, err
	}
	stopProbing := probe(ctx, client, func(err error) {
		out.SetConnected(err == nil)
		if err == nil {
			out.Log.Info("Connected")
		} else {
			out.Log.Warn("Not connected, retrying", zap.Error(err))
		}
	})
	return &sender{broker.Packing{Format: t.format, ByTags: true}, out, client, stopProbing}, nil
}

type sender struct {
	packing     broker.Packing
	out         *endpoint.Outlet
	client      *kgo.Client
	stopProbing func()
}

func (s *sender) Close() {
	s.stopProbing()
	s.client.Close()
}

func (s *sender) Send(ctx context.Context, batch []stream.Sample) (int, error) {
	messages := s.packing.Pack(batch)
	s.produce(ctx, messages)
	for i := range messages {
		if m := &messages[i]; unfit(m.Err) {
			// One such record fails all that were queued with it, so only on its own does it show which it was.
			m.Err = nil
			s.produce(ctx, messages[i:i+1])
			if unfit(m.Err) {
				m.Err = endpoint.Refused(m.Err)
			}
		}
	}
	return broker.Account(s.out, messages)
}

func unfit(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.InvalidRecord)
}

// produce keys each record by its tags, so that the samples of one stream stay in one partition, and in order.
func (s *sender) produce(ctx context.Context, messages []broker.Message) {
	var answers sync.WaitGroup
	for i := range messages {
		if m := &messages[i]; m.Err == nil {
			answers.Add(1)
			s.client.Produce(ctx, &kgo.Record{Key: []byte(m.Tags.String()), Value: m.Payload}, func(_ *kgo.Record, err error) {
				m.Err = err
				answers.Done()
			})
		}
	}
	answers.Wait()
}
