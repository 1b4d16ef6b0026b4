package nats

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/internal/broker"
	"bitflow.com/bitflow/libs/stream"
)

const (
	// headerRoom is kept free of the server's limit, which counts a message's headers too.
	headerRoom = 512
	// codeTooLarge is JetStream's for a message beyond the stream's max_msg_size.
	codeTooLarge jetstream.ErrorCode = 10054
)

// Open implements [endpoint.Sink].
func (t *target) Open(ctx context.Context, out *endpoint.Outlet) (endpoint.Sender, error) {
	s := &sender{target: t, out: out, run: rand.Text() + "-"}
	s.line = broker.KeepLine(ctx, out, func(ctx context.Context) (*connection, <-chan struct{}, error) {
		conn, err := t.connect(ctx, out.Access, out.Log)
		if err != nil {
			return nil, nil, err
		}
		return conn, conn.lost.Done(), nil
	})
	return s, nil
}

type sender struct {
	*target
	out  *endpoint.Outlet
	line *broker.Line[*connection]
	// run and done make a message's ID, by which the server stores only once what is sent again.
	run  string
	done int
}

func (s *sender) Close() { s.line.Close() }

func (s *sender) Send(ctx context.Context, batch []stream.Sample) (int, error) {
	conn, err := s.line.Get(ctx)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, broker.Timeout)
	defer cancel()
	defer context.AfterFunc(conn.lost, cancel)()
	messages := broker.Packing{Format: s.format, Limit: int(conn.MaxPayload()) - headerRoom}.Pack(batch)
	if s.stream == "" {
		err = s.publish(ctx, conn, messages)
	} else {
		err = s.store(ctx, conn, messages)
	}
	if err != nil {
		conn.Close()
		return 0, err
	}
	done, err := broker.Account(s.out, messages)
	s.done += done
	return done, err
}

// publish returns once the server has read the messages. Whether anybody has subscribed, it does not say.
func (s *sender) publish(ctx context.Context, conn *connection, messages []broker.Message) error {
	for _, m := range messages {
		if m.Err != nil {
			continue
		}
		if err := conn.Publish(s.subject, m.Payload); err != nil {
			return err
		}
	}
	return cmp.Or(conn.FlushWithContext(ctx), conn.LastError())
}

func (s *sender) store(ctx context.Context, conn *connection, messages []broker.Message) error {
	answers := make([]jetstream.PubAckFuture, len(messages))
	for i, m := range messages {
		if m.Err != nil {
			continue
		}
		var err error
		answers[i], err = conn.js.PublishMsgAsync(&nats.Msg{Subject: s.subject, Data: m.Payload},
			jetstream.WithMsgID(s.run+strconv.Itoa(s.done+m.First)), jetstream.WithExpectStream(s.stream), jetstream.WithRetryAttempts(0))
		if err != nil {
			return err
		}
	}
	for i, answer := range answers {
		if answer == nil {
			continue
		}
		select {
		case <-answer.Ok():
		case err := <-answer.Err():
			messages[i].Err = s.explain(err)
		case <-ctx.Done():
			return cmp.Or(conn.LastError(), context.Cause(conn.lost), ctx.Err())
		}
	}
	return nil
}

func (s *sender) explain(err error) error {
	if answer, ok := errors.AsType[*jetstream.APIError](err); ok && answer.ErrorCode == codeTooLarge {
		return endpoint.Refused(err)
	}
	if errors.Is(err, jetstream.ErrNoStreamResponse) {
		return fmt.Errorf("no stream takes the subject; create stream %s with it: %w", s.stream, err)
	}
	return err
}
