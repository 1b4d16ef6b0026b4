package sqlshim

import (
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

//go:embed schema.sql
var schema []byte

// Main runs the real mysqld with those arguments, and exits as that does. It returns only if it cannot.
func Main(mysqld string, args []string) error {
	if len(args) == 0 || !strings.HasPrefix(args[0], "--defaults-file=") || slices.ContainsFunc(args, servesNobody) {
		return syscall.Exec(mysqld, append([]string{mysqld}, args...), os.Environ())
	}
	options, err := readOptions(strings.TrimPrefix(args[0], "--defaults-file="))
	if err != nil {
		return err
	}
	socket := options["socket"]
	if socket == "" || options["init-file"] == "" {
		return errors.New("the defaults file must name a socket and an init-file")
	}
	script, err := os.ReadFile(options["init-file"])
	if err != nil {
		return err
	}
	realSocket, realScript := socket+".real", options["init-file"]+".real"
	err = os.WriteFile(realScript, slices.Concat(script, []byte("\n"), schema), 0o600)
	if err != nil {
		return err
	}
	_ = os.Remove(socket) // left by a process that was killed
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	cluster := &cluster{managers: strings.Split(options["ndb-connectstring"], ",")}
	go cluster.follow()
	go relay(listener, realSocket, cluster.rewrite)
	return run(exec.Command(mysqld, append(args, "--socket="+realSocket, "--init-file="+realScript)...))
}

func servesNobody(arg string) bool {
	return strings.HasPrefix(arg, "--initialize") || slices.Contains([]string{"--help", "--version", "--validate-config"}, arg)
}

// readOptions is enough for paths and host names, which need no escapes.
func readOptions(path string) (map[string]string, error) {
	text, err := os.ReadFile(path)
	options := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, "=")
		options[strings.TrimSpace(name)] = strings.Trim(value, "\" \n")
	}
	return options, err
}

func run(command *exec.Cmd) error {
	command.Stdout, command.Stderr, command.SysProcAttr = os.Stdout, os.Stderr, dieWithParent()
	// The parent that the kernel watches is the thread.
	runtime.LockOSThread()
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1)
	err := command.Start()
	if err != nil {
		return fmt.Errorf("start the real mysqld: %w", err)
	}
	go func() {
		for received := range signals {
			_ = command.Process.Signal(received)
		}
	}()
	_ = command.Wait()
	code := command.ProcessState.ExitCode()
	if status, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		code = 128 + int(status.Signal())
	}
	os.Exit(code)
	return nil
}
