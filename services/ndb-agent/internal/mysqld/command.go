package mysqld

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"bitflow.com/bitflow/libs/database/agent"
	"bitflow.com/bitflow/services/ndb-agent/internal/mysqld/accounts"
)

// Command prepares a start, and returns the process to run. The last one must have ended. The context bounds
// only the preparation, which for a new volume takes some seconds.
func (s *Server) Command(ctx context.Context) (*exec.Cmd, error) {
	s.stopTasks()
	s.channel.Forget()
	// The suffix satisfies any policy of validate_password.
	password := rand.Text() + "-aA1"
	s.mutex.Lock()
	s.password, s.seen = password, observation{}
	s.mutex.Unlock()

	err := s.writeFiles(password)
	if err != nil {
		return nil, err
	}
	err = s.initialize(ctx)
	if err != nil {
		return nil, fmt.Errorf("initialize the data directory: %w", err)
	}
	return exec.Command(s.place.mysqld, "--defaults-file="+s.place.defaultsFile()), nil
}

func (s *Server) writeFiles(password string) error {
	// A killed mysqld leaves its socket's lock, whose process id may be another's in a restarted container.
	err := errors.Join(os.RemoveAll(s.place.scratch), os.MkdirAll(s.place.scratch, 0o700))
	if err != nil {
		return err
	}
	err = s.certificate.restore()
	if err != nil {
		return fmt.Errorf("restore the last good certificate: %w", err)
	}
	server, err := s.myCnf()
	if err != nil {
		return err
	}
	client, err := optionFile("client", options{
		"socket": s.place.socket(), "user": accounts.Agent, "password": password, "default-character-set": "utf8mb4",
	})
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(s.place.defaultsFile(), []byte(server), 0o600),
		os.WriteFile(s.place.clientFile(), []byte(client), 0o600),
		os.WriteFile(s.place.initFile(), []byte(accounts.AgentScript(password)), 0o600),
	)
}

// initialize fills a folder beside the data directory and renames it, so that an interrupted run leaves none.
func (s *Server) initialize(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(s.place.data, "mysql.ibd")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// This fails for a folder that holds anything, which is then not ours to replace.
	err := os.Remove(s.place.data)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	partial, script := s.place.data+".partial", filepath.Join(s.place.scratch, "initialize.sql")
	// This root has no password, and on the socket it would hide the one that the manager declares.
	err = errors.Join(os.RemoveAll(partial), os.WriteFile(script, []byte("DROP USER 'root'@'localhost';\n"), 0o600))
	if err != nil {
		return err
	}
	// The user's settings apply, as some can only be chosen now. There is no binary log yet, as NDB marks
	// a gap at the start of any but the first.
	output, err := exec.CommandContext(ctx, s.place.mysqld, "--defaults-file="+s.place.defaultsFile(), "--initialize-insecure",
		"--datadir="+partial, "--init-file="+script, "--ndbcluster=OFF", "--default-storage-engine=InnoDB", "--ndb-log-bin=OFF", "--ndb-log-empty-epochs=OFF", "--skip-log-bin").CombinedOutput()
	if err != nil {
		return fmt.Errorf("%w: %s", err, firstError(output))
	}
	err = s.record.update(func(r *record) { *r = record{} })
	if err != nil {
		return err
	}
	return agent.Rename(partial, s.place.data)
}

// firstError picks the cause from the output of mysqld or mysql. What follows it are consequences.
func firstError(output []byte) string {
	var last string
	for line := range strings.Lines(string(output)) {
		last = strings.TrimSpace(line)
		if strings.Contains(last, "ERROR") {
			break
		}
	}
	return last
}
