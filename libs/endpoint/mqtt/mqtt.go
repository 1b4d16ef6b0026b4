// Package mqtt is the endpoint mqtt://: MQTT 5 with QoS 1.
package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/internal/broker"
	"bitflow.com/bitflow/libs/stream"
)

const (
	atLeastOnce      = 1
	keepAliveSeconds = 30
	maxTextBytes     = 65535
	// headerRoom is what a packet may take beside its topic and payload.
	headerRoom = 64
)

// Protocol is for [endpoint.Register].
var Protocol = endpoint.Protocol{
	Scheme: "mqtt", Format: stream.Binary,
	Input: func(a endpoint.Address) (endpoint.Source, error) { return parse(a, "client_id", "session_expiry") },
	Output: func(a endpoint.Address) (endpoint.Sink, error) {
		t, err := parse(a, "client_id")
		if err == nil && strings.ContainsAny(t.topic, "+#") {
			err = errors.New("the topic of an output has no wildcards")
		}
		return t, err
	},
}

// target is a topic on a broker.
type target struct {
	address, topic, clientID string
	format                   stream.Format
	sessionExpiry            time.Duration
}

func parse(a endpoint.Address, parameters ...string) (*target, error) {
	query, err := a.Parameters(parameters...)
	if err != nil {
		return nil, err
	}
	port := "1883"
	if a.TLS {
		port = "8883"
	}
	t := &target{format: a.Format, clientID: query.Get("client_id")}
	if t.address, t.topic, err = broker.Locate(a, port, "topic"); err != nil {
		return nil, err
	}
	t.sessionExpiry, err = time.ParseDuration(cmp.Or(query.Get("session_expiry"), "24h"))
	if err != nil || t.sessionExpiry < 0 || t.sessionExpiry > 100*365*24*time.Hour {
		return nil, errors.New("session_expiry is a duration, such as 24h")
	}
	for _, text := range []string{t.topic, t.clientID} {
		if len(text) > maxTextBytes || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return nil, errors.New("a topic and a client_id are UTF-8 of at most 65,535 bytes")
		}
	}
	levels := strings.Split(t.topic, "/")
	for i, level := range levels {
		if strings.ContainsAny(level, "+#") && level != "+" && (level != "#" || i < len(levels)-1) {
			return nil, errors.New("a wildcard stands for a whole level of the topic, and only the last can be #")
		}
	}
	return t, nil
}

// connection does not reconnect. A new one is made instead, with the certificates and credentials of that time.
type connection struct {
	*paho.Client
	// limit is the largest packet that the broker takes, or zero.
	limit int
	// cut interrupts a write to a broker that does not read.
	cut func() error
}

func (c *connection) Close() {
	defer time.AfterFunc(time.Second, func() { _ = c.cut() }).Stop()
	_ = c.Disconnect(&paho.Disconnect{}) // It may be lost already.
}

func (t *target) connect(ctx context.Context, access *endpoint.Access, config paho.ClientConfig, hello *paho.Connect) (*connection, error) {
	credentials, err := access.Credentials(ctx)
	if err != nil {
		return nil, endpoint.Refused(err)
	}
	// Brokers that take a token take it as the password.
	hello.Username, hello.Password = credentials.Username, []byte(cmp.Or(credentials.Token, credentials.Password))
	hello.UsernameFlag, hello.PasswordFlag, hello.KeepAlive = hello.Username != "", len(hello.Password) > 0, keepAliveSeconds
	conn, err := access.Dial(ctx, t.address)
	if err != nil {
		return nil, err
	}
	config.Conn, config.PacketTimeout = packets.NewThreadSafeConn(conn), broker.Timeout
	c := &connection{Client: paho.NewClient(config), cut: conn.Close}
	answer, err := c.Connect(ctx, hello)
	if err != nil && answer != nil {
		return nil, endpoint.Refused(fmt.Errorf("%.40s (0x%02X)", (&packets.Connack{ReasonCode: answer.ReasonCode}).Reason(), answer.ReasonCode))
	} else if err != nil {
		return nil, fmt.Errorf("connect with MQTT 5: %w", err)
	}
	if p := answer.Properties; p != nil && p.MaximumPacketSize != nil {
		c.limit = int(*p.MaximumPacketSize)
	}
	return c, nil
}
