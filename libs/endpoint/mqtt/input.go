package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session"
	"github.com/eclipse/paho.golang/paho/session/state"
	"go.uber.org/zap"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/internal/broker"
)

const (
	// receiveMaximum is how many unacknowledged messages the broker may send. The library keeps them in memory.
	receiveMaximum = 256
	// patience is short, as a broker may allow far fewer than that without saying so, and drops what its queue cannot hold.
	patience = time.Second
	// retainedIfNew asks for retained messages with the first subscription, and not with every reconnection.
	retainedIfNew = 1
)

var errLost = errors.New("the broker has closed the connection, as it also does when another client takes the same client_id")

// Receive implements [endpoint.Source].
func (t *target) Receive(ctx context.Context, in *endpoint.Inlet) error {
	unpacker := &broker.Unpacker{In: in, Format: t.format}
	in.Retry(ctx, func() error { return t.subscribe(ctx, in, unpacker) })
	return nil
}

// watchedSession tells when an acknowledgement has been written, which the library does a moment after it is asked to.
type watchedSession struct {
	session.SessionManager
	written chan struct{}
}

func (s watchedSession) Ack(p *packets.Publish) error {
	err := s.SessionManager.Ack(p)
	select {
	case s.written <- struct{}{}:
	default:
	}
	return err
}

func (t *target) subscribe(ctx context.Context, in *endpoint.Inlet, unpacker *broker.Unpacker) error {
	lasting, end := context.WithCancel(in.Lasting)
	defer end()
	messages := make(chan *paho.Publish)
	acks := watchedSession{state.NewInMemory(), make(chan struct{}, math.MaxUint16)}
	defer acks.Close()
	clientID := cmp.Or(t.clientID, broker.DefaultName(in.Consumer, t.topic))
	conn, err := t.connect(ctx, in.Access, paho.ClientConfig{
		Session: acks, EnableManualAcknowledgment: true, SendAcksInterval: 20 * time.Millisecond,
		OnClientError: func(error) { end() }, // Done would wait for the handler.
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			select {
			case messages <- r.Packet:
			case <-lasting.Done():
			}
			return true, nil
		}},
	}, &paho.Connect{ClientID: clientID, Properties: &paho.ConnectProperties{
		SessionExpiryInterval: new(uint32(t.sessionExpiry / time.Second)), ReceiveMaximum: new(uint16(receiveMaximum)),
		MaximumPacketSize: new(uint32(broker.MaxMessage + maxTextBytes + headerRoom)), RequestProblemInfo: true,
	}})
	if err != nil {
		return err
	}
	defer conn.Close()
	defer end()

	answer, err := conn.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: t.topic, QoS: atLeastOnce, RetainHandling: retainedIfNew}}})
	if answer != nil && len(answer.Reasons) == 1 && answer.Reasons[0] != atLeastOnce {
		return endpoint.Refused(fmt.Errorf("a subscription with QoS 1 is answered with 0x%02X", answer.Reasons[0]))
	} else if err != nil {
		return err
	}
	defer in.Link.Connect()()
	in.Log.Info("Subscribed", zap.String("client_id", clientID))

	ledger := &broker.Ledger[*paho.Publish]{Secured: in.Secured, Window: receiveMaximum, Patience: patience}
	ledger.Ack = func(ctx context.Context, handled []*paho.Publish) error {
		err := acknowledge(ctx, conn, handled, acks.written)
		if err != nil {
			end() // A packet's ID is used again, so acknowledging it once more could be taken for another message's.
		}
		return err
	}
	defer ledger.Start(lasting)()
	for {
		select {
		case message := <-messages:
			if err := unpacker.Deliver(message.Payload, message.Duplicate(), func() string { return message.Topic }); err != nil {
				return err
			}
			if message.QoS > 0 {
				ledger.Add(message)
			}
		case <-lasting.Done():
			return errLost
		case <-ctx.Done():
			return nil
		}
	}
}

func acknowledge(ctx context.Context, conn *connection, handled []*paho.Publish, written <-chan struct{}) error {
	for _, message := range handled {
		if err := conn.Ack(message); err != nil {
			return err
		}
	}
	for range handled {
		select {
		case <-written:
		case <-conn.Done():
			return errLost
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
