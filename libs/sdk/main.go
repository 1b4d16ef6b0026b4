package sdk

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/pflag"
)

// Main is the whole of a step's main function. It reads the command line, which also has the flags
// that the program has declared with the packages flag or pflag, and runs the step until it ends or
// gets SIGTERM or SIGINT. After an error it exits with 1, or with 2 if that is in the command line's
// syntax. It takes only flags: a program with other arguments calls [Run].
func Main(newStep Factory) {
	var config Config
	config.AddFlags(pflag.CommandLine)
	config.AddInputFlags(pflag.CommandLine)
	pflag.CommandLine.AddGoFlagSet(flag.CommandLine)
	pflag.Parse()
	if pflag.NArg() > 0 { // as after --in *.csv, of which only the first would be read
		exit(2, fmt.Errorf("unexpected argument %q: each input needs an --in of its own", pflag.Arg(0)))
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal kills a step that is slow to stop
	err := Run(ctx, config, newStep)
	stop()
	if err != nil {
		exit(1, err)
	}
}

func exit(code int, err error) {
	fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(os.Args[0]), err)
	os.Exit(code)
}
