// Package broker is what NATS, Kafka and MQTT have in common: how samples become messages and messages samples, and when
// a message is acknowledged.
package broker

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"strings"
	"time"

	"bitflow.com/bitflow/libs/endpoint"
)

const (
	// MaxMessage is the largest payload that is read or written. The brokers' own default limit is 1 MiB, or none.
	MaxMessage = 16 << 20
	// Timeout bounds the wait for a broker's answer.
	Timeout = 10 * time.Second
)

// Locate returns the broker's HOST:PORT, and the URL's path, which the broker calls by the given word.
func Locate(a endpoint.Address, defaultPort, word string) (address, name string, err error) {
	name = strings.TrimPrefix(a.URL.Path, "/")
	if a.URL.Hostname() == "" || name == "" {
		return "", "", errors.New("write it as " + a.URL.Scheme + "://HOST:" + defaultPort + "/" + strings.ToUpper(word))
	}
	return net.JoinHostPort(a.URL.Hostname(), cmp.Or(a.URL.Port(), defaultPort)), name, nil
}

// DefaultName is the name under which a broker keeps a step's place in a topic, if the URL gives none.
// A change to it would have every such step read its topic from the start.
func DefaultName(step, topic string) string {
	// Of the characters in a step's name, NATS forbids the dot.
	return fmt.Sprintf("bitflow-%.200s-%08x", strings.ReplaceAll(cmp.Or(step, "step"), ".", "_"), crc32.ChecksumIEEE([]byte(topic)))
}
