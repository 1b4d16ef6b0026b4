package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"bitflow.com/bitflow/tools/testbin"
)

const (
	firstHalf  = "time,tags,n\n2024-01-01 00:00:00,host=a,8\n2024-01-01 00:00:02,host=a,16\n"
	secondHalf = "time,tags,n\n2024-01-01 00:00:04,host=a,30\n"
)

func execCommand(t *testing.T, args ...string) *process {
	p := command(t, append([]string{"exec"}, args...)...)
	p.Env = append(p.Env, "PATH="+os.Getenv("PATH"))
	return p
}

func TestExecGivesAProgramSamplesAndItsArgumentsAsTheyAre(t *testing.T) {
	got := execCommand(t, "--in", fileWith(t, "timestamp;n\r\n2024-01-01 00:00:00;8\r\n"), "sed", "-e", "s/,,/,text=$(id);,/").start().succeed()
	if want := "time,tags,n\n2024-01-01 00:00:00,text=$(id);,8\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestExecEndsAsItsProgramDoes(t *testing.T) {
	for script, want := range map[string]struct {
		code           int
		stdout, stderr string
	}{
		"cat; exit 7":                     {7, firstHalf, "exit code 7"},
		"cat; tail -f /dev/null & exit 7": {7, firstHalf, "exit code 7"},
		"head -n 2":                       {0, "host=a,8\n", ""},
		"kill -9 $$":                      {137, "", "exit code 137"},
		"cat; echo hello":                 {1, firstHalf, "something other than samples to standard output: line 4"},
	} {
		p := execCommand(t, "--in", fileWith(t, firstHalf), "--", "sh", "-c", script).start()
		_ = p.Wait()
		if p.ProcessState.ExitCode() != want.code || !strings.HasSuffix(p.stdout.String(), want.stdout) || !strings.Contains(p.stderr.String(), want.stderr) {
			t.Errorf("%s: got %v, %q and %q; want %v", script, p.ProcessState, &p.stdout, &p.stderr, want)
		}
	}
}

func TestExecPassesSignalsOn(t *testing.T) {
	p := execCommand(t, "--", "sh", "-c", `
		say() { echo "2024-01-01 00:00:00,signal=$1,1"; }
		trap 'say HUP' HUP; trap 'say TERM; exit 5' TERM
		echo time,tags,n; say none
		while sleep 0.05; do :; done`).start()
	p.awaitOutput("signal=none", 1)
	check(t, p.Process.Signal(syscall.SIGHUP))
	p.awaitOutput("signal=HUP", 1)
	check(t, p.Process.Signal(syscall.SIGTERM))
	if _ = p.Wait(); p.ProcessState.ExitCode() != 5 || strings.Count(p.stdout.String(), "signal=TERM") != 1 {
		t.Errorf("got %v after %q\n%s", p.ProcessState, &p.stdout, &p.stderr)
	}
}

func TestExecOutlivesASignalBetweenTwoRunsOfItsProgram(t *testing.T) {
	dir := t.TempDir()
	p := execCommand(t, "--state", "--checkpoint-dir", dir, "--checkpoint-interval", "50ms", "--in", "-", "--",
		"sh", "-c", `trap '' HUP; cat; echo ran >"$BITFLOW_STATE_FILE"`)
	p.feed()
	p.await("the checkpoint after a run", func() bool {
		files, _ := filepath.Glob(filepath.Join(dir, "*.checkpoint"))
		return slices.ContainsFunc(files, func(file string) bool {
			saved, _ := os.ReadFile(file)
			return strings.Contains(string(saved), "ran\n")
		})
	})
	check(t, p.Process.Signal(syscall.SIGHUP))
	p.stop()
}

func TestThePythonExampleKeepsItsStateThroughAStop(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil && os.Getenv("CI") == "" {
		t.Skip("python3 is not installed")
	}
	dir := t.TempDir()
	rate := func(input string) *process {
		return execCommand(t, "--state", "--checkpoint-dir", dir, "--in", input, "--", "python3", filepath.Join(testbin.Root(), "examples", "rate", "rate.py"))
	}
	first := rate("-")
	stdin, err := first.StdinPipe()
	check(t, err)
	first.start()
	_, err = stdin.Write([]byte(firstHalf))
	check(t, err)
	first.awaitOutput("00:00:02,host=a,4\n", 1)
	first.stop()

	if got := rate(fileWith(t, secondHalf)).start().succeed(); !strings.HasSuffix(got, "00:00:04,host=a,7\n") {
		t.Errorf("got %q, want a rate of 7 from the last sample before the stop", got)
	}
}

func TestTheGoExampleKeepsItsState(t *testing.T) {
	dir, smooth := t.TempDir(), filepath.Join(t.TempDir(), "smooth")
	if out, err := exec.Command("go", "-C", testbin.Root(), "build", "-o", smooth, "./examples/smooth").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, run := range [][2]string{{firstHalf, "host=a,10\n"}, {secondHalf, "host=a,15\n"}} {
		p := command(t, "--in", fileWith(t, run[0]), "--checkpoint-dir", dir)
		p.Path = smooth
		if got := p.start().succeed(); !strings.HasSuffix(got, run[1]) {
			t.Errorf("got %q, want it to end in %q", got, run[1])
		}
	}
}
