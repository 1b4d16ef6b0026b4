//go:build linux

package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"bitflow.com/bitflow/tools/images/jolokia"
	"bitflow.com/bitflow/tools/localcluster/internal/programs"
)

const (
	namespaces = syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC

	exitInterrupted = 130
)

// keep makes what the namespaces cannot hold, the cgroups and the logs, and outlives them to remove it.
func keep(cfg Config) (int, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()

	if err := checkMachine(cfg.memory()); err != nil {
		return 0, err
	}
	release, err := claimCgroups()
	if err != nil {
		return 0, err
	}
	code, err := prepareAndRun(ctx, cfg)
	if ctx.Err() != nil {
		code, err = exitInterrupted, nil
	}
	return code, errors.Join(err, release())
}

func prepareAndRun(ctx context.Context, cfg Config) (int, error) {
	bin, err := prepare(ctx, cfg)
	if err != nil {
		return 0, err
	}
	logs, err := os.MkdirTemp("", "bitflow-e2e-")
	if err != nil {
		return 0, err
	}
	code, err := runIsolated(ctx, logsVariable+"="+logs, "BITFLOW_TEST_BIN="+bin, fmt.Sprint(keeperVariable, "=", os.Getpid()))
	if err == nil && code != 0 && ctx.Err() == nil {
		progress("The logs are kept in " + logs)
		return code, nil
	}
	return code, errors.Join(err, os.RemoveAll(logs))
}

// prepare does all that may need the machine's network, and returns the folder of the programs.
func prepare(ctx context.Context, cfg Config) (string, error) {
	if err := installPackages(ctx); err != nil {
		return "", err
	}
	if err := checkNetworking(); err != nil {
		return "", err
	}
	if _, err := programs.Find(ctx, progress); err != nil {
		return "", err
	}
	if _, err := programs.FindNode(ctx, progress); err != nil {
		return "", err
	}
	if _, err := programs.FindHelm(ctx, progress); err != nil {
		return "", err
	}
	if _, err := Prometheus(ctx); err != nil {
		return "", err
	}
	if _, err := jolokia.Jar(ctx); err != nil {
		return "", err
	}
	if cfg.Prepare != nil {
		if err := cfg.Prepare(ctx); err != nil {
			return "", err
		}
	}
	progress("Building the programs")
	return Program(""), build(ctx, cfg)
}

// runIsolated runs init in new namespaces, and returns once no process is left in them.
func runIsolated(ctx context.Context, env ...string) (int, error) {
	// The parent-death signal is tied to the thread that forked, so that thread must not retire.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd := stageCommand(initStage, env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: namespaces, Setsid: true, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("enter new namespaces: %w", err)
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState tells how it ended
		close(ended)
	}()

	select {
	case <-ended:
		return cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		_ = cmd.Process.Kill()
	}
	for {
		select {
		case <-ended:
			return exitInterrupted, nil
		case <-time.After(time.Second):
			thawCgroups()
		}
	}
}
