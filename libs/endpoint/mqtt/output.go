package mqtt

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/internal/broker"
	"bitflow.com/bitflow/libs/stream"
)

// tooLarge is how Mosquitto answers a message beyond its message_size_limit, although the specification has it only for a disconnection.
const tooLarge = packets.DisconnectPacketTooLarge

// Open implements [endpoint.Sink].
func (t *target) Open(ctx context.Context, out *endpoint.Outlet) (endpoint.Sender, error) {
	clientID := cmp.Or(t.clientID, "bitflow"+rand.Text()[:16]) // Every broker takes 23 letters and digits.
	line := broker.KeepLine(ctx, out, func(ctx context.Context) (*connection, <-chan struct{}, error) {
		conn, err := t.connect(ctx, out.Access, paho.ClientConfig{}, &paho.Connect{ClientID: clientID, CleanStart: true})
		if err != nil {
			return nil, nil, err
		}
		out.Log.Info("Connected")
		return conn, conn.Done(), nil
	})
	return &sender{t, out, line}, nil
}

type sender struct {
	*target
	out *endpoint.Outlet
	*broker.Line[*connection]
}

// Send waits for each acknowledgement, as the library tells of a refusal only then.
func (s *sender) Send(ctx context.Context, batch []stream.Sample) (int, error) {
	conn, err := s.Get(ctx)
	if err != nil {
		return 0, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.cut() })()
	packing := broker.Packing{Format: s.format}
	if conn.limit > 0 {
		packing.Limit = max(1, conn.limit-len(s.topic)-headerRoom)
	}
	messages := packing.Pack(batch)
	for i := range messages {
		m := &messages[i]
		if m.Err == nil {
			m.Err = s.publish(ctx, conn, m.Payload)
		}
		if m.Err != nil && !endpoint.IsRefused(m.Err) {
			break
		}
	}
	return broker.Account(s.out, messages)
}

func (s *sender) publish(ctx context.Context, conn *connection, payload []byte) error {
	answer, err := conn.Publish(ctx, &paho.Publish{Topic: s.topic, QoS: atLeastOnce, Payload: payload})
	switch {
	case err == nil:
	case answer == nil:
		conn.Close()
	case answer.ReasonCode == tooLarge:
		return endpoint.Refused(fmt.Errorf("the broker takes no message of %d bytes", len(payload)))
	case answer.ReasonCode == packets.PubackPayloadFormatInvalid:
		return endpoint.Refused(err)
	}
	return err
}
