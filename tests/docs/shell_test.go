// Package docs runs the commands that the documentation gives, as they stand there.
package docs

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"bitflow.com/bitflow/tests/rig"
	"bitflow.com/bitflow/tools/testbin"
)

// example is an sh block, with the text block that directly follows it, if any.
type example struct{ commands, output string }

var blocks = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")

func examplesIn(markdown string) (examples []example) {
	for _, match := range blocks.FindAllStringSubmatch(markdown, -1) {
		examples = append(examples, example{match[1], match[2]})
	}
	return examples
}

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(testbin.Root(), file))
	rig.Must(t, err)
	return string(content)
}

// shell is the reader's terminal. A command that fails ends it, and the test.
type shell struct {
	t      *testing.T
	input  io.Writer
	output *os.File
	lines  *bufio.Scanner
}

func startShell(t *testing.T, dir string, env ...string) *shell {
	output, printed, err := os.Pipe()
	rig.Must(t, err)
	bash := exec.Command("bash", "-e")
	bash.Dir, bash.Env, bash.Stdout, bash.Stderr = dir, append(os.Environ(), env...), printed, printed
	bash.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := bash.StdinPipe()
	rig.Must(t, err, bash.Start(), printed.Close())
	t.Cleanup(func() {
		// After a failure, background jobs are left. They must be gone before their folder is removed.
		_ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL)
		_ = bash.Wait()
		output.Close()
	})
	return &shell{t, input, output, bufio.NewScanner(output)}
}

func (s *shell) run(commands string) (printed string) {
	s.t.Helper()
	const prompt = "--- the commands have ended ---"
	_, err := fmt.Fprintf(s.input, "%s\necho '%s'\n", commands, prompt)
	// The first run on a machine also installs Kubernetes.
	rig.Must(s.t, err, s.output.SetReadDeadline(time.Now().Add(5*rig.Patience)))
	for s.lines.Scan() {
		line, ended := strings.CutSuffix(s.lines.Text(), prompt)
		printed += line + "\n"
		if ended {
			return printed
		}
	}
	s.t.Fatalf("these commands failed (%v):\n%s\nThey printed:\n%s", s.lines.Err(), commands, printed)
	return ""
}

// follow runs an example. One that shows its output is repeated until that appears, as a reader would do.
func (s *shell) follow(e example) {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		printed := s.run(e.commands)
		for line := range strings.Lines(e.output) {
			// The width of a column does not count, and … stands for anything.
			pattern := strings.Join(strings.Fields(regexp.QuoteMeta(line)), " +")
			if !regexp.MustCompile(`(?m)^ *` + strings.ReplaceAll(pattern, "…", ".*") + ` *$`).MatchString(printed) {
				return fmt.Errorf("%sdid not print\n%sbut\n%s", e.commands, line, printed)
			}
		}
		return nil
	})
}
