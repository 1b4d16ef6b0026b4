package main

import (
	"context"
	"net"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/procfs"
)

// idleStep measures a step that listens for OTLP, and gets none.
func idleStep(bin string) suite {
	return suite{"otlp-idle", func(ctx context.Context, r *report) error {
		address, err := freeAddress(ctx)
		if err != nil {
			return err
		}
		command := exec.CommandContext(ctx, filepath.Join(bin, "bitflow-step"), "sink", "--in", "otlp://"+address, "--out", "-")
		command.Env = []string{}
		if err := command.Start(); err != nil {
			return err
		}
		defer func() { _, _ = command.Process.Kill(), command.Wait() }()
		conn, err := backoff.Retry(ctx, func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "tcp", address) }, backoff.WithMaxElapsedTime(time.Minute))
		if err != nil {
			return err
		}
		defer conn.Close()
		process, err := procfs.NewProc(command.Process.Pid)
		if err != nil {
			return err
		}
		status, err := process.NewStatus()
		if err != nil {
			return err
		}
		r.limit("step-idle-memory", "MiB", float64(status.VmRSS)/(1<<20), 35)
		r.note("Of an idle step's memory, the program's own file takes %.1f MiB", float64(status.RssFile)/(1<<20))
		return nil
	}}
}
