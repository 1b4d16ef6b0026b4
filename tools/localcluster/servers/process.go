package servers

import (
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"bitflow.com/bitflow/tools/localcluster/internal/host"
)

const patience = 2 * time.Minute

// Server is a program that serves HTTP on loopback, at the latest until its test ends.
type Server struct {
	// Address stays the same across restarts.
	Address string

	t       testing.TB
	command []string
	ready   string // the path that answers once it is
	group   *host.Group
}

func newServer(t testing.TB, program, ready string, args ...string) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	s := &Server{Address: listener.Addr().String(), t: t, ready: ready}
	s.command = append([]string{program, "--web.listen-address=" + s.Address}, args...)
	return s
}

// Start starts the program, and waits until it is ready.
func (s *Server) Start() {
	s.t.Helper()
	log, err := host.OpenLog(filepath.Join(s.t.TempDir(), "log"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	command := exec.Command(s.command[0], s.command[1:]...)
	command.Stdout, command.Stderr, command.Env = log, log, []string{}
	if s.group, err = host.Start(command); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(s.Kill)
	for deadline := time.After(patience); !s.answers(); {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-s.group.Done():
		case <-deadline:
		}
		s.t.Fatalf("%s did not start: %s", s.command[0], host.LastLines(log.Name()))
	}
}

func (s *Server) answers() bool {
	response, err := (&http.Client{Timeout: patience}).Get("http://" + s.Address + s.ready)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// Kill gives the program no chance to save anything, and returns once it is gone.
func (s *Server) Kill() {
	if s.group != nil {
		s.group.Kill()
		s.group = nil
	}
}
