package broker

import (
	"bytes"
	"fmt"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/stream"
)

// packedSize is how large a message of several samples gets.
const packedSize = 64 << 10

// Message is a whole stream, with its header, so that it can be read without any other.
type Message struct {
	Payload []byte
	// Tags are those of its first sample.
	Tags stream.Tags
	// First is the position of that sample in the batch.
	First, Samples int
	// Err is why it has not been published. One that [endpoint.Refused] has marked is final.
	Err error
}

// Packing says how to make messages.
type Packing struct {
	Format stream.Format
	// Limit is the broker's own, or zero.
	Limit int
	// ByTags keeps samples with different tags in different messages.
	ByTags bool
}

// Pack keeps the order of the samples. The rest of a batch, from the start of any message, gives the same messages again.
func (p Packing) Pack(batch []stream.Sample) (messages []Message) {
	if p.Limit <= 0 || p.Limit > MaxMessage {
		p.Limit = MaxMessage
	}
	for first := 0; first < len(batch); {
		m := p.packOne(batch[first:])
		m.First, first = first, first+m.Samples
		messages = append(messages, m)
	}
	return messages
}

func (p Packing) packOne(samples []stream.Sample) Message {
	var payload bytes.Buffer
	writer := stream.NewWriter(&payload, p.Format)
	m := Message{Tags: samples[0].Tags, Samples: 1}
	if err := writer.Write(&samples[0]); err != nil {
		m.Err = endpoint.Refused(err)
		return m
	} else if payload.Len() > p.Limit {
		m.Err = endpoint.Refused(fmt.Errorf("a sample takes %d bytes, and a message at most %d", payload.Len(), p.Limit))
		return m
	}
	size := payload.Len()
	// Other programs expect a JSON message to be one object.
	for ; m.Samples < len(samples) && p.Format != stream.JSON; m.Samples++ {
		next := &samples[m.Samples]
		if p.ByTags && next.Tags != m.Tags || writer.Write(next) != nil || payload.Len() > min(packedSize, p.Limit) {
			break
		}
		size = payload.Len()
	}
	m.Payload = payload.Bytes()[:size]
	return m
}

// Account turns the fate of a batch's messages into the result of [endpoint.Sender.Send].
func Account(out *endpoint.Outlet, messages []Message) (done int, err error) {
	for _, m := range messages {
		switch {
		case m.Err == nil:
			out.Sent(len(m.Payload))
		case endpoint.IsRefused(m.Err):
			out.Drop(m.Samples, m.Err.Error())
		default:
			return done, m.Err
		}
		done += m.Samples
	}
	return done, nil
}
