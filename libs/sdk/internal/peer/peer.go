// Package peer carries calls between the shards of a step. Each request and reply is sealed with a key that
// the gateway gives to those pods alone, so nobody else can make, read or answer one. It is internal to
// Bitflow, but shards of different releases meet during a rollout.
package peer

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// Path is the route on the agent's port.
const Path = "/shards/v1"

const (
	// Anyone can send a request, so it is small. A reply has at least one model, whatever that takes.
	maxRequestBytes, maxReplyBytes = 1 << 20, 1 << 30
	readTimeout                    = 10 * time.Second
	// locateGap keeps a flood of requests from reaching the gateway.
	locateGap, locateTimeout = 200 * time.Millisecond, 2 * time.Second
)

var errNotSealed = errors.New("it is not sealed with this step's key")

// Directory is what the gateway tells a shard.
type Directory struct {
	// Addresses has the pods that run.
	Addresses map[string]string
	Key       []byte
}

// Network is one pod's connection to its peers.
type Network struct {
	Pod, Port string
	Locate    func(context.Context) (Directory, error)

	mu        sync.Mutex
	directory Directory
	failure   error
	locatedAt time.Time
}

// The transport uses no proxy, and keeps no connection to an address that may change hands.
var transport = &http.Transport{DisableKeepAlives: true}

// locate falls back to the last answer, so that a move which has begun outlasts the gateway.
func (n *Network) locate() (addresses map[string]string, _ cipher.AEAD, _ error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.locatedAt) > locateGap {
		ctx, cancel := context.WithTimeout(context.Background(), locateTimeout) // Other calls share the answer.
		defer cancel()
		directory, err := n.Locate(ctx)
		if err == nil {
			n.directory = directory
		}
		n.failure, n.locatedAt = err, time.Now()
	}
	if n.directory.Key == nil && n.failure != nil {
		return nil, nil, fmt.Errorf("ask the gateway for the other shards: %w", n.failure)
	}
	block, err := aes.NewCipher(n.directory.Key)
	if err != nil {
		return nil, nil, err
	}
	key, err := cipher.NewGCMWithRandomNonce(block)
	return n.directory.Addresses, key, err
}

// A request is sealed for one pod, and a reply for one request. Neither can be played to another.
func forPod(pod string) []byte { return []byte("request to " + pod) }

func forRequest(sealed []byte) []byte { return fmt.Appendf(nil, "reply to %x", sha256.Sum256(sealed)) }

func seal(key cipher.AEAD, message any, purpose []byte) ([]byte, error) {
	plain, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	return key.Seal(nil, nil, plain, purpose), nil
}

func open(key cipher.AEAD, sealed, purpose []byte, message any) error {
	plain, err := key.Open(nil, nil, sealed, purpose)
	if err != nil {
		return errNotSealed
	}
	return json.Unmarshal(plain, message)
}

// Call sends a request to a pod, and reads its reply.
func (n *Network) Call(ctx context.Context, pod string, request, reply any) error {
	addresses, key, err := n.locate()
	if err != nil {
		return err
	}
	if addresses[pod] == "" {
		return errors.New("it is not running")
	}
	sealed, err := seal(key, request, forPod(pod))
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+net.JoinHostPort(addresses[pod], n.Port)+Path, bytes.NewReader(sealed))
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(post)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		cause, _ := io.ReadAll(io.LimitReader(response.Body, 200)) // The status says enough without it.
		return fmt.Errorf("it answered %s: %q", response.Status, bytes.TrimSpace(cause))
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return err
	}
	if err := open(key, body, forRequest(sealed), reply); err != nil {
		return fmt.Errorf("read its reply: %w", err)
	}
	return nil
}

// Serve is the other end of [Network.Call]. An error of answer is sent in the clear.
func Serve[Request, Reply any](n *Network, w http.ResponseWriter, r *http.Request, answer func(context.Context, Request) (Reply, error)) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout)) // The agent's server supports that.
	sealed, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, key, err := n.locate()
	if err != nil {
		http.Error(w, "this pod cannot get its step's key from the gateway", http.StatusServiceUnavailable)
		return
	}
	var request Request
	if err := open(key, sealed, forPod(n.Pod), &request); err != nil {
		http.Error(w, "read the request: "+err.Error(), http.StatusForbidden)
		return
	}
	var body []byte
	reply, err := answer(r.Context(), request)
	if err == nil {
		body, err = seal(key, reply, forRequest(sealed))
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = w.Write(body) // The caller tries again.
}
