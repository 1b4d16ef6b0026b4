package mysqld

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// script is an init script, by its ConfigMap's number and its key there.
type script struct {
	Folder int    `json:"folder"`
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

func (s script) path() string { return filepath.Join(strconv.Itoa(s.Folder), s.Name) }

// same holds for a script that has been edited, and for one whose ConfigMap has moved in the list.
func (s script) same(other script) bool {
	return s.Name == other.Name && (s.Folder == other.Folder || s.Digest == other.Digest)
}

// runScripts says whether all init scripts have run, and starts those that are left once NDB can take them.
func (s *Server) runScripts(ctx context.Context, connected bool) (done bool, err error) {
	if ended, err := s.scripts.result(); ended {
		return err == nil, err
	}
	pending, err := s.pendingScripts()
	if err != nil {
		return false, fmt.Errorf("read the init scripts: %w", err)
	}
	if len(pending) > 0 && connected && s.setUp(ctx) {
		s.scripts.start(ctx, s.runPendingScripts)
	}
	return len(pending) == 0, nil
}

// setUp says whether a new mysqld has got NDB's own tables. It refuses to create others for a while after it has connected.
func (s *Server) setUp(ctx context.Context) bool {
	var rows int
	return s.db.QueryRowContext(ctx, "SELECT COUNT(*) FROM mysql.ndb_apply_status").Scan(&rows) == nil
}

func (s *Server) pendingScripts() ([]script, error) {
	paths, err := filepath.Glob(filepath.Join(s.place.scripts, "*", "*.sql"))
	if err != nil {
		return nil, err
	}
	var pending []script
	for _, path := range paths {
		folder, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if err != nil {
			continue
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		found := script{Folder: folder, Name: filepath.Base(path), Digest: fmt.Sprintf("%.8x", sha256.Sum256(content))}
		if !slices.ContainsFunc(s.record.get().Scripts, found.same) {
			pending = append(pending, found)
		}
	}
	slices.SortFunc(pending, func(a, b script) int {
		return cmp.Or(cmp.Compare(a.Folder, b.Folder), strings.Compare(a.Name, b.Name))
	})
	return pending, nil
}

func (s *Server) runPendingScripts(ctx context.Context) error {
	pending, err := s.pendingScripts()
	if err != nil {
		return fmt.Errorf("read the init scripts: %w", err)
	}
	for _, next := range pending {
		err := s.runScript(ctx, next)
		if err != nil {
			return fmt.Errorf("init script %s: %w", next.path(), err)
		}
		slog.Info("ran an init script", "script", next.path())
	}
	return nil
}

// runScript uses MySQL's client, since DELIMITER is unknown to the server.
func (s *Server) runScript(ctx context.Context, next script) error {
	file, err := os.Open(filepath.Join(s.place.scripts, next.path()))
	if err != nil {
		return err
	}
	defer file.Close()
	var output bytes.Buffer
	client := exec.CommandContext(ctx, s.place.client, "--defaults-file="+s.place.clientFile(), "--batch")
	client.Stdin, client.Stderr = file, &output
	err = client.Run()
	if err != nil {
		return fmt.Errorf("%w: %s", err, withoutPassword(firstError(output.Bytes())))
	}
	return s.record.update(func(r *record) { r.Scripts = append(r.Scripts, next) })
}

// withoutPassword cuts a syntax error's quote of the statement at its first string, which may be a password.
func withoutPassword(message string) string {
	const near = " near '"
	text, quoted, found := strings.Cut(message, near)
	if end := strings.IndexAny(quoted, `'"`); found && end >= 0 {
		return text + near + quoted[:end] + "…'"
	}
	return message
}
