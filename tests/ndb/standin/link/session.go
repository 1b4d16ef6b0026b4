package link

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// The commands that the stand-ins add to the MGM protocol.
const (
	// HelloCommand tells of a node, which is taken to live as long as the connection.
	HelloCommand = "standin hello"
	// DirectoryCommand returns a [Directory].
	DirectoryCommand = "standin directory"
)

// Tick is how often nodes look at each other.
const Tick = 200 * time.Millisecond

// A Directory is what a management node knows.
type Directory struct {
	Config string
	// Addresses are those of the data nodes that are linked to it.
	Addresses map[int]string
}

// A Session is a connection to a management node.
type Session struct {
	net.Conn
	lines *bufio.Reader
}

// A Refusal is a reply whose result is not Ok.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Addresses returns the management nodes in a connect string.
func Addresses(connectString string) []string {
	var addresses []string
	for part := range strings.FieldsFuncSeq(connectString, func(r rune) bool { return r == ',' || r == ';' }) {
		if !strings.Contains(part, ":") {
			part += ":1186"
		}
		addresses = append(addresses, part)
	}
	return addresses
}

// Dial connects to the first management node that is up.
func Dial(ctx context.Context, addresses ...string) (*Session, error) {
	err := error(Refusal("the connect string names no management server"))
	for _, address := range addresses {
		var conn net.Conn
		conn, err = (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
		if err == nil {
			return &Session{conn, bufio.NewReader(conn)}, nil
		}
	}
	return nil, fmt.Errorf("connect to a management server: %w", err)
}

// Ask sends a command with its arguments, each "key: value", and returns the reply's values.
func (s *Session) Ask(command string, arguments ...string) (map[string]string, error) {
	_ = s.SetDeadline(time.Now().Add(replyTimeout))
	_, err := io.WriteString(s, strings.Join(append([]string{command}, arguments...), "\n")+"\n\n")
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	for {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			return nil, fmt.Errorf("read the reply to %q: %w", command, err)
		}
		if line == "\n" {
			break
		}
		if key, value, found := strings.Cut(line, ":"); found {
			values[key] = strings.TrimSpace(value)
		}
	}
	if result, has := values["result"]; has && result != "Ok" {
		return values, Refusal(result)
	}
	return values, nil
}

// Reserve takes a node id for as long as the session lasts. The type is 0 for a data node and 1 for an API node.
func (s *Session) Reserve(id, nodeType int) (map[string]string, error) {
	return s.Ask("get nodeid", "version: 0", "nodetype: "+strconv.Itoa(nodeType), "nodeid: "+strconv.Itoa(id),
		"user: mysqld", "password: mysqld", "public key: none", "log_event: 0")
}

// End closes the session once its node id is free again.
func (s *Session) End() {
	defer s.Close()
	_ = s.SetDeadline(time.Now().Add(replyTimeout))
	_, _ = io.WriteString(s, "end session\n\n")
	_, _ = s.lines.ReadString('\n')
}

// Directory asks for the config and the data nodes.
func (s *Session) Directory() (Directory, error) {
	var directory Directory
	reply, err := s.Ask(DirectoryCommand)
	if err != nil {
		return directory, err
	}
	content, err := base64.StdEncoding.DecodeString(reply["directory"])
	if err != nil {
		return directory, err
	}
	return directory, json.Unmarshal(content, &directory)
}

// A Hello introduces a node.
type Hello struct {
	ID, Port int
	Version  string
}

// Keep holds a link to one management node until ctx ends, and looks its name up anew after each break.
// It passes on the addresses of the data nodes that are linked there.
func Keep(ctx context.Context, address string, hello Hello, learn func(addresses map[int]string)) {
	for Sleep(ctx, 0) {
		if session, err := Dial(ctx, address); err == nil {
			session.hold(ctx, hello, learn)
		}
		Sleep(ctx, Tick)
	}
}

func (s *Session) hold(ctx context.Context, hello Hello, learn func(map[int]string)) {
	defer s.Close()
	defer context.AfterFunc(ctx, func() { s.Close() })()
	for {
		reply, err := s.Ask(HelloCommand, fmt.Sprint("id: ", hello.ID), fmt.Sprint("port: ", hello.Port), "version: "+hello.Version)
		var addresses map[int]string
		if err != nil || json.Unmarshal([]byte(reply["addresses"]), &addresses) != nil {
			return
		}
		learn(addresses)
		Sleep(ctx, Tick)
	}
}

// Sleep reports whether ctx has outlasted the duration.
func Sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}
