package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/internal/broker"
)

const (
	// These are for a consumer that Bitflow creates. One that exists keeps its own.
	ackWait, maxAckPending = 15 * time.Second, 8192
	// prefetched is how many messages wait in memory while the step is busy.
	prefetched = 64
)

// Receive implements [endpoint.Source].
func (t *target) Receive(ctx context.Context, in *endpoint.Inlet) error {
	r := &reader{target: t, in: in, unpacker: broker.Unpacker{In: in, Format: t.format}}
	in.Retry(ctx, func() error {
		conn, err := t.connect(ctx, in.Access, in.Log)
		if err != nil {
			return err
		}
		defer conn.Close()
		if t.stream == "" {
			return r.subscribe(ctx, conn)
		}
		return r.consume(ctx, conn)
	})
	return nil
}

type reader struct {
	*target
	in       *endpoint.Inlet
	unpacker broker.Unpacker
	handled  recent
}

// subscribe reads core NATS, which has no acknowledgements, and waits for nobody.
func (r *reader) subscribe(ctx context.Context, conn *connection) error {
	subscription, err := conn.QueueSubscribeSync(r.subject, r.queue)
	if err != nil {
		return err
	}
	if err := cmp.Or(subscription.SetPendingLimits(-1, broker.MaxMessage), conn.FlushTimeout(broker.Timeout)); err != nil {
		return err
	}
	defer r.in.Link.Connect()()
	r.in.Log.Info("Subscribed")
	for missed := 0; ; {
		message, err := subscription.NextMsgWithContext(ctx)
		switch {
		case errors.Is(err, nats.ErrSlowConsumer):
			dropped, _ := subscription.Dropped() // The next read meets the same error.
			for ; missed < dropped; missed++ {
				r.in.Bad(errors.New("it was dropped, as the step is behind and core NATS does not wait; use a stream"))
			}
		case errors.Is(err, nats.ErrPermissionViolation):
			return endpoint.Refused(err)
		case err != nil:
			return err
		default:
			if err := r.unpacker.Deliver(message.Data, false, func() string { return message.Subject }); err != nil {
				return err
			}
		}
	}
}

// consume reads a stream through a durable pull consumer.
func (r *reader) consume(ctx context.Context, conn *connection) error {
	consumer, err := r.consumerOn(ctx, conn)
	if err != nil {
		return err
	}
	defer r.in.Link.Connect()()
	info := consumer.CachedInfo()
	if info.NumAckPending > 0 {
		// The server hands out new messages until the unacknowledged ones are due again, which would put those out of order.
		wait := min(info.Config.AckWait, time.Minute) + time.Second/2
		r.in.Log.Info("Waiting for unacknowledged messages to be handed out again", zap.Int("messages", info.NumAckPending), zap.Duration("wait", wait))
		select {
		case <-time.After(wait):
		case <-conn.lost.Done():
		case <-ctx.Done():
			return nil
		}
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(prefetched), jetstream.PullExpiry(broker.Timeout))
	if err != nil {
		return err
	}
	defer messages.Stop()
	r.in.Log.Info("Subscribed", zap.String("consumer", info.Name))

	lasting, end := context.WithCancel(r.in.Lasting)
	defer end()
	defer context.AfterFunc(conn.lost, end)()
	defer context.AfterFunc(ctx, messages.Drain)() // What is prefetched would make the next pod wait.
	defer context.AfterFunc(lasting, messages.Stop)()
	ledger := &broker.Ledger[string]{Secured: r.in.Secured, Ack: conn.ack, Window: info.Config.MaxAckPending, Patience: info.Config.AckWait / 3}
	if ledger.Window <= 0 || ledger.Window > maxAckPending {
		ledger.Window = maxAckPending
	}
	defer ledger.Start(lasting)()
	for due := overdue(messages, info); ; due = nil {
		if due == nil {
			message, err := messages.Next()
			if err != nil {
				return cmp.Or(context.Cause(conn.lost), err)
			}
			due = append(due, message)
		}
		for _, message := range due {
			if err := r.deliver(message); err != nil {
				return err
			}
			ledger.Add(message.Reply()) // The message itself would keep its payload in memory.
		}
	}
}

// overdue takes the messages that an earlier connection has left unacknowledged, and sorts them.
// The server hands them out again in the order in which it has given up on them.
func overdue(messages jetstream.MessagesContext, info *jetstream.ConsumerInfo) (due []jetstream.Msg) {
	sequence := func(message jetstream.Msg) uint64 {
		if about, err := message.Metadata(); err == nil {
			return about.Sequence.Stream
		}
		return 0 // deliver meets the same error.
	}
	for size := 0; len(due) < info.NumAckPending && size < broker.MaxMessage; {
		message, err := messages.Next(jetstream.NextMaxWait(time.Second)) // Another pod may have them.
		if err != nil {
			break
		}
		due, size = append(due, message), size+len(message.Data())
		if sequence(message) > info.Delivered.Stream {
			break
		}
	}
	slices.SortFunc(due, func(a, b jetstream.Msg) int { return cmp.Compare(sequence(a), sequence(b)) })
	return due
}

func (r *reader) deliver(message jetstream.Msg) error {
	about, err := message.Metadata()
	if err != nil {
		return err
	}
	id := messageID{about.Sequence.Stream, about.Timestamp.UnixNano()}
	if !r.handled.add(id) {
		return nil // The step was stalled or disconnected, and so could not acknowledge it in time.
	}
	where := func() string { return fmt.Sprintf("sequence %d, on %s", id.sequence, message.Subject()) }
	return r.unpacker.Deliver(message.Data(), about.NumDelivered > 1, where)
}

func (c *connection) ack(ctx context.Context, replies []string) error {
	for _, reply := range replies {
		if err := c.Publish(reply, []byte("+ACK")); err != nil {
			return err
		}
	}
	return c.FlushWithContext(ctx)
}

func (r *reader) consumerOn(ctx context.Context, conn *connection) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, broker.Timeout)
	defer cancel()
	name := cmp.Or(r.consumer, broker.DefaultName(r.in.Consumer, r.subject))
	consumer, err := conn.js.Consumer(ctx, r.stream, name)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		consumer, err = conn.js.CreateConsumer(ctx, r.stream, jetstream.ConsumerConfig{
			Durable: name, FilterSubject: r.subject, AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: maxAckPending,
		})
	}
	if _, answered := errors.AsType[jetstream.JetStreamError](err); answered {
		return nil, endpoint.Refused(fmt.Errorf("consumer %s of stream %s: %w", name, r.stream, err))
	} else if err != nil {
		return nil, err
	}
	switch config := consumer.CachedInfo().Config; {
	case config.AckPolicy != jetstream.AckExplicitPolicy:
		return nil, endpoint.Refused(fmt.Errorf("consumer %s needs explicit acknowledgements, or a crash would lose messages", name))
	case config.FilterSubject != "" && config.FilterSubject != r.subject:
		return nil, endpoint.Refused(fmt.Errorf("consumer %s reads the subject %s; name that subject, or another consumer", name, config.FilterSubject))
	}
	return consumer, nil
}

// messageID has the time too, as a stream that is made anew counts from 1 again.
type messageID struct {
	sequence uint64
	stored   int64
}

// recent is a set of at least the last maxAckPending messages.
type recent struct{ newer, older map[messageID]bool }

// add reports whether the message is new.
func (r *recent) add(id messageID) bool {
	if r.newer[id] || r.older[id] {
		return false
	}
	if r.newer == nil || len(r.newer) == maxAckPending {
		r.newer, r.older = map[messageID]bool{}, r.newer
	}
	r.newer[id] = true
	return true
}
