//go:build linux

package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// ExitUnsupported is the exit code where the test bed cannot run: without root, or without
// something that it needs from the machine. Automake and Meson take it for "skipped".
const ExitUnsupported = 77

// Config describes a test bed.
type Config struct {
	// Programs maps names to main packages of this module, other than Bitflow's own. Each is built,
	// and is on the node as [Image](name).
	Programs map[string]string
	// Memory is what the node offers, if not NodeMemory.
	Memory int64
	// Prepare, if set, runs before the test bed starts, and so can reach the machine's network.
	Prepare func(context.Context) error
}

func (cfg Config) memory() int64 { return cmp.Or(cfg.Memory, NodeMemory) }

// Variables by which a stage instructs the next.
const (
	stageVariable = "BITFLOW_TESTBED_STAGE"
	logsVariable  = "BITFLOW_TESTBED_LOGS"
	// keeperVariable is the process that is the parent of init, by its number outside.
	keeperVariable = "BITFLOW_TESTBED_KEEPER"

	initStage   = "init"
	runnerStage = "runner"
)

// errStrayStage keeps an inner stage from doing to the machine what is meant for the namespaces.
var errStrayStage = errors.New(stageVariable + " is set outside a test bed: unset it")

// Main calls run inside a new test bed, and exits with its result. It must be the first thing that
// TestMain does, as it starts the program again.
func Main(cfg Config, run func(*Bed) (exitCode int)) {
	var code int
	var err error
	switch os.Getenv(stageVariable) {
	case initStage:
		code, err = runInit()
	case runnerStage:
		// Nothing needs stopping: it all ends with init.
		var bed *Bed
		if bed, err = start(context.Background(), cfg, os.Getenv(logsVariable)); err == nil {
			code = run(bed)
		}
	default:
		code, err = keep(cfg)
	}

	if lack, ok := errors.AsType[unsupported](err); ok {
		progress("The test bed cannot run here: it needs " + string(lack))
		os.Exit(ExitUnsupported)
	}
	if err != nil {
		progress("The test bed failed: " + err.Error())
		os.Exit(1)
	}
	os.Exit(code)
}

// stageCommand returns this program again, with the same arguments.
func stageCommand(stage string, env ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe")
	cmd.Args = os.Args
	cmd.Env = append(append(os.Environ(), env...), stageVariable+"="+stage)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

func progress(message string) { fmt.Fprintln(os.Stderr, message) }

// execute runs cmd, and puts its output into the error.
func execute(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w%s", cmd, err, strings.TrimRight("\n"+string(output), "\n"))
	}
	return nil
}
