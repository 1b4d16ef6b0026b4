// Package nats is the endpoint nats://, for core NATS and for JetStream.
package nats

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/internal/broker"
	"bitflow.com/bitflow/libs/stream"
)

// Protocol is for [endpoint.Register].
var Protocol = endpoint.Protocol{
	Scheme: "nats", Format: stream.Binary,
	Input: func(a endpoint.Address) (endpoint.Source, error) { return parse(a, "stream", "consumer", "queue") },
	Output: func(a endpoint.Address) (endpoint.Sink, error) {
		t, err := parse(a, "stream")
		if err == nil && slices.ContainsFunc(strings.Split(t.subject, "."), isWildcard) {
			err = errors.New("the subject of an output has no wildcards")
		}
		return t, err
	},
}

// target is a subject on a server.
type target struct {
	address, subject string
	format           stream.Format
	// stream is empty for core NATS.
	stream, consumer, queue string
}

func isWildcard(token string) bool { return token == "*" || token == ">" }

func parse(a endpoint.Address, parameters ...string) (*target, error) {
	query, err := a.Parameters(parameters...)
	if err != nil {
		return nil, err
	}
	t := &target{format: a.Format, stream: query.Get("stream"), consumer: query.Get("consumer"), queue: query.Get("queue")}
	if t.address, t.subject, err = broker.Locate(a, "4222", "subject"); err != nil {
		return nil, err
	}
	// These stand in the protocol's lines as they are.
	breaksLine := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	for _, key := range parameters {
		if name := query.Get(key); query.Has(key) && (name == "" || strings.ContainsAny(name, `.*>/\`) || strings.ContainsFunc(name, breaksLine)) {
			return nil, fmt.Errorf("%s needs a name without spaces, dots, slashes and wildcards", key)
		}
	}
	switch tokens := strings.Split(t.subject, "."); {
	case slices.Contains(tokens, ""), strings.ContainsFunc(t.subject, breaksLine), slices.Contains(tokens[:len(tokens)-1], ">"):
		return nil, errors.New("a subject is words without spaces, joined by dots, and only the last can be >")
	case t.consumer != "" && t.stream == "":
		return nil, errors.New("consumer needs stream")
	case t.queue != "" && t.stream != "":
		return nil, errors.New("queue is for core NATS; to share a stream's messages, give the same consumer")
	}
	return t, nil
}

// connection does not reconnect. A new one is made instead, with the certificates and credentials of that time.
type connection struct {
	*nats.Conn
	// lost ends with the connection.
	lost context.Context
	js   jetstream.JetStream
}

type dialer struct{ ctx context.Context }

func (d dialer) Dial(_, address string) (net.Conn, error) { return endpoint.Dial(d.ctx, address) }

func (t *target) connect(ctx context.Context, access *endpoint.Access, log *zap.Logger) (*connection, error) {
	credentials, err := access.Credentials(ctx)
	if err != nil {
		return nil, endpoint.Refused(err)
	}
	host, _, _ := net.SplitHostPort(t.address)
	encrypted, err := access.ClientTLS(host)
	if err != nil {
		return nil, err
	}
	lost, lose := context.WithCancelCause(context.WithoutCancel(ctx))
	complaints := rate.Sometimes{Interval: 10 * time.Second}
	options := []nats.Option{
		nats.Name("bitflow"), nats.NoReconnect(), nats.Timeout(broker.Timeout), nats.FlusherTimeout(broker.Timeout),
		nats.SkipHostLookup(), nats.SetCustomDialer(dialer{ctx}), nats.PermissionErrOnSubscribe(true),
		nats.UserInfo(credentials.Username, credentials.Password), nats.Token(credentials.Token),
		nats.ClosedHandler(func(*nats.Conn) { lose(nats.ErrConnectionClosed) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			complaints.Do(func() { log.Warn("NATS reports an error", zap.Error(err)) })
		}),
	}
	if encrypted != nil {
		options = append(options, nats.Secure(encrypted))
	}
	conn, err := nats.Connect("nats://"+t.address, options...)
	if err != nil {
		lose(err)
		if errors.Is(err, nats.ErrAuthorization) {
			err = endpoint.Refused(err)
		}
		return nil, err
	}
	log.Info("Connected")
	js, err := jetstream.New(conn)
	return &connection{conn, lost, js}, err
}
