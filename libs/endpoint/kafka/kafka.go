// Package kafka is the endpoint kafka://.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"bitflow.com/bitflow/libs/endpoint"
	"bitflow.com/bitflow/libs/endpoint/internal/broker"
	"bitflow.com/bitflow/libs/stream"
)

// probeInterval is how often the cluster is asked whether it is there. The client itself retries in silence.
const probeInterval = 3 * time.Second

// Protocol is for [endpoint.Register].
var Protocol = endpoint.Protocol{
	Scheme: "kafka", Format: stream.Binary,
	Input: func(a endpoint.Address) (endpoint.Source, error) {
		return parse(a, "group", "start", "session_timeout", "sasl")
	},
	Output: func(a endpoint.Address) (endpoint.Sink, error) { return parse(a, "sasl") },
}

// target is a topic of a cluster.
type target struct {
	address, topic, group, mechanism string
	format                           stream.Format
	start                            kgo.Offset
	sessionTimeout                   time.Duration
}

var topicName = regexp.MustCompile(`^[\w.-]+$`)

func parse(a endpoint.Address, parameters ...string) (*target, error) {
	query, err := a.Parameters(parameters...)
	if err != nil {
		return nil, err
	}
	t := &target{format: a.Format, group: query.Get("group"), mechanism: cmp.Or(query.Get("sasl"), "plain"), start: kgo.NewOffset().AtStart()}
	if t.address, t.topic, err = broker.Locate(a, "9092", "topic"); err != nil {
		return nil, err
	}
	t.sessionTimeout, err = time.ParseDuration(cmp.Or(query.Get("session_timeout"), "15s"))
	switch start := cmp.Or(query.Get("start"), "earliest"); {
	case err != nil, t.sessionTimeout < time.Second, t.sessionTimeout > time.Hour:
		return nil, errors.New("session_timeout is a duration from 1s to 1h")
	case !topicName.MatchString(t.topic), len(t.topic) > 249:
		return nil, errors.New("a topic has up to 249 letters, digits, dots, hyphens and underscores")
	case !slices.Contains([]string{"plain", "scram-sha-256", "scram-sha-512"}, t.mechanism):
		return nil, errors.New("sasl is plain, scram-sha-256 or scram-sha-512")
	case start == "latest":
		t.start = kgo.NewOffset().AtEnd()
	case start != "earliest":
		return nil, errors.New("start is earliest or latest")
	}
	return t, nil
}

// newClient returns one that reconnects by itself, each time with the certificates and credentials of that time.
func (t *target) newClient(ctx context.Context, access *endpoint.Access, options ...kgo.Opt) (*kgo.Client, error) {
	credentials, err := access.Credentials(ctx)
	if err != nil {
		return nil, err
	}
	if credentials != (endpoint.Credentials{}) {
		options = append(options, kgo.SASL(t.login(access, credentials.Token != "")))
	}
	return kgo.NewClient(append(options,
		kgo.SeedBrokers(t.address), kgo.ClientID("bitflow"), kgo.DisableClientMetrics(), kgo.MetadataMinAge(time.Second),
		kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) { return access.Dial(ctx, address) }),
	)...)
}

func (t *target) login(access *endpoint.Access, withToken bool) sasl.Mechanism {
	challenged := func(ctx context.Context) (scram.Auth, error) {
		c, err := access.Credentials(ctx)
		return scram.Auth{User: c.Username, Pass: c.Password}, err
	}
	switch {
	case withToken:
		return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
			c, err := access.Credentials(ctx)
			return oauth.Auth{Token: c.Token}, err
		})
	case t.mechanism == "scram-sha-256":
		return scram.Sha256(challenged)
	case t.mechanism == "scram-sha-512":
		return scram.Sha512(challenged)
	}
	return plain.Plain(func(ctx context.Context) (plain.Auth, error) {
		c, err := access.Credentials(ctx)
		return plain.Auth{User: c.Username, Pass: c.Password}, err
	})
}

// probe calls report with nil when the cluster begins to answer, and with each new reason why it does not.
func probe(ctx context.Context, client *kgo.Client, report func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var probing sync.WaitGroup
	probing.Go(func() {
		for last := "unknown"; ; {
			asking, cancel := context.WithTimeout(ctx, broker.Timeout)
			err := client.Ping(asking)
			cancel()
			now := ""
			if err != nil {
				now = err.Error()
			}
			if now != last && ctx.Err() == nil {
				last = now
				report(err)
			}
			select {
			case <-time.After(probeInterval):
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		probing.Wait()
	}
}

// needsAPerson reports whether an error will not go away by waiting.
func needsAPerson(err error) bool {
	answer, answered := errors.AsType[*kerr.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return answered && !answer.Retriable || untrusted
}
