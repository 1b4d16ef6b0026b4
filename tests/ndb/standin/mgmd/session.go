package mgmd

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"strconv"
	"strings"
)

// A session is one client's connection.
type session struct {
	*server
	conn net.Conn
	// nodeID is the id that the client was last given.
	nodeID int
	// address and version are those of a linked node. The server's lock guards them.
	address, version string
	// ending is set when the server is to end after this reply.
	ending error
}

func (s *session) serve(ctx context.Context) {
	defer s.conn.Close()
	defer context.AfterFunc(ctx, func() { s.conn.Close() })()
	defer s.release(s.linked)
	defer s.release(s.reserved)
	lines := bufio.NewScanner(s.conn)
	for lines.Scan() {
		name := strings.TrimSpace(lines.Text())
		if name == "" {
			continue
		}
		var given []string
		for lines.Scan() && strings.TrimSpace(lines.Text()) != "" {
			given = append(given, lines.Text())
		}
		if name == "bye" {
			return
		}
		_, err := io.WriteString(s.conn, s.answer(name, given))
		if s.ending != nil {
			s.end(s.ending)
		}
		if err != nil {
			return
		}
	}
}

func (s *session) release(held map[int]*session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(held, func(_ int, holder *session) bool { return holder == s })
}

func (s *session) answer(name string, given []string) string {
	command, known := commands[name]
	if !known {
		return unparsed("Unknown command", name)
	}
	values := arguments{}
	for _, line := range given {
		key, value, _ := strings.Cut(line, ":")
		key, value = strings.TrimSpace(key), strings.Trim(strings.TrimSpace(value), `"`)
		rule, known := command.arguments[key]
		if !known {
			return unparsed("Unknown argument", key)
		}
		if _, err := strconv.ParseUint(value, 10, 32); err != nil && rule&text == 0 {
			return unparsed("Type mismatch", key)
		}
		if _, twice := values[key]; twice {
			return unparsed("Argument given twice", key)
		}
		values[key] = value
	}
	for key, rule := range command.arguments {
		if _, has := values[key]; !has && rule&optional == 0 {
			return unparsed("Missing arg.", key)
		}
	}
	return command.run(s, values)
}

// unparsed is a reply without a header.
func unparsed(reason, token string) string { return fmt.Sprintf("result: %s, '%s'\n\n", reason, token) }

// reply takes keys and values in turn.
func reply(header string, pairs ...any) string {
	var out strings.Builder
	out.WriteString(header + "\n")
	for i := 0; i+1 < len(pairs); i += 2 {
		fmt.Fprintf(&out, "%s: %v\n", pairs[i], pairs[i+1])
	}
	return out.String() + "\n"
}

type arguments map[string]string

func (a arguments) number(key string) int {
	n, _ := strconv.Atoi(a[key])
	return n
}

func (a arguments) flag(key string) bool { return a.number(key) != 0 }

// nodes takes what is no number for node 0, which does not exist.
func (a arguments) nodes(key string) []int {
	var ids []int
	for word := range strings.FieldsSeq(a[key]) {
		id, _ := strconv.Atoi(word)
		ids = append(ids, id)
	}
	return ids
}
