// Package agent is what the agents of both databases share, and what their managers know of it. Running pods
// hold these paths and names, so none can change.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

// The agent's ports.
const (
	Port = 7070
	// MetricsPort also has the readiness probe.
	MetricsPort = 9103
)

// The folders of a pod.
const (
	// Dir gets the agent from the init container.
	Dir = "/opt/bitflow"
	// ScratchDir can be written, and is emptied with the pod.
	ScratchDir = "/tmp"

	// These hold Secrets.
	IdentityDir = "/etc/bitflow/identity"
	TLSDir      = "/etc/bitflow/tls"
	StorageDir  = "/etc/bitflow/storage"
)

// The keys of Secrets.
const (
	KeyAuthority   = "ca.crt"
	KeyCertificate = "tls.crt"
	KeyPrivate     = "tls.key"
	KeyUsername    = "username"
	KeyPassword    = "password"
	KeyCredentials = "credentials"
)

// ConfigVariable holds the agent's orders, as JSON.
const ConfigVariable = "BITFLOW_CONFIG"

// AddressVariable holds the pod's own address.
const AddressVariable = "POD_IP"

// ExitRefused is the exit code of a Job's pod that would fail again in the same way.
const ExitRefused = 3

// ErrRefused marks such a failure.
var ErrRefused = errors.New("refused")

// Refuse returns one.
func Refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// Main runs an agent's command, whose context ends with SIGTERM. Its error becomes the container's termination message.
func Main(run func(ctx context.Context, command string, args []string) error) {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stdout, nil)))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	args := os.Args[1:]
	if len(args) == 0 {
		args = []string{""}
	}
	err := run(ctx, args[0], args[1:])
	stop()
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, err)
	_ = os.WriteFile("/dev/termination-log", []byte(err.Error()), 0o600) // the kubelet falls back on the log
	if errors.Is(err, ErrRefused) {
		os.Exit(ExitRefused)
	}
	os.Exit(1)
}

// ReadConfig reads the orders. Numbers of no declared type keep their digits.
func ReadConfig(into any) error {
	config := json.NewDecoder(strings.NewReader(os.Getenv(ConfigVariable)))
	config.UseNumber()
	if err := config.Decode(into); err != nil {
		return fmt.Errorf("read %s: %w", ConfigVariable, err)
	}
	return nil
}

// Install copies this program to a path where the pod's other container finds it, and the files that stand beside it in its image too.
func Install(path string, beside ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	err = copyFile(self, path)
	for _, name := range beside {
		err = errors.Join(err, copyFile(filepath.Join(filepath.Dir(self), name), filepath.Join(filepath.Dir(path), name)))
	}
	return err
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o755)
}
